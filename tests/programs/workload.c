// Makes known numbers of calls. Each argument is one step, and the steps run in order:
//
//   calls=N     N calls of work(), each of which calls leaf()
//   deep=N      a recursion N deep, with a leaf() on the way down and one on the way up
//   live=N      N threads that are alive at once, each with 10 calls of work()
//   short=N     N threads, a few at a time, each with one call of work()
//   forks=N     N children, one at a time, each with 3 calls of work()
//   parked=N    N threads that each make 1,000 calls of work(), and stay in park()
//   child=N     the next N steps run in a child, which is waited for
//   spawn=N     the same, and it is not waited for
//   unshare     children are in a new pid namespace from here on
//   pause       prints "ready PID", and waits for a line
//   forever     prints "ready PID", and calls work() for ever
//   tally=FILE  prints "ready PID", and calls work() at full speed, keeping count in the file
//   count=S     counts signal S from here on;  await  waits for it, and prints the count
//   raise=S, group=S (signals the process group), overflow, _exit, daemon, badexec, exec=PATH
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

static pthread_barrier_t barrier;
static volatile sig_atomic_t signals;

void leaf(void)
{
}

void work(void)
{
	leaf();
}

UNTRACED static void *repeat(void *count)
{
	for (long i = 0; i < (long)count; i++)
		work();
	return NULL;
}

void descend(long depth)
{
	leaf();
	if (depth != 1)
		descend(depth - 1);
	leaf();
}

void *meet(void *unused)
{
	repeat((void *)5);
	pthread_barrier_wait(&barrier);
	return repeat((void *)5);
}

void *park(void *unused)
{
	repeat((void *)1000);
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
}

void die(int number)
{
	raise(number);
}

void on_signal(int number)
{
	signals++;
}

UNTRACED static pthread_t *start_threads(long count, void *(*body)(void *))
{
	static pthread_t threads[20000];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], &attributes, body, (void *)1))
			exit(90);
	}
	return threads;
}

UNTRACED static void run_threads(long count, void *(*body)(void *))
{
	pthread_t *threads = start_threads(count, body);

	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

UNTRACED static void say_ready(void)
{
	printf("ready %d\n", getpid());
	fflush(stdout);
}

UNTRACED static void tally(const char *path)
{
	volatile long *count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED,
				    open(path, O_RDWR), 0);

	for (say_ready();; ++*count)
		work();
}

UNTRACED static void run_steps(char **step, char **end)
{
#define IS(name) (strncmp(*step, name, strlen(name)) == 0)
	for (; step < end; step++) {
		const char *value = strchrnul(*step, '=');
		long n = *value ? atol(++value) : 0;
		char byte;

		if (IS("calls=")) {
			repeat((void *)n);
		} else if (IS("deep=")) {
			descend(n);
		} else if (IS("live=")) {
			pthread_barrier_init(&barrier, NULL, n);
			run_threads(n, meet);
		} else if (IS("short=")) {
			for (; n > 0; n -= 4)
				run_threads(n < 4 ? n : 4, repeat);
		} else if (IS("forks=")) {
			for (; n--; wait(NULL)) {
				if (fork() == 0) {
					repeat((void *)3);
					n % 2 ? exit(0) : _exit(0);
				}
			}
		} else if (IS("parked=")) {
			pthread_barrier_init(&barrier, NULL, n + 1);
			start_threads(n, park);
			pthread_barrier_wait(&barrier);
		} else if (IS("child=") || IS("spawn=")) {
			pid_t child = fork();

			if (child == 0) {
				run_steps(step + 1, step + 1 + n);
				exit(0);
			}
			if (IS("child="))
				waitpid(child, NULL, 0);
			step += n;
		} else if (IS("unshare")) {
			if (unshare(CLONE_NEWPID))
				exit(91);
		} else if (IS("pause")) {
			say_ready();
			while (read(0, &byte, 1) == 1 && byte != '\n')
				;
		} else if (IS("forever")) {
			for (say_ready();; usleep(100))
				work();
		} else if (IS("tally=")) {
			tally(value);
		} else if (IS("count=")) {
			signal(n, on_signal);
		} else if (IS("await")) {
			for (say_ready(); !signals;)
				usleep(1000);
			usleep(200000); // time for a second one to come
			printf("%d signals\n", signals);
		} else if (IS("raise=")) {
			die(n);
		} else if (IS("group=")) {
			kill(0, n);
		} else if (IS("overflow")) {
			descend(0);
		} else if (IS("_exit")) {
			_exit(0);
		} else if (IS("daemon")) {
			if (daemon(1, 1))
				exit(92);
		} else if (IS("badexec")) {
			execl("/nonexistent", "nonexistent", NULL);
		} else if (IS("exec=")) {
			execv(value, step);
		} else {
			exit(93);
		}
	}
}

int main(int count, char **arguments)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	run_steps(arguments + 1, arguments + count);
	puts("done");
	return 0;
}
