#include "analysis/census.h"

#include "analysis/profile.h"
#include "analysis/walk.h"
#include "base/text.h"
#include "trace/allocation.h"
#include "trace/kernel/events.h"

enum { NO_ROW = UINT32_MAX };

void census_deinit(struct census *census)
{
	array_for_each(row, &census->rows)
		free(row->name);
	for (size_t stream = 0; stream < census->streams.count; stream++)
		census_end_stream(census, stream);
	array_free(&census->rows);
	array_free(&census->numbers);
	array_free(&census->streams);
	map_deinit(&census->by_name);
}

void census_end_stream(struct census *census, uint32_t stream)
{
	if (stream >= census->streams.count)
		return;
	array_free(&census->streams.items[stream].stack);
	array_free(&census->streams.items[stream].open);
}

static uint32_t number_of_name(struct census *census, const char *name)
{
	uint32_t number = map_get_text(&census->by_name, name);

	if (number)
		return number;
	array_push(&census->rows, (struct census_row){ xstrdup(name) });
	map_set_text(&census->by_name, array_last(&census->rows)->name, census->rows.count);
	return census->rows.count;
}

// The bare name that probes give a system call. NULL for any other function of the kernel, such as
// the ksys_read() that __x64_sys_read() calls.
static const char *syscall_name(const char *name)
{
	static const char *const prefixes[] = { "sys_", SYSCALL_PREFIX, "__ia32_sys_",
						"__arm64_sys_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_skip(&name, prefixes[i]))
			return name;
	}
	return NULL;
}

static uint32_t number_function(struct census *census, const struct function *function)
{
	if (function->kind == FUNCTION_KERNEL) {
		const char *bare = census->syscalls ? syscall_name(function->name) : NULL;

		return bare ? number_of_name(census, bare) : NO_ROW;
	}
	if (function->kind == FUNCTION_SCHEDULE || !census->methods)
		return NO_ROW;

	_cleanup_free_ char *name = demangle(function->name, DEMANGLE_SIMPLE);

	return number_of_name(census, name);
}

// An index among the rows, plus one; or NO_ROW.
static inline uint32_t number_of(struct census *census, const struct catalog *catalog, uint32_t id)
{
	array_extend(&census->numbers, (size_t)id + 1);

	uint32_t *number = &census->numbers.items[id];

	if (unlikely(!*number))
		*number = id ? number_function(census, &catalog->functions.items[id]) : NO_ROW;
	return *number;
}

static void count_object(struct census *census, const struct catalog *catalog,
			 const struct event *point)
{
	struct allocation allocation;

	if (!allocation_read(&catalog->types, point, &allocation))
		return;
	array_extend(&census->numbers, (size_t)allocation.type + 1);

	uint32_t *number = &census->numbers.items[allocation.type];

	*number = *number ?: number_of_name(census, allocation.name);
	census->rows.items[*number - 1].count++;
	census->rows.items[*number - 1].sum += allocation.size;
}

static void time_call(struct census *census, const struct catalog *catalog,
		      struct census_stream *stream, const struct event *event)
{
	bool opens = event_opens(event->kind);
	const struct call *call = opens ? call_stack_open(&stream->stack, event) :
					  call_stack_close(&stream->stack, event->time);
	uint32_t number = number_of(census, catalog, call->function);

	// An inherited call is its parent's to count.
	if (number == NO_ROW || call->kind == EVENT_INHERIT)
		return;
	array_extend(&stream->open, number);
	if (opens)
		stream->open.items[number - 1]++;
	else if (!--stream->open.items[number - 1])
		census->rows.items[number - 1].sum += event->time - call->start;
}

void census_see(struct census *census, const struct catalog *catalog, uint32_t stream,
		const struct event *events, size_t count)
{
	array_extend(&census->streams, (size_t)stream + 1);
	for (const struct event *event = events; event < events + count; event++) {
		if (census->mode == MODE_OBJECTS) {
			if (event->kind == EVENT_POINT)
				count_object(census, catalog, event);
			continue;
		}
		if (event->kind == EVENT_ENTRY || event->kind == EVENT_RESUME) {
			uint32_t number = number_of(census, catalog, event->function);

			if (number != NO_ROW)
				census->rows.items[number - 1].count++;
		}
		if (census->mode == MODE_TIME && event->kind <= EVENT_ATTACH)
			time_call(census, catalog, &census->streams.items[stream], event);
	}
}

static void take_objects(struct census *census, struct selection *selection)
{
	_cleanup_walk_ struct walk *walk = walk_create_with_notes(selection);

	for (struct step step; walk_next(walk, &step);) {
		if (step.event->kind == EVENT_POINT)
			count_object(census, &selection->trace->catalog, step.note);
	}
}

void census_take_trace(struct census *census, struct selection *selection)
{
	_cleanup_profile_ struct profile profile = {};

	if (census->mode == MODE_OBJECTS) {
		take_objects(census, selection);
		return;
	}
	profile_init(&profile, selection, (struct profile_options){});
	for (const struct profile_row *row = profile.rows; row < profile.rows + profile.row_count;
	     row++) {
		uint32_t number =
			row->calls ? number_of(census, &selection->trace->catalog, row->function) :
				     NO_ROW;

		if (number == NO_ROW)
			continue;
		census->rows.items[number - 1].count += row->calls;
		census->rows.items[number - 1].sum += census->mode == MODE_TIME ? row->total : 0;
	}
}

void census_read(struct census *census, struct tally *tally)
{
	tally->count = 0;
	array_for_each(row, &census->rows) {
		if (row->count || row->sum)
			array_push(tally, (struct tally_row){ row->name, row->count, row->sum });
		row->count = row->sum = 0;
	}
}
