// expect: on_tick=200 on_tick>>note=200
// A timer interrupts a call-heavy loop exactly 200 times (the count of busy varies).
#include "../guest/sample.h"

#include <signal.h>
#include <sys/time.h>

static volatile int ticks;
static volatile long sum;
static const struct itimerval once = { .it_value.tv_usec = 100 };

TRACED void note(int v)
{
	sum += v;
}

TRACED void on_tick(int sig)
{
	note(++ticks);
	if (ticks < 200)
		setitimer(ITIMER_REAL, &once, 0);
}

TRACED int busy(int v)
{
	return v + 1;
}

int main(void)
{
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &once, 0);
	for (int v = 0; ticks < 200;)
		v = busy(v) & 255;
	printf("checksum %ld\n", sum);
	return 0;
}
