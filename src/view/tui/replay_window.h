// A few thousand of replay's lines around any place in a trace of any size. Nothing is indexed:
// a chunk knows the calls open at its start, so reading can begin a little before the place.
#pragma once

#include "analysis/selection.h"

// Where a line's first event is in the merged order of events.
struct line_place {
	uint64_t time;
	uint64_t order; // among the events of that time
};

#define FIRST_PLACE ((struct line_place){ 0, 0 })
#define LAST_PLACE ((struct line_place){ UINT64_MAX, UINT64_MAX })

enum replay_line_kind { REPLAY_OPEN, REPLAY_LEAF, REPLAY_CLOSE, REPLAY_COMMENT };

struct replay_line {
	struct line_place place;
	enum replay_line_kind kind;
	uint32_t stream;
	uint32_t function; // not of a comment
	size_t level;
	uint64_t duration;
	bool has_duration;
	uint64_t start; // of a call, in the trace: one that encloses a ring's events began earlier
	uint64_t caller_start; // the latest that its caller can have begun
	char *text; // the arguments, or the comment; may be NULL
	char *result; // may be NULL
};

struct replay_window {
	struct selection *selection;
	bool nest_fibers;
	// Asked now and then during a long read. True gives the read up.
	bool (*is_interrupted)(void);
	ARRAY(uint32_t) streams;
	uint64_t last_time; // of the whole trace
	ARRAY(struct replay_line) lines;
	bool has_first, has_last; // of all the lines there are
};

void replay_window_init(struct replay_window *window, struct selection *selection, bool nest_fibers,
			bool (*is_interrupted)(void));
void replay_window_deinit(struct replay_window *window);

// How many lines a window holds on each side of its place, where the trace has them.
enum { WINDOW_REACH = 2048 };

// Sets *index to that of the first line at the place or after it, which may be past the last.
// False, with the window unchanged, if it was interrupted.
bool replay_window_load(struct replay_window *window, struct line_place place, size_t *index);

enum seek_result { SEEK_FOUND, SEEK_NONE, SEEK_INTERRUPTED };

struct line_test {
	bool (*passes)(const struct replay_line *line, const void *context);
	const void *context;
};

// Moves *place to the nearest line after it, or before it if `direction` is -1, that passes.
enum seek_result replay_window_seek(const struct replay_window *window, struct line_place *place,
				    int direction, struct line_test test);
