; Functions whose code depends on a processor's features, tunings and scheduling model.

define i64 @integers(ptr %p, i64 %a, i64 %b) {
  %q = getelementptr i64, ptr %p, i64 %a
  %x = load i64, ptr %q
  %product = mul i64 %x, %b
  %r = getelementptr i64, ptr %p, i64 3
  %y = load i64, ptr %r
  %sum = add i64 %product, %y
  %quotient = udiv i64 %a, %b
  %ones = call i64 @llvm.ctpop.i64(i64 %sum)
  %far = add i64 %ones, 305419896
  %result = xor i64 %far, %quotient
  ret i64 %result
}

define double @floats(ptr %p, double %a, double %b) {
  %x = load double, ptr %p
  %s = fadd fast double %x, %a
  %t = fadd fast double %s, %b
  %q = getelementptr double, ptr %p, i64 1
  %y = load double, ptr %q
  %u = fadd fast double %t, %y
  %d = fdiv double %a, %b
  %m = fmul double %y, %x
  %f = call double @llvm.fma.f64(double %u, double %m, double %d)
  ret double %f
}

define i32 @unaligned_choice(ptr %p, i32 %a, i32 %b) {
  %x = load i32, ptr %p, align 1
  %less = icmp slt i32 %x, %a
  %result = select i1 %less, i32 %b, i32 %x
  ret i32 %result
}

define void @vectors(ptr noalias %p, ptr noalias %q, ptr noalias %r) {
  %x = load <8 x i32>, ptr %p
  %y = load <8 x i32>, ptr %q
  %product = mul <8 x i32> %x, %y
  %z = load <8 x i32>, ptr %r
  %quotient = sdiv <8 x i32> %z, %x
  %sum = add <8 x i32> %product, %y
  store <8 x i32> %quotient, ptr %r
  store <8 x i32> %sum, ptr %p
  ret void
}

define float @dot(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi float [ 0.0, %entry ], [ %sum, %loop ]
  %px = getelementptr float, ptr %p, i64 %i
  %py = getelementptr float, ptr %q, i64 %i
  %x = load float, ptr %px
  %y = load float, ptr %py
  %product = fmul float %x, %y
  %sum = fadd float %total, %product
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret float %sum
}
