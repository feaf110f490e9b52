// Lines before a place are found by reading from an earlier time, twice as far back each time
// until there are enough.
#include "view/tui/replay_window.h"

#include "analysis/threads.h"
#include "analysis/walk.h"
#include "base/units.h"
#include "trace/value_text.h"
#include "view/replay_text.h"

enum { STEPS_BETWEEN_QUESTIONS = 1 << 20, FIRST_LOOK_BACK = 100 * NS_PER_US };

// Turns steps into lines. An entry waits for the next step, in case that is its exit.
struct line_reader {
	const struct replay_window *window;
	struct walk *walk;
	uint64_t from;
	struct line_place place; // of the last step
	uint64_t steps;
	struct replay_line waiting;
	bool is_waiting, is_interrupted;
};

static int compare_places(struct line_place a, struct line_place b)
{
	return compare_values(a.time, b.time) ?: compare_values(a.order, b.order);
}

static inline void line_deinit(struct replay_line *line)
{
	if (unlikely(line->text || line->result)) {
		free(take_ptr(line->text));
		free(take_ptr(line->result));
	}
}

static struct line_reader start_reading(const struct replay_window *window, uint64_t from)
{
	return (struct line_reader){
		.window = window,
		.walk = walk_create_part(window->selection, window->streams.items,
					 window->streams.count, from),
		.from = from,
	};
}

static void line_reader_deinit(struct line_reader *reader)
{
	if (reader->is_waiting)
		line_deinit(&reader->waiting);
	walk_free(reader->walk);
}

#define _cleanup_reader_ _cleanup_(line_reader_deinit)

static char *describe_note(const struct selection *selection, const struct step *step)
{
	struct buffer text = {};

	if (step->event->kind == EVENT_POINT)
		point_format(&text, step_values(selection, step), selection->notes.style);
	else
		values_format(&text, step_values(selection, step), selection->notes.style);
	return (char *)text.items;
}

// NULL if the step has no line.
static char *describe_mark(const struct replay_window *window, const struct step *step)
{
	if (step->event->kind == EVENT_POINT)
		return describe_note(window->selection, step);
	return step_is_mark(step, window->nest_fibers) ? mark_text(step) : NULL;
}

static inline bool make_line(const struct line_reader *reader, const struct step *step,
			     struct replay_line *line)
{
	const struct replay_window *window = reader->window;
	uint32_t kind = opens_enclosing_call(step) ? EVENT_ENTRY : step->event->kind;

	line->place = reader->place;
	line->stream = step->stream;
	line->level = line_level(step, window->nest_fibers);
	line->text = line->result = NULL;
	line->has_duration = false;
	line->caller_start = step->call && step->depth ? step->call[-1].start : step->event->time;
	if (unlikely((kind != EVENT_ENTRY && kind != EVENT_EXIT) || !step->call ||
		     step->call->kind == EVENT_ATTACH)) {
		line->kind = REPLAY_COMMENT;
		line->function = line->duration = 0;
		line->text = describe_mark(window, step);
		return line->text;
	}
	line->kind = kind == EVENT_ENTRY ? REPLAY_OPEN : REPLAY_CLOSE;
	line->function = step->call->function;
	line->start = step->call->start;
	line->duration = step->event->time - step->call->start + call_age(step->call);
	line->has_duration = kind == EVENT_EXIT &&
			     (line->duration || step->call->kind != EVENT_INHERIT);
	if (unlikely(step->note))
		*(kind == EVENT_ENTRY ? &line->text : &line->result) =
			describe_note(window->selection, step);
	return true;
}

static inline bool read_step(struct line_reader *reader, struct replay_line *line)
{
	for (struct step step; !reader->is_interrupted && walk_next(reader->walk, &step);) {
		bool is_later = step.event->time != reader->place.time;

		reader->place = (struct line_place){ step.event->time,
						     is_later ? 1 : reader->place.order + 1 };
		if (unlikely(++reader->steps % STEPS_BETWEEN_QUESTIONS == 0))
			reader->is_interrupted = reader->window->is_interrupted();
		if (make_line(reader, &step, line))
			return true;
	}
	return false;
}

// The caller takes over the line.
static bool read_line(struct line_reader *reader, struct replay_line *line)
{
	for (struct replay_line *next = &reader->waiting;; line_deinit(line)) {
		if (reader->is_waiting)
			*line = *next;
		else if (!read_step(reader, line))
			return false;

		uint64_t next_step = reader->steps + 1;

		reader->is_waiting = line->kind == REPLAY_OPEN && read_step(reader, next);
		if (reader->is_waiting && reader->steps == next_step &&
		    next->kind == REPLAY_CLOSE && next->stream == line->stream) {
			line->kind = REPLAY_LEAF;
			line->duration = next->duration;
			line->has_duration = true;
			line->result = next->result;
			reader->is_waiting = false;
		}
		// What comes earlier may lack the events that the walk has skipped.
		if (line->place.time >= reader->from)
			return true;
	}
}

