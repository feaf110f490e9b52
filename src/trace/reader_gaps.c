// Noting what a trace lacks, and telling the user.
#include <inttypes.h>
#include <pthread.h>

#include "base/log.h"
#include "base/text.h"
#include "trace/reader.h"

void trace_note_damaged_chunk(struct trace *trace, uint64_t offset)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	trace->damaged_chunks += !map_get(&trace->damaged_offsets, offset);
	map_set(&trace->damaged_offsets, offset, true);
	pthread_mutex_unlock(&lock);
}

bool trace_has_gaps(const struct trace *trace)
{
	const struct catalog *catalog = &trace->catalog;

	return trace->damaged_event_bytes || trace->delivered_bytes || trace->damaged_chunks ||
	       trace->damaged_meta_bytes || !catalog_text(catalog, "events_size") ||
	       catalog_number(catalog, "events_size") > trace->events_size ||
	       catalog_text(catalog, "stopped") || catalog_number(catalog, "lost_calls") ||
	       catalog_number(catalog, "lost_kernel_events") || catalog_text(catalog, "partial") ||
	       catalog_text(catalog, "damage");
}

void trace_warn_of_gaps(const struct trace *trace)
{
	const struct catalog *catalog = &trace->catalog;
	const char *stopped = catalog_text(catalog, "stopped");
	uint64_t lost = catalog_number(catalog, "lost_calls");
	uint64_t missing =
		subtract_or_zero(catalog_number(catalog, "events_size"), trace->events_size);

	array_for_each(property, &catalog->properties) {
		if (text_equal(property->key, "damage"))
			log_warning("%s: %s", trace->path, property->value);
	}
	if (trace->delivered_bytes)
		log_warning("%s holds only the calls that did not reach the receiver", trace->path);
	if (trace->damaged_meta_bytes)
		log_warning("%s is damaged: %" PRIu64 " bytes of names and details cannot be read",
			    trace->path, trace->damaged_meta_bytes);
	if (trace->damaged_event_bytes || missing)
		log_warning("%s is truncated or damaged: %" PRIu64
			    " bytes of events cannot be read, and their calls are missing",
			    trace->path, trace->damaged_event_bytes + missing);
	if (trace->damaged_chunks)
		log_warning("%s is damaged: %" PRIu64 " of its %" PRIu64
			    " chunks of events cannot be read, and their calls are missing",
			    trace->path, (uint64_t)trace->damaged_chunks, trace->chunk_count);
	if (catalog_number(catalog, "lost_kernel_events"))
		log_warning("%s lacks %" PRIu64 " events that the kernel dropped", trace->path,
			    catalog_number(catalog, "lost_kernel_events"));
	if (stopped)
		log_warning("%s is incomplete: recording stopped early (%s)", trace->path, stopped);
	else if (!catalog_text(catalog, "events_size"))
		log_warning("%s is incomplete: its recorder %s", trace->path,
			    trace->is_live ? "is still running" : "did not finish");
	if (catalog_text(catalog, "partial")) {
		log_warning("--budget unpatched functions while %s was recorded", trace->path);
		log_detail("their counts are partial, and their later time is their callers'; "
			   "`info` lists them");
	}
	if (lost)
		log_warning("%" PRIu64 " calls were lost while %s was recorded", lost, trace->path);
}
