#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "trace/catalog_write.h"
#include "trace/home.h"
#include "trace/writer_state.h"

enum { META_RESERVE = 8 << 10 };

// What is left of a failed start is no trace, and would be in the way of the next recording.
static void discard(struct trace_writer *writer)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		_cleanup_free_ char *file = xasprintf("%s/%s", writer->path, trace_file_name(i));

		if (writer->fds[i] >= 0)
			unlink(file);
	}
	trace_writer_free(writer);
}

struct error *trace_writer_create(const char *path, bool compress, struct trace_writer **ret)
{
	struct trace_writer *writer = xcalloc(1, sizeof(*writer));
	struct error *err = NULL;

	writer->path = path ? xstrdup(path) : NULL;
	writer->discards_events = !path;
	memset(writer->fds, -1, sizeof(writer->fds));
	writer->chunk_events = CHUNK_EVENTS;
	writer->chunk_data_bytes = CHUNK_DATA_BYTES;
	writer->flush_bytes = FLUSH_BYTES;
	catalog_init(&writer->catalog);
	writer->functions_written = writer->catalog.functions.count;
	writer->compressor = compress ? must_have_memory(ZSTD_createCCtx()) : NULL;
	for (size_t i = 0; path && i < FILE_COUNT; i++) {
		_cleanup_free_ char *file = xasprintf("%s/%s", path, trace_file_name(i));

		writer->fds[i] = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (writer->fds[i] < 0 && !err)
			err = error_errno("cannot create %s", file);
	}
	if (path && !err)
		trace_mark_live(writer->fds[FILE_EVENTS]);
	file_header_put(&writer->pending[FILE_META]);
	err = err ?: trace_writer_flush(writer);
	if (err)
		discard(writer);
	else
		*ret = writer;
	return err;
}

struct error *trace_writer_create_for_sink(const struct trace_sink *sink, bool compress,
					   struct trace_writer **ret)
{
	TRY(trace_writer_create(NULL, compress, ret));
	(*ret)->sink = sink;
	(*ret)->discards_events = false;
	file_header_put(&(*ret)->pending[FILE_META]);
	return NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		close_pointer(&writer->fds[i]);
		buffer_deinit(&writer->pending[i]);
	}
	if (writer->bounds)
		bounds_free(writer->bounds);
	buffer_deinit(&writer->head);
	catalog_deinit(&writer->catalog);
	strings_deinit(&writer->type_keys);
	map_deinit(&writer->type_ids);
	ZSTD_freeCCtx(writer->compressor);
	free(writer->path);
	free(writer);
}

const struct catalog *trace_writer_catalog(const struct trace_writer *writer)
{
	return &writer->catalog;
}

static void write_new_functions(struct trace_writer *writer)
{
	catalog_write_functions(&writer->catalog, writer->functions_written,
				&writer->pending[FILE_META]);
	writer->functions_written = writer->catalog.functions.count;
}

// The length of the whole sections among the first `size` bytes.
static size_t whole_sections(const uint8_t *bytes, size_t size)
{
	struct section_header header;
	size_t whole = 0;

	while (section_is_intact(bytes + whole, size - whole, &header))
		whole += sizeof(header) + header.length;
	return whole;
}

// Takes back the part of a section that a failed write has left, which would look like damage.
static void trim_file(struct trace_writer *writer, enum file file)
{
	const struct buffer *pending = &writer->pending[file];
	off_t end = lseek(writer->fds[file], 0, SEEK_CUR);

	if (end < 0)
		return;
	writer->written[file] += whole_sections(pending->items, end - writer->written[file]);
	if (ftruncate(writer->fds[file], (off_t)writer->written[file]) == 0)
		lseek(writer->fds[file], 0, SEEK_END);
}

static void write_file(struct trace_writer *writer, enum file file)
{
	const struct buffer *pending = &writer->pending[file];

	if (writer->sink) {
		if (writer->sink->append(writer->sink->context, file, pending->items,
					 pending->count))
			writer->written[file] += pending->count;
		else
			writer->failure = writer->failure ?: errno;
		return;
	}
	if (write_all(writer->fds[file], pending->items, pending->count)) {
		writer->written[file] += pending->count;
		// Room to say that the disk is full. Not every file system can set it aside.
		if (file == FILE_META && !writer->failure)
			fallocate(writer->fds[file], FALLOC_FL_KEEP_SIZE,
				  (off_t)writer->written[file], META_RESERVE);
		return;
	}
	writer->failure = writer->failure ?: errno;
	if (file == FILE_META || file == FILE_EVENTS)
		trim_file(writer, file);
}

void trace_writer_write_file(struct trace_writer *writer, enum file file)
{
	// The meta file goes on after a failure, to say what happened if it can.
	if (writer->pending[file].count && (writer->fds[file] >= 0 || writer->sink) &&
	    (!writer->failure || file == FILE_META))
		write_file(writer, file);
	writer->pending[file].count = 0;
}

