/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A workload that tools can attach to. For each byte that it reads, it runs a lap and writes a
 * newline. From one read to the next it retires exactly 10,000,016 user instructions.
 */
#define TURNS 5000000

	.globl	_start
_start:
#ifdef __x86_64__
	xor	%eax, %eax		/* read(0, stack, 1) */
	xor	%edi, %edi
	mov	%rsp, %rsi
	mov	$1, %edx
	syscall
	test	%eax, %eax
	jle	2f
	mov	$TURNS, %ecx
1:	dec	%ecx
	jnz	1b
	nop
	nop
	nop
	movb	$10, (%rsi)
	mov	$1, %eax		/* write(1, stack, 1) */
	mov	$1, %edi
	syscall
	jmp	_start
2:	mov	$60, %eax		/* exit(0) */
	syscall
#else
	mov	x8, #63			/* read(0, stack, 1) */
	mov	x0, #0
	mov	x1, sp
	mov	x2, #1
	svc	#0
	cmp	x0, #0
	b.le	2f
	ldr	x3, =TURNS
1:	subs	x3, x3, #1
	b.ne	1b
	nop
	nop
	mov	w3, #10
	strb	w3, [x1]
	mov	x8, #64			/* write(1, stack, 1) */
	mov	x0, #1
	svc	#0
	b	_start
2:	mov	x8, #93			/* exit(0) */
	svc	#0
#endif
