#include "analysis/threads.h"

#include "base/file.h"
#include "base/text.h"
#include "trace/chunk.h"

static int compare_threads(const void *left, const void *right)
{
	const struct thread_summary *a = left, *b = right;

	return compare_values(a->start, b->start) ?: compare_values(a->tid, b->tid);
}

void thread_list_init(struct thread_list *threads, const struct trace *trace, const bool *selected)
{
	_cleanup_map_ struct map numbers = {};
	bool has_dropped = catalog_text(&trace->catalog, "horizon");

	*threads = (struct thread_list){};
	for (uint32_t i = 0; i < trace->catalog.streams.count; i++) {
		const struct stream *stream = &trace->catalog.streams.items[i];

		if ((selected && !selected[i]) || (has_dropped && !trace->extents[i].chunks))
			continue;

		size_t index = (map_get(&numbers, stream->tid) ?: threads->count + 1) - 1;

		if (index >= threads->count) {
			array_push(threads,
				   (struct thread_summary){ .pid = stream->pid,
							    .tid = stream->tid,
							    .parent_pid = stream->parent_pid,
							    .start = stream->start });
			map_set(&numbers, stream->tid, threads->count);
		}

		struct thread_summary *thread = &threads->items[index];

		thread->is_process = stream->pid == stream->tid;
		thread->starts_image |= thread->is_process && !(stream->flags & STREAM_FORKED);
		thread->bytes += trace->extents[i].bytes;
		free(thread->name);
		thread->name = text_printable(stream->name);
		array_push(&thread->streams, i);
	}
	array_sort(threads, compare_threads);
}

void thread_list_deinit(struct thread_list *threads)
{
	array_for_each(thread, threads) {
		free(thread->name);
		array_free(&thread->streams);
	}
	array_free(threads);
}

uint64_t thread_end_time(const struct thread_summary *thread, struct trace *trace)
{
	_cleanup_chunk_ struct chunk chunk = {};
	uint64_t end = thread->start;

	array_for_each(stream, &thread->streams) {
		const struct stream_extent *extent = &trace->extents[*stream];
		struct index_entry entry;
		struct event events[256];

		if (!extent->chunks || !trace_read_index(trace, extent->last, &entry, 1))
			continue;
		end = MAX(end, entry.first_time);
		if (!chunk_load_entry(&chunk, trace, &entry))
			continue;
		while (chunk_decode(&chunk, events, ARRAY_SIZE(events)))
			continue;
		end = MAX(end, chunk.time);
	}
	return end;
}

char *stream_program_name(const struct catalog *catalog, uint32_t stream)
{
	if (stream >= catalog->streams.count)
		return text_printable(path_name(catalog_first_program(catalog)->path));

	uint32_t module = catalog_program(catalog, catalog->streams.items[stream].image);

	if (module)
		return text_printable(path_name(catalog->modules.items[module].path));
	return text_printable(catalog->streams.items[stream].name);
}
