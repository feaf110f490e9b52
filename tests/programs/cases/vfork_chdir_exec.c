// expect: main>launch=3 main>helper_step=15 main>collect=3
// Change directory, then vfork and re-execute with an empty environment.
#include "../guest/sample.h"

#include <sys/wait.h>

TRACED int helper_step(int v)
{
	return v * 2 + 1;
}

TRACED int collect(int pid)
{
	int st;
	waitpid(pid, &st, 0);
	return st;
}

TRACED int launch(void)
{
	char *av[] = { "self", "helper", 0 }, *ev[] = { 0 };
	int pid = vfork();
	if (!pid) {
		execve("/proc/self/exe", av, ev);
		_exit(99);
	}
	return pid;
}

int main(int argc, char **argv)
{
	int s = 0;
	if (argc > 1) {
		for (int i = 0; i < 5; i++)
			s = helper_step(s);
		_exit(s);
	}
	if (chdir("/"))
		return 1;
	for (int i = 0; i < 3; i++)
		s += collect(launch());
	printf("checksum %d\n", s);
	fflush(stdout);
	_exit(0); /* no gmon.out in / */
}
