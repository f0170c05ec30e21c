/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * run_ops(struct op *op): see worker.h. It needs no stack, and has no branch but its loops', so
 * every op costs the same from one system call to the next.
 */
#define LAPS 0
#define LAPS_DONE 8
#define NEXT 16
#define NEXT_IF_ZERO 24
#define NR 32
#define ARG(n) (40 + 8 * (n))

	.text
	.globl run_ops, run_ops_end
run_ops:
#ifdef __x86_64__
	mov	%rdi, %rbx
1:	xor	%r12d, %r12d
	jmp	4f
2:	mov	$2045, %ecx		/* a lap: 2 * 2045 + 6 */
3:	dec	%ecx
	jnz	3b
	inc	%r12
	nop
4:	cmp	LAPS(%rbx), %r12
	mov	%r12, LAPS_DONE(%rbx)
	jb	2b
	mov	NR(%rbx), %rax
	mov	ARG(0)(%rbx), %rdi
	mov	ARG(1)(%rbx), %rsi
	mov	ARG(2)(%rbx), %rdx
	mov	ARG(3)(%rbx), %r10
	mov	ARG(4)(%rbx), %r8
	mov	ARG(5)(%rbx), %r9
	syscall
	mov	NEXT(%rbx), %rcx
	test	%rax, %rax
	cmovz	NEXT_IF_ZERO(%rbx), %rcx
	mov	%rcx, %rbx
	jmp	1b
#else
	mov	x19, x0
1:	mov	x20, #0
	b	4f
2:	mov	x1, #10			/* a lap: 10 * 409 + 6 */
3:	.rept	407			/* these take emulated time, and none of the host's */
	nop
	.endr
	subs	x1, x1, #1
	b.ne	3b
	add	x20, x20, #1
4:	ldr	x1, [x19, #LAPS]
	str	x20, [x19, #LAPS_DONE]
	cmp	x20, x1
	b.lo	2b
	ldr	x8, [x19, #NR]
	ldp	x0, x1, [x19, #ARG(0)]
	ldp	x2, x3, [x19, #ARG(2)]
	ldp	x4, x5, [x19, #ARG(4)]
	svc	#0
	ldp	x1, x2, [x19, #NEXT]
	cmp	x0, #0
	csel	x19, x2, x1, eq
	b	1b
#endif
run_ops_end:

	.section .note.GNU-stack, "", %progbits
