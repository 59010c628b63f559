ADD r1
ADDD r1, r2
ADD r1, r8
