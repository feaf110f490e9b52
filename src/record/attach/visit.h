// Recording a process that we did not launch, with the runtime inside it.
//
// A helper process takes the runtime in and out, while the recorder serves the pool. It outlives a
// recorder that is killed, so the process is never left half patched, and gets its code back even
// then.
#pragma once

#include "inject/orders.h"
#include "probe/language.h"
#include "record/pool.h"
#include "record/program.h"
#include "record/requests.h"

struct visit;

// How the runtime gets into a process.
struct way_in {
	const char *means; // for the user: "injected hooks"
	const char *runtime_name; // its file
	bool patches; // native code: the modules are planned before `enter`
	// Before anything is made or changed.
	struct error *(*check)(struct visit *visit);
	// These run in the helper, and may block. `leave` follows an `enter` that failed, too. It
	// may be NULL for a runtime that leaves by itself when the pool is closed.
	struct error *(*enter)(struct visit *visit);
	struct error *(*leave)(struct visit *visit);
	bool takes_file; // it can hand a descriptor to the process
	bool awaits_hook; // tracing is live only once the hook has said that it has started
};

struct visit {
	const struct record_options *options;
	const struct filters *filters;
	const struct way_in *way;
	const struct language *language;
	struct language_choice hooks; // of an interpreter, if the way leads to any
	struct target target;
	int reservation; // see reserve_process(); or -1
	char *runtime; // the path of its file
	bool needs_file; // for the pool, as System V memory cannot be shared with the process
	const struct shared_pool *shared;
	struct image image;
	struct injection injection;

	pid_t helper; // 0 when there is none
	int lifeline; // the helper leaves when this is closed; or -1
	struct helper_report *report; // shared with it
	uint64_t next_look;
};

// Chooses the way, and checks it. *ret is NULL if BPF probes are to be used instead.
struct error *visit_create(const struct record_options *options, struct visit **ret);
void visit_free(struct visit *visit);

// Before the pool is made. From then on, the caller's System V objects are those of the process.
struct error *visit_prepare(struct visit *visit, const struct filters *filters,
			    struct program *program);

// Reads every module, which is the slow part, while the process runs.
void visit_plan(struct visit *visit, struct requests *requests);
// Serves the pool until tracing is live.
struct error *visit_begin(struct visit *visit, const struct shared_pool *shared,
			  struct requests *requests);
// True once the runtime has left: because that was wished, the time is up or the process has gone.
bool visit_is_over(struct visit *visit, bool wish);
