   ADD r1, r2
|| ADD r3, r4
