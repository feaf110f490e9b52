// The info file. Its lines come in groups, each with a bit in the header. uftrace stops at a group
// that is out of order or malformed, so one that we lack the facts for is left out.
#include <elf.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "trace/uftrace/writer_state.h"

enum { DEFAULT_MAX_STACK = 1024, STILL_RUNNING = 65536 };

// The bits of the header.
enum group {
	GROUP_PROGRAM,
	GROUP_BUILD_ID,
	GROUP_STATUS,
	GROUP_COMMAND,
	GROUP_CPU,
	GROUP_MEMORY,
	GROUP_SYSTEM,
	GROUP_TASKS,
	GROUP_USAGE,
	GROUP_LOAD,
	GROUP_SPECS,
	GROUP_DATE,
	GROUP_PATTERN,
	GROUP_VERSION,
	GROUP_UTC_OFFSET,
	GROUP_SYSCTL,
};

struct info {
	const struct catalog *catalog;
	uint64_t groups;
	struct buffer text;
	struct strings facts;
};

// uftrace reads most lines into buffers of a fixed size.
static const char *safe(struct info *info, const char *text)
{
	char *copy = uftrace_safe_text(text, "");

	copy[strnlen(copy, 1000)] = 0;
	array_push(&info->facts, copy);
	return copy;
}

// NULL if the trace lacks it.
static const char *fact(struct info *info, const char *key)
{
	const char *text = catalog_text(info->catalog, key);

	return text ? safe(info, text) : NULL;
}

static struct buffer *group(struct info *info, enum group group)
{
	info->groups |= 1ULL << group;
	return &info->text;
}

// The length of a fact without the legend in parentheses.
static int figures(const char *text)
{
	return (int)subtract_or_zero(strcspn(text, "("), !!strchr(text, '('));
}

static void put_program(struct info *info)
{
	const struct catalog *catalog = info->catalog;
	const struct module *program = catalog_first_program(catalog);

	buffer_printf(group(info, GROUP_PROGRAM), "exename:%s\n", safe(info, program->path));
	if (uftrace_takes_build_id(program->build_id))
		buffer_printf(group(info, GROUP_BUILD_ID), "build_id:%s\n", program->build_id);
	buffer_printf(group(info, GROUP_STATUS), "exit_status:%d\n",
		      catalog_text(catalog, "exit_status") ?
			      (int)catalog_number(catalog, "exit_status") :
			      STILL_RUNNING);
	buffer_printf(group(info, GROUP_COMMAND), "cmdline:");
	for (const char *at = fact(info, "command") ?: "callsight"; *at; at++)
		buffer_printf(&info->text, *at == '"' ? "\\%c" : "%c", *at);
	array_push(&info->text, '\n');
}

static void put_machine(struct info *info)
{
	const char *cpus = fact(info, "cpus"), *memory = fact(info, "memory");
	const char *kernel = fact(info, "kernel");

	if (cpus)
		buffer_printf(group(info, GROUP_CPU),
			      "cpuinfo:lines=2\ncpuinfo:nr_cpus=%.*s (online/possible)\n"
			      "cpuinfo:desc=%s\n",
			      figures(cpus), cpus, fact(info, "cpu") ?: "unknown");
	if (memory)
		buffer_printf(group(info, GROUP_MEMORY), "meminfo:%s\n", memory);
	if (kernel)
		buffer_printf(group(info, GROUP_SYSTEM),
			      "osinfo:lines=3\nosinfo:kernel=%s\nosinfo:hostname=%s\n"
			      "osinfo:distro=%s\n",
			      kernel, fact(info, "hostname") ?: "unknown",
			      fact(info, "distribution") ?: "\"unknown\"");
}

static int compare_tids(const void *a, const void *b)
{
	return compare_values((*(struct written_thread *const *)a)->tid,
			      (*(struct written_thread *const *)b)->tid);
}

static void put_tasks(struct info *info, struct uftrace_writer *writer)
{
	array_sort(&writer->threads, compare_tids);
	buffer_printf(
		group(info, GROUP_TASKS),
		"taskinfo:lines=2\ntaskinfo:nr_tid=%zu\ntaskinfo:tids=", writer->threads.count);
	array_for_each(thread, &writer->threads)
		buffer_printf(&info->text, "%s%d", thread == writer->threads.items ? "" : ",",
			      (*thread)->tid);
	array_push(&info->text, '\n');
}

