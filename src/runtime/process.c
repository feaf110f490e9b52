#include "runtime/process.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "runtime/recorder.h"

struct process process;
struct fork_guard fork_guard;

static const char *executed_path;

// Without /proc, another namespace shows in that the parent or the recorder cannot be seen.
static bool is_in_other_pid_namespace(void)
{
	if (process.pid_namespace && process.settings.pid_namespace)
		return process.pid_namespace != process.settings.pid_namespace;
	return system_call(getppid) == 0 ||
	       system_call(kill, process.pool->recorder.word & FUTEX_TID_MASK, 0) == -ESRCH;
}

static void identify_process(void)
{
	struct stat namespace = {};

	process.parent_pid = process.pid ?: (int32_t)system_call(getppid);
	process.pid = (int32_t)system_call(getpid);
	path_call(stat, newfstatat, "/proc/self/ns/pid", &namespace);
	process.pid_namespace = namespace.st_ino;
	if (is_in_other_pid_namespace())
		process.task_flags |= TASK_FOREIGN;
	process.unanswered = NULL; // the parent's
	// A new key, so that the thread that forked finds its epoch stale.
	fork_guard.key = (1U << 30) + (++process.generation % 64 << 24);
}

// Threads may still hold pointers into the pool, so its place stays mapped.
void process_drop_pool(void)
{
	if (process.has_pool)
		system_call(mmap, process.pool, sizeof(*process.pool), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	process.has_pool = false;
	process.unanswered = NULL;
}

// The page must be anonymous, which the start of a library's zeroed data is not.
static bool map_fork_guard(void)
{
	return !call_failed(system_call(mmap, &fork_guard, sizeof(fork_guard),
					PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) &&
	       system_call(madvise, &fork_guard, sizeof(fork_guard), MADV_WIPEONFORK) == 0;
}

// With `place`, over what is there.
static long map_shared(int id, void *place)
{
	if (id >= 0)
		return system_call(shmat, id, place, place ? SHM_REMAP : 0);
	return system_call(mmap, place, sizeof(struct pool), PROT_READ | PROT_WRITE,
			   MAP_SHARED | (place ? MAP_FIXED : 0), POOL_FILE_ID(id), 0);
}

int process_map_pool(int id)
{
	bool is_first = !process.pool;
	long address = map_shared(id, NULL);

	if (call_failed(address))
		return (int)address;

	// Only a pool of our own build is known to fit in the place of the last.
	bool is_ours = ((struct pool *)address)->settings.magic == POOL_MAGIC;

	if (!is_ours || !is_first) {
		if (id >= 0)
			system_call(shmdt, address);
		else
			system_call(munmap, address, sizeof(struct pool));
		address = is_ours ? map_shared(id, process.pool) : -EPROTO;
	}
	if (call_failed(address))
		return (int)address;
	process.pool = (struct pool *)address;
	process.has_pool = true;
	system_call(madvise, process.pool, sizeof(*process.pool), MADV_DONTDUMP);
	memcpy(&process.settings, &process.pool->settings, sizeof(process.settings));
	process.recordings++;
	if (is_first && !map_fork_guard()) {
		process_stop(TROUBLE_NO_FORK_GUARD);
		return -ENOSYS;
	}
	memset(fork_guard.chunk_mapped, 0, sizeof(fork_guard.chunk_mapped));
	return 0;
}

bool process_greet_recorder(void)
{
	if (!fork_guard.key)
		identify_process();
	process.task_flags &= ~TASK_FOREIGN;
	process.task_flags |= is_in_other_pid_namespace() ? TASK_FOREIGN : 0;
	process.finishing = false;
	process.stopped = false;

	struct mailbox *mailbox = mailbox_open();

	if (mailbox_ask(mailbox, REQUEST_JOIN))
		process.image = mailbox->image;
	else
		process_stop(TROUBLE_NONE);
	mailbox_close(mailbox);
	return !process.stopped;
}

// The kernel's auxiliary vector follows the environment that the process started with.
static const char *find_executed_path(char *const *environment)
{
	while (*environment)
		environment++;
	for (const Elf64_auxv_t *entry = (const void *)(environment + 1); entry->a_type; entry++) {
		if (entry->a_type == AT_EXECFN)
			return (const char *)entry->a_un.a_val;
	}
	return NULL;
}

void process_name_program(char *path, size_t size)
{
	if (!(process.task_flags & TASK_FOREIGN))
		return;

	long length = path_call(readlink, readlinkat, "/proc/self/exe", path, size - 1);

	if (length > 0)
		path[length] = 0;
	else if (executed_path && string_length(executed_path) < size)
		memcpy(path, executed_path, string_length(executed_path) + 1);
}

bool process_join(char *const *environment)
{
	const char *digits = environment_value(environment, POOL_VARIABLE "=");
	unsigned id = 0;

	if (!digits)
		return false;
	for (; *digits >= '0' && *digits <= '9'; digits++)
		id = id * 10 + (*digits - '0');
	if (process_map_pool((int)id))
		return false;

	uint64_t mask = block_signals();
	bool joined = process_greet_recorder();

	restore_signals(mask);
	if (!process.pid_namespace)
		executed_path = find_executed_path(environment);
	return joined;
}

uint64_t process_lock_anyway(void)
{
	uint64_t mask = block_signals();

	mutex_lock(&fork_guard.lock);
	return mask;
}

bool process_lock(uint64_t *signal_mask)
{
	if (!process.pool || process.stopped)
		return false;
	*signal_mask = process_lock_anyway();
	if (!fork_guard.key)
		identify_process();
	if (!process.stopped)
		return true;
	process_unlock(*signal_mask);
	return false;
}

void process_unlock(uint64_t signal_mask)
{
	mutex_unlock(&fork_guard.lock);
	restore_signals(signal_mask);
}

void process_stop(enum runtime_trouble trouble)
{
	if (trouble)
		process.pool->trouble = trouble;
	process.stopped = true;
	for (struct thread *thread = process.threads; thread; thread = thread->link)
		thread_forget_epoch(thread);
}

void *process_allocate(size_t size)
{
	void *memory = allocate(size);

	if (!memory)
		process_stop(TROUBLE_NO_MEMORY);
	return memory;
}
