// expect: main>layer=1 layer>layer=5 layer>snapshot=1
// The program inspects its own stack, as crash reporters and heap profilers do.
#include "../guest/sample.h"

#include <unwind.h>

extern char __executable_start[], etext[];
static int mine;
static _Unwind_Reason_Code each(struct _Unwind_Context *c, void *a)
{
	char *ip = (char *)_Unwind_GetIP(c);
	mine += ip >= __executable_start && ip < etext;
	return ++*(int *)a > 64 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

TRACED int snapshot(void)
{
	int n = 0;
	_Unwind_Backtrace(each, &n);
	return 1;
}

TRACED int layer(int n)
{
	volatile int r = n ? layer(n - 1) : snapshot();
	return r + 1;
}

int main(void)
{
	int r = layer(5);
	printf("checksum %d frames=%d\n", r, mine);
	return 0;
}
