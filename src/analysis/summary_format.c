// The summary section of the meta file. docs/trace-format.md describes it.
#include <math.h>

#include "analysis/summary.h"

void summary_deinit(struct summary *summary)
{
	array_for_each(function, &summary->functions)
		histogram_deinit(&function->details.histogram);
	array_free(&summary->functions);
	array_free(&summary->paths);
	array_free(&summary->threads);
}

static void put_numbers(struct buffer *meta, const uint64_t *numbers, size_t count)
{
	array_reserve(meta, meta->count + count * NUMBER_MAX_BYTES);
	for (size_t i = 0; i < count; i++)
		meta->count = encode_number(meta->items + meta->count, numbers[i]) - meta->items;
}

#define PUT(meta, ...) \
	put_numbers(meta, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void write_spread(const struct spread *spread, struct buffer *meta)
{
	PUT(meta, spread->sum, spread->least, spread->most, spread->least_start,
	    spread->most_start);
	buffer_put_bytes(meta, &spread->squares, sizeof(spread->squares));
}

static void write_histogram(const struct histogram *histogram, struct buffer *meta)
{
	size_t used = 0, last = 0;

	for (size_t i = 0; i < histogram->size; i++)
		used += !!histogram->counts[i];
	PUT(meta, used);
	for (size_t i = 0; i < histogram->size; i++) {
		if (!histogram->counts[i])
			continue;
		PUT(meta, histogram->first + i - last, histogram->counts[i]);
		last = histogram->first + i;
	}
}

static void write_path(const struct path *path, size_t id, struct buffer *meta)
{
	uint32_t function = path->key, parent = path->key >> 32;
	struct call_times total = path->numbers.total;
	struct call_times self = function == OTHER_PATHS ? total : path->numbers.self;

	// With no whole call, the least is above the most, and is stored as 0.
	PUT(meta, id - parent, (uint32_t)(function + 1), path->numbers.calls, self.sum,
	    total.least + 1, total.most, self.least + 1, self.most);
}

void summary_write(const struct summary *summary, struct buffer *meta)
{
	size_t start = section_begin(meta);

	PUT(meta, summary->threads.count);
	array_for_each(thread, &summary->threads)
		PUT(meta, thread->numbers.calls, thread->numbers.time, thread->numbers.off_cpu,
		    thread->numbers.first_function);
	PUT(meta, summary->functions.count);
	array_for_each(row, &summary->functions) {
		PUT(meta, row->function, row->calls, row->self, row->total, row->namesake_total);
		write_spread(&row->details.total, meta);
		write_spread(&row->details.self, meta);
		write_histogram(&row->details.histogram, meta);
	}
	PUT(meta, summary->paths.count - 1);
	for (size_t id = 1; id < summary->paths.count; id++)
		write_path(&summary->paths.items[id], id, meta);
	section_end(meta, start, SECTION_SUMMARY, 0);
}

struct reading {
	struct bytes bytes;
	struct catalog *catalog;
	size_t function_count; // as stored
	uint64_t time_left; // so that no sum of the paths' times overflows
	uint32_t other_paths; // its function, once there is one
};

static uint32_t read_function_id(struct reading *reading, uint64_t id)
{
	return id < reading->function_count ? id : 0;
}

static void read_spread(struct bytes *bytes, struct spread *spread)
{
	spread->sum = bytes_number(bytes);
	spread->least = bytes_bounded(bytes, INT64_MAX);
	spread->most = bytes_bounded(bytes, INT64_MAX);
	spread->least_start = bytes_bounded(bytes, INT64_MAX);
	spread->most_start = bytes_bounded(bytes, INT64_MAX);
	bytes_copy(bytes, &spread->squares, sizeof(spread->squares));
	bytes->failed |= !isfinite(spread->squares) || spread->least > spread->most;
}

static void read_histogram(struct bytes *bytes, struct histogram *histogram)
{
	unsigned bucket = 0;

	for (uint64_t left = bytes_number(bytes); left && !bytes->failed; left--) {
		bucket += bytes_bounded(bytes, histogram_bucket(INT64_MAX) - bucket);
		histogram_include(histogram, bucket);
		histogram->counts[bucket - histogram->first] = bytes_bounded(bytes, 1ULL << 52);
	}
}

static struct summary_function read_function(struct reading *reading)
{
	struct bytes *bytes = &reading->bytes;
	struct summary_function row = { .function =
						read_function_id(reading, bytes_number(bytes)) };

	row.calls = bytes_number(bytes);
	row.self = bytes_number(bytes);
	row.total = bytes_number(bytes);
	row.namesake_total = bytes_number(bytes);
	read_spread(bytes, &row.details.total);
	read_spread(bytes, &row.details.self);
	read_histogram(bytes, &row.details.histogram);
	return row;
}

static uint32_t function_for_other_paths(struct reading *reading)
{
	if (!reading->other_paths)
		reading->other_paths = catalog_add_function(reading->catalog,
							    (struct function){ "<other paths>" });
	return reading->other_paths;
}

static struct path read_path(struct reading *reading, size_t id)
{
	struct bytes *bytes = &reading->bytes;
	uint64_t parent = id - bytes_bounded(bytes, id), function = bytes_number(bytes);
	struct path path = { .first_start = id };

	bytes->failed |= parent == id;
	if (!parent)
		bytes->failed |= --function >= reading->catalog->streams.count;
	else if (!function)
		function = function_for_other_paths(reading);
	else
		function = read_function_id(reading, function - 1);
	path.key = parent << 32 | (uint32_t)function;
	path.numbers.calls = bytes_number(bytes);
	path.numbers.self.sum = bytes_bounded(bytes, parent ? reading->time_left : 0);
	reading->time_left -= path.numbers.self.sum;
	path.numbers.total.least = bytes_number(bytes) - 1;
	path.numbers.total.most = bytes_number(bytes);
	path.numbers.self.least = bytes_number(bytes) - 1;
	path.numbers.self.most = bytes_number(bytes);
	return path;
}

static void read_threads(struct reading *reading, struct summary *summary)
{
	struct bytes *bytes = &reading->bytes;

	for (uint64_t left = bytes_number(bytes); left && !bytes->failed; left--) {
		struct summary_thread thread = { .numbers.calls = bytes_number(bytes) };

		thread.numbers.time = bytes_number(bytes);
		thread.numbers.off_cpu = bytes_number(bytes);
		thread.numbers.first_function = read_function_id(reading, bytes_number(bytes));
		array_push(&summary->threads, thread);
	}
}

struct error *summary_read(struct trace *trace, struct summary *summary)
{
	struct reading reading = { bytes_over(trace->summary.items, trace->summary.count),
				   &trace->catalog, trace->catalog.functions.count, INT64_MAX };
	struct bytes *bytes = &reading.bytes;

	read_threads(&reading, summary);
	for (uint64_t left = bytes_number(bytes); left && !bytes->failed; left--)
		array_push(&summary->functions, read_function(&reading));
	array_extend(&summary->paths, 1);
	for (uint64_t left = bytes_number(bytes); left && !bytes->failed; left--)
		array_push(&summary->paths, read_path(&reading, summary->paths.count));
	if (bytes->failed)
		return error_hint(error_create(ERROR_NO_DATA, "the summary in %s is damaged",
					       trace->path),
				  "copy the trace again, or record again");
	for (size_t id = summary->paths.count; id-- > 1;) {
		struct path *path = &summary->paths.items[id];

		path->numbers.total.sum += path->numbers.self.sum;
		summary->paths.items[path->key >> 32].numbers.total.sum += path->numbers.total.sum;
	}
	return NULL;
}
