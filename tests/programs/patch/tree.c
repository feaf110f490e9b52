// A small call tree that no compiler flattens. Tests rely on the lines where its functions are.
#include <stdio.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#ifndef MARKED
#define MARKED
#endif

volatile int sink;

APART static void leaf(int number)
{
	sink += number;
}

APART MARKED void branch(int number)
{
	for (int i = 0; i < number; i++)
		leaf(i);
	sink++;
}

APART MARKED int main(int count, char **arguments)
{
	branch(count + 1);
	branch(count + 2);
	printf("%d\n", sink);
	return 0;
}
