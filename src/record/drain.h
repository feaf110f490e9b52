// Moves events from the pool to the trace, and follows threads from their first chunk to their end.
#pragma once

#include "abi/pool.h"
#include "analysis/sieve.h"
#include "record/budget.h"
#include "record/kernel/feed.h"
#include "record/observer.h"
#include "record/timeline.h"
#include "record/trimming.h"
#include "record/values/captures.h"
#include "trace/writer.h"

struct drain;

struct drain *drain_create(struct pool *pool, struct timeline *timeline, struct sieve_rules *rules,
			   struct trace_writer *writer, pid_t program);
void drain_free(struct drain *drain);
// Needed before any event is taken.
void drain_set_captures(struct drain *drain, struct captures *captures);
void drain_set_observer(struct drain *drain, struct trace_observer observer);
void drain_set_kernel(struct drain *drain, struct kernel_feed *feed);
void drain_set_budget(struct drain *drain, struct budget *budget);
void drain_set_trimming(struct drain *drain, struct trimming trimming);

// For the agent. The mark of a switch turns tracing on or off in every stream, or finishes.
void drain_follow_new_rules(struct drain *drain);
void drain_switch(struct drain *drain, struct event mark);

// Takes the chunks that are full. False if there were none.
bool drain_full_chunks(struct drain *drain);

// Also takes what live threads have written so far, and closes the streams of those that ended.
// Warns of a process that ended inside calls, and had not said that it was leaving.
void drain_everything(struct drain *drain);

enum leaving { LEAVING_BY_EXIT, LEAVING_BY_EXEC };

// The process is alive now, but is about to exit or exec: its open calls last until now.
void drain_note_leaving(struct drain *drain, pid_t pid, enum leaving how);

// The process runs another image now. Its old threads are gone.
void drain_note_image(struct drain *drain, pid_t pid);

// The program has just ended. With `report`, warns of the calls that it was inside.
void drain_note_death(struct drain *drain, bool report);

// For the end of the recording: as drain_everything(), and a dying process counts as ended.
void drain_last_deaths(struct drain *drain);

// The `cut` of a struct event_source.
void drain_cut_copy(void *context, uint64_t time);

// Closes every stream, ended or not. The program itself gets one even if it made no call.
void drain_finish(struct drain *drain, const struct stream *program);
