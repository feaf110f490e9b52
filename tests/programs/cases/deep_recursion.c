// expect: main>descend=1 descend>descend=5000 descend>bottom=1
#include "../guest/sample.h"

TRACED unsigned bottom(void)
{
	return 7;
}

TRACED unsigned descend(int n)
{
	volatile unsigned r = n ? descend(n - 1) : bottom();
	return r * 3 + n;
}

int main(void)
{
	printf("checksum %u\n", descend(5000));
	return 0;
}
