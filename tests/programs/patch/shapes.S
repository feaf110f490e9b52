// Functions whose first bytes are hard to patch, with no padding unless it says so. Each takes a
// number in rdi and gives one in rax. Those named fit_* can be patched, and unfit_* cannot.

.macro function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

// Code that has no name, so that no relay can go in it.
.macro wall
	.rept 90
	xor %eax, %eax
	.endr
	ret
.endm

.macro far
	.rept 50
	add $1, %rax
	.endr
.endm

	.text
function fit_relative_load
	mov seven(%rip), %rax
	add %rdi, %rax
	ret
end fit_relative_load

// Its displacement is not at the end of the instruction.
function fit_relative_compare
	cmpq $7, seven(%rip)
	sete %al
	movzbl %al, %eax
	ret
end fit_relative_compare

function fit_short_branch
	test %edi, %edi
	je 1f
	lea 5(%rdi), %rax
	ret
1:	mov $99, %eax
	ret
end fit_short_branch

function fit_early_return
	dec %edi
	jns 1f
	ret
1:	mov %edi, %eax
	ret
end fit_early_return

function fit_skips_lock
	mov %rdi, -8(%rsp)
	test $1, %dil
	je 1f
	lock
1:	incq -8(%rsp)
	mov -8(%rsp), %rax
	ret
end fit_skips_lock

function fit_landing_pad
	endbr64
	mov %edi, %eax
1:	shr %eax
	jc 1b
	ret
end fit_landing_pad

function fit_loop_to_entry
	shr %rdi
	cmp $1, %rdi
	ja fit_loop_to_entry
	mov %rdi, %rax
	ret
end fit_loop_to_entry

function fit_far_loop
	xor %eax, %eax
1:	far
	dec %edi
	jns 1b
	ret
end fit_far_loop

// The call keeps the loop from being copied, and its branch is a short one.
function fit_loop_with_call
	push %rdi
	.cfi_adjust_cfa_offset 8
1:	mov (%rsp), %rdi
	call helper
	decq (%rsp)
	jns 1b
	pop %rdi
	.cfi_adjust_cfa_offset -8
	ret
end fit_loop_with_call

function fit_tiny
	mov %edi, %eax
	ret
end fit_tiny

function helper
	lea 1(%rdi), %rax
	lea (%rax, %rax), %rax
	add $3, %rax
	xor $5, %rax
	add $1, %rax
	ret
end helper

function fit_tail_jump
	jmp helper
end fit_tail_jump

function fit_padded
	ret
end fit_padded
	.nops 6
	wall

// Gives how far into it its callee returns, which a moved call must not change.
function fit_first_call
	push %rax
	.cfi_adjust_cfa_offset 8
	call fit_return_address
	lea fit_first_call(%rip), %rdx
	sub %rdx, %rax
	pop %rdx
	.cfi_adjust_cfa_offset -8
	ret
end fit_first_call

function fit_first_indirect_call
	push %rax
	.cfi_adjust_cfa_offset 8
	call *callee(%rip)
	lea fit_first_indirect_call(%rip), %rdx
	sub %rdx, %rax
	pop %rdx
	.cfi_adjust_cfa_offset -8
	ret
end fit_first_indirect_call

function fit_first_library_call
	push %rax
	.cfi_adjust_cfa_offset 8
	call *labs@GOTPCREL(%rip)
	pop %rdx
	.cfi_adjust_cfa_offset -8
	ret
end fit_first_library_call

function fit_library_jump
	jmp *llabs@GOTPCREL(%rip)
end fit_library_jump

function fit_return_address
	mov (%rsp), %rax
	ret
end fit_return_address

