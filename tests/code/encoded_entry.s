# `f` has no type and starts with bytes. It is one function of 5 instructions, with the loop `addb decb jne`.
# `table` is data.
	.text
	.globl f
f:
	.byte 0xf3, 0x0f, 0x1e, 0xfa
again:
	addb %bl, %al
	decb %dl
	jne again
	retq

	.globl table
table:
	.long 0xffffffff

	.globl g
g:
	retq
