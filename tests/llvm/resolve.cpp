// resolve TRIPLE SAMPLES SEED
//
// The driver of `round-trip`, which links it with a target whose tables hold both LLVM's models and their copies.
// It prints tables and runs resolvers, and leaves the judging to its caller. Each line starts with its kind.
//
// Input:
//   immediate N | register NAME | feature BIT   something that a resolver mentions
//   pair ORIGINAL COPY                          two processors to run
//
// Output, with tabs between fields. SIDE is 0 for the original and 1 for the copy:
//   opcode     name, class
//   pair       original, copy; what follows is about them
//   parameter  name, the original's value, the copy's
//   resource   side, name, units, super, buffer, members
//   outcome    opcode, resolver, the original's class, the copy's, the first operands that gave these
//   variant    opcode, resolver, samples compared, samples on which the original is undefined
//   arm        resolver, a variant class of the original, a class that it gave
//   class      side, index, micro-ops, flags, resource:acquire:release..., latency:id..., read:id:cycles...

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSchedule.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

#include <iostream>
#include <map>
#include <random>
#include <set>

using namespace llvm;

#if LLVM_VERSION_MAJOR < 20
using Machine = LLVMTargetMachine;
#else
using Machine = TargetMachine;
#endif

void initializeTarget();

// A release build of LLVM does not check operand accesses, so `round-trip` routes the resolvers' through these.
static bool misread;
constexpr int Misread = -1;

template <class Instruction> static unsigned checkOperand(const Instruction &in, unsigned index, char kind) {
  if (index >= in.getNumOperands())
    return misread = true, 0;
  auto &operand = in.getOperand(index);
  misread |= (kind == 'R' && !operand.isReg()) || (kind == 'I' && !operand.isImm());
  return index;
}
unsigned judgeOperand(const MCInst &in, unsigned index, char kind) { return checkOperand(in, index, kind); }
unsigned judgeOperand(const MachineInstr &in, unsigned index, char kind) { return checkOperand(in, index, kind); }

static struct {
  std::vector<int64_t> immediates{0};
  std::set<std::string> registers;
  std::vector<unsigned> features;
} mentioned;

static std::mt19937_64 generator;
static unsigned below(size_t limit) { return generator() % limit; }
template <class List> static auto anyOf(const List &list) { return list[below(list.size())]; }

struct Operand {
  enum { Physical, Virtual, FrameIndex, Immediate, Global } kind;
  int64_t value;
};

struct Sample {
  SmallVector<Operand, 24> operands;
  unsigned words = 0; // accessed in memory, by which ARM sizes a register list
  uint64_t features = 0;
  bool locked = false;
};

// What may stand at one position of an opcode.
struct Slot {
  bool isRegister = false, isCondition = false, isResult = false;
  const TargetRegisterClass *registerClass = nullptr;
  std::vector<unsigned> registers, favorites;
};

static int64_t drawImmediate() {
  // Where the fields start in ARM's and AArch64's shifts, extensions and addressing modes.
  static const std::vector<std::vector<int>> layouts{{0, 1}, {0, 3}, {0, 6}, {0, 8}, {0, 12, 13}, {0, 12, 13}};
  switch (below(8)) {
  case 0: return below(2);
  case 1: return below(33);
  case 2: return anyOf(mentioned.immediates);
  case 3: return anyOf(mentioned.immediates) + anyOf(std::array<int64_t, 4>{-1, 1, 1LL << 32, -(1LL << 32)});
  }
  int64_t packed = 0;
  for (int shift : layouts[below(layouts.size())])
    packed |= int64_t(below(shift == 12 ? 2 : below(2) ? 4 : 8)) << shift;
  return packed;
}

