// expect: main>try_load=8 try_load>load=8 load>parse=8
// The C++ runtime is linked in, so its throw entry points cannot be interposed.
#include "../guest/sample.h"

TRACED int parse(int v)
{
	if (v % 4 == 2)
		throw v;
	return v + 1;
}

TRACED int load(int v)
{
	return parse(v) * 3;
}

TRACED int try_load(int v)
{
	try {
		return load(v);
	} catch (int e) {
		return -e;
	}
}

int main()
{
	long s = 0;
	for (int i = 0; i < 8; i++)
		s = s * 5 + try_load(i);
	printf("checksum %ld\n", s);
}
