// The load writes D0 to D3, so it must stay after the add, which reads the old D3.
VDIVD D8, D8, D9, 14, _
VADDD D10, D8, D3, 14, _
VLD1d32Q D0, R1, 0, 14, _
VMULfd D11, D0, D0, 14, _
VMULfd D11, D11, D0, 14, _