static Operand drawOperand(const Slot &slot, const Sample &sample, bool forLlc) {
  if (slot.isCondition)
    return {Operand::Immediate, below(2) ? 14 : below(15)}; // 14 is ARM's "always"
  if (!slot.isRegister)
    return below(16) ? Operand{Operand::Immediate, drawImmediate()} : Operand{Operand::Global, 0};
  unsigned choice = below(16);
  // LLVM takes for granted that the result of a COPY is a register of some class.
  if ((choice < 3 && (slot.registerClass || !slot.isResult)) || slot.registers.empty())
    return {Operand::Physical, 0};
  if (choice < 4 && forLlc && !slot.isResult)
    return {Operand::FrameIndex, 0};
  if (choice < 6 && forLlc && slot.registerClass && slot.registerClass->isAllocatable())
    return {Operand::Virtual, below(2)};
  if (choice < 9 && !slot.favorites.empty())
    return {Operand::Physical, anyOf(slot.favorites)};
  if (choice < 13 && !sample.operands.empty())
    if (Operand other = anyOf(sample.operands);
        other.kind == Operand::Physical && is_contained(slot.registers, other.value))
      return other;
  return {Operand::Physical, anyOf(slot.registers)};
}

struct Processor {
  Function *function;
  TargetSubtargetInfo *subtarget;
  TargetSchedModel model;
  std::set<int> classes; // those to print

  Processor(Module &module, const Machine &machine, StringRef name, StringRef features) {
    auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), false);
    function = Function::Create(type, Function::ExternalLinkage, name, module);
    function->addFnAttr("target-cpu", name);
    function->addFnAttr("tune-cpu", name);
    function->addFnAttr("target-features", features);
    subtarget = const_cast<TargetSubtargetInfo *>(machine.getSubtargetImpl(*function));
    model.init(subtarget);
  }

  const MCSchedModel &tables() const { return subtarget->getSchedModel(); }
  bool isVariant(int index) const { return tables().getSchedClassDesc(index)->isVariant(); }

  void setFeatures(uint64_t chosen) {
    FeatureBitset bits = subtarget->getFeatureBits();
    for (auto [at, feature] : enumerate(mentioned.features))
      chosen >> at % 64 & 1 ? bits.set(feature) : bits.reset(feature);
    subtarget->setFeatureBits(bits);
  }

  unsigned follow(unsigned index, const MachineInstr &in) const {
    return subtarget->resolveSchedClass(index, &in, &model);
  }
  unsigned follow(unsigned index, const MCInst &in) const {
    return subtarget->resolveVariantSchedClass(index, &in, subtarget->getInstrInfo(), model.getProcessorID());
  }

  void printResources(int side) const {
    for (unsigned index = 1; index < tables().getNumProcResourceKinds(); ++index) {
      auto &resource = *tables().getProcResource(index);
      outs() << "resource\t" << side << '\t' << resource.Name << '\t' << resource.NumUnits << '\t' << resource.SuperIdx
             << '\t' << resource.BufferSize << '\t';
      for (unsigned unit = 0; resource.SubUnitsIdxBegin && unit < resource.NumUnits; ++unit)
        outs() << resource.SubUnitsIdxBegin[unit] << ' ';
      outs() << '\n';
    }
  }

  void printClass(int side, int index) const {
    auto &row = *tables().getSchedClassDesc(index);
    outs() << "class\t" << side << '\t' << index << '\t';
    outs() << (row.isVariant() ? "variant" : row.isValid() ? std::to_string(row.NumMicroOps) : "invalid") << '\t'
           << (row.BeginGroup ? "begin " : "") << (row.EndGroup ? "end " : "") << (row.RetireOOO ? "ooo " : "") << '\t';
    for (auto &use : make_range(subtarget->getWriteProcResBegin(&row), subtarget->getWriteProcResEnd(&row)))
      outs() << use.ProcResourceIdx << ':' << use.AcquireAtCycle << ':' << use.ReleaseAtCycle << ' ';
    outs() << '\t';
    for (unsigned write = 0; write < row.NumWriteLatencyEntries; ++write) {
      auto &entry = *subtarget->getWriteLatencyEntry(&row, write);
      outs() << entry.Cycles << ':' << entry.WriteResourceID << ' ';
    }
    outs() << '\t';
    for (auto &read : subtarget->getReadAdvanceEntries(row))
      outs() << read.UseIdx << ':' << read.WriteResourceID << ':' << read.Cycles << ' ';
    outs() << '\n';
  }
};

