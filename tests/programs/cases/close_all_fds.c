// expect: main>detach=1 main>serve=30000
// Daemon start-up: drop inherited descriptors, open its own files; nobody else may write to them.
#include "../guest/sample.h"

#include <sys/mman.h>

static int own[8];

TRACED void detach(void)
{
	closefrom(3);
	for (int i = 0; i < 8; i++)
		own[i] = memfd_create("own", 0);
}

TRACED unsigned serve(unsigned v)
{
	return v * 17 + 3;
}

int main(void)
{
	unsigned s = 0;
	long stray = 0;
	detach();
	for (int i = 0; i < 30000; i++)
		s = serve(s);
	for (int i = 0; i < 8; i++)
		stray += lseek(own[i], 0, SEEK_END);
	printf("checksum %u stray_bytes=%ld\n", s, stray);
	return 0;
}
