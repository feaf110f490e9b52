#include "probe/upkeep.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/thread.h"

enum { PERIOD_MS = 100 };

struct upkeep {
	struct probe_program *program;
	const struct probe_plan *plan;
	const volatile uint64_t *interrupted;
	pthread_t thread;
	int stop;
	uint64_t forks;
};

static void *keep_up(void *argument)
{
	struct upkeep *upkeep = argument;
	struct pollfd stop = { upkeep->stop, POLLIN };

	while (poll(&stop, 1, PERIOD_MS) <= 0) {
		uint64_t forks = __atomic_load_n(&upkeep->program->status->forks, __ATOMIC_RELAXED);

		if (*upkeep->interrupted) {
			probe_program_detach_links(upkeep->program);
			break;
		}
		if (forks != upkeep->forks)
			probe_program_clear_children(upkeep->program, upkeep->plan);
		upkeep->forks = forks;
	}
	return NULL;
}

struct upkeep *upkeep_create(struct probe_program *program, const struct probe_plan *plan,
			     const volatile uint64_t *interrupted)
{
	struct upkeep *upkeep = xcalloc(1, sizeof(*upkeep));

	*upkeep = (struct upkeep){ program, plan, interrupted, .stop = eventfd(0, EFD_CLOEXEC) };
	if (upkeep->stop < 0 || !thread_start_without_signals(&upkeep->thread, keep_up, upkeep)) {
		close_pointer(&upkeep->stop);
		free(take_ptr(upkeep));
	}
	return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
	eventfd_write(upkeep->stop, 1);
	pthread_join(upkeep->thread, NULL);
	close(upkeep->stop);
	free(upkeep);
}
