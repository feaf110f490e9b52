#include "record/kernel/rings.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/process.h"
#include "base/thread.h"

enum {
	// With more than this waiting, records stay in the kernel, which counts those that it drops.
	MOST_WAITING = 512 << 20,
	// Older kernels wake a reader of pages for each record, so the thread looks at intervals. A
	// CPU writes less than this in a millisecond.
	PAGE_BYTES_PER_MS = 512 << 10,
	LONGEST_INTERVAL_MS = 20,
	// The events leave so many descriptors for the rest of the recording.
	SPARE_DESCRIPTORS = 32,
};

struct ring {
	int fd; // -1 for a CPU that is offline
	struct perf_event_mmap_page *head;
	int pages_fd;
	struct ring_bytes waiting;
};

struct rings {
	ARRAY(struct ring) cpus;
	ARRAY(int) events;
	size_t size; // of a ring's data
	size_t page_size, most_pages; // ftrace's
	int interval; // in milliseconds; -1 if there are no pages
	struct ring_bytes taken;
	pthread_mutex_t lock; // for emptying a ring, and what waits
	pthread_t thread;
	int stop; // an eventfd while the thread runs, or -1
};

static int open_event(struct perf_event_attr event, pid_t tid, size_t cpu)
{
	event.size = sizeof(event);

	int fd = (int)syscall(SYS_perf_event_open, &event, tid, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || fd < getdtablesize() - SPARE_DESCRIPTORS)
		return fd;
	close(fd);
	errno = EMFILE;
	return -1;
}

static struct error *explain_refusal(const struct perf_event_attr *event)
{
	int reason = errno;
	struct error *err = error_errno("perf_event_open");
	_cleanup_buffer_ struct buffer level = {};

	if (reason == EMFILE)
		return error_hint(err,
				  "each event takes a descriptor for each CPU: raise ulimit -n");
	if (reason != EACCES && reason != EPERM)
		return err;

	bool is_own = event->exclude_kernel;

	if (read_file("/proc/sys/kernel/perf_event_paranoid", 64, &level) &&
	    strtol((char *)level.items, NULL, 10) > (is_own ? 2 : -1) && geteuid() != 0)
		return error_hint(
			err,
			"that needs root, CAP_PERFMON, or sysctl kernel.perf_event_paranoid=%d",
			is_own ? 2 : -1);
	return error_hint(err, "a container has to allow that system call, and give CAP_PERFMON");
}

static void close_rings(struct rings *rings)
{
	array_for_each(ring, &rings->cpus) {
		if (ring->head)
			munmap(ring->head, rings->size + getpagesize());
		close_pointer(&ring->fd);
		close_pointer(&ring->pages_fd);
		buffer_deinit(&ring->waiting.records);
		buffer_deinit(&ring->waiting.pages);
	}
	rings->cpus.count = 0;
}

// *is_too_big if smaller ones may do.
static struct error *open_rings(struct rings *rings, struct perf_event_attr event, pid_t pid,
				bool *is_too_big)
{
	event.watermark = true;
	event.wakeup_watermark = rings->size / 4;
	for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
		array_push(&rings->cpus, (struct ring){ open_event(event, pid, cpu), NULL, -1 });

		struct ring *ring = array_last(&rings->cpus);

		if (ring->fd < 0 && errno == ENODEV)
			continue;
		if (ring->fd < 0)
			return explain_refusal(&event);

		void *head = mmap(NULL, rings->size + getpagesize(), PROT_READ | PROT_WRITE,
				  MAP_SHARED, ring->fd, 0);

		*is_too_big = head == MAP_FAILED && rings->size > (size_t)getpagesize();
		if (head == MAP_FAILED)
			return error_hint(error_errno("cannot map the kernel's buffer"),
					  "raise ulimit -l, or sysctl kernel.perf_event_mlock_kb");
		ring->head = head;
	}
	return NULL;
}

struct error *rings_create(struct perf_event_attr event, pid_t pid, size_t size, struct rings **ret)
{
	struct rings *rings = xcalloc(1, sizeof(*rings));

	rings->stop = rings->interval = -1;
	pthread_mutex_init(&rings->lock, NULL);
	for (rings->size = getpagesize(); rings->size < size;)
		rings->size *= 2;
	for (;; rings->size /= 2) {
		bool is_too_big = false;
		struct error *err = open_rings(rings, event, pid, &is_too_big);

		if (!err) {
			*ret = rings;
			return NULL;
		}
		if (!is_too_big) {
			rings_free(rings);
			return err;
		}
		error_free(err);
		close_rings(rings);
	}
}

void rings_free(struct rings *rings)
{
	if (rings->stop >= 0) {
		eventfd_write(rings->stop, 1);
		pthread_join(rings->thread, NULL);
		close(rings->stop);
	}
	array_for_each(fd, &rings->events)
		close(*fd);
	close_rings(rings);
	array_free(&rings->events);
	array_free(&rings->cpus);
	buffer_deinit(&rings->taken.records);
	buffer_deinit(&rings->taken.pages);
	free(rings);
}

