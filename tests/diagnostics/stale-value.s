MUL r1, r2
NEG r3, r1
