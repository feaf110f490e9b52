// expect: main>round_trip=5 round_trip>probe=10 probe>getppid=10
// lld, endbr64 prologues, .plt.sec and eager binding (linker warnings about IBT are expected).
#include "../guest/sample.h"

volatile long sink;

TRACED long probe(long v)
{
	sink = v;
	return v * 3 + (getppid() >= 0);
}

TRACED long round_trip(long v)
{
	return probe(v) + probe(v + 1);
}

int main(void)
{
	long s = 0;
	for (int i = 0; i < 5; i++)
		s = round_trip(s);
	printf("checksum %ld\n", s);
	return 0;
}
