// The ways into a running process, and the choice among them.
#pragma once

#include "probe/language.h"
#include "record/record.h"

struct visit;

#define PROBE_MEANS "BPF probes"

// Sets the visit's target, language and way. The way is NULL for BPF probes.
struct error *choose_way(struct visit *visit);

// Whether there is a way into a process of this language.
bool language_has_way(const struct language *language);
// What messages call that way.
const char *language_way_means(const struct language *language);

// What it means that callsight_join() gave this result.
struct error *join_failure(const struct target *target, int result);

// The line on stderr that says that tracing is live.
void announce_attachment(const struct record_options *options, const char *language,
			 const char *means);
