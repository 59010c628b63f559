# LLVM-MCA-BEGIN sum
ADD r1, r2
# LLVM-MCA-END product
