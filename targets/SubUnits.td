// Include this file in a target's TableGen to say there which MDL subunits run each instruction:
//
//   def SU_alu : SubUnitEncoding<"alu">;
//   def ADD : MyInstruction<...>, SubUnits<[SU_alu]>;
//   def MUL : MyInstruction<...>, SubUnits<[SubUnitEncoding<"multiply">]>;
//
// `mdlc import` then writes `subunit(alu);` and `subunit(multiply);` in the instruction file.

class SubUnitEncoding<string name> {
  string subunit_name = name;
}

class SubUnits<list<SubUnitEncoding> subunits> {
  list<SubUnitEncoding> SubUnits = subunits;
}
