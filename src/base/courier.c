#include "base/courier.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/file.h"

struct courier {
	pthread_t thread;
	sem_t loaded, idle;
	int fd;
	int failure;
	char *buffer; // NULL to end the thread
	size_t size;
	uint64_t position;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0 && errno == EINTR)
		continue;
}

static void *deliver(void *argument)
{
	struct courier *courier = argument;

	for (wait_for(&courier->loaded); courier->buffer; wait_for(&courier->loaded)) {
		if (!courier->failure && !write_all(courier->fd, courier->buffer, courier->size))
			courier->failure = errno;
		sem_post(&courier->idle);
	}
	return NULL;
}

struct courier *courier_start(int fd, size_t capacity)
{
	struct courier *courier = xcalloc(1, sizeof(*courier));

	courier->fd = fd;
	courier->position = lseek(fd, 0, SEEK_CUR);
	courier->buffer = xcalloc(capacity, 1);
	sem_init(&courier->loaded, false, 0);
	sem_init(&courier->idle, false, 1);
	if (pthread_create(&courier->thread, NULL, deliver, courier) == 0)
		return courier;
	free(courier->buffer);
	free(courier);
	return NULL;
}

int courier_exchange(struct courier *courier, char **buffer, size_t size)
{
	wait_for(&courier->idle);

	char *written = courier->buffer;
	int failure = courier->failure;

	courier->buffer = *buffer;
	courier->size = size;
	courier->position += size;
	*buffer = written;
	sem_post(&courier->loaded);
	return failure;
}

uint64_t courier_position(const struct courier *courier)
{
	return courier->position;
}

int courier_finish(struct courier *courier)
{
	char *last = NULL;
	int failure = courier_exchange(courier, &last, 0);

	pthread_join(courier->thread, NULL);
	free(last);
	free(courier);
	return failure;
}
