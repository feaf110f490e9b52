// Arguments and results, where this CPU has them. The runtime is built to keep off the vector and
// x87 registers, so they still hold what the program put there.
#pragma once

#include <signal.h>

#include "runtime/arch/x86_64/cpu.h"

enum { FLOAT_STACK_BYTES = 10 };

static inline uint64_t cpu_integer_result(const struct registers *registers, unsigned index)
{
	return index ? registers->arguments[2] : registers->result;
}

// The low word.
static inline uint64_t cpu_vector_register(unsigned index)
{
	uint64_t word = 0;

#define READ_VECTOR(number)                                                 \
	case number:                                                        \
		__asm__ volatile("movq %%xmm" #number ", %0" : "=r"(word)); \
		break

	switch (index) {
		READ_VECTOR(0);
		READ_VECTOR(1);
		READ_VECTOR(2);
		READ_VECTOR(3);
		READ_VECTOR(4);
		READ_VECTOR(5);
		READ_VECTOR(6);
		READ_VECTOR(7);
	}
#undef READ_VECTOR
	return word;
}

// False if the x87's stack is empty, when a load from it would raise an exception.
static inline bool cpu_read_float_stack(uint8_t (*bytes)[FLOAT_STACK_BYTES])
{
	enum { CLASS_BITS = 0x4500, CLASS_EMPTY = 0x4100 };
	uint16_t status;

	__asm__ volatile("fxam; fnstsw %0" : "=a"(status));
	if ((status & CLASS_BITS) == CLASS_EMPTY)
		return false;
	__asm__ volatile("fld %%st(0); fstpt %0" : "=m"(*bytes));
	return true;
}

// Where the arguments on the stack begin.
static inline uintptr_t cpu_stack_arguments(uintptr_t slot)
{
	return slot + sizeof(uintptr_t);
}

// As cpu_commit(), with these words before the event. The chunk has room for them.
bool cpu_commit_words(struct thread *thread, const struct change *change, const uint64_t *words,
		      size_t count);

// The kernel's struct sigaction. Here a handler needs code of its own to return to.
struct kernel_action {
	void (*handler)(int number, siginfo_t *info, void *context);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

enum { ACTION_HAS_RESTORER = 0x04000000 };

void cpu_return_from_signal(void);
