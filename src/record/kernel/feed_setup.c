// The events are opened for the recorder itself, switched off until an exec. The program inherits
// them, so they cover it from its first instruction, and no other process on the machine.
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "probe/syscalls.h"
#include "record/kernel/feed_state.h"

enum {
	// For each CPU, and for all of them.
	LEAST_BUFFER = 2 << 20,
	MOST_BUFFER = 8 << 20,
	ALL_BUFFERS = 64 << 20,
	// Scheduler events alone get this part. Every recording pays for locking the memory.
	SCHEDULER_PART = 16,
	MOST_SYMBOL_BYTES = 256 << 20,
};

static struct error *open_tracepoint(struct kernel_feed *feed, const char *system, const char *name,
				     uint32_t *id)
{
	const struct kernel_format *format;

	TRY(tracefs_open(&feed->tracefs));
	TRY(tracefs_load_format(&feed->tracefs, system, name, NULL, &format));
	if (format->id == feed->decoder.syscall_entry || format->id == feed->decoder.syscall_exit)
		return error_new("it is in use for -k or --syscalls");
	TRY(rings_add_event(feed->rings, event_of_tracepoint(feed->style, format->id),
			    feed->request.pid));
	*id = format->id;
	return NULL;
}

static struct error *open_syscalls(struct kernel_feed *feed)
{
	TRY(open_tracepoint(feed, "raw_syscalls", "sys_exit", &feed->decoder.syscall_exit));
	return open_tracepoint(feed, "raw_syscalls", "sys_enter", &feed->decoder.syscall_entry);
}

static struct error *claim_graph(struct kernel_feed *feed)
{
	_cleanup_buffer_ struct buffer symbols = {};

	feed->graph = (struct function_graph){ &feed->tracefs, &feed->guardian };
	TRY(function_graph_claim(&feed->graph,
				 &(struct graph_settings){ feed->request.options->depth ?: 1,
							   feed->buffer_size,
							   feed->style.clock == CLOCK_MONOTONIC_RAW,
							   feed->request.filters }));
	if (!read_file("/proc/kallsyms", MOST_SYMBOL_BYTES, &symbols) ||
	    !kernel_names_set_symbols(&feed->names, (char *)take_ptr(symbols.items))) {
		log_warning(
			"kernel functions will have no names: /proc/kallsyms hides its addresses");
		log_detail("that needs CAP_SYSLOG, and sysctl kernel.kptr_restrict=1 or 0");
	}
	return NULL;
}

// With function_graph, system calls and faults are followed only to tell which are the runtime's.
static void open_calls(struct kernel_feed *feed)
{
	if (!succeeds(tracefs_open(&feed->tracefs), "the kernel's calls are not recorded"))
		return;

	bool wants_graph = !feed->request.options->syscalls;
	struct error *no_graph = wants_graph ? claim_graph(feed) : NULL;
	struct error *err = open_syscalls(feed);

	if (wants_graph && !no_graph) {
		feed->router.kinds |= 1 << KERNEL_ENTRY | 1 << KERNEL_EXIT;
		succeeds(err   ?:
				 rings_add_event(feed->rings, event_of_page_faults(feed->style),
						 feed->request.pid),
			 "what the kernel does for the tracer is shown as the program's");
		return;
	}
	succeeds(no_graph, err ? "kernel functions are not recorded" :
				 "-k records system calls in place of kernel functions");
	if (succeeds(err, "system calls are not recorded"))
		feed->router.kinds |= 1 << KERNEL_SYSCALL | 1 << KERNEL_SYSCALL_EXIT;
}

static void open_tracepoints(struct kernel_feed *feed)
{
	_cleanup_strings_ struct strings events = {};
	struct error *failure = NULL;
	size_t failures = 0;

	if (!succeeds(tracefs_open(&feed->tracefs), "tracepoints are not recorded")) {
		event_rules_give_up(&feed->rules, true);
		return;
	}
	tracefs_list_events(&feed->tracefs, &events);
	array_for_each(event, &events) {
		if (!event_rules_match(&feed->rules, *event, true))
			continue;

		_cleanup_free_ char *system = xstrndup(*event, strcspn(*event, ":"));
		uint32_t id;
		struct error *err = open_tracepoint(feed, system, *event + strlen(system) + 1, &id);

		if (err && !failures++)
			failure = error_wrap(err, "%s is not recorded", *event);
		else
			error_free(err);
	}
	if (failure)
		log_as_warning(failures > 1 ?
				       error_hint(failure, "nor are %zu more", failures - 1) :
				       failure);
}

