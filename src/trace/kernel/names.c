#include "trace/kernel/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "trace/kernel/events.h"
#include "trace/note.h"

static uint32_t writer_add_module(void *writer, const char *path)
{
	return trace_writer_add_module(writer, path, "", 0);
}

static uint32_t writer_add_function(void *writer, const struct function *function)
{
	return trace_writer_add_function(writer, function);
}

static uint32_t writer_add_type(void *writer, const struct value_type *type)
{
	return trace_writer_add_type(writer, type);
}

struct catalog_growth catalog_growth_of_writer(struct trace_writer *writer)
{
	return (struct catalog_growth){ writer_add_module, writer_add_function, writer_add_type,
					writer };
}

void kernel_names_deinit(struct kernel_names *names)
{
	free(names->symbol_text);
	array_free(&names->symbols);
	map_deinit(&names->functions);
	map_deinit(&names->syscalls);
	map_deinit(&names->tracepoints);
}

// Of several names for one address, the one to show is put last. That is the first, as the kernel
// has it, except that a system call without arguments is named like all others.
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return compare_values(a->address, b->address);

	bool a_is_syscall = text_starts_with(a->name, SYSCALL_PREFIX);
	bool b_is_syscall = text_starts_with(b->name, SYSCALL_PREFIX);

	return compare_values(a_is_syscall, b_is_syscall) ?: compare_values(b->name, a->name);
}

// A line is "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]".
bool kernel_names_set_symbols(struct kernel_names *names, char *text)
{
	free(names->symbol_text);
	names->symbol_text = text;
	names->symbols.count = 0;
	for (char *line, *rest; (line = strsep(&text, "\n"));) {
		uint64_t address = strtoull(line, &rest, 16);

		if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) ||
		    rest[2] != ' ')
			continue;
		rest += 3;
		rest[strcspn(rest, " \t")] = 0;
		array_push(&names->symbols, (struct kernel_symbol){ address, rest });
	}
	array_sort(&names->symbols, compare_symbols);
	return names->symbols.count;
}

// Takes over the name.
static uint32_t add_function(struct kernel_names *names, struct function function)
{
	bool is_kernel = function.kind == FUNCTION_KERNEL;
	uint32_t *module = is_kernel ? &names->kernel_module : &names->schedule_module;
	_cleanup_free_ char *name = function.name;

	if (!*module)
		*module = names->growth.add_module(names->growth.context,
						   is_kernel ? KERNEL_MODULE : SCHEDULE_MODULE);
	function.module = *module;
	return names->growth.add_function(names->growth.context, &function);
}

static struct function describe_function(const struct kernel_names *names, uint64_t address)
{
	const struct kernel_symbol *symbols = names->symbols.items;
	size_t after = array_count_up_to(&names->symbols, address, address);

	if (!after)
		return (struct function){ xasprintf("<%" PRIx64 ">", address), address,
					  .kind = FUNCTION_KERNEL };

	uint64_t start = symbols[after - 1].address;
	uint64_t size = after < names->symbols.count ? symbols[after].address - start : 0;

	return (struct function){ xstrdup(symbols[after - 1].name), start, MIN(size, UINT32_MAX),
				  .kind = FUNCTION_KERNEL };
}

uint32_t kernel_names_function(struct kernel_names *names, uint64_t address)
{
	uintptr_t id = map_get(&names->functions, address);

	if (unlikely(!id)) {
		id = add_function(names, describe_function(names, address)) + 1UL;
		map_set(&names->functions, address, id);
	}
	return id - 1;
}

uint32_t kernel_names_syscall(struct kernel_names *names, uint32_t number)
{
	uintptr_t id = map_get(&names->syscalls, number);

	if (unlikely(!id)) {
		_cleanup_free_ char *name = names->name_syscall((int32_t)number, false);

		id = 1UL + add_function(names, (struct function){ xasprintf("sys_%s", name),
								  .kind = FUNCTION_KERNEL });
		map_set(&names->syscalls, number, id);
	}
	return id - 1;
}

