// The hot path: what runs at every entry and return.
//
// A patched site jumps to its stub, which puts its struct hook in r11 and jumps here. The entry
// takes the thread's next struct frame, saves the caller's frame pointer and return address in it,
// and replaces them with the frame's address and return_trampoline. The function's own epilogue
// thus hands the frame to the trampoline, whichever thread or stack it runs on by then, and
// unwinders follow the trampoline's CFI to the real caller.
//
// Both paths are restartable sequences, which the kernel sends back to their start when it
// delivers a signal. They write only where nothing is live, and then commit with one store to
// thread->top. That is why the write position is kept in the frame, and not in the thread.
//
// Anything unusual goes to calls.c or returns.c. Registers are saved in the red zone, which is
// free wherever a compiler has put a call. A caller of mcount expects neither r10 nor r11 to
// survive. Before a prologue, a stub may have put r11 in R11_SAVE, which must last until
// hook->body. A return keeps every register.

#include "abi/cpu.h"
#include "abi/event.h"
#include "runtime/arch/x86_64/layout.h"
#include "runtime/arch/x86_64/macros.inc"

.macro check_room otherwise, values
	.if \values
	cmp THREAD_AT_VALUES_LIMIT(%rsi), %rdx
	.else
	cmp THREAD_AT_LIMIT(%rsi), %rdx
	.endif
	jae \otherwise
.endm

// Writes RAW_VALUES at rdx, and moves rdx past it. All registers are stored, and those that the
// recipe does not ask for are then written over, which is quicker than choosing.
.macro put_arguments
	mov %eax, CLOCK_SAVE
	mov HOOK_AT_VALUES_HEADER(%r11), %eax
	mov %eax, (%rdx)
	movl $RAW_VALUES, 4(%rdx)
	mov %rdi, 8(%rdx)
	mov RSI_SAVE, %rax
	mov %rax, 16(%rdx)
	mov RDX_SAVE, %rax
	mov %rax, 24(%rdx)
	mov %rcx, 32(%rdx)
	mov %r8, 40(%rdx)
	mov %r9, 48(%rdx)
	movzbl HOOK_AT_VECTORS_AT(%r11), %eax
	test %eax, %eax
	jz 1f
	.irp number, 0, 1, 2, 3, 4, 5, 6, 7
	movq %xmm\number, 8*\number(%rdx, %rax)
	.endr
1:	movzbl HOOK_AT_VALUES_BYTES(%r11), %eax
	add %rax, %rdx
	mov CLOCK_SAVE, %eax
.endm

// With the innermost frame in r10: writes the entry event, and moves r10 on to the next frame,
// which gets its scope, slot and code, and no flags. Leaves the new position in rdx.
.macro begin_frame name, slot, values
	read_clock \name\()_unusual
	mov FRAME_AT_POSITION(%r10), %rdx
	check_room \name\()_unusual, \values
	prefetchw AHEAD(%rdx)
	.if \values
	put_arguments
	.endif
	mov %eax, (%rdx)
	mov FRAME_AT_SCOPE(%r10), %eax // a scope with some depth left has no flags
	sub $1, %eax
	jc \name\()_unusual
	mov FRAME_AT_NEXT(%r10), %r10
	test %r10, %r10
	jz \name\()_unusual
	mov %rax, FRAME_AT_SCOPE(%r10)
	lea \slot, %rax
	mov %rax, FRAME_AT_SLOT(%r10)
	mov HOOK_AT_CODE(%r11), %eax
	mov %eax, 4(%rdx)
	mov %rax, FRAME_AT_CODE(%r10)
	add $8, %rdx
	mov %rdx, FRAME_AT_POSITION(%r10)
.endm

.macro commit_frame name
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, (%rax)
	mov %r10, THREAD_AT_TOP(%rsi)
\name\()_committed:
	mov %rdx, PUBLISHED_AT_COMMITTED(%rax)
.endm

// The ordinary entry, up to the trampoline. The return address is OFFSET above BASE, and the
// caller's frame pointer in BP.
.macro plain_entry name, offset, base, bp, with_r10, values=0
	save_scratch \with_r10
	load_thread %rsi
	restartable \name, %rsi
	mov THREAD_AT_TOP(%rsi), %r10
	testb $FRAME_NEEDS_CHECK, FRAME_AT_FLAGS(%r10)
	jnz \name\()_unusual
	mov FRAME_AT_SLOT(%r10), %rax
	sub \base, %rax
	sub $(\offset + 1), %rax
	cmp $NEAR_BYTES, %rax
	jae \name\()_tail_again
	begin_frame \name, \offset(\base), \values
	.if \values
	movzwl HOOK_AT_FRAME_FLAGS(%r11), %eax
	mov %eax, FRAME_AT_FLAGS(%r10)
	.endif
	mov \bp, %rax
	mov %rax, FRAME_AT_BP(%r10)
	mov \offset(\base), %rax
	mov %rax, FRAME_AT_RETURN(%r10)
	commit_frame \name
	// In this order, an unwinder in a signal handler never meets the trampoline without a frame.
	mov %r10, \bp
	lea return_trampoline(%rip), %rax
	mov %rax, \offset(\base)
	restore_scratch \with_r10