void replay_window_init(struct replay_window *window, struct selection *selection, bool nest_fibers,
			bool (*is_interrupted)(void))
{
	_cleanup_thread_list_ struct thread_list threads;

	*window = (struct replay_window){ selection, nest_fibers, is_interrupted };
	thread_list_init(&threads, selection->trace, selection->streams);
	array_for_each(thread, &threads) {
		window->last_time =
			MAX(window->last_time, thread_end_time(thread, selection->trace));
		array_for_each(stream, &thread->streams)
			array_push(&window->streams, *stream);
	}
	window->last_time = MIN(window->last_time, selection->rules.stop);
}

static void drop_first_lines(struct replay_window *window, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		line_deinit(&window->lines.items[i]);
	window->lines.count -= count;
	memmove(window->lines.items, window->lines.items + count,
		window->lines.count * sizeof(struct replay_line));
	window->has_first = false;
}

static void free_lines(struct replay_window *window)
{
	drop_first_lines(window, window->lines.count);
	array_free(&window->lines);
}

void replay_window_deinit(struct replay_window *window)
{
	free_lines(window);
	array_free(&window->streams);
}

// The time to read from, or 0 for the very start.
static uint64_t look_back(const struct replay_window *window, struct line_place place,
			  uint64_t distance)
{
	const struct selection *selection = window->selection;
	uint64_t from = subtract_or_zero(MIN(place.time, window->last_time), distance);

	return walk_can_skip(selection) &&
			       from > MAX(selection->trace->origin, selection->rules.start) ?
		       from :
		       0;
}

static uint64_t further(uint64_t distance)
{
	return distance > UINT64_MAX / 2 ? UINT64_MAX : 2 * distance;
}

// False if there are too few lines between the reader's start and the place.
static bool fill(struct replay_window *window, struct line_reader *reader, struct line_place place,
		 size_t *before)
{
	*before = 0;
	window->has_first = !reader->from;
	window->has_last = false;
	for (struct replay_line line; window->lines.count < *before + WINDOW_REACH;) {
		if (!read_line(reader, &line)) {
			window->has_last = true;
			break;
		}
		array_push(&window->lines, line);
		if (compare_places(line.place, place) >= 0) {
			if (reader->from && *before < WINDOW_REACH)
				break;
		} else if (++*before == 2 * WINDOW_REACH) {
			drop_first_lines(window, WINDOW_REACH);
			*before = WINDOW_REACH;
		}
	}
	return !reader->from || *before >= WINDOW_REACH;
}

bool replay_window_load(struct replay_window *window, struct line_place place, size_t *index)
{
	for (uint64_t distance = FIRST_LOOK_BACK;; distance = further(distance)) {
		_cleanup_reader_ struct line_reader reader =
			start_reading(window, look_back(window, place, distance));
		struct replay_window loaded = {};
		size_t before;

		if (fill(&loaded, &reader, place, &before) && !reader.is_interrupted) {
			free_lines(window);
			window->lines = loaded.lines;
			window->has_first = loaded.has_first;
			window->has_last = loaded.has_last;
			*index = before;
			return true;
		}
		free_lines(&loaded);
		if (reader.is_interrupted)
			return false;
	}
}

static enum seek_result seek_forward(const struct replay_window *window, struct line_place *place,
				     struct line_test test)
{
	_cleanup_reader_ struct line_reader reader = start_reading(window, place->time);

	for (struct replay_line line; read_line(&reader, &line);) {
		bool found = !reader.is_interrupted && test.passes(&line, test.context) &&
			     compare_places(line.place, *place) > 0;

		line_deinit(&line);
		if (found) {
			*place = line.place;
			return SEEK_FOUND;
		}
	}
	return reader.is_interrupted ? SEEK_INTERRUPTED : SEEK_NONE;
}

static enum seek_result seek_backward(const struct replay_window *window, struct line_place *place,
				      struct line_test test)
{
	struct line_place end = *place;

	for (uint64_t distance = FIRST_LOOK_BACK;; distance = further(distance)) {
		_cleanup_reader_ struct line_reader reader =
			start_reading(window, look_back(window, end, distance));
		bool found = false, is_before = true;

		for (struct replay_line line; is_before && read_line(&reader, &line);
		     line_deinit(&line)) {
			is_before = compare_places(line.place, end) < 0;
			if (is_before && test.passes(&line, test.context)) {
				*place = line.place;
				found = true;
			}
		}
		if (reader.is_interrupted || found || !reader.from)
			return reader.is_interrupted ? SEEK_INTERRUPTED :
			       found		     ? SEEK_FOUND :
						       SEEK_NONE;
		end = (struct line_place){ reader.from, 0 };
	}
}

enum seek_result replay_window_seek(const struct replay_window *window, struct line_place *place,
				    int direction, struct line_test test)
{
	return (direction > 0 ? seek_forward : seek_backward)(window, place, test);
}