void trace_writer_write_pending(struct trace_writer *writer)
{
	write_new_functions(writer);
	for (size_t i = 0; i < FILE_COUNT; i++) {
		if (i == FILE_EVENTS && writer->bounds)
			bounds_take_chunks(writer);
		trace_writer_write_file(writer, i);
	}
}

uint32_t trace_writer_add_module(struct trace_writer *writer, const char *path,
				 const char *build_id, uint64_t lowest_address)
{
	uint32_t id = catalog_add_module(&writer->catalog, path, build_id, lowest_address);

	catalog_write_module(&writer->catalog, id, &writer->pending[FILE_META]);
	return id;
}

uint32_t trace_writer_add_function(struct trace_writer *writer, const struct function *function)
{
	if (writer->catalog.functions.count == MAX_FUNCTIONS)
		return 0;
	return catalog_add_function(&writer->catalog, *function);
}

void trace_writer_set_provider(struct trace_writer *writer, uint32_t function, uint32_t module)
{
	write_new_functions(writer);
	writer->catalog.functions.items[function].provider = module;
	catalog_write_provider(&writer->catalog, function, &writer->pending[FILE_META]);
}

// The bytes as text, for a map.
static char *key_of(const struct buffer *bytes)
{
	char *key = xcalloc(2 * bytes->count + 1, 1);

	for (size_t i = 0; i < 2 * bytes->count; i++)
		key[i] = (char)('a' + (bytes->items[i / 2] >> i % 2 * 4 & 15));
	return key;
}

uint32_t trace_writer_add_type(struct trace_writer *writer, const struct value_type *type)
{
	_cleanup_buffer_ struct buffer payload = {};

	value_type_write(type, &payload);

	_cleanup_free_ char *key = key_of(&payload);
	uint32_t id = map_get_text(&writer->type_ids, key);

	if (id)
		return id;
	id = value_types_add(&writer->catalog.types, type);
	map_set_text(&writer->type_ids, key, id);
	array_push(&writer->type_keys, take_ptr(key));
	catalog_write_type(&writer->catalog, id, &writer->pending[FILE_META]);
	return id;
}

uint32_t trace_writer_add_stream(struct trace_writer *writer, const struct stream *stream)
{
	uint32_t id = writer->bounds ? bounds_reuse_stream(writer->bounds) : 0;

	id = id ?: writer->catalog.streams.count;
	array_extend(&writer->catalog.streams, id + 1UL);
	writer->catalog.streams.items[id] = *stream;
	catalog_write_stream(&writer->catalog, id, &writer->pending[FILE_META]);
	return id;
}

void trace_writer_rename_stream(struct trace_writer *writer, uint32_t stream, const char *name)
{
	struct stream *renamed = &writer->catalog.streams.items[stream];

	if (strncmp(renamed->name, name, sizeof(renamed->name) - 1) == 0)
		return;
	snprintf(renamed->name, sizeof(renamed->name), "%.15s", name);
	catalog_write_stream(&writer->catalog, stream, &writer->pending[FILE_META]);
}

void trace_writer_add_mapping(struct trace_writer *writer, uint32_t image, uint32_t module,
			      uint64_t bias)
{
	if (writer->bounds)
		bounds_forget_images(writer, image);
	catalog_set_bias(&writer->catalog, image, module, bias);
	catalog_write_mapping(image, module, bias, &writer->pending[FILE_META]);
}

// Where only the last value of a key counts, a recording with no end keeps no other.
static void forget_property(struct catalog *catalog, const char *key)
{
	if (text_equal(key, "decoration") || text_equal(key, "partial"))
		return;
	array_for_each(property, &catalog->properties) {
		if (!text_equal(property->key, key))
			continue;
		free(property->key);
		free(property->value);
		memmove(property, property + 1,
			(array_last(&catalog->properties) - property) * sizeof(*property));
		catalog->properties.count--;
		return;
	}
}

void trace_writer_set(struct trace_writer *writer, const char *key, const char *format, ...)
{
	_cleanup_free_ char *value = FORMAT_ARGUMENTS(format);

	write_new_functions(writer); // it may name one
	if (writer->bounds)
		forget_property(&writer->catalog, key);
	catalog_set(&writer->catalog, key, value);
	catalog_write_property(array_last(&writer->catalog.properties),
			       &writer->pending[FILE_META]);
}

void trace_writer_add_task_line(struct trace_writer *writer, const char *line)
{
	buffer_printf(&writer->pending[FILE_TASKS], "%s\n", line);
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	trace_writer_end_chunk(writer);
	trace_writer_write_pending(writer);
	errno = writer->failure;
	if (!writer->failure)
		return NULL;
	return error_errno("cannot write to %s", writer->sink ? writer->sink->name : writer->path);
}

struct error *trace_writer_finish(struct trace_writer *writer)
{
	TRY(trace_writer_flush(writer));
	trace_writer_set(writer, "events_size", "%" PRIu64,
			 writer->events_size -
				 (writer->bounds ? bounds_dropped_bytes(writer->bounds) : 0));
	return trace_writer_flush(writer);
}