class Pair {
  Processor &original, &copy;
  MachineModuleInfo moduleInfo;
  MachineFunction &function;
  MachineBasicBlock &block;
  const TargetInstrInfo &instructions;
  const TargetRegisterInfo &registers;
  std::map<std::pair<const TargetRegisterClass *, int64_t>, Register> virtuals;
  std::map<unsigned, MachineMemOperand *> accesses;
  const MCExpr *symbol;
  std::set<std::tuple<bool, int, int>> arms;

  static const char *resolver(bool forLlc) { return forLlc ? "MachineInstr" : "MCInst"; }

  Slot registerSlot(const TargetRegisterClass *registerClass, bool isResult) const {
    Slot slot{true, false, isResult, registerClass};
    std::set<unsigned> members;
    for (auto *candidate : registers.regclasses())
      if (!registerClass || candidate == registerClass)
        members.insert(candidate->begin(), candidate->end());
    slot.registers.assign(members.begin(), members.end());
    for (unsigned number : members)
      if (mentioned.registers.count(registers.getName(number)))
        slot.favorites.push_back(number);
    return slot;
  }

  // The last slot is for further operands.
  std::vector<Slot> slotsOf(const MCInstrDesc &desc) const {
    std::vector<Slot> slots;
    for (auto [index, info] : enumerate(desc.operands())) {
#if LLVM_VERSION_MAJOR < 22
      auto *registerClass = instructions.getRegClass(desc, index, &registers, function);
#else
      auto *registerClass = instructions.getRegClass(desc, index);
#endif
      // These registers have no class: those of COPY, the first of a list, and the one after ARM's condition.
      bool startsList =
          desc.isVariadic() && index + 1 == desc.getNumOperands() && info.OperandType == MCOI::OPERAND_UNKNOWN;
      bool isResult = index < desc.getNumDefs() || info.isOptionalDef() || (startsList && desc.variadicOpsAreDefs());
      if (registerClass || isResult || startsList || desc.getOpcode() == TargetOpcode::COPY ||
          (info.isPredicate() && index && slots.back().isCondition))
        slots.push_back(registerSlot(registerClass, isResult));
      else
        slots.push_back({false, info.isPredicate()});
    }
    slots.push_back(desc.isVariadic() ? registerSlot(nullptr, desc.variadicOpsAreDefs()) : Slot{});
    return slots;
  }

  static const Slot &slotAt(const std::vector<Slot> &slots, size_t index) {
    return slots[std::min(index, slots.size() - 1)];
  }

  static Sample draw(const MCInstrDesc &desc, const std::vector<Slot> &slots, bool forLlc) {
    Sample sample{{}, below(35), generator(), below(2) == 0};
    for (unsigned count = desc.getNumOperands() + (desc.isVariadic() ? below(below(2) ? 4 : 34) : 0); count; --count)
      sample.operands.push_back(drawOperand(slotAt(slots, sample.operands.size()), sample, forLlc));
    return sample;
  }

  // Keeps most of a sample that found something new, so that nested tests are reached.
  static void inherit(Sample &sample, const Sample &parent) {
    for (size_t index = 0; index < std::min(sample.operands.size(), parent.operands.size()); ++index)
      if (below(4))
        sample.operands[index] = parent.operands[index];
  }

  MCInst buildForMca(unsigned opcode, const Sample &sample) const {
    MCInst in;
    in.setOpcode(opcode);
    in.setFlags(sample.locked ? 16 : 0); // X86::IP_HAS_LOCK
    for (auto [kind, value] : sample.operands)
      in.addOperand(kind == Operand::Physical    ? MCOperand::createReg(value)
                    : kind == Operand::Immediate ? MCOperand::createImm(value)
                                                 : MCOperand::createExpr(symbol));
    return in;
  }

  MachineOperand machineOperand(Operand operand, const Slot &slot) {
    switch (operand.kind) {
    case Operand::Immediate: return MachineOperand::CreateImm(operand.value);
    case Operand::Global: return MachineOperand::CreateGA(original.function, 0);
    case Operand::FrameIndex: return MachineOperand::CreateFI(0);
    case Operand::Physical: return MachineOperand::CreateReg(operand.value, slot.isResult && operand.value);
    case Operand::Virtual: break;
    }
    Register &number = virtuals[{slot.registerClass, operand.value}];
    if (!number)
      number = function.getRegInfo().createVirtualRegister(slot.registerClass);
    return MachineOperand::CreateReg(number, slot.isResult);
  }

