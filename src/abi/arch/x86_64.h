// x86-64, and where it passes arguments and results by the System V ABI.
#pragma once

#define CPU_TITLE "x86-64"
#define LOADER_PATH "/lib64/ld-linux-x86-64.so.2"
#define VDSO_PREFIX "__vdso_"
#define LARGEST_PAGE_BYTES 4096
#define CAN_INJECT 1 // the runtime, with ptrace

#define RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define RELOCATION_GLOBAL R_X86_64_GLOB_DAT

#define COUNTER_CLOCKSOURCE "tsc"
#define KERNEL_REGISTER_WORDS 20 // of struct pt_regs, up to the stack pointer
#define SAMPLED_PROGRAM_COUNTER PERF_REG_X86_IP
// Globs of kernel functions that -k does not show.
#define KERNEL_ENTRY_WRAPPERS "do_syscall_64", "x64_sys_call"
#define KERNEL_BOOKKEEPING "fpregs_assert_state_consistent", "switch_fpu_return"

#define INTEGER_REGISTERS 6
#define VECTOR_REGISTERS 8
#define GENERAL_REGISTERS 15 // all but the stack pointer
#define MOST_PLACES 2 // registers that one value can take
#define HAS_EXTENDED_FLOAT 1
#define CALL_PUSHES_WORDS 1

#define INTEGER_REGISTER_NAMES                         \
	{                                              \
		"rdi", "rsi", "rdx", "rcx", "r8", "r9" \
	}
#define VECTOR_REGISTER_NAMES                                                  \
	{                                                                      \
		"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7" \
	}
#define REGISTER_LIST "rdi, rsi, rdx, rcx, r8, r9, xmm0 to xmm7"

// A compiler that knows a callee may keep a value even in r11 across the call. So the stub of
// SITE_MOVED puts r11 this far below the stack pointer, and the moved code takes it back.
#define KEPT_REGISTER_DEPTH 48

#if !defined(__ASSEMBLER__) && !defined(__bpf__)
static inline unsigned long read_cycle_counter(void)
{
	return __builtin_ia32_rdtsc();
}
#endif