static uint64_t choose_buffer_size(const struct kernel_options *options, bool is_busy)
{
	uint64_t share = ALL_BUFFERS / MAX(sysconf(_SC_NPROCESSORS_CONF), 1);

	return options->buffer_size ?:
		       MIN(MAX(share, LEAST_BUFFER), MOST_BUFFER) / (is_busy ? 1 : SCHEDULER_PART);
}

// The threads of a running process come and go, so there the rings belong to an idle event of ours.
static struct error *open_rings(struct kernel_feed *feed, bool switches, bool mappings)
{
	struct perf_event_attr event = event_of_threads(feed->style, switches, mappings);

	if (!feed->request.is_running)
		return rings_create(event, feed->request.pid, feed->buffer_size, &feed->rings);
	allow_many_files();
	event.inherit = event.enable_on_exec = false;
	TRY(rings_create(event, 0, feed->buffer_size, &feed->rings));
	return rings_add_process_event(feed->rings,
				       event_of_threads((struct event_style){ feed->style.clock },
							switches, mappings),
				       feed->request.pid);
}

// False if the kernel gives nothing.
static bool open_events(struct kernel_feed *feed)
{
	const struct kernel_options *options = feed->request.options;
	bool is_named, wants_tracepoints = false;
	uint32_t kinds = event_rules_choose_scheduler(&feed->rules, options, &is_named);
	bool wants_calls = kernel_options_trace_calls(options);
	bool wants_probes = event_rules_want_probes(&feed->rules);

	array_for_each(rule, &feed->rules)
		wants_tracepoints |= rule->is_kernels;

	bool is_busy = wants_calls || wants_tracepoints || wants_probes;

	if (!kinds && !is_busy) {
		event_rules_warn_unmatched(&feed->rules);
		return false;
	}
	feed->buffer_size = choose_buffer_size(options, is_busy);
	feed->router.kinds = kinds | 1 << KERNEL_TRACEPOINT;
	feed->router.wants_every_thread = is_busy && !options->skips_outer;

	struct error *err =
		open_rings(feed, kinds & 1 << KERNEL_OFF, wants_calls || wants_tracepoints);

	if (err && !is_busy && !is_named) {
		log_debug(LOG_MAIN, 1, "no scheduler events: %s", err->message);
		error_free(err);
		return false;
	}
	if (!succeeds(err, wants_calls ? "the kernel's calls and events are not recorded" :
					 "the events of -E are not recorded"))
		return false;
	if (wants_calls)
		open_calls(feed);
	if (wants_tracepoints)
		open_tracepoints(feed);
	if (wants_probes)
		kernel_feed_prepare_probes(feed);
	feed->decoder.formats = feed->names.formats = feed->tracefs.formats ?:
							      feed->breakpoints.formats;
	return true;
}

struct error *kernel_feed_create(const struct kernel_request *request, struct kernel_feed **ret)
{
	struct kernel_feed *feed = xcalloc(1, sizeof(*feed));

	feed->request = *request;
	// A tracepoint can have no clock but these two.
	feed->style = (struct event_style){ request->clock == CLOCK_MONOTONIC_RAW ?
						    CLOCK_MONOTONIC_RAW :
						    CLOCK_MONOTONIC,
					    .waits = true };
	feed->names.name_syscall = syscall_name;
	feed->router = (struct router){ &feed->names, 0, request->options->no_preemption,
					request->has_estimates };

	struct error *err =
		event_rules_init(&feed->rules, request->options, request->filters->options.match);

	*ret = !err && open_events(feed) ? feed : NULL;
	if (!*ret)
		kernel_feed_free(feed);
	return err;
}

void kernel_feed_free(struct kernel_feed *feed)
{
	if (feed->rings)
		rings_free(feed->rings);
	function_graph_deinit(&feed->graph);
	guardian_finish(&feed->guardian);
	router_deinit(&feed->router);
	kernel_names_deinit(&feed->names);
	kernel_records_deinit(&feed->records);
	array_for_each(ids, &feed->probed_files)
		array_free(ids);
	array_free(&feed->probed_files);
	map_deinit(&feed->probed_modules);
	breakpoints_deinit(&feed->breakpoints);
	kernel_formats_free_pointer(&feed->own_formats);
	tracefs_close(&feed->tracefs);
	event_rules_deinit(&feed->rules);
	free(feed);
}
