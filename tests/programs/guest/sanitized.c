#include "scenario.h"

static char *volatile block;

TRACED void allocate(void)
{
	block = malloc(40);
	STAY();
}

TRACED void known_leak(void)
{
	allocate();
	block = NULL;
}

TRACED void release(void)
{
	free(block);
	STAY();
}

TRACED int use(void)
{
	return block[0];
}

// expect: leaks>known_leak=20 known_leak>allocate=20
SCENARIO(leaks)
{
	for (int i = 0; i < 20; i++)
		known_leak();
}

// expect: use_after_free>allocate=1 use_after_free>release=1 use_after_free>use=1
SCENARIO(use_after_free)
{
	allocate();
	release();
	printf("%d\n", use());
	STAY();
}