uint32_t kernel_names_schedule(struct kernel_names *names, enum off_reason reason)
{
	static const char *const texts[] = {
		[OFF_ASLEEP] = SCHEDULE_NAME,
		[OFF_PREEMPTED] = (SCHEDULE_NAME PREEMPTED),
		[OFF_FOR_RECORDER] = (SCHEDULE_NAME FOR_RECORDER),
	};

	if (unlikely(!names->schedules[reason]))
		names->schedules[reason] =
			add_function(names, (struct function){ xstrdup(texts[reason]),
							       .kind = FUNCTION_SCHEDULE });
	return names->schedules[reason];
}

static uint32_t add_scalar(struct kernel_names *names, uint32_t kind, uint32_t format,
			   uint32_t size)
{
	return names->growth.add_type(names->growth.context,
				      &(struct value_type){ kind, format, size, (char *)"" });
}

static uint32_t add_point(struct kernel_names *names, const char *name, struct type_member *members,
			  size_t count)
{
	return names->growth.add_type(
		names->growth.context,
		&(struct value_type){
			VALUE_STRUCT, FORMAT_STRUCT, 0, (char *)name, { members, count } });
}

void kernel_names_begin_point(struct kernel_names *names, enum kernel_point point,
			      struct buffer *note)
{
	static const struct {
		const char *name, *member;
		uint32_t kind, format, size;
	} rows[KERNEL_POINTS] = {
		[POINT_SCHED_OUT] = { SCHED_OUT_NAME },
		[POINT_SCHED_OUT_PREEMPTED] = { SCHED_OUT_NAME PREEMPTED },
		[POINT_SCHED_IN] = { SCHED_IN_NAME },
		[POINT_CPU] = { CPU_POINT_NAME, "cpu", VALUE_UNSIGNED, FORMAT_UNSIGNED, 4 },
		[POINT_TASK_NEW] = { TASK_NEW_NAME },
		[POINT_TASK_NAME] = { TASK_NAME_NAME, "comm", VALUE_STRING, FORMAT_STRING },
		[POINT_TASK_EXIT] = { TASK_EXIT_NAME },
	};

	if (!names->points[point]) {
		struct type_member member = { (char *)rows[point].member };

		if (member.name)
			member.type = add_scalar(names, rows[point].kind, rows[point].format,
						 rows[point].size);
		names->points[point] = add_point(names, rows[point].name, &member, !!member.name);
	}
	note_begin(note, NOTE_POINT, names->points[point]);
}

static uint32_t add_tracepoint(struct kernel_names *names, const struct kernel_format *format)
{
	struct type_member members[MOST_PROBE_ARGUMENTS];
	char labels[MOST_PROBE_ARGUMENTS][32];

	if (!format->is_probe) {
		members[0] = (struct type_member){ (char *)"", add_scalar(names, VALUE_STRING,
									  FORMAT_VERBATIM, 0) };
		return add_point(names, format->name, members, 1);
	}
	for (size_t i = 0; i < format->argument_count; i++) {
		struct kernel_field field = format->arguments[i];
		// An unsigned word is often a pointer.
		uint32_t style = field.is_signed ? FORMAT_SIGNED :
				 field.size == 8 ? FORMAT_AUTOMATIC :
						   FORMAT_UNSIGNED;

		snprintf(labels[i], sizeof(labels[i]), "arg%zu", i + 1);
		members[i] = (struct type_member){
			labels[i],
			add_scalar(names, field.is_signed ? VALUE_SIGNED : VALUE_UNSIGNED, style,
				   field.size)
		};
	}
	return add_point(names, format->name, members, format->argument_count);
}

bool kernel_names_put_tracepoint(struct kernel_names *names, struct bytes record,
				 struct buffer *note)
{
	const struct kernel_format *format =
		names->formats ? kernel_formats_find(names->formats, record) : NULL;

	if (!format)
		return false;
	if (!map_get(&names->tracepoints, format->id))
		map_set(&names->tracepoints, format->id, add_tracepoint(names, format) + 1UL);
	note_begin(note, NOTE_POINT, map_get(&names->tracepoints, format->id) - 1);
	if (!format->is_probe) {
		const char *text = kernel_formats_describe(names->formats, record);

		note_put_string(note, text, strlen(text), false);
	}
	for (size_t i = 0; i < format->argument_count; i++) {
		uint64_t value = kernel_field_read(format->arguments[i], record);

		note_put_number(note,
				format->arguments[i].is_signed ? fold_sign((int64_t)value) : value);
	}
	return true;
}
