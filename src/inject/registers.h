// The registers of a thread that ptrace has stopped. Only x86-64 has them, under arch/.
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <sys/types.h>
#include <sys/user.h>

#include "abi/injection.h"
#include "base/bytes.h"

#define SYSTEM_CALL_BYTES "\x0f\x05"
#define OWN_AUDIT_ARCH AUDIT_ARCH_X86_64

enum { CALL_ARGUMENTS = 6 };
// Those that are left out are 0.
#define ARGUMENTS(...) ((uint64_t[CALL_ARGUMENTS]){ __VA_ARGS__ })

struct registers {
	struct user_regs_struct words;
};

// These give false, with errno set, if the thread is gone.
bool registers_read(pid_t tid, struct registers *registers);
bool registers_write(pid_t tid, const struct registers *registers);
// All others, which code that is not the runtime may change.
bool vectors_read(pid_t tid, struct buffer *vectors);
bool vectors_write(pid_t tid, const struct buffer *vectors);

struct paused_thread registers_describe(const struct registers *registers);
void registers_set_pc(struct registers *registers, uint64_t pc);

// The system call that the thread is in, or -1; and what that gives.
long registers_system_call(const struct registers *registers);
uint64_t registers_argument(const struct registers *registers, unsigned index);
long registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, long result);

// `instruction` is the address of SYSTEM_CALL_BYTES.
void registers_prepare_system_call(struct registers *registers, uint64_t instruction, long number,
				   const uint64_t arguments[CALL_ARGUMENTS]);
// Uses the stack below `stack`. Returns where the return address has to be stored.
uint64_t registers_prepare_call(struct registers *registers, uint64_t function, uint64_t stack,
				const uint64_t arguments[CALL_ARGUMENTS]);
// For a function that has returned to a system call's instruction: takes its result, and turns the
// system call into none.
uint64_t registers_take_returned(struct registers *registers);

// Whether a signal's frame lies a little above the stack pointer. True when in doubt.
bool is_just_inside_handler(pid_t tid, uint64_t sp);

// Whether glibc has set up the thread's control block, of which these are the first bytes.
enum { CONTROL_BLOCK_BYTES = 0x2d8 };
bool control_block_is_ready(const uint8_t *bytes, uint64_t address);
// Whether an area for restartable sequences that was registered so serves the runtime.
bool restart_signature_is_ours(uint32_t signature);
