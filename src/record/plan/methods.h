// Answers the hooks inside interpreters: gives their methods ids, and tells the user their news.
#pragma once

#include "record/interpreters.h"
#include "record/plan/planner.h"

// Zero it, and set the first four fields.
struct methods {
	struct trace_writer *writer;
	struct planner *planner;
	struct captures *captures;
	pid_t program; // the process that was to be traced, if it may be ended

	struct map modules; // by path
	struct map by_identity; // to an index in `plans`, plus one
	struct strings identities;
	ARRAY(struct method_plan) plans;
	struct map told; // the texts of warnings, which are among the identities
	uint32_t started; // a bit for each language
	char *opened[LANGUAGE_COUNT]; // the first library of each interpreter that came by dlopen()
	bool has_refused;
	struct error *refusal; // of that process, which was ended for it
};

void methods_deinit(struct methods *methods);

void methods_serve_question(struct methods *methods, struct mailbox *mailbox);
void methods_serve_news(struct methods *methods, pid_t pid, const struct mailbox *mailbox);
void methods_note_opened(struct methods *methods, const char *path);

// At the end: warns of what was asked for, and was not recorded.
void methods_warn(const struct methods *methods, const struct language_choice *choice,
		  const struct pool *pool);
