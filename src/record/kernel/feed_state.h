// What feed_setup.c and feed_probes.c, which ask the kernel for events, share with feed.c, which
// takes them.
#pragma once

#include "base/log.h"
#include "record/kernel/feed.h"
#include "record/kernel/graph.h"
#include "record/kernel/probes.h"
#include "record/kernel/rings.h"
#include "record/kernel/samples.h"

struct kernel_feed {
	struct kernel_request request;
	struct event_rules rules;
	struct event_style style;
	uint64_t buffer_size;
	struct tracefs tracefs;
	struct guardian guardian;
	struct function_graph graph;
	struct rings *rings;

	struct probe_maker probes; // with no tracefs if none are wanted
	struct map probed_modules; // to an index of `probed_files` plus two; 1 if it has no probes
	ARRAY(struct probe_ids) probed_files;
	struct breakpoints breakpoints; // with no rings unless they stand in for those probes
	struct kernel_formats *own_formats; // where tracefs has none
	bool has_lacked_probes;

	struct trace_writer *writer;
	struct pool *pool;
	struct timeline *timeline;
	struct sample_decoder decoder;
	struct kernel_records records; // that are not routed yet
	int64_t clock_offset; // from the kernel's times to the trace's
	int64_t namespace_offset; // from the kernel's monotonic clock to ours
	struct kernel_names names;
	struct router router;
};

// Once the rings are open, if any rule may be meant for an SDT probe.
void kernel_feed_prepare_probes(struct kernel_feed *feed);

// Warns of the error, and takes it over. Returns whether there was none.
static inline bool succeeds(struct error *err, const char *consequence)
{
	if (err)
		log_as_warning(error_wrap(err, "%s", consequence));
	return !err;
}
