// Prints its pid from inside a callback, and waits there for its input to end.
#include "sample.h"

#include <sys/prctl.h>

TRACED int compare(const void *a, const void *b)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	dprintf(1, "%d\n", getpid());
	return read(0, &(char){ 0 }, 1) > 0;
}

TRACED void layer(int depth)
{
	if (depth)
		layer(depth - 1);
	else
		qsort((int[2]){}, 2, sizeof(int), compare);
	STAY();
}

int main(void)
{
	layer(3);
	return 0;
}
