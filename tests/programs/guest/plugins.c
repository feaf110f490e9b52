// The second and third arguments are two builds of library.c.
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>

TRACED int use(void *library, int times)
{
	int total = 0;

	CHECK(library);
	for (int i = 0; i < times; i++)
		total += ((int (*)(int))dlsym(library, "library_entry"))(i);
	dlclose(library);
	return total;
}

TRACED void *open_by_jump(const char *path)
{
	return dlopen(path, RTLD_LAZY);
}

// expect: use>library_entry=15 library_entry>inner_a=6 library_entry>inner_b=9
// expect: open_by_jump>library_start=6 use>library_end=6 unloaded>use=6 unloaded>open_by_jump=6
SCENARIO(unloaded)
{
	for (int i = 0; i < 6; i++)
		printf("%d\n", use(open_by_jump(arguments[2 + i % 2]), 2 + i % 2));
}

// expect: replaced>use=2 library_entry>inner_a=2 library_entry>inner_b=3 library_entry=5
SCENARIO(replaced)
{
	for (int i = 0; i < 2; i++) {
		char command[8192];

		snprintf(command, sizeof(command), "cp %s plugin.so", arguments[2 + i]);
		CHECK(system(command) == 0);
		printf("%d\n", use(dlopen("./plugin.so", RTLD_NOW), 2 + i));
	}
}

// expect: by_origin>use=1 library_entry>inner_b=3 library_entry=3 by_origin>library_open=1
SCENARIO(by_origin)
{
	void *(*open)(const char *) = dlsym(dlopen(arguments[2], RTLD_NOW), "library_open");
	char name[4096];

	snprintf(name, sizeof(name), "$ORIGIN/..%s",
		 (char *)memrchr(arguments[3], '/', strrchr(arguments[3], '/') - arguments[3]));
	printf("%d\n", use(open(name), 3));
}

// expect: bound_deeply>use=1 use>library_entry=3 library_entry>inner_a=3
SCENARIO(bound_deeply)
{
	printf("%d\n", use(dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND), 3));
}

// expect: own_namespace>use=1 use>library_entry=3 library_entry>inner_a=3
SCENARIO(own_namespace)
{
	printf("%d\n", use(dlmopen(LM_ID_NEWLM, arguments[2], RTLD_NOW), 3));
}

TRACED void *churn(void *path)
{
	for (int i = 0; i < 40; i++)
		use(dlopen(path, RTLD_NOW), 50);
	return NULL;
}

// expect: >churn=2 churn>use=80 use>library_entry=4000 inner_a=2000 inner_b=2000
SCENARIO(two_loaders)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, churn, arguments[2 + i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

// expect: missing>open_by_jump=1
SCENARIO(missing)
{
	CHECK(!open_by_jump("./no such file"));
	puts(dlerror());
	CHECK(!dlerror());
}
