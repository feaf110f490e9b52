// expect: main>attempt=9 attempt>decode=9 main>after=9
// An uninstrumented library reports errors by longjmp to the caller's buffer.
#include "../guest/sample.h"

#include <setjmp.h>

int codec_check(jmp_buf *, int);
static jmp_buf on_error;

TRACED int decode(int v)
{
	return codec_check(&on_error, v) + 1;
}

TRACED int attempt(int v)
{
	if (setjmp(on_error))
		return -5;
	return decode(v) * 2;
}

TRACED long after(long s, int r)
{
	return s * 7 + r;
}

int main(void)
{
	long s = 0;
	for (int i = 0; i < 9; i++)
		s = after(s, attempt(i));
	printf("checksum %ld\n", s);
	return 0;
}
