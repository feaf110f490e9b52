// AArch64, and where it passes arguments and results by the AAPCS64.
#pragma once

#define CPU_TITLE "AArch64"
#define LOADER_PATH "/lib/ld-linux-aarch64.so.1"
#define VDSO_PREFIX "__kernel_"
#define LARGEST_PAGE_BYTES 65536
#define CAN_INJECT 0 // the runtime, with ptrace

#define RELOCATION_JUMP_SLOT R_AARCH64_JUMP_SLOT
#define RELOCATION_GLOBAL R_AARCH64_GLOB_DAT

#define COUNTER_CLOCKSOURCE "arch_sys_counter"
#define KERNEL_REGISTER_WORDS 32 // of struct pt_regs, up to the stack pointer
#define SAMPLED_PROGRAM_COUNTER PERF_REG_ARM64_PC
// Globs of kernel functions that -k does not show. The sample that says whose a fault is comes from
// within do_page_fault(). Each system call gets a random number, to move its stack by.
#define KERNEL_ENTRY_WRAPPERS                                                    \
	"do_el0_svc", "el0_svc_common*", "invoke_syscall*", "do_mem_abort",      \
		"do_translation_fault", "do_page_fault", "do_interrupt_handler", \
		"do_notify_resume"
#define KERNEL_BOOKKEEPING                                              \
	"cortex_a76_erratum_*", "syscall_trace_exit", "get_random_u16", \
		"fpsimd_restore_current_state"

#define INTEGER_REGISTERS 8
#define VECTOR_REGISTERS 8
#define GENERAL_REGISTERS 31 // all but the stack pointer
#define MOST_PLACES 4 // registers that one value can take
#define HAS_EXTENDED_FLOAT 0
#define CALL_PUSHES_WORDS 0

#define INTEGER_REGISTER_NAMES                                 \
	{                                                      \
		"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" \
	}
#define VECTOR_REGISTER_NAMES                                  \
	{                                                      \
		"d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7" \
	}
#define REGISTER_LIST "x0 to x7, d0 to d7"

// There is no red zone. So a stub takes this much stack, with x16 and x17 in its lowest words, and
// the code at hook->body gives all three back.
#define STUB_FRAME_BYTES 48

#if !defined(__ASSEMBLER__) && !defined(__bpf__)
// Like rdtsc, it does not wait for the instructions before it.
static inline unsigned long read_cycle_counter(void)
{
	unsigned long ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
#endif