static void put_usage(struct info *info)
{
	const char *times = fact(info, "cpu_time"), *switches = fact(info, "context_switches");
	const char *faults = fact(info, "page_faults"), *disk = fact(info, "disk_operations");
	const char *load = fact(info, "load");

	if (times && strchr(times, '/') && switches && faults && disk)
		buffer_printf(group(info, GROUP_USAGE),
			      "usageinfo:lines=6\nusageinfo:systime=%.6f\nusageinfo:usrtime=%.6f\n"
			      "usageinfo:ctxsw=%s\nusageinfo:maxrss=%" PRIu64 "\n"
			      "usageinfo:pagefault=%s\nusageinfo:iops=%s\n",
			      strtod(times, NULL), strtod(strchr(times, '/') + 1, NULL), switches,
			      catalog_number(info->catalog, "max_rss"), faults, disk);
	if (load)
		buffer_printf(group(info, GROUP_LOAD), "loadinfo:%.*s\n", figures(load), load);
}

static void put_recording(struct info *info, bool has_values)
{
	const char *date = fact(info, "date"), *paranoia = fact(info, "perf_event_paranoid");

	if (has_values)
		buffer_printf(group(info, GROUP_SPECS),
			      "argspec:lines=4\nargauto:\nretauto:\nenumauto:\nauto-args:1\n");
	buffer_printf(group(info, GROUP_DATE), "record_date:%s\nelapsed_time:%s\n",
		      date ?: "unknown", fact(info, "elapsed") ?: "unknown");
	buffer_printf(group(info, GROUP_PATTERN), "pattern_type:%s\n",
		      text_equal(fact(info, "pattern") ?: "", "glob") ? "glob" : "regex");
	buffer_printf(group(info, GROUP_VERSION), "uftrace_version:%s\n",
		      fact(info, "version") ?: CALLSIGHT_VERSION);
	if (catalog_text(info->catalog, "utc_offset"))
		buffer_printf(group(info, GROUP_UTC_OFFSET), "utc_offset:%llu\n",
			      catalog_number(info->catalog, "utc_offset") / NS_PER_SECOND);
	if (paranoia && fact(info, "kptr_restrict"))
		buffer_printf(group(info, GROUP_SYSCTL),
			      "sysctl:perf_event_paranoid=%s kptr_restrict=%s\n", paranoia,
			      fact(info, "kptr_restrict"));
}

void uftrace_writer_put_info(struct uftrace_writer *writer)
{
	struct info info = { writer->catalog };
	uint64_t threshold = catalog_number(writer->catalog, "time_filter");

	if (threshold)
		buffer_printf(&info.text, "-t %" PRIu64 "ns\n", threshold);
	uftrace_writer_put_file(writer, UFTRACE_OPTIONS_FILE, &info.text);

	info.text.count = 0;
	array_extend(&info.text, sizeof(struct uftrace_header));
	put_program(&info);
	put_machine(&info);
	put_tasks(&info, writer);
	put_usage(&info);
	put_recording(&info, writer->features & UFTRACE_AUTOMATIC_SPECS);

	struct uftrace_header header = {
		.magic = UFTRACE_MAGIC,
		.version = UFTRACE_VERSION,
		.size = sizeof(header),
		.byte_order = ELFDATA2LSB,
		.word_class = ELFCLASS64,
		.features = writer->features | UFTRACE_SESSIONS | UFTRACE_RELATIVE_SYMBOLS |
			    UFTRACE_MAX_STACK,
		.groups = info.groups,
		.max_stack = MIN(MAX(writer->deepest + 1, DEFAULT_MAX_STACK), UINT16_MAX),
	};

	memcpy(info.text.items, &header, sizeof(header));
	uftrace_writer_put_file(writer, UFTRACE_INFO_FILE, &info.text);
	buffer_deinit(&info.text);
	strings_deinit(&info.facts);
}
