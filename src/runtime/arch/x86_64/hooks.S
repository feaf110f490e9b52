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
// a compiler has put a call.

#include "abi/event.h"
#include "runtime/arch/x86_64/layout.h"

#define RAX_SAVE -16(%rsp)
#define RDX_SAVE -24(%rsp)
#define RCX_SAVE -32(%rsp)
#define RSI_SAVE -40(%rsp)
#define RDI_SAVE -48(%rsp)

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

.macro save_scratch
	mov %rax, RAX_SAVE
	mov %rdx, RDX_SAVE
	mov %rcx, RCX_SAVE
	mov %rsi, RSI_SAVE
	mov %rdi, RDI_SAVE
.endm

.macro restore_scratch
	mov RAX_SAVE, %rax
	mov RDX_SAVE, %rdx
	mov RCX_SAVE, %rcx
	mov RSI_SAVE, %rsi
	mov RDI_SAVE, %rdi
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

// Fills in the frame in rdi from the one in rcx, logs the entry, and commits.
// With the slot's address, the caller's frame pointer and the return address already in it.
.macro log_entry name
	read_clock \name\()_unusual
	mov FRAME_AT_POSITION(%rcx), %rdx
	cmp THREAD_AT_LIMIT(%rsi), %rdx
	jae \name\()_unusual
	prefetchw AHEAD(%rdx)
	mov %eax, (%rdx)
	mov HOOK_AT_CODE(%r11), %eax
	mov %eax, 4(%rdx)
	mov %eax, FRAME_AT_CODE(%rdi)
	add $8, %rdx
	mov %rdx, FRAME_AT_POSITION(%rdi)
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, (%rax)
	mov %rdi, THREAD_AT_TOP(%rsi)
\name\()_committed:
.endm

// With the innermost frame in rcx, puts the next one in rdi and gives it its scope and slot.
.macro take_frame name, slot
	mov FRAME_AT_NEXT(%rcx), %rdi
	test %rdi, %rdi
	jz \name\()_unusual
	mov FRAME_AT_SCOPE(%rcx), %rax
	test %eax, %eax
	jz \name\()_unusual
	dec %rax
	mov %rax, FRAME_AT_SCOPE(%rdi)
	lea \slot, %rax
	mov %rax, FRAME_AT_SLOT(%rdi)
.endm

// SLOT holds the return address, and BP the caller's frame pointer.
.macro fast_entry name, slot, bp, slow
	save_scratch
	load_thread %rsi
	restartable \name, %rsi
	mov THREAD_AT_TOP(%rsi), %rcx
	testb $FRAME_NEEDS_CHECK, FRAME_AT_FLAGS(%rcx)
	jnz \name\()_unusual
	lea \slot, %rax
	not %rax
	add FRAME_AT_SLOT(%rcx), %rax
	cmp $NEAR_BYTES, %rax
	jae \name\()_tail_again
	take_frame \name, \slot
	mov \bp, %rax
	mov %rax, FRAME_AT_BP(%rdi)
	mov \slot, %rax
	mov %rax, FRAME_AT_RETURN(%rdi)
	movl $0, FRAME_AT_FLAGS(%rdi)
	log_entry \name
	// In this order, an unwinder in a signal handler never meets the trampoline without a frame.
	mov %rdi, \bp
	lea return_trampoline(%rip), %rax
	mov %rax, \slot
	restore_scratch
	jmp callsight_trampoline

	// After a tail call the slot already leads to the trampoline.
	restartable \name\()_tail, %rsi
	mov THREAD_AT_TOP(%rsi), %rcx
	cmp \bp, %rcx
	jne \name\()_unusual
	lea return_trampoline(%rip), %rax
	cmp \slot, %rax
	jne \name\()_unusual
	take_frame \name, \slot
	movzwl FRAME_AT_TAIL_CALLS(%rcx), %eax
	cmp $MAX_TAIL_CALLS, %eax
	je \name\()_unusual
	shl $16, %eax
	add $(1 << 16 | FRAME_TAIL), %eax
	mov %eax, FRAME_AT_FLAGS(%rdi)
	mov FRAME_AT_BP(%rcx), %rax
	mov %rax, FRAME_AT_BP(%rdi)
	mov FRAME_AT_RETURN(%rcx), %rax
	mov %rax, FRAME_AT_RETURN(%rdi)
	log_entry \name\()_tail
	mov %rdi, \bp
	restore_scratch
	jmp *HOOK_AT_BODY(%r11)