  MachineInstr &buildForLlc(const MCInstrDesc &desc, const std::vector<Slot> &slots, const Sample &sample) {
    MachineInstr &in = *function.CreateMachineInstr(desc, DebugLoc());
    for (auto [index, operand] : enumerate(sample.operands))
      in.addOperand(function, machineOperand(operand, slotAt(slots, index)));
    if (sample.words) {
      MachineMemOperand *&access = accesses[sample.words];
      if (!access)
        access = function.getMachineMemOperand(MachinePointerInfo(), MachineMemOperand::MOLoad,
                                               LLT::scalar(32 * sample.words), Align(4));
      in.addMemOperand(function, access);
    }
    block.push_back(&in);
    return in;
  }

  template <class Instruction> int resolve(const Processor &processor, int index, const Instruction &in) {
    misread = false;
    while (index && processor.isVariant(index)) {
      int next = processor.follow(index, in);
      if (misread)
        return Misread;
      if (&processor == &original)
        arms.insert({std::is_same_v<Instruction, MachineInstr>, index, next});
      index = next;
    }
    return index;
  }

  std::pair<int, int> resolveBoth(const MCInstrDesc &desc, const std::vector<Slot> &slots, const Sample &sample,
                                  bool forLlc) {
    auto both = [&](const auto &in) {
      return std::pair(resolve(original, desc.getSchedClass(), in), resolve(copy, desc.getSchedClass(), in));
    };
    original.setFeatures(sample.features);
    copy.setFeatures(sample.features);
    if (!forLlc)
      return both(buildForMca(desc.getOpcode(), sample));
    MachineInstr &in = buildForLlc(desc, slots, sample);
    auto outcome = both(in);
    in.eraseFromParent();
    return outcome;
  }

  void printSample(const Sample &sample, bool forLlc) const {
    for (auto [kind, value] : sample.operands)
      switch (kind) {
      case Operand::Physical: outs() << '$' << (value ? registers.getName(value) : "noreg") << ' '; break;
      case Operand::Virtual: outs() << '%' << value << ' '; break;
      case Operand::FrameIndex: outs() << "%stack.0 "; break;
      case Operand::Immediate: outs() << value << ' '; break;
      case Operand::Global: outs() << "@global "; break;
      }
    outs() << '[' << (forLlc ? std::to_string(sample.words) + " words" : sample.locked ? "lock" : "no prefix");
    for (unsigned bit : mentioned.features)
      for (auto &feature : original.subtarget->getAllProcessorFeatures())
        if (feature.Value == bit && original.subtarget->hasFeature(bit))
          outs() << " +" << feature.Key;
    outs() << "]\n";
  }

  void runVariant(const MCInstrDesc &desc, unsigned samples) {
    auto slots = slotsOf(desc);
    StringRef name = instructions.getName(desc.getOpcode());
    for (bool forLlc : {false, true}) {
      unsigned undefined = 0;
      std::set<std::pair<int, int>> outcomes;
      std::vector<Sample> finds;
      for (unsigned count = 0; count < samples; ++count) {
        Sample sample = draw(desc, slots, forLlc);
        if (!finds.empty() && below(2))
          inherit(sample, finds[below(finds.size())]);
        auto [theirs, ours] = resolveBoth(desc, slots, sample, forLlc);
        // Class 0 means that no arm matches, which stops llc and llvm-mca.
        bool isUndefined = theirs == Misread || (theirs == 0 && desc.getSchedClass());
        undefined += isUndefined;
        if (isUndefined || !outcomes.insert({theirs, ours}).second)
          continue;
        finds.push_back(sample);
        original.classes.insert(theirs);
        copy.classes.insert(std::max(ours, 0));
        outs() << "outcome\t" << name << '\t' << resolver(forLlc) << '\t' << theirs << '\t' << ours << '\t';
        printSample(sample, forLlc);
      }
      outs() << "variant\t" << name << '\t' << resolver(forLlc) << '\t' << samples - undefined
             << '\t' << undefined << '\n';
    }
  }

