#include "record/kernel/listing.h"

#include "base/text.h"
#include "record/kernel/graph.h"
#include "record/kernel/rings.h"
#include "record/kernel/samples.h"
#include "record/program.h"
#include "symbols/libraries.h"
#include "symbols/usdt.h"
#include "trace/kernel/events.h"

static void list_probes_of(const struct elf_file *file, struct strings *lines)
{
	struct usdts probes = {};

	usdt_find(file, NULL, NULL, &probes);
	array_for_each(probe, &probes) {
		_cleanup_free_ char *line = xasprintf("[SDT event] %s:%s %s", probe->provider,
						      probe->name, probe->arguments);

		array_push(lines, text_printable(line));
	}
	array_free(&probes);
}

struct error *list_probes(const char *program, struct strings *lines)
{
	_cleanup_free_ char *path = NULL;
	_cleanup_strings_ struct strings libraries = {};
	_cleanup_elf_file_ struct elf_file *file = NULL;

	TRY(program_find_interpreted(program, &path));
	TRY(elf_file_open(path, &file));
	list_probes_of(file, lines);
	list_libraries(file, path, &libraries);
	array_for_each(each, &libraries) {
		_cleanup_elf_file_ struct elf_file *library = NULL;

		error_free(elf_file_open(*each, &library));
		if (library)
			list_probes_of(library, lines);
	}
	return NULL;
}

void list_scheduler_events(struct strings *lines)
{
	static const char *const names[] = { SCHEDULE_NAME, TASK_NEW_NAME, TASK_NAME_NAME,
					     TASK_EXIT_NAME };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		array_push(lines, xasprintf("[linux event] %s", names[i]));
}

struct error *list_tracepoints(struct strings *lines)
{
	_cleanup_(tracefs_close) struct tracefs tracefs = {};
	_cleanup_strings_ struct strings events = {};

	TRY(tracefs_open(&tracefs));
	tracefs_list_events(&tracefs, &events);
	array_for_each(event, &events)
		array_push(lines, xasprintf("[kernel event] %s", *event));
	return NULL;
}

static const struct event_style never = { CLOCK_MONOTONIC, .waits = true };

struct error *check_scheduler_events(void)
{
	struct rings *rings;

	TRY(rings_create(event_of_threads(never, true, false), 0, 0, &rings));
	rings_free(rings);
	return NULL;
}

struct error *check_tracepoints(void)
{
	_cleanup_(tracefs_close) struct tracefs tracefs = {};
	const struct kernel_format *format;
	struct rings *rings;

	TRY(tracefs_open(&tracefs));
	TRY(tracefs_load_format(&tracefs, "raw_syscalls", "sys_exit", NULL, &format));
	TRY(rings_create(event_of_tracepoint(never, format->id), 0, 0, &rings));
	rings_free(rings);
	return NULL;
}

struct error *check_function_graph(void)
{
	_cleanup_(tracefs_close) struct tracefs tracefs = {};

	TRY(tracefs_open(&tracefs));
	return function_graph_check(&(struct function_graph){ &tracefs });
}
