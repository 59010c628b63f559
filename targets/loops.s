// Two loops for out_of_order.mdl, as a listing: each line has an instruction's operands in declared order.

// h = h * m + *p++
hash:
  LW x5, x10, 0
  MUL x12, x12, x13
  ADD x12, x12, x5
  ADDI x10, x10, 4
  BNE x10, x11, hash

// *q++ = (*p++ >> 3) ^ k
scale:
  LW x5, x10, 0
  SRAI x5, x5, 3
  XOR x5, x5, x13
  SW x5, x12, 0
  ADDI x10, x10, 4
  ADDI x12, x12, 4
  BNE x10, x11, scale
