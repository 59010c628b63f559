// judge TRIPLE PAIRS SEED
//
// Prints the scheduling tables that are compiled into the LLVM it links against. Each line starts
// with its kind; tabs separate fields, and spaces the items of a list.
//
//   opcode     name, operands (d: register def, u: register use, -: other; implicit ones last)
//   model      the processors that share it; its rows follow
//   class      opcode, ok | variant | invalid, micro-ops, flags, resources (name:acquire:release),
//              writes (latency:id), read advances (read:write id:cycles)
//   itinerary  opcode, micro-ops, stages (start:cycles:unit mask:reserved), operands (cycle:bypass)
//   pair       processor, opcode, operand, opcode, operand, latency
//
// A pair's latency is that of the tables alone: no target hook runs, and no opcode counts as a load.

#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <algorithm>
#include <iostream>
#include <random>

using namespace llvm;

struct Opcode {
  std::string name, operands;
  unsigned schedClass;
};

struct Operand {
  const Opcode *opcode;
  unsigned position;

  // Its number among the defs, or among the uses.
  unsigned ordinal() const {
    auto first = opcode->operands.begin();
    return std::count(first, first + position, first[position]);
  }
};

struct Model {
  std::unique_ptr<MCSubtargetInfo> subtarget;
  InstrItineraryData itineraries;
  std::vector<std::string> processors;
  std::vector<Operand> defs, uses;

  const MCSchedModel &tables() const { return subtarget->getSchedModel(); }
  const MCSchedClassDesc &classOf(const Opcode &opcode) const {
    return *tables().getSchedClassDesc(opcode.schedClass);
  }
};

static Opcode describe(const MCInstrInfo &instructions, unsigned number, bool isArm) {
  const MCInstrDesc &description = instructions.get(number);
  std::string operands;
  bool followsCondition = false;
  for (const MCOperandInfo &operand : description.operands()) {
    bool isDef = operands.size() < description.getNumDefs();
    // ARM's condition register has no class, and llc counts it and `cc_out` even when they are empty.
    bool isRegister = operand.RegClass >= 0 || (isArm && followsCondition && operand.isPredicate());
    operands += isDef ? 'd' : isRegister ? 'u' : '-';
    followsCondition = operand.isPredicate();
  }
  // A list of registers starts with the last declared input.
  bool isList = description.isVariadic() && !description.isCall() && description.isPredicable();
  bool hasVariadicDefs = description.isVariadic() && description.variadicOpsAreDefs();
  if (isArm && isList && !operands.empty() && operands.back() == '-') {
    hasVariadicDefs |= description.mayLoad() && !description.mayStore();
    operands.back() = hasVariadicDefs ? 'd' : 'u';
  }
  if (instructions.getName(number) == "COPY")
    operands = "du";
  // Implicit operands follow the variadic ones, and then have no fixed number.
  operands.append(description.implicit_defs().size(), hasVariadicDefs ? '-' : 'd');
  operands.append(description.implicit_uses().size(), description.isVariadic() && !hasVariadicDefs ? '-' : 'u');
  return {instructions.getName(number).str(), operands, description.getSchedClass()};
}

static void printClass(const Model &model, const Opcode &opcode) {
  const MCSchedClassDesc &row = model.classOf(opcode);
  const MCSubtargetInfo &subtarget = *model.subtarget;
  std::cout << "class\t" << opcode.name << '\t';
  if (!row.isValid() || row.isVariant()) {
    std::cout << (row.isValid() ? "variant\n" : "invalid\n");
    return;
  }
  std::cout << "ok\t" << row.NumMicroOps << '\t' << (row.BeginGroup ? "BeginGroup " : "")
            << (row.EndGroup ? "EndGroup " : "") << (row.RetireOOO ? "RetireOOO" : "") << '\t';
  for (auto *use = subtarget.getWriteProcResBegin(&row); use != subtarget.getWriteProcResEnd(&row); ++use)
    std::cout << model.tables().getProcResource(use->ProcResourceIdx)->Name << ':' << use->AcquireAtCycle
              << ':' << use->ReleaseAtCycle << ' ';
  std::cout << '\t';
  for (unsigned at = 0; at < row.NumWriteLatencyEntries; ++at) {
    auto *write = subtarget.getWriteLatencyEntry(&row, at);
    std::cout << write->Cycles << ':' << write->WriteResourceID << ' ';
  }
  std::cout << '\t';
  for (const MCReadAdvanceEntry &read : subtarget.getReadAdvanceEntries(row))
    std::cout << read.UseIdx << ':' << read.WriteResourceID << ':' << read.Cycles << ' ';
  std::cout << '\n';
}

