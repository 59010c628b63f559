// facts TRIPLE
//
// Prints what the LLVM it links against knows of a target besides timing: the tables of
// `llvm-tblgen -gen-register-info`, `-gen-instr-info` and `-gen-subtarget`, and the answers of its C++.
// Each line starts with its kind; tabs separate fields, and spaces the items of a list.
//
//   register  name, constant or nothing, sub-registers; in the order of their numbers
//   class     name, members
//   opcode    name, flags, ties (result:source), optional results, and for each result a register
//             that it may name and whether a write clears the wider one (operand:register:0 or 1)
//   core      processor, retire width, reorder buffer, load queue, store queue
//   file      processor, name, size, moves a cycle, only zero moves, classes (name:cost:eliminates)
//   idiom     processor, zero | independent | move, the opcodes that are one if their registers are equal

#include "llvm/ADT/APInt.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <iostream>

using namespace llvm;
using std::cout;

static std::unique_ptr<MCRegisterInfo> registers;
static std::unique_ptr<MCInstrInfo> instructions;
static std::unique_ptr<MCInstrAnalysis> analysis;

static void printRegisters() {
  for (unsigned number = 1; number < registers->getNumRegs(); ++number) {
    cout << "register\t" << registers->getName(number) << '\t' << (registers->isConstant(number) ? "constant" : "")
         << '\t';
    for (MCPhysReg part : registers->subregs(number))
      cout << registers->getName(part) << ' ';
    cout << '\n';
  }
  for (const MCRegisterClass &members : registers->regclasses()) {
    cout << "class\t" << registers->getRegClassName(&members) << '\t';
    for (MCPhysReg member : members)
      cout << registers->getName(member) << ' ';
    cout << '\n';
  }
}

static void printClearing(unsigned opcode) {
  const MCInstrDesc &description = instructions->get(opcode);
  MCInst instruction;
  instruction.setOpcode(opcode);
  std::vector<std::pair<unsigned, MCPhysReg>> results;
  for (unsigned at = 0; at < description.getNumDefs(); ++at) {
    const MCOperandInfo &operand = description.operands()[at];
    bool hasClass = operand.RegClass >= 0 && !operand.isLookupPtrRegClass();
    results.push_back({at, hasClass ? *registers->getRegClass(operand.RegClass).begin() : 0});
    instruction.addOperand(MCOperand::createReg(results.back().second));
  }
  unsigned next = description.getNumOperands();
  for (MCPhysReg implicit : description.implicit_defs())
    results.push_back({next++, implicit});
  APInt clears(results.size(), 0);
  if (analysis && !results.empty())
    analysis->clearsSuperRegisters(*registers, instruction, clears);
  for (unsigned at = 0; at < results.size(); ++at)
    if (results[at].second)
      cout << results[at].first << ':' << registers->getName(results[at].second) << ':' << clears[at] << ' ';
}

static void printOpcode(unsigned opcode) {
  const MCInstrDesc &it = instructions->get(opcode);
  bool branches = it.isBranch() || it.isIndirectBranch();
  std::pair<const char *, bool> flags[] = {
      {"load", it.mayLoad()},
      {"store", it.mayStore()},
      {"branch", branches},
      {"jump", branches && it.isBarrier()},
      {"call", it.isCall()},
      {"return", it.isReturn()},
      {"side_effect", it.hasUnmodeledSideEffects()},
      {"variadic_results", it.isVariadic() && it.variadicOpsAreDefs()},
  };
  cout << "opcode\t" << instructions->getName(opcode).str() << '\t';
  for (auto [name, holds] : flags)
    if (holds)
      cout << name << ' ';
  cout << '\t';
  for (unsigned at = 0; at < it.getNumOperands(); ++at)
    if (int result = it.getOperandConstraint(at, MCOI::TIED_TO); result >= 0)
      cout << result << ':' << at << ' ';
  cout << '\t';
  for (unsigned at = 0; at < it.getNumOperands(); ++at)
    if (it.operands()[at].isOptionalDef())
      cout << at << ' ';
  cout << '\t';
  printClearing(opcode);
  cout << '\n';
}

