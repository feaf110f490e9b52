#include "probe/children.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

enum { PERIOD_MS = 100 };

struct child_watch {
	struct probe_program *program;
	const struct probe_plan *plan;
	const volatile uint64_t *interrupted;
	pthread_t thread;
	int stop;
	uint64_t forks;
};

static void *watch_children(void *argument)
{
	struct child_watch *watch = argument;
	struct pollfd stop = { watch->stop, POLLIN };

	while (poll(&stop, 1, PERIOD_MS) <= 0) {
		uint64_t forks = __atomic_load_n(&watch->program->status->forks, __ATOMIC_RELAXED);

		if (*watch->interrupted) {
			probe_program_detach_links(watch->program);
			break;
		}
		if (forks != watch->forks)
			probe_program_clear_children(watch->program, watch->plan);
		watch->forks = forks;
	}
	return NULL;
}

struct child_watch *child_watch_create(struct probe_program *program, const struct probe_plan *plan,
				       const volatile uint64_t *interrupted)
{
	struct child_watch *watch = xcalloc(1, sizeof(*watch));
	sigset_t all, old;

	*watch =
		(struct child_watch){ program, plan, interrupted, .stop = eventfd(0, EFD_CLOEXEC) };
	// Signals are for the thread that waits.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (watch->stop < 0 || pthread_create(&watch->thread, NULL, watch_children, watch)) {
		close_pointer(&watch->stop);
		free(take_ptr(watch));
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return watch;
}

void child_watch_free(struct child_watch *watch)
{
	eventfd_write(watch->stop, 1);
	pthread_join(watch->thread, NULL);
	close(watch->stop);
	free(watch);
}
