// Calls that were open when a recording ended still return through their frames, so threads and
// frames are kept for good. The next recording takes them over as calls that have no events.
#include "runtime/late.h"

#include <errno.h>

#include "runtime/calibrate.h"
#include "runtime/lookup.h"
#include "runtime/modules.h"
#include "runtime/peek.h"
#include "runtime/process.h"
#include "runtime/readings.h"
#include "runtime/recorder.h"
#include "runtime/thread.h"
#include "runtime/watches.h"

void late_leave(void)
{
	process_stop(TROUBLE_NONE);
	process_drop_pool();
	for (struct thread *thread = process.threads; thread; thread = thread->link)
		readings_close(thread);
}

int late_join(int pool_id)
{
	if (process.pool && recorder_is_listening())
		return -EBUSY;
	// Its code has patches that cannot be taken back.
	if (process.pool && !process.is_late)
		return -EALREADY;
	late_leave();
	process.is_late = true;

	int failure = process_map_pool(pool_id);

	if (failure)
		return failure;
	lookup_forget((struct range){ 0, UINTPTR_MAX });
	peek_forget_modules();
	watches_forget();
	threads_forget_recording();
	return process_greet_recorder() ? 0 : -ETIMEDOUT;
}

int callsight_join(int pool_id)
{
	uint64_t mask = process_lock_anyway();
	int failure = late_join(pool_id);

	if (!failure)
		modules_name_program();
	process_unlock(mask);
	if (!failure)
		calibrate();
	return failure;
}

void callsight_leave(void)
{
	uint64_t mask = process_lock_anyway();

	if (process.is_late)
		late_leave();
	process_unlock(mask);
}
