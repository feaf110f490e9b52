// For each line of input, allocates 100 blocks in every way, each way with a size of its own.
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include <new>

static void *volatile block, *volatile nothing;
static volatile size_t too_much = -1;

// The compiler makes these tail calls, so all come from one place with one stack pointer.
__attribute__((noinline)) static void *in_turn(int way)
{
	switch (way % 4) {
	case 0:
		return calloc(1, 1020);
	case 1:
		return memalign(64, 1020);
	case 2:
		return realloc(nothing, 1020);
	default:
		return malloc(1020);
	}
}

static void allocate(int round)
{
	const std::align_val_t wide{ 64 };
	void *aligned;

	free(block = malloc(1001));
	free(block = calloc(2, 501));
	block = realloc(nothing, 1003);
	block = realloc(block, 100004);
	block = realloc(block, 0);
	free(block = reallocarray(nothing, 5, 201));
	free(block = aligned_alloc(8, 1008));
	free(block = aligned_alloc(64, 1024));
	free(block = memalign(16, 1009));
	if (posix_memalign(&aligned, 16, 1010) == 0)
		free(block = aligned);
	free(block = valloc(1011));
	operator delete(block = operator new(1012));
	operator delete[](block = operator new[](1013));
	operator delete(block = operator new(1014, std::nothrow));
	operator delete[](block = operator new[](1015, std::nothrow));
	operator delete(block = operator new(1088, wide), wide);
	operator delete[](block = operator new[](1152, wide, std::nothrow), wide);
	free(block = in_turn(round));
	block = calloc(too_much, 2);
}

int main()
{
	char line[100];

	for (bool said = write(1, "ready\n", 6) > 0; said && read(0, line, sizeof(line)) > 0;
	     said = write(1, "done\n", 5) > 0) {
		for (int round = 0; round < 100; round++)
			allocate(round);
	}
}
