#include "runtime/process.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct process process;
struct fork_guard fork_guard;

// How often a waiting thread checks that the recorder is alive.
enum { PATIENCE_MS = 100 };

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
	system_call(stat, "/proc/self/ns/pid", &namespace);
	process.pid_namespace = namespace.st_ino;
	if (is_in_other_pid_namespace())
		process.task_flags |= TASK_FOREIGN;
	// A new key, so that the thread that forked finds its epoch stale.
	fork_guard.key = (1U << 30) + (++process.generation % 64 << 24);
}

static struct pool *attach_pool(const char *id_text)
{
	long id = 0;

	for (; *id_text >= '0' && *id_text <= '9'; id_text++)
		id = id * 10 + (*id_text - '0');

	long address = system_call(shmat, id, NULL, 0);
	if (call_failed(address))
		return NULL;

	struct pool *pool = (struct pool *)address;

	if (pool->settings.magic != POOL_MAGIC) {
		system_call(shmdt, pool);
		return NULL;
	}
	system_call(madvise, pool, sizeof(*pool), MADV_DONTDUMP);
	return pool;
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

	long length = system_call(readlink, "/proc/self/exe", path, size - 1);

	if (length > 0)
		path[length] = 0;
	else if (executed_path && string_length(executed_path) < size)
		memcpy(path, executed_path, string_length(executed_path) + 1);
}

bool process_join(char *const *environment)
{
	const char *id = environment_value(environment, POOL_VARIABLE "=");

	process.pool = id ? attach_pool(id) : NULL;
	if (!process.pool)
		return false;
	memcpy(&process.settings, &process.pool->settings, sizeof(process.settings));

	// The page must be anonymous, which the start of a library's zeroed data is not.
	if (call_failed(system_call(mmap, &fork_guard, sizeof(fork_guard), PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) ||
	    system_call(madvise, &fork_guard, sizeof(fork_guard), MADV_WIPEONFORK) < 0) {
		process_stop(TROUBLE_NO_FORK_GUARD);
		return false;
	}
	identify_process();
	if (!process.pid_namespace)
		executed_path = find_executed_path(environment);

	uint64_t mask = block_signals();
	struct mailbox *mailbox = mailbox_open();

	if (mailbox_ask(mailbox, REQUEST_JOIN))
		process.image = mailbox->image;
	mailbox_close(mailbox);
	restore_signals(mask);
	return !process.stopped;
}

bool process_lock(uint64_t *signal_mask)
{
	if (!process.pool || process.stopped)
		return false;
	*signal_mask = block_signals();
	mutex_lock(&fork_guard.lock);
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
		thread->epoch = thread->fast_epoch = EPOCH_NONE;
}

bool recorder_is_listening(void)
{
	if ((process.pool->recorder.word & FUTEX_OWNER_DIED) || process.pool->closed)
		process_stop(TROUBLE_NONE);
	return !process.stopped;
}

void recorder_wake(void)
{
	if (atomic_exchange(&process.pool->doorbell, 0))
		futex_wake(&process.pool->doorbell, 1);
}

struct mailbox *mailbox_open(void)
{
	int32_t pid = (int32_t)system_call(getpid); // not process.pid, in a vfork() child
	int32_t owner = process.task_flags & TASK_FOREIGN ? -pid : pid;

	while (recorder_is_listening()) {
		for (size_t i = 0; i < MAILBOXES; i++) {
			struct mailbox *mailbox = &process.pool->mailboxes[i];
			int32_t nobody = 0;

			if (atomic_compare_exchange_strong(&mailbox->owner, &nobody, owner)) {
				mailbox->image = process.image;
				return mailbox;
			}
		}
		futex_wait(&process.pool->vacancy, process.pool->vacancy, 1);
	}
	return NULL;
}

bool mailbox_ask(struct mailbox *mailbox, enum request_kind kind)
{
	if (!mailbox)
		return false;
	mailbox->kind = kind;
	mailbox->state = MAILBOX_ASKED;
	recorder_wake();
	while (mailbox->state == MAILBOX_ASKED) {
		if (!recorder_is_listening())
			return false;
		futex_wait(&mailbox->state, MAILBOX_ASKED, PATIENCE_MS);
	}
	return true;
}

void mailbox_close(struct mailbox *mailbox)
{
	if (!mailbox)
		return;
	mailbox->state = MAILBOX_IDLE;
	mailbox->owner = 0;
}

void recorder_tell(enum request_kind kind, uint32_t detail)
{
	uint64_t mask;

	if (!process_lock(&mask))
		return;

	struct mailbox *mailbox = mailbox_open();

	if (mailbox)
		mailbox->detail = detail;
	mailbox_ask(mailbox, kind);
	mailbox_close(mailbox);
	process_unlock(mask);
}
