// Runs the `resolveSchedClass` that TableGen made, cut out into resolver.inc, on a stand-in for LLVM's
// instructions. For each class up to CLASSES it prints a line, with the class that each input resolves to.
// The inputs are in the order of `inputs` in tests/outside/predicates.rs.

#include <cstdint>
#include <iostream>

struct MachineOperand {
  bool isRegister;
  int64_t immediate;

  bool isReg() const { return isRegister; }
  int64_t getImm() const { return immediate; }
};

struct MachineInstr {
  bool first, second, isFast;
  MachineOperand operands[3];

  const MachineOperand &getOperand(unsigned index) const { return operands[index]; }
};

struct TargetSchedModel {
  unsigned getProcessorID() const { return 1; }
};

static bool isFast(const MachineInstr &instruction) { return instruction.isFast; }
static int64_t half(int64_t number) { return number / 2; }

namespace MDL {
enum { MDL_Wide };
}

struct Subtarget {
  bool isWide;

  bool hasFeature(unsigned) const { return isWide; }
  unsigned resolveSchedClass(unsigned, const MachineInstr *, const TargetSchedModel *) const;
};

#define report_fatal_error(message) return SchedClass
unsigned Subtarget
#include "resolver.inc"

int main() {
  TargetSchedModel model;
  for (unsigned schedClass = 0; schedClass < CLASSES; ++schedClass) {
    for (int64_t immediate : {IMMEDIATES})
      for (unsigned bits = 0; bits < 32; ++bits) {
        auto bit = [&](unsigned place) { return (bits >> place & 1) != 0; };
        MachineInstr instruction{bit(0), bit(1), bit(2), {{true, 0}, {bit(3), 0}, {false, immediate}}};
        std::cout << Subtarget{bit(4)}.resolveSchedClass(schedClass, &instruction, &model) << ' ';
      }
    std::cout << '\n';
  }
}