\name\()_tail_unusual:
\name\()_unusual:
	restore_scratch
	jmp \slow
	abort_handler \name
	abort_handler \name\()_tail
.endm

	.text

	.p2align 6
function enter_after_prologue
	.cfi_startproc
	cfi_jumped_from_body
	fast_entry .Lafter, 8(%rbp), (%rbp), enter_after_prologue_slowly
	.cfi_endproc

	.p2align 6
function enter_before_prologue
	.cfi_startproc
	fast_entry .Lbefore, (%rsp), %rbp, enter_before_prologue_slowly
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
	call_c call_entered
	jnz callsight_trampoline
	jmp *HOOK_AT_BODY(%r11)
	.cfi_endproc

// The function will return to the trampoline. Calling from just before it tells the processor's
// return predictor so, and the trampoline's own `ret` then matches the caller's `call`.
	.p2align 6
.Lcalled:
	.cfi_startproc
	cfi_jumped_from_body
	.cfi_def_cfa_offset 8
	add $8, %rsp
	.cfi_def_cfa_offset 0
	jmp *HOOK_AT_BODY(%r11)
	// Debuggers and sanitizers show this name between the frames of a stack.
	.type callsight_trampoline, @function
callsight_trampoline:
	// A call, spelled out: unwinders look up a return address minus one, so its last byte
	// belongs to the trampoline's CFI.
	.byte 0xe8, (.Lcalled - return_trampoline) & 0xff, 0xff, 0xff
	.cfi_endproc

	.cfi_startproc simple
	.cfi_personality 0x1b, call_unwound
	// libgcc tells frames apart by CFA, so this one must differ from its callee's.
	.cfi_def_cfa %rsp, 8
	.cfi_val_offset %rsp, -8
	.cfi_escape 0x10, 16, 2, 0x76, FRAME_AT_RETURN // rip is stored at rbp + FRAME_AT_RETURN
	.cfi_escape 0x10, 6, 2, 0x76, FRAME_AT_BP // rbp is stored at rbp + FRAME_AT_BP
	.byte 0xff
	.globl return_trampoline
	.hidden return_trampoline
	.type return_trampoline, @function
return_trampoline:
	push FRAME_AT_RETURN(%rbp)
	.cfi_endproc

	.cfi_startproc
	.cfi_escape 0x10, 6, 2, 0x76, FRAME_AT_BP
	save_scratch
	mov %rbp, %rcx
	mov FRAME_AT_BP(%rbp), %rbp
	.cfi_same_value %rbp
	load_thread %rsi
	restartable .Lreturn, %rsi
	cmp THREAD_AT_TOP(%rsi), %rcx
	jne .Lreturn_unusual
	testb $(0xff & ~FRAME_TAIL), FRAME_AT_FLAGS(%rcx)
	jnz .Lreturn_unusual
	read_clock .Lreturn_unusual
	mov FRAME_AT_POSITION(%rcx), %rdx
	cmp THREAD_AT_LIMIT(%rsi), %rdx
	jae .Lreturn_unusual
	mov %eax, (%rdx)
	movl $RAW_EXIT, 4(%rdx)
	add $8, %rdx
	mov FRAME_AT_PREVIOUS(%rcx), %rdi
	mov %rdx, FRAME_AT_POSITION(%rdi)
	mov THREAD_AT_PUBLISHED(%rsi), %rax
	mov %rdx, (%rax)
	testb $FRAME_TAIL, FRAME_AT_FLAGS(%rcx) // a signal handler may reuse the frame after the commit
	mov %rdi, THREAD_AT_TOP(%rsi)
.Lreturn_committed:
	mov %rdi, %rcx
	jnz .Lreturn_again
	restore_scratch
	ret

.Lreturn_unusual:
	mov %r11, -8(%rsp)
	mov %rcx, %r11
	restore_scratch
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	call_c call_returned
	pop_all %r11
	ret
	abort_handler .Lreturn
	.size return_trampoline, . - return_trampoline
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
