// expect: work=25 stage=1 stage>fatal_step=1
// A child dies by SIGKILL (as under the OOM killer); the calls it was inside are what the user wants.
#include "../guest/sample.h"

#include <signal.h>
#include <sys/wait.h>

static volatile int acc;

TRACED void work(int v)
{
	acc += v;
}

TRACED void fatal_step(void)
{
	raise(SIGKILL);
	acc++;
}

TRACED void stage(void)
{
	fatal_step();
	acc++;
}

int main(void)
{
	int st, pid = fork();
	if (!pid) {
		for (int i = 0; i < 25; i++)
			work(i);
		stage();
		_exit(1);
	}
	waitpid(pid, &st, 0);
	printf("checksum %d\n", st);
	return 0;
}