unsigned rings_cpu_count(const struct rings *rings)
{
	return rings->cpus.count;
}

struct error *rings_add_event(struct rings *rings, struct perf_event_attr event, pid_t tid)
{
	size_t first = rings->events.count;

	array_for_each(ring, &rings->cpus) {
		if (ring->fd < 0)
			continue;

		int fd = open_event(event, tid, ring - rings->cpus.items);

		if (fd >= 0)
			array_push(&rings->events, fd);
		if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
			continue;

		// A thread that has ended has no events.
		struct error *err = errno == ESRCH ? NULL : explain_refusal(&event);

		while (rings->events.count > first)
			close(rings->events.items[--rings->events.count]);
		return err;
	}
	return NULL;
}

struct error *rings_add_process_event(struct rings *rings, struct perf_event_attr event, pid_t pid)
{
	struct thread_ids tids = {};
	struct error *err = NULL;

	// All are listed first: one that starts later inherits the event, and must not get it twice.
	list_threads(pid, &tids);
	array_for_each(tid, &tids)
		err = err ?: rings_add_event(rings, event, *tid);
	array_free(&tids);
	return err;
}

void rings_add_pages(struct rings *rings, unsigned cpu, int fd, size_t page_size, size_t size)
{
	rings->cpus.items[cpu].pages_fd = fd;
	rings->page_size = page_size;
	rings->interval = (int)MIN(size / PAGE_BYTES_PER_MS + 1, LONGEST_INTERVAL_MS);
	rings->most_pages = 2 * (size / page_size + 2);
}

static void empty_records(const struct rings *rings, struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->head->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->head->data_tail;

	if (head == tail)
		return;

	const uint8_t *data = (const uint8_t *)ring->head + getpagesize();
	size_t start = tail & (rings->size - 1), first = MIN(head - tail, rings->size - start);

	buffer_put_bytes(&ring->waiting.records, data + start, first);
	buffer_put_bytes(&ring->waiting.records, data, head - tail - first);
	__atomic_store_n(&ring->head->data_tail, head, __ATOMIC_RELEASE);
}

// A busy program fills pages as fast as they are read. After a whole buffer of them, all that was
// there at the start has been seen.
static void empty_pages(const struct rings *rings, struct ring *ring)
{
	struct buffer *pages = &ring->waiting.pages;

	for (size_t i = 0; i < rings->most_pages; i++, pages->count += rings->page_size) {
		array_reserve(pages, pages->count + rings->page_size);
		if (read(ring->pages_fd, pages->items + pages->count, rings->page_size) <= 0)
			return;
	}
}

static void empty_ring(const struct rings *rings, struct ring *ring)
{
	if (ring->head)
		empty_records(rings, ring);
	if (ring->pages_fd >= 0)
		empty_pages(rings, ring);
}

static void *keep_emptying(void *argument)
{
	struct rings *rings = argument;
	size_t count = rings->cpus.count;
	_cleanup_free_ struct pollfd *fds = xcalloc(count + 1, sizeof(*fds));

	for (size_t i = 0; i <= count; i++)
		fds[i] = (struct pollfd){ i < count ? rings->cpus.items[i].fd : rings->stop,
					  POLLIN };
	while (poll(fds, count + 1, rings->interval) >= 0 && !fds[count].revents) {
		for (size_t i = 0; i < count; i++) {
			struct ring *ring = &rings->cpus.items[i];

			pthread_mutex_lock(&rings->lock);
			if (ring->waiting.records.count + ring->waiting.pages.count <
			    MOST_WAITING / count)
				empty_ring(rings, ring);
			pthread_mutex_unlock(&rings->lock);
			if (fds[i].revents & ~POLLIN)
				fds[i].fd = -1;
		}
	}
	return NULL;
}

// Without the thread the rings are still emptied at each tick, and any loss is counted.
void rings_start(struct rings *rings)
{
	rings->stop = eventfd(0, EFD_CLOEXEC);
	if (rings->stop >= 0 &&
	    !thread_start_without_signals(&rings->thread, keep_emptying, rings)) {
		close(rings->stop);
		rings->stop = -1;
	}
}

const struct ring_bytes *rings_take(struct rings *rings, unsigned cpu)
{
	struct ring *ring = &rings->cpus.items[cpu];
	struct ring_bytes spare = rings->taken;

	spare.records.count = spare.pages.count = 0;
	pthread_mutex_lock(&rings->lock);
	empty_ring(rings, ring);
	rings->taken = ring->waiting;
	ring->waiting = spare;
	pthread_mutex_unlock(&rings->lock);
	return &rings->taken;
}