static void printItinerary(const InstrItineraryData &data, const Opcode &opcode) {
  const InstrItinerary &row = data.Itineraries[opcode.schedClass];
  std::cout << "itinerary\t" << opcode.name << '\t' << row.NumMicroOps << '\t';
  unsigned start = 0;
  for (unsigned at = row.FirstStage; at < row.LastStage; start += data.Stages[at++].getNextCycles()) {
    const InstrStage &stage = data.Stages[at];
    std::cout << start << ':' << stage.getCycles() << ':' << stage.getUnits() << ':'
              << (stage.getReservationKind() == InstrStage::Reserved) << ' ';
  }
  std::cout << '\t';
  for (unsigned at = row.FirstOperandCycle; at < row.LastOperandCycle; ++at)
    std::cout << data.OperandCycles[at] << ':' << data.Forwardings[at] << ' ';
  std::cout << '\n';
}

static int latency(const Model &model, Operand def, Operand use) {
  if (!model.itineraries.isEmpty()) {
    unsigned producer = def.opcode->schedClass, consumer = use.opcode->schedClass;
    return model.itineraries.getOperandLatency(producer, def.position, consumer, use.position)
        .value_or(std::max(model.itineraries.getStageLatency(producer), 1u));
  }
  const MCSchedClassDesc &producer = model.classOf(*def.opcode), &consumer = model.classOf(*use.opcode);
  if (def.ordinal() >= producer.NumWriteLatencyEntries)
    return 1;
  auto *write = model.subtarget->getWriteLatencyEntry(&producer, def.ordinal());
  int advance = model.subtarget->getReadAdvanceCycles(&consumer, use.ordinal(), write->WriteResourceID);
  return std::max((write->Cycles < 0 ? 1000 : write->Cycles) - advance, 0);
}

static std::vector<Model> findModels(const Target &target, const char *triple) {
  std::vector<Model> models;
  std::unique_ptr<MCSubtargetInfo> generic(target.createMCSubtargetInfo(triple, "", ""));
  for (const SubtargetSubTypeKV &processor : generic->getAllProcessorDescriptions()) {
    if (!processor.SchedModel->hasInstrSchedModel() && !processor.SchedModel->InstrItineraries)
      continue;
    auto known = std::find_if(models.begin(), models.end(),
                              [&](const Model &model) { return &model.tables() == processor.SchedModel; });
    if (known != models.end()) {
      known->processors.push_back(processor.Key);
      continue;
    }
    std::unique_ptr<MCSubtargetInfo> subtarget(target.createMCSubtargetInfo(triple, processor.Key, ""));
    InstrItineraryData itineraries = subtarget->getInstrItineraryForCPU(processor.Key);
    models.push_back({std::move(subtarget), itineraries, {processor.Key}, {}, {}});
  }
  return models;
}

int main(int count, char **arguments) {
  std::ios::sync_with_stdio(false);
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  std::string error = "usage: judge TRIPLE PAIRS SEED";
  const Target *target = count == 4 ? TargetRegistry::lookupTarget(arguments[1], error) : nullptr;
  if (!target) {
    std::cerr << error << '\n';
    return 2;
  }

  std::unique_ptr<MCInstrInfo> instructions(target->createMCInstrInfo());
  std::vector<Opcode> opcodes;
  for (unsigned number = 0; number < instructions->getNumOpcodes(); ++number) {
    opcodes.push_back(describe(*instructions, number, std::string(arguments[1]) == "arm"));
    std::cout << "opcode\t" << opcodes.back().name << '\t' << opcodes.back().operands << '\n';
  }

  std::vector<Model> models = findModels(*target, arguments[1]);
  for (Model &model : models) {
    std::cout << "model\t";
    for (const std::string &processor : model.processors)
      std::cout << processor << ' ';
    std::cout << '\n';
    for (const Opcode &opcode : opcodes) {
      if (model.tables().hasInstrSchedModel())
        printClass(model, opcode);
      if (!model.itineraries.isEmpty())
        printItinerary(model.itineraries, opcode);
      else if (!model.classOf(opcode).isValid() || model.classOf(opcode).isVariant())
        continue;
      for (unsigned at = 0; at < opcode.operands.size(); ++at)
        if (opcode.operands[at] != '-')
          (opcode.operands[at] == 'd' ? model.defs : model.uses).push_back({&opcode, at});
    }
  }

  std::mt19937_64 random(std::stoull(arguments[3]));
  auto any = [&](const auto &list) -> auto & { return list[random() % list.size()]; };
  llvm::erase_if(models, [](const Model &model) { return model.defs.empty() || model.uses.empty(); });
  for (long left = std::stol(arguments[2]); left > 0 && !models.empty(); --left) {
    const Model &model = any(models);
    Operand def = any(model.defs), use = any(model.uses);
    // Forwarding is rare between random opcodes, and common between neighbors in the list.
    if (left % 4 == 0) {
      auto next = std::partition_point(model.uses.begin(), model.uses.end() - 1,
                                       [&](Operand other) { return other.opcode < def.opcode; });
      use = next[random() % std::min<long>(8, model.uses.end() - next)];
    }
    std::cout << "pair\t" << any(model.processors) << '\t' << def.opcode->name << '\t' << def.position << '\t'
              << use.opcode->name << '\t' << use.position << '\t' << latency(model, def, use) << '\n';
  }
}
