#include <setjmp.h>
int codec_check(jmp_buf *b, int v)
{
	if (v % 3 == 1)
		longjmp(*b, 1);
	return v * 11;
}
