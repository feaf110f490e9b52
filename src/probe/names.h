// The names behind the keys of the BPF program.
#pragma once

#include "base/map.h"
#include "probe/session.h"

#define NO_ROOM_NAME "[others: no room for their names]"

// As the process spells them. A name that was cut ends with "...".
struct probe_name {
	char *text; // CLASS.METHOD, a type, or a system call
	size_t method; // where the method starts in that; 0 if it is no method
	// For the user of the table:
	uint64_t count, sum; // as far as they have been shown
	char *printable;
	uint32_t id;
};

// A zeroed one with its session is ready.
struct probe_names {
	const struct probe_session *session;
	struct map by_key;
	struct probe_name no_room;
	size_t cut_count;
	bool has_run_out;
};

void probe_names_deinit(struct probe_names *names);
#define _cleanup_probe_names_ _cleanup_(probe_names_deinit)

// Gives `no_room` for a name that did not fit in the kernel's map.
struct probe_name *probe_names_find(struct probe_names *names, uint64_t key);
struct probe_name *probe_names_no_room(struct probe_names *names);

// Warns of names that were cut or did not fit.
void probe_names_warn(const struct probe_names *names);
