#include "base/progress.h"

#include <pthread.h>
#include <stdio.h>

#include "base/units.h"

static struct {
	pthread_mutex_t lock;
	const char *activity;
	uint64_t total;
	uint64_t done;
	uint64_t next_update;
	bool shown;
} progress = { .lock = PTHREAD_MUTEX_INITIALIZER };

void progress_begin(const char *activity, uint64_t total)
{
	progress.activity = isatty(STDERR_FILENO) ? activity : NULL;
	progress.total = MAX(total, 1);
	progress.done = 0;
	progress.next_update = clock_now(CLOCK_MONOTONIC) + NS_PER_SECOND;
}

void progress_end(void)
{
	progress_clear();
	progress.activity = NULL;
}

void progress_advance(uint64_t amount)
{
	if (!progress.activity)
		return;

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	pthread_mutex_lock(&progress.lock);
	progress.done = MIN(progress.done + amount, progress.total);
	if (now >= progress.next_update) {
		dprintf(STDERR_FILENO, "\r%s: %d%%\033[K", progress.activity,
			(int)(progress.done * 100 / progress.total));
		progress.next_update = now + 100 * NS_PER_MS;
		progress.shown = true;
	}
	pthread_mutex_unlock(&progress.lock);
}

void progress_clear(void)
{
	pthread_mutex_lock(&progress.lock);
	if (progress.shown)
		dprintf(STDERR_FILENO, "\r\033[K");
	progress.shown = false;
	pthread_mutex_unlock(&progress.lock);
}
