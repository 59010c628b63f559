; Functions with pairs that sifive-p670 fuses, and with other work that a scheduler could put between them.

@first = internal global [8 x i64] zeroinitializer
@second = internal global [8 x i64] zeroinitializer

declare void @take(ptr, ptr, i64)
declare void @take_numbers(i64, i64, i64, i64)

; LUI and ADDIW.
define void @constants(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  tail call void @take_numbers(i64 305419896, i64 591751049, i64 878082202, i64 %product)
  ret void
}

; AUIPC and ADDI.
define void @addresses(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  %sum = add i64 %product, 305419896
  tail call void @take(ptr @first, ptr @second, i64 %sum)
  ret void
}
