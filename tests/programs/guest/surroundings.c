#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

TRACED int step(int value)
{
	return value + 1;
}

TRACED void *work(void *unused)
{
	int total = 0;

	for (int i = 0; i < 40000; i++)
		total = step(total);
	printf("%d\n", total);
	return NULL;
}

UNTRACED static void work_in_two_threads(void)
{
	pthread_t thread;

	work(NULL);
	CHECK(!pthread_create(&thread, NULL, work, NULL));
	pthread_join(thread, NULL);
}

// expect: work=2 work>step=80000
SCENARIO(no_descriptors_left)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
	printf("first %d\n", open("/dev/null", O_RDONLY));
	while (dup(0) >= 0)
		;
	work_in_two_threads();
	closefrom(3);
}

// expect: work=2 work>step=80000
SCENARIO(new_root)
{
	mkdir("root", 0777);
	if (chroot("root") < 0)
		skip("the right to call chroot()");
	CHECK(chdir("/") == 0);
	work_in_two_threads();
}

// The runtime's file may be out of the new user's reach, and the loader must not complain.
// expect: work=2 work>step=80000
SCENARIO(new_user)
{
	if (setgroups(0, NULL) < 0 || setgid(65534) < 0 || setuid(65534) < 0)
		skip("the right to change user");
	work_in_two_threads();
	printf("%d\n", system("echo from a shell"));
	execl("/bin/echo", "echo", "replaced", NULL);
}

// expect: work=2 work>step=80000
SCENARIO(no_environment)
{
	clearenv();
	work_in_two_threads();
}

TRACED int rand(void)
{
	return ((int (*)(void))dlsym(RTLD_NEXT, "rand"))() % 1000;
}

// expect: next_definition>rand=3 rand>dlsym=3
SCENARIO(next_definition)
{
	for (int i = 0; i < 3; i++)
		printf("%d\n", rand());
}

static int resolved(int value)
{
	return step(value);
}

static void *resolve(void)
{
	return resolved;
}

int indirect(int value) __attribute__((ifunc("resolve")));

// expect: indirect_function>step=1
SCENARIO(indirect_function)
{
	printf("%d\n", indirect(1));
}

// expect: helper>rand=1
SCENARIO(helper)
{
	printf("%d\n", rand());
}

// expect: main>helper=1 helper>rand=1
SCENARIO(replaced)
{
	execve(arguments[0], (char *[]){ arguments[0], "helper", NULL }, environ);
}

// expect: work=2 work>step=80000
SCENARIO(own_rseq)
{
	static _Alignas(32) char area[32];

	printf("%ld\n", syscall(SYS_rseq, area, sizeof(area), 0, 0x12345678));
	work_in_two_threads();
}
