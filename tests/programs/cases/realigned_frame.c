// expect: main>step=1000 step>staged=1000 staged>fill=1000
// Over-aligned local plus a VLA: gcc realigns the stack and 8(%rbp) holds only a copy of the return
// address.
#include "../guest/sample.h"

TRACED long fill(char *a, char *b, int n)
{
	for (int i = 0; i < n; i++)
		a[i] = b[i] = i;
	return a[n - 1] + b[n / 2];
}

TRACED long staged(int n)
{
	_Alignas(64) char fixed[128];
	char var[n];
	return fill(fixed, var, n) + 1;
}

TRACED long step(long s, int n)
{
	return (s * 3 + staged(n)) % 1000003;
}

int main(void)
{
	long s = 0;
	for (int i = 1; i <= 1000; i++)
		s = step(s, 10 + i % 90);
	printf("checksum %ld\n", s);
	return 0;
}
