#include "runtime/recorder.h"

#include <linux/futex.h>

#include "runtime/process.h"

// How often a waiting thread checks that the recorder is alive.
enum { PATIENCE_MS = 100 };
// After so many of those, a process that must never be stalled does without its answer.
enum { MOST_WAITS = 10 };

bool recorder_is_listening(void)
{
	if ((process.pool->recorder.word & FUTEX_OWNER_DIED) || process.pool->closed) {
		process_stop(TROUBLE_NONE);
		if (process.is_late)
			process_drop_pool();
	}
	return !process.stopped;
}

void recorder_wake(void)
{
	if (atomic_exchange(&process.pool->doorbell, 0))
		futex_wake(&process.pool->doorbell, 1);
}

// The waking is part of the wait, since the recorder may take this very CPU.
void recorder_await(_Atomic uint32_t *word, uint32_t value, long milliseconds)
{
	int32_t tid = (int32_t)system_call(gettid);
	struct wait_list *list = &process.pool->waits[(uint32_t)tid % WAIT_LISTS];
	struct runtime_wait *wait = &list->latest[list->count++ % WAITS_IN_LIST];

	wait->tid = 0;
	wait->end = 0;
	wait->start = read_clock();
	wait->tid = tid;
	recorder_wake();
	futex_wait(word, value, milliseconds);
	if (wait->tid == tid)
		wait->end = read_clock();
}

static bool may_wait(unsigned waited_ms)
{
	if (!process.settings.never_waits || waited_ms < MOST_WAITS * PATIENCE_MS)
		return true;
	process.pool->was_too_slow = true;
	return false;
}

// Nothing more is asked of a recorder until it has caught up.
static bool has_caught_up(void)
{
	struct mailbox *mailbox = process.unanswered;

	if (mailbox && mailbox->state == MAILBOX_ASKED)
		return false;
	process.unanswered = NULL;
	mailbox_close(mailbox);
	return true;
}

struct mailbox *mailbox_open(void)
{
	int32_t pid = (int32_t)system_call(getpid); // not process.pid, in a vfork() child
	int32_t owner = process.task_flags & TASK_FOREIGN ? -pid : pid;

	for (unsigned waited = 0; recorder_is_listening() && has_caught_up() && may_wait(waited);
	     waited++) {
		for (size_t i = 0; i < MAILBOXES; i++) {
			struct mailbox *mailbox = &process.pool->mailboxes[i];
			int32_t nobody = 0;

			if (atomic_compare_exchange_strong(&mailbox->owner, &nobody, owner)) {
				mailbox->image = process.image;
				return mailbox;
			}
		}
		recorder_await(&process.pool->vacancy, process.pool->vacancy, 1);
	}
	return NULL;
}

bool mailbox_ask(struct mailbox *mailbox, enum request_kind kind)
{
	if (!mailbox || mailbox == process.unanswered)
		return false;
	mailbox->kind = kind;
	mailbox->state = MAILBOX_ASKED;
	for (unsigned waited = 0; mailbox->state != MAILBOX_ANSWERED; waited += PATIENCE_MS) {
		if (!recorder_is_listening())
			return false;
		if (!may_wait(waited)) {
			process.unanswered = mailbox;
			return false;
		}
		recorder_await(&mailbox->state, MAILBOX_ASKED, PATIENCE_MS);
	}
	return true;
}

void mailbox_close(struct mailbox *mailbox)
{
	if (!mailbox || mailbox == process.unanswered)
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
