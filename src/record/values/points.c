#include "record/values/points.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "trace/callsite.h"

static uint32_t add_point_type(struct trace_writer *writer, const char *name,
			       struct value_type field, const char *const *fields)
{
	struct value_type point = { VALUE_STRUCT, .name = (char *)name };
	uint32_t field_type = trace_writer_add_type(writer, &field);

	for (; *fields; fields++)
		array_push(&point.members, (struct type_member){ (char *)*fields, field_type });

	uint32_t id = trace_writer_add_type(writer, &point);

	array_free(&point.members);
	return id;
}

static void add_reading_types(struct captures *captures, enum reading_kind kind)
{
	static const char *const names[READING_KINDS] = READING_NAMES;
	static const char *const fields[READING_KINDS][READING_WORDS] = {
		[READING_STATM] = { "vmsize", "vmrss", "shared" },
		[READING_PAGE_FAULTS] = { "major", "minor" },
		[READING_CYCLES] = { "cycles", "instructions" },
		[READING_CACHE] = { "refers", "misses" },
		[READING_BRANCHES] = { "branch", "misses" },
		[READING_TASK_CLOCK] = { "time" },
	};
	char *unit = kind == READING_STATM ? "KB" : kind == READING_TASK_CLOCK ? "ns" : "";
	_cleanup_free_ char *reading = xasprintf("read:%s", names[kind]);
	_cleanup_free_ char *difference = xasprintf("diff:%s", names[kind]);

	captures->reading_types[kind] = add_point_type(
		captures->options.writer, reading,
		(struct value_type){ VALUE_SIGNED, FORMAT_SIGNED, sizeof(int64_t), unit },
		fields[kind]);
	captures->difference_types[kind] = add_point_type(
		captures->options.writer, difference,
		(struct value_type){ VALUE_SIGNED, FORMAT_DIFFERENCE, sizeof(int64_t), unit },
		fields[kind]);
}

void points_add_types(struct captures *captures)
{
	uint32_t wanted = captures->rules->filters->captures;

	for (unsigned kind = 0; kind < READING_KINDS; kind++) {
		if (wanted & CAPTURE_FIRST_READING << kind)
			add_reading_types(captures, kind);
	}
	if (wanted & CAPTURE_CALLSITE)
		captures->callsite_type = callsite_add_type(captures->options.writer);
	if (captures->rules->filters->watches_cpu)
		captures->watch_types[WATCH_CPU] = add_point_type(
			captures->options.writer, "watch:cpu",
			(struct value_type){ VALUE_UNSIGNED, FORMAT_UNSIGNED, sizeof(uint32_t) },
			(const char *[]){ "cpu", NULL });
}

static const struct object *find_variable(const struct objects *objects, const char *name)
{
	array_for_each(object, objects) {
		if (!object->is_variable)
			continue;

		_cleanup_free_ char *shown = demangle(object->name, DEMANGLE_SIMPLE);

		if (text_equal(shown, name) || text_equal(object->name, name))
			return object;
	}
	return NULL;
}

static void watch_variable(struct captures *captures, size_t index, uint32_t module,
			   const struct object *variable)
{
	const char *name = captures->rules->filters->watched.items[index];
	struct value_type field = { VALUE_UNSIGNED, FORMAT_BARE_HEXADECIMAL, sizeof(uint64_t) };

	captures->watch_types[index] = add_point_type(captures->options.writer, "watch:var", field,
						      (const char *[]){ name, NULL });
	if (variable->size && variable->size <= sizeof(uint64_t)) {
		captures->cookbook->watched[index] =
			(struct watched_variable){ module, variable->size, variable->address };
		return;
	}
	log_warning("-W var:%s is not watched: it has %" PRIu64 " bytes", name, variable->size);
	log_detail("a watched variable has 8 at most");
}

void points_watch_module(struct captures *captures, uint32_t module)
{
	const struct strings *watched = &captures->rules->filters->watched;
	const struct objects *objects = pointers_objects(&captures->pointers, module);

	for (size_t i = 0; i < watched->count; i++) {
		const struct object *variable =
			captures->watch_types[i] ? NULL : find_variable(objects, watched->items[i]);

		if (variable)
			watch_variable(captures, i, module, variable);
	}
}

void points_warn_unwatched(const struct captures *captures)
{
	const struct strings *watched = &captures->rules->filters->watched;

	for (size_t i = 0; i < watched->count; i++) {
		if (captures->watch_types[i])
			continue;
		log_warning("-W var:%s matches no variable", watched->items[i]);
		log_detail(
			"it must be global or static, in the program or a library that it links");
	}
}
