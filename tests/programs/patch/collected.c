// Stands for a conservative collector: it has to find on the stack a pointer that a caller holds
// in the frame register alone.
#include <stdio.h>

static const long *stack_end;

__attribute__((noipa)) int GC_malloc(long inverted)
{
	__builtin_unwind_init();

	volatile long here = 0;

	for (const volatile long *at = &here; at < stack_end; at++) {
		if (~*at == inverted)
			return 1;
	}
	return 0;
}

__attribute__((noipa)) static int hold(void)
{
	register long pointer __asm__("rbp");

	__asm__ volatile("movabs $0x1234567812345678, %0" : "=r"(pointer));

	int found = GC_malloc(~0x1234567812345678L);

	__asm__ volatile("" : : "r"(pointer));
	return found;
}

int main(int count, char **arguments)
{
	stack_end = (const long *)arguments;
	printf("found %d\n", hold());
	return 0;
}