  void printParameters() const {
#define PARAMETER(name) \
  outs() << "parameter\t" #name "\t" << int(original.tables().name) << '\t' << int(copy.tables().name) << '\n'
    PARAMETER(IssueWidth), PARAMETER(MicroOpBufferSize), PARAMETER(LoopMicroOpBufferSize), PARAMETER(LoadLatency);
    PARAMETER(HighLatency), PARAMETER(MispredictPenalty), PARAMETER(PostRAScheduler), PARAMETER(CompleteModel);
    PARAMETER(EnableIntervals);
  }

public:
  Pair(const Machine &machine, Processor &original, Processor &copy)
      : original(original), copy(copy), moduleInfo(&machine),
        function(moduleInfo.getOrCreateMachineFunction(*original.function)), block(*function.CreateMachineBasicBlock()),
        instructions(*original.subtarget->getInstrInfo()), registers(*original.subtarget->getRegisterInfo()),
        symbol(MCConstantExpr::create(0, moduleInfo.getContext())) {
    function.push_back(&block);
  }

  void run(unsigned samples) {
    printParameters();
    for (unsigned opcode = 0; opcode < instructions.getNumOpcodes(); ++opcode) {
      auto &desc = instructions.get(opcode);
      original.classes.insert(desc.getSchedClass());
      copy.classes.insert(desc.getSchedClass());
      if (original.isVariant(desc.getSchedClass()) || copy.isVariant(desc.getSchedClass()))
        runVariant(desc, samples);
    }
    for (auto [forLlc, from, to] : arms)
      outs() << "arm\t" << resolver(forLlc) << '\t' << from << '\t' << to << '\n';
    for (int side : {0, 1}) {
      Processor &processor = side ? copy : original;
      processor.printResources(side);
      for (int index : processor.classes)
        processor.printClass(side, index);
    }
  }
};

static void runPair(Triple triple, const std::string &originalName, const std::string &copyName, unsigned samples) {
  std::string error;
#if LLVM_VERSION_MAJOR < 22
  auto spell = [&] { return triple.str(); };
#else
  auto spell = [&] { return triple; };
#endif
  // LLVM aborts if a processor's word size is not that of the triple.
  const char *features = triple.isRISCV() || triple.isX86() ? "+64bit" : "";
  auto *target = TargetRegistry::lookupTarget(spell(), error);
  if (triple.isRISCV() && target->createMCSubtargetInfo(spell(), originalName, "")->checkFeatures("+32bit")) {
    triple = triple.get32BitArchVariant();
    target = TargetRegistry::lookupTarget(spell(), error);
    features = "+32bit";
  }
  auto &machine = *static_cast<Machine *>(target->createTargetMachine(spell(), "", features, {}, std::nullopt));
  LLVMContext context;
  Module module("judge", context);
  module.setDataLayout(machine.createDataLayout());
  Processor original(module, machine, originalName, features), copy(module, machine, copyName, features);
  if (!original.tables().hasInstrSchedModel() || !copy.tables().hasInstrSchedModel()) {
    errs() << "error: " << originalName << " or " << copyName << " has no per-operand model\n";
    exit(1);
  }
  static bool listed;
  auto &instructions = *machine.getMCInstrInfo();
  for (unsigned opcode = 0; !listed && opcode < instructions.getNumOpcodes(); ++opcode)
    outs() << "opcode\t" << instructions.getName(opcode) << '\t' << instructions.get(opcode).getSchedClass() << '\n';
  listed = true;
  outs() << "pair\t" << originalName << '\t' << copyName << '\n';
  Pair(machine, original, copy).run(samples);
}

int main(int count, char **arguments) {
  if (count != 4)
    return errs() << "usage: resolve TRIPLE SAMPLES SEED\n", 2;
  initializeTarget();
  for (std::string kind, word, copy; std::cin >> kind >> word;)
    if (kind == "immediate")
      mentioned.immediates.push_back(std::stoll(word));
    else if (kind == "register")
      mentioned.registers.insert(word);
    else if (kind == "feature")
      mentioned.features.push_back(std::stoul(word));
    else if (std::cin >> copy) {
      generator.seed(std::stoull(arguments[3]));
      runPair(Triple(arguments[1]), word, copy, std::stoul(arguments[2]));
    }
}
