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
// Anything unusual goes to calls.c. Registers are saved in the red zone, which is free wherever
// a compiler has put a call. A caller of mcount expects neither r10 nor r11 to survive. Before a
// prologue, a stub may have put r11 in R11_SAVE, which must last until hook->body. A return keeps
// every register.

#include "abi/event.h"
#include "abi/moved.h"
#include "runtime/arch/x86_64/layout.h"

#define RAX_SAVE -16(%rsp)
#define RDX_SAVE -24(%rsp)
#define RSI_SAVE -32(%rsp)
#define R10_SAVE -40(%rsp)
#define R11_SAVE -KEPT_REGISTER_DEPTH(%rsp)

// The recorder's core last read the chunk. A store that waited for its line would hold up all
// the stores behind it.
#define AHEAD 512

#define SAVED_BYTES 88 // sizeof(struct registers)

.macro function name
	.p2align 4
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

.macro exported name
	.globl \name
	.type \name, @function
\name:
.endm

// The code was reached by a jump from the middle of a function, and will go on at hook->body.
.macro cfi_jumped_from_body
	.cfi_def_cfa %rsp, 0
	.cfi_escape 0x10, 16, 2, 0x7b, HOOK_AT_BODY // rip is stored at r11 + HOOK_AT_BODY
.endm

.macro save_scratch with_r10=0
	mov %rax, RAX_SAVE
	mov %rdx, RDX_SAVE
	mov %rsi, RSI_SAVE
	.if \with_r10
	mov %r10, R10_SAVE
	.endif
.endm

.macro restore_scratch with_r10=0
	mov RAX_SAVE, %rax
	mov RDX_SAVE, %rdx
	mov RSI_SAVE, %rsi
	.if \with_r10
	mov R10_SAVE, %r10
	.endif
.endm

.macro load_thread register
	mov current_thread@gottpoff(%rip), \register
	mov %fs:(\register), \register
.endm

// Starts the sequence NAME, which runs to NAME_committed. Uses rax and rdx.
.macro restartable name, thread
	.pushsection .data.rel.ro, "aw"
	.balign 32
\name\()_section:
	.long 0, 0
	.quad \name\()_start, \name\()_committed - \name\()_start, \name\()_abort
	.popsection
\name\()_again:
	mov THREAD_AT_SECTION(\thread), %rax
	lea \name\()_section(%rip), %rdx
	mov %rdx, (%rax)
\name\()_start:
.endm

.macro abort_handler name
	.byte 0x0f, 0xb9, 0x3d // with the signature, an instruction that traps
	.long RESTART_SIGNATURE
\name\()_abort:
	jmp \name\()_again
.endm

// Leaves the low half of the clock in eax. One comparison finds a new high half, a forked child
// (whose key is wiped), and a thread that may not use the fast path. The thread is in rsi.
.macro read_clock otherwise
	rdtsc
	add fork_guard(%rip), %edx
	cmp THREAD_AT_FAST_EPOCH(%rsi), %edx
	jne \otherwise
.endm

.macro push_all registers:vararg
	.irp register, \registers
	push \register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro pop_all registers:vararg
	.irp register, \registers
	pop \register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

// Calls HANDLER(r11, struct registers *, the stack pointer before this macro), and keeps every
// register. The zero flag is set if it returned false.
.macro call_c handler
	push_all %rbp, %r13, %r11, %r10, %rax, %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rbx
	.cfi_rel_offset %rbx, 0
	mov %r11, %rdi
	lea 8(%rsp), %rsi
	lea 8+SAVED_BYTES(%rsp), %rdx
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	and $-16, %rsp
	call \handler
	test %al, %al
	mov %rbx, %rsp
	.cfi_def_cfa_register %rsp
	pop_all %rbx
	.cfi_restore %rbx
	pop_all %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax, %r10, %r11, %r13, %rbp
.endm

