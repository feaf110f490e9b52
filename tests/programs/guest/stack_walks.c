#include "scenario.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>

UNTRACED static void print_place(void *address)
{
	Dl_info place;

	CHECK(dladdr(address, &place));
	printf("%s+%tx\n", strrchr(place.dli_fname, '/'),
	       (char *)address - (char *)place.dli_fbase);
}

TRACED void snapshot(int capacity)
{
	void *addresses[1000];
	int count = backtrace(addresses, capacity);

	for (int i = 0; i < count; i++)
		print_place(addresses[i]);
}

TRACED void jump(int capacity)
{
	snapshot(capacity);
}

TRACED void layer(int depth, int capacity)
{
	if (depth)
		layer(depth - 1, capacity);
	else
		jump(capacity);
	STAY();
}

// expect: backtraces>layer=4 layer>layer=1200 jump>snapshot=4
SCENARIO(backtraces)
{
	layer(300, 0);
	layer(300, 1);
	layer(300, 200);
	layer(300, 1000);
}

TRACED void on_signal(int number)
{
	layer(1, 100);
	STAY();
}

TRACED int compare(const void *a, const void *b)
{
	return raise(SIGUSR1);
}

// expect: compare>on_signal=1 on_signal>snapshot=1
SCENARIO(backtrace_in_handler)
{
	signal(SIGUSR1, on_signal);
	qsort((int[2]){}, 2, sizeof(int), compare);
	STAY();
}

TRACED void leaf(void)
{
	STAY();
}

TRACED void *caller(void)
{
	return __builtin_return_address(0);
}

TRACED void *jump_to_caller(void)
{
	return caller();
}

TRACED void log_caller(int size)
{
	volatile char room[300];

	room[size] = 1;
	leaf();
	print_place(__builtin_return_address(0));
	leaf();
	room[0] = room[size];
}

// expect: return_addresses>caller=3 jump_to_caller>caller=3 return_addresses>log_caller=3
// expect: log_caller>leaf=6 return_addresses>leaf=3 return_addresses>jump_to_caller=3
SCENARIO(return_addresses)
{
	for (int i = 0; i < 3; i++) {
		print_place(caller());
		print_place(jump_to_caller());
		log_caller(i);
		leaf();
	}
}