static void printCore(const char *processor, const MCSchedModel &model) {
  MCExtraProcessorInfo core = model.hasExtraProcessorInfo() ? model.getExtraProcessorInfo() : MCExtraProcessorInfo();
  auto queue = [&](unsigned id) { return id ? std::max(model.getProcResource(id)->BufferSize, 0) : 0; };
  cout << "core\t" << processor << '\t' << core.MaxRetirePerCycle << '\t' << core.ReorderBufferSize << '\t'
       << queue(core.LoadQueueID) << '\t' << queue(core.StoreQueueID) << '\n';
  // The first file is a placeholder.
  for (unsigned at = 1; at < core.NumRegisterFiles; ++at) {
    const MCRegisterFileDesc &file = core.RegisterFiles[at];
    cout << "file\t" << processor << '\t' << file.Name << '\t' << file.NumPhysRegs << '\t'
         << file.MaxMovesEliminatedPerCycle << '\t' << file.AllowZeroMoveEliminationOnly << '\t';
    for (auto &entry : ArrayRef(core.RegisterCostTable + file.RegisterCostEntryIdx, file.NumRegisterCostEntries))
      cout << registers->getRegClassName(&registers->getRegClass(entry.RegisterClassID)) << ':' << entry.Cost << ':'
           << entry.AllowMoveElimination << ' ';
    cout << '\n';
  }
}

static void printIdioms(const char *processor, unsigned model) {
  // X86's VPERM2F128 gives zero with this immediate.
  const int immediate = 0x88;
  std::string zero, independent, move;
  for (unsigned opcode = 0; analysis && opcode < instructions->getNumOpcodes(); ++opcode) {
    MCInst instruction;
    instruction.setOpcode(opcode);
    for (const MCOperandInfo &operand : instructions->get(opcode).operands())
      instruction.addOperand(operand.RegClass >= 0 ? MCOperand::createReg(1) : MCOperand::createImm(immediate));
    APInt mask(64, 0);
    std::string name = instructions->getName(opcode).str() + ' ';
    if (analysis->isZeroIdiom(instruction, mask, model))
      zero += name;
    if (analysis->isDependencyBreaking(instruction, mask, model))
      independent += name;
    if (analysis->isOptimizableRegisterMove(instruction, model))
      move += name;
  }
  cout << "idiom\t" << processor << "\tzero\t" << zero << '\n';
  cout << "idiom\t" << processor << "\tindependent\t" << independent << '\n';
  cout << "idiom\t" << processor << "\tmove\t" << move << '\n';
}

int main(int count, char **arguments) {
  std::ios::sync_with_stdio(false);
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  std::string error = "usage: facts TRIPLE";
  const Target *target = count == 2 ? TargetRegistry::lookupTarget(arguments[1], error) : nullptr;
  if (!target) {
    std::cerr << error << '\n';
    return 2;
  }
  registers.reset(target->createMCRegInfo(arguments[1]));
  instructions.reset(target->createMCInstrInfo());
  analysis.reset(target->createMCInstrAnalysis(instructions.get()));

  printRegisters();
  for (unsigned opcode = 0; opcode < instructions->getNumOpcodes(); ++opcode)
    printOpcode(opcode);
  std::vector<const MCSchedModel *> seen;
  std::unique_ptr<MCSubtargetInfo> generic(target->createMCSubtargetInfo(arguments[1], "", ""));
  for (const SubtargetSubTypeKV &processor : generic->getAllProcessorDescriptions()) {
    if (!processor.SchedModel->hasInstrSchedModel() || is_contained(seen, processor.SchedModel))
      continue;
    seen.push_back(processor.SchedModel);
    printCore(processor.Key, *processor.SchedModel);
    printIdioms(processor.Key, processor.SchedModel->getProcessorID());
  }
}
