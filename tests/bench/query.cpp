// query TRIPLE PROCESSOR COUNT FILE SEED
//
// Draws COUNT pairs of a register def and a register use, writes them to FILE, and times their
// latencies in LLVM's tables. Prints the seconds a query in the best round, and the latencies' sum.
// Ordinals are counted before the clock starts, which LLVM's schedulers cannot do.

#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <chrono>
#include <fstream>
#include <iostream>
#include <random>

using namespace llvm;

struct Operand {
  uint16_t opcode, position, ordinal;
};

struct Pair {
  uint16_t writer, write, reader, read;
};

int main(int count, char **arguments) {
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  std::string error = "usage: query TRIPLE PROCESSOR COUNT FILE SEED";
  const Target *target = count == 6 ? TargetRegistry::lookupTarget(arguments[1], error) : nullptr;
  if (!target) {
    std::cerr << error << '\n';
    return 2;
  }
  const MCInstrInfo &instructions = *target->createMCInstrInfo();
  const MCSubtargetInfo &subtarget = *target->createMCSubtargetInfo(arguments[1], arguments[2], "");
  const MCSchedModel &model = subtarget.getSchedModel();
  auto classOf = [&](unsigned opcode) { return model.getSchedClassDesc(instructions.get(opcode).getSchedClass()); };

  // Only what the tables answer alone: a variant needs a whole instruction.
  std::vector<Operand> defs, uses;
  for (uint16_t opcode = 0; opcode < instructions.getNumOpcodes(); ++opcode) {
    const MCInstrDesc &description = instructions.get(opcode);
    const MCSchedClassDesc *row = classOf(opcode);
    if (!row->isValid() || row->isVariant())
      continue;
    uint16_t reads = 0;
    for (uint16_t at = 0; at < description.getNumOperands(); ++at) {
      if (at >= description.getNumDefs()) {
        if (description.operands()[at].RegClass >= 0)
          uses.push_back({opcode, at, reads++});
      } else if (at < row->NumWriteLatencyEntries && subtarget.getWriteLatencyEntry(row, at)->Cycles >= 0) {
        defs.push_back({opcode, at, at});
      }
    }
  }

  std::mt19937_64 random(std::stoull(arguments[5]));
  std::ofstream file(arguments[4]);
  std::vector<Pair> pairs(std::stoul(arguments[3]));
  for (Pair &pair : pairs) {
    Operand def = defs[random() % defs.size()], use = uses[random() % uses.size()];
    pair = {def.opcode, def.ordinal, use.opcode, use.ordinal};
    file << instructions.getName(def.opcode).str() << ' ' << def.position << ' '
         << instructions.getName(use.opcode).str() << ' ' << use.position << '\n';
  }

  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  volatile long checksum = 0;
  for (int round = 0; round < 200; ++round) {
    Clock::time_point start = Clock::now();
    long sum = 0;
    for (Pair pair : pairs) {
      const MCWriteLatencyEntry *write = subtarget.getWriteLatencyEntry(classOf(pair.writer), pair.write);
      int advance = subtarget.getReadAdvanceCycles(classOf(pair.reader), pair.read, write->WriteResourceID);
      sum += std::max(write->Cycles - advance, 0);
    }
    checksum = sum;
    best = std::min(best, Clock::now() - start);
  }
  std::cout << std::chrono::duration<double>(best).count() / pairs.size() << ' ' << checksum << '\n';
}