.endm

// Where plain_entry goes otherwise. After a tail call the slot already leads to the trampoline.
.macro other_entries name, slot, bp, with_r10, slow, values=0
	restartable \name\()_tail, %rsi
	mov THREAD_AT_TOP(%rsi), %r10
	cmp \bp, %r10
	jne \name\()_unusual
	lea return_trampoline(%rip), %rax
	cmp \slot, %rax
	jne \name\()_unusual
	movzwl FRAME_AT_TAIL_CALLS(%r10), %eax
	cmp $MAX_TAIL_CALLS, %eax
	je \name\()_unusual
	begin_frame \name, \slot, \values
	mov FRAME_AT_PREVIOUS(%r10), %rdx
	movzwl FRAME_AT_TAIL_CALLS(%rdx), %eax
	shl $16, %eax
	add $(1 << 16 | FRAME_TAIL), %eax
	.if \values
	or HOOK_AT_FRAME_FLAGS(%r11), %ax
	.endif
	mov %eax, FRAME_AT_FLAGS(%r10)
	mov FRAME_AT_BP(%rdx), %rax
	mov %rax, FRAME_AT_BP(%r10)
	mov FRAME_AT_RETURN(%rdx), %rax
	mov %rax, FRAME_AT_RETURN(%r10)
	mov FRAME_AT_POSITION(%r10), %rdx
	commit_frame \name\()_tail
	mov %r10, \bp
	restore_scratch \with_r10
	jmp *HOOK_AT_BODY(%r11)

\name\()_unusual:
	restore_scratch \with_r10
	jmp \slow
	abort_handler \name
	abort_handler \name\()_tail
.endm

// The rest of a return through the innermost frame, which is in rbp.
.macro plain_return name, values=0
	read_clock .Lreturn_unusual
	mov FRAME_AT_POSITION(%rbp), %rdx
	check_room .Lreturn_unusual, \values
	.if \values
	prefetchw AHEAD(%rdx)
	mov %eax, 24(%rdx)
	mov FRAME_AT_CODE(%rbp), %eax
	shl $RAW_COUNT_BITS, %eax
	or $2, %eax
	mov %eax, (%rdx)
	movl $RAW_VALUES, 4(%rdx)
	mov RAX_SAVE, %rax
	mov %rax, 8(%rdx)
	movq %xmm0, 16(%rdx)
	add $24, %rdx
	.else
	mov %eax, (%rdx)
	.endif
	movl $RAW_EXIT, 4(%rdx)
	add $8, %rdx
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, (%rax)
	mov FRAME_AT_PREVIOUS(%rbp), %rax
	mov %rdx, FRAME_AT_POSITION(%rax)
	testb $FRAME_TAIL, FRAME_AT_FLAGS(%rbp) // a signal handler may reuse the frame after the commit
	mov %rax, THREAD_AT_TOP(%rsi)
\name\()_committed:
	jnz .Lreturn_from_caller
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, PUBLISHED_AT_COMMITTED(%rax)
	restore_scratch
	.cfi_remember_state
	pop_all %rbp
	.cfi_restore %rbp
	ret
	.cfi_restore_state
.endm

	.text

	.p2align 6
function enter_before_prologue
	.cfi_startproc
	plain_entry .Lbefore, 0, %rsp, %rbp, 1
	jmp callsight_trampoline
	other_entries .Lbefore, (%rsp), %rbp, 1, enter_before_prologue_slowly
	.cfi_endproc

function enter_before_prologue_with_values
	.cfi_startproc
	plain_entry .Lbefore_values, 0, %rsp, %rbp, 1, 1
	jmp callsight_trampoline
	other_entries .Lbefore_values, (%rsp), %rbp, 1, enter_before_prologue_slowly, 1
	.cfi_endproc

function enter_after_prologue_with_values
	.cfi_startproc
	cfi_jumped_from_body
	plain_entry .Lafter_values, 8, %rbp, (%rbp), 0, 1
	jmp callsight_trampoline
	other_entries .Lafter_values, 8(%rbp), (%rbp), 0, enter_after_prologue_slowly, 1
	.cfi_endproc