// Holds a value in every register across a call, as -fipa-ra lets a compiler do.
function fit_keeps_registers
	push %rbp
	.cfi_adjust_cfa_offset 8
	.set factor, 3
	.irp register, %rcx, %rdx, %rsi, %rbp, %r8, %r9, %r10, %r11
	imul $factor, %rdi, \register
	.set factor, factor * 7 + 1
	.endr
	movq %r11, %xmm15
	call helper
	.irp register, %rcx, %rdx, %rsi, %rbp, %rdi, %r8, %r9, %r10, %r11
	add \register, %rax
	.endr
	movq %xmm15, %rdx
	add %rdx, %rax
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
end fit_keeps_registers

// Uses the red zone across the jump to its cold part.
function fit_with_cold_part
	mov %rdi, -48(%rsp)
	mov %rdi, -16(%rsp)
	test $1, %dil
	jnz fit_with_cold_part.cold
	xor %eax, %eax
.Lback:
	add -48(%rsp), %rax
	ret
end fit_with_cold_part
	wall

	.type fit_with_cold_part.cold, @function
fit_with_cold_part.cold:
	.cfi_startproc
	mov -16(%rsp), %rax
	jmp .Lback
end fit_with_cold_part.cold
	wall

function unfit_tiny
	mov %edi, %eax
	ret
end unfit_tiny
	wall

function unfit_jump_table
	push %rdi
	.cfi_adjust_cfa_offset 8
.Lagain:
	shrq (%rsp)
	lea table(%rip), %rdx
	xor %eax, %eax
	cmpq $0, (%rsp)
	setne %al
	movslq (%rdx, %rax, 4), %rax
	add %rdx, %rax
	jmp *%rax
.Ldone:
	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
end unfit_jump_table

function unfit_label_in_data
	push %rdi
	.cfi_adjust_cfa_offset 8
.Llabel:
	decq (%rsp)
	js 1f
	jmp *label(%rip)
1:	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
end unfit_label_in_data

function unfit_entered
	cltq
.Linside:
	lea 40(%rdi), %rax
	ret
end unfit_entered
	wall

function fit_enters_another
	add $2, %rdi
	add $3, %rdi
	jmp .Linside
end fit_enters_another

function unfit_takes_frame_register
	lea 1(%rbp), %rax
	add %rdi, %rax
	ret
end unfit_takes_frame_register

function unfit_gives_frame_register
	lea 9(%rdi), %rbp
	xor %eax, %eax
	ret
end unfit_gives_frame_register

function unfit_passes_frame_register
	add $1000, %rdi
	jmp unfit_gives_frame_register
end unfit_passes_frame_register

function unfit_takes_flags
	mov $0, %eax
	adc %rdi, %rax
	ret
end unfit_takes_flags

function unfit_gives_flags
	mov %rdi, %rax
	cmp $2, %rax
	ret
end unfit_gives_flags

function fit_odd_conventions
	push %rbp
	.cfi_adjust_cfa_offset 8
	mov $500, %ebp
	call unfit_takes_frame_register
	mov %rax, %rdi
	call unfit_passes_frame_register
	mov %rbp, %rdi
	stc
	call unfit_takes_flags
	mov %eax, %edx
	and $3, %edi
	call unfit_gives_flags
	jb 1f
	neg %rdx
1:	mov %rdx, %rax
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
end fit_odd_conventions

// As a retpoline does.
function unfit_calls_itself
	lea 2f(%rip), %rax
	call 1f
	ud2
1:	mov %rax, (%rsp)
	ret
2:	mov %rdi, %rax
	ret
end unfit_calls_itself

function unfit_holds_data
	lea 1000(%rdi), %rax
	ret
	.byte 0x06, 0x07
end unfit_holds_data
	wall

function unfit_counted_loop
	mov %edi, %ecx
	jrcxz 1f
	inc %edi
1:	mov %edi, %eax
	ret
end unfit_counted_loop
	wall

	.section .rodata
seven:	.quad 7
table:	.long .Ldone - table, .Lagain - table

	.data
callee:	.quad fit_return_address
label:	.quad .Llabel

	.section .note.GNU-stack, "", @progbits
