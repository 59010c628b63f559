ADD r0, r1
type r1, r0, r0, r0, r0
add r2, r1, r1
