// generate CPU <IR
//
// The driver of `fused-pairs`. It does what `llc -O3 -mtriple=riscv64 -relocation-model=pic -mcpu=CPU` does, with a
// target whose tables hold mdlc's output.

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

void initializeTarget();
extern "C" void LLVMInitializeRISCVAsmPrinter();

int main(int count, char **arguments) {
  if (count != 2)
    return 2;
  initializeTarget();
  LLVMInitializeRISCVAsmPrinter();

  LLVMContext context;
  SMDiagnostic fault;
  std::unique_ptr<Module> module = parseIRFile("-", fault, context);
  if (!module) {
    fault.print(arguments[0], errs());
    return 1;
  }
  std::string triple = "riscv64", error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  std::unique_ptr<TargetMachine> machine(target->createTargetMachine(triple, arguments[1], "", TargetOptions(), Reloc::PIC_,
                                                                     std::nullopt, CodeGenOptLevel::Aggressive));
  module->setTargetTriple(triple);
  module->setDataLayout(machine->createDataLayout());

  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, outs(), nullptr, CodeGenFileType::AssemblyFile))
    return 1;
  passes.run(*module);
  return 0;
}