// With the innermost frame in r10: writes the entry event, and moves r10 on to the next frame,
// which gets its scope, slot and code, and no flags. Leaves the new position in rdx.
.macro begin_frame name, slot
	read_clock \name\()_unusual
	mov FRAME_AT_POSITION(%r10), %rdx
	cmp THREAD_AT_LIMIT(%rsi), %rdx
	jae \name\()_unusual
	prefetchw AHEAD(%rdx)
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
.endm

// The ordinary entry, up to the trampoline. The return address is OFFSET above BASE, and the
// caller's frame pointer in BP.
.macro plain_entry name, offset, base, bp, with_r10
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
	begin_frame \name, \offset(\base)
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
.macro other_entries name, slot, bp, with_r10, slow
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
	begin_frame \name, \slot
	mov FRAME_AT_PREVIOUS(%r10), %rdx
	movzwl FRAME_AT_TAIL_CALLS(%rdx), %eax
	shl $16, %eax
	add $(1 << 16 | FRAME_TAIL), %eax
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

	.text

	.p2align 6
function enter_before_prologue
	.cfi_startproc
	plain_entry .Lbefore, 0, %rsp, %rbp, 1
	jmp callsight_trampoline
	other_entries .Lbefore, (%rsp), %rbp, 1, enter_before_prologue_slowly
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
	jnz .Lreturn_unusual
	read_clock .Lreturn_unusual
	mov FRAME_AT_POSITION(%rbp), %rdx
	cmp THREAD_AT_LIMIT(%rsi), %rdx
	jae .Lreturn_unusual
	mov %eax, (%rdx)
	movl $RAW_EXIT, 4(%rdx)
	add $8, %rdx
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, (%rax)
	mov FRAME_AT_PREVIOUS(%rbp), %rax
	mov %rdx, FRAME_AT_POSITION(%rax)
	testb $FRAME_TAIL, FRAME_AT_FLAGS(%rbp) // a signal handler may reuse the frame after the commit
	mov %rax, THREAD_AT_TOP(%rsi)
.Lreturn_committed:
	jnz .Lreturn_from_caller
	restore_scratch
	.cfi_remember_state
	pop_all %rbp
	.cfi_restore %rbp
	ret
	.cfi_restore_state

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

// rdi: the thread. rsi: the struct change.
function cpu_commit
	.cfi_startproc
	restartable .Lchange, %rdi
	mov THREAD_AT_TOP(%rdi), %rcx
	cmp (%rsi), %rcx
	jne .Lstale
	mov FRAME_AT_POSITION(%rcx), %rdx
	cmp 8(%rsi), %rdx
	jne .Lstale
	cmpl $0, fork_guard(%rip)
	je .Lstale
	mov 16(%rsi), %r8
	mov 24(%rsi), %r9
	test %r9, %r9
	jz 1f
	cmp FRAME_AT_NEXT(%rcx), %r8
	jne .Lstale
	.irp field, FRAME_AT_BP, FRAME_AT_RETURN, FRAME_AT_SLOT, FRAME_AT_SCOPE
	mov \field(%r9), %rax
	mov %rax, \field(%r8)
	.endr
	mov FRAME_AT_CODE(%r9), %eax
	mov %eax, FRAME_AT_CODE(%r8)
	movzwl FRAME_AT_FLAGS(%r9), %eax
	mov %ax, FRAME_AT_FLAGS(%r8)
	movzwl FRAME_AT_TAIL_CALLS(%r9), %eax
	mov %ax, FRAME_AT_TAIL_CALLS(%r8)
1:	mov 32(%rsi), %rax
	test %rax, %rax
	jz 2f
	mov %rax, (%rdx)
	add $8, %rdx
	mov THREAD_AT_PUBLISHED(%rdi), %rax
	mov %rdx, (%rax)
2:	mov %rdx, FRAME_AT_POSITION(%r8)
	mov %r8, THREAD_AT_TOP(%rdi)
.Lchange_committed:
	mov $1, %eax
	ret
.Lstale:
	xor %eax, %eax
	ret
	abort_handler .Lchange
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
