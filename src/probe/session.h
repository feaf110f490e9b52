// Probes on one running process, from choosing them to taking them away.
#pragma once

#include "probe/language.h"
#include "probe/program.h"

struct probe_request {
	pid_t pid;
	const char *language; // NULL to detect it, or "none"
	enum probe_mode mode;
	bool syscalls;
	bool is_for_trace;
	const char *class_prefix, *method_prefix; // or NULL
	uint32_t max_rows; // 0 for the default
	uint32_t ring_size; // likewise
};

struct probe_session {
	struct probe_request request;
	struct target target;
	const struct language *language; // NULL for system calls alone
	struct probe_plan plan;
	struct probe_program program;
	bool is_32_bit;
	uint64_t started, stopped; // on CLOCK_MONOTONIC
	uint64_t last_look; // at which program the target runs
	bool has_changed;
	struct upkeep *upkeep;
};

// Chooses the probes and loads the program. Call probe_session_deinit() after an error too.
struct error *probe_session_init(struct probe_session *session,
				 const struct probe_request *request);
void probe_session_deinit(struct probe_session *session);
#define _cleanup_probe_session_ _cleanup_(probe_session_deinit)

// From here on SIGINT, SIGTERM and SIGHUP only end the wait below, unless they come again later.
struct error *probe_session_start(struct probe_session *session);

// Waits until `deadline`, on CLOCK_MONOTONIC. False once a signal has come or the target has ended.
bool probe_session_wait(struct probe_session *session, uint64_t deadline);

// No event counts after this.
void probe_session_stop(struct probe_session *session);

// Warns of what did not fit or could not be seen. With `was_empty`, says why there was nothing.
void probe_session_warn(const struct probe_session *session, bool was_empty);

static inline const char *probe_session_language(const struct probe_session *session)
{
	return session->language ? session->language->name : "none";
}