function enter_after_prologue_otherwise
	.cfi_startproc
	cfi_jumped_from_body
	other_entries .Lafter, 8(%rbp), (%rbp), 0, enter_after_prologue_slowly
	.cfi_endproc

function enter_after_prologue_slowly
	.cfi_startproc
	cfi_jumped_from_body
	.cfi_remember_state
	push HOOK_AT_BODY(%r11)
	.cfi_def_cfa_offset 8
	.cfi_offset 16, -8
	call_c call_entered_in_body
	lea 8(%rsp), %rsp
	.cfi_restore_state
	jnz callsight_trampoline
	jmp *HOOK_AT_BODY(%r11)
	.cfi_endproc

function enter_before_prologue_slowly
	.cfi_startproc
	push_all R11_SAVE
	call_c call_entered_in_body
	pop_all R11_SAVE
	jnz callsight_trampoline
	jmp *HOOK_AT_BODY(%r11)
	.cfi_endproc

	.p2align 6
function enter_after_prologue
	.cfi_startproc
	cfi_jumped_from_body
	plain_entry .Lafter, 8, %rbp, (%rbp), 0
	// The function will return to the trampoline. Calling from just before it tells the return
	// predictor so, and the trampoline's own `ret` then matches the caller's `call`.
	// Debuggers and sanitizers show this name between the frames of a stack.
	.type callsight_trampoline, @function
callsight_trampoline:
	// A call, spelled out: unwinders look up a return address minus one, so its last byte
	// belongs to the trampoline's CFI.
	.byte 0xe8
	.short .Lcalled - return_trampoline
	.byte 0
	.cfi_endproc

	.cfi_startproc simple
	.cfi_personality 0x1b, call_unwound
	// libgcc tells frames apart by CFA, so this one must differ from its callee's.
	.cfi_def_cfa %rsp, 8
	.cfi_val_offset %rsp, -8
	.cfi_escape 0x10, 16, 2, 0x76, FRAME_AT_RETURN // rip is stored at rbp + FRAME_AT_RETURN
	.cfi_escape 0x10, 6, 2, 0x76, FRAME_AT_BP // rbp is stored at rbp + FRAME_AT_BP
	.byte 0
	.globl return_trampoline
	.hidden return_trampoline
	.type return_trampoline, @function
return_trampoline:
	push FRAME_AT_RETURN(%rbp)
	.cfi_endproc

	.cfi_startproc
	.cfi_escape 0x10, 6, 2, 0x76, FRAME_AT_BP
	push_all FRAME_AT_BP(%rbp)
	.cfi_rel_offset %rbp, 0
	save_scratch
	load_thread %rsi
	restartable .Lreturn, %rsi
	cmp THREAD_AT_TOP(%rsi), %rbp
	jne .Lreturn_unusual
	testb $(0xff & ~FRAME_TAIL), FRAME_AT_FLAGS(%rbp)
	jnz .Lresult_again
	plain_return .Lreturn

	restartable .Lresult, %rsi
	cmp THREAD_AT_TOP(%rsi), %rbp
	jne .Lreturn_unusual
	movzwl FRAME_AT_FLAGS(%rbp), %eax
	and $~FRAME_TAIL, %eax
	cmp $(FRAME_RESULT | FRAME_PLAIN_RESULT), %eax
	jne .Lreturn_unusual
	plain_return .Lresult, 1

.Lreturn_from_caller:
	mov %rax, %rbp
	jmp .Lreturn_again

.Lreturn_unusual:
	restore_scratch
	call_c call_returned
	.cfi_remember_state
	pop_all %rbp
	.cfi_restore %rbp
	ret
	.cfi_restore_state
	abort_handler .Lreturn
	abort_handler .Lresult
	.size return_trampoline, . - return_trampoline
	.cfi_endproc

	.p2align 4
.Lcalled:
	.cfi_startproc
	cfi_jumped_from_body
	.cfi_def_cfa_offset 8
	add $8, %rsp
	.cfi_def_cfa_offset 0
	jmp *HOOK_AT_BODY(%r11)
	.cfi_endproc

// For sites that were not patched.
	.p2align 4
exported mcount
exported _mcount
	.cfi_startproc
	call_c call_entered_by_mcount
	ret
	.cfi_endproc

	.p2align 4
exported __fentry__
	.cfi_startproc
	call_c call_entered_by_fentry
	ret
	.cfi_endproc

function cpu_loader_hook
	.cfi_startproc
	call_c modules_changed
	ret
	.cfi_endproc

function cpu_calibration_call
	.cfi_startproc
	push_all %rbp
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	jmp 1f
	.globl cpu_calibration_body
	.hidden cpu_calibration_body
cpu_calibration_body:
	pop_all %rbp
	ret
1:	lea calibration_hook(%rip), %r11
	jmp enter_after_prologue
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
