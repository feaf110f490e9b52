// expect: main>use_plugin=1 use_plugin>plug_entry=6 plug_entry>plug_inner=6
// A bare library name is looked up through the RUNPATH of dlopen's caller.
#include "../guest/sample.h"

#include <dlfcn.h>

TRACED long use_plugin(void)
{
	void *h = dlopen("libfieldplug.so", RTLD_NOW);
	if (!h) {
		fprintf(stderr, "%s\n", dlerror());
		return -1;
	}
	long (*fn)(long) = dlsym(h, "plug_entry"), s = 0;
	for (int i = 0; i < 6; i++)
		s = fn(s);
	return s;
}

int main(void)
{
	long s = use_plugin();
	printf("checksum %ld\n", s);
	return s < 0;
}
