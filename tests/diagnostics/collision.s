MUL r1, r2
NEG r1, r3
