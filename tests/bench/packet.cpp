// packet TRIPLE PROCESSOR FILE: the same as bundle.c, for LLVM's DFAPacketizer. It reads only the opcodes.

#include "llvm/CodeGen/DFAPacketizer.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>

using Clock = std::chrono::steady_clock;

int main(int count, char **arguments) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  std::string error = "usage: packet TRIPLE PROCESSOR FILE";
  const llvm::Target *target = count == 4 ? llvm::TargetRegistry::lookupTarget(arguments[1], error) : nullptr;
  if (!target) {
    std::cerr << error << '\n';
    return 2;
  }
  // Only a function has a subtarget.
  llvm::LLVMContext context;
  llvm::Module module("bench", context);
  auto callee = module.getOrInsertFunction("bench", llvm::Type::getVoidTy(context)).getCallee();
  auto *machine = target->createTargetMachine(arguments[1], arguments[2], "", {}, std::nullopt);
  const auto *subtarget = machine->getSubtargetImpl(*llvm::cast<llvm::Function>(callee));
  const llvm::TargetInstrInfo &instructions = *subtarget->getInstrInfo();
  llvm::DFAPacketizer &automaton = *instructions.CreateTargetScheduleState(*subtarget);

  std::map<std::string, const llvm::MCInstrDesc *> named;
  for (unsigned opcode = 0; opcode < instructions.getNumOpcodes(); ++opcode)
    named[instructions.getName(opcode).str()] = &instructions.get(opcode);
  std::vector<const llvm::MCInstrDesc *> stream;
  std::ifstream file(arguments[3]);
  for (std::string line; std::getline(file, line);) stream.push_back(named.at(line.substr(0, line.find(' '))));

  // The automaton leaves the issue width to its caller.
  const unsigned width = subtarget->getSchedModel().IssueWidth;
  std::string verdicts(stream.size(), '?');
  Clock::duration best = Clock::duration::max();
  for (auto began = Clock::now(); Clock::now() - began < std::chrono::milliseconds(500);) {
    automaton.clearResources();
    unsigned members = 0;
    auto start = Clock::now();
    for (size_t at = 0; at < stream.size(); ++at) {
      bool fits = members < width && automaton.canReserveResources(stream[at]);
      if (!fits) automaton.clearResources();
      members = fits ? members + 1 : 1;
      automaton.reserveResources(stream[at]);
      verdicts[at] = fits ? '1' : '0';
    }
    best = std::min(best, Clock::now() - start);
  }
  std::cout << std::chrono::duration<double>(best).count() / stream.size() << ' ' << verdicts << '\n';
}
