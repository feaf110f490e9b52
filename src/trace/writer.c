#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <zstd.h>

#include "base/file.h"
#include "trace/format.h"
#include "trace/note.h"
#include "trace/pen.h"

enum {
	CHUNK_EVENTS = 32 << 10,
	CHUNK_DATA_BYTES = 256 << 10, // a chunk takes no further note once it has so many
	FLUSH_BYTES = 256 << 10,
	// A stack up to this deep is stored whole in every chunk.
	SHALLOW_DEPTH = 256,
	FUNCTION_SECTION_BYTES = 16 << 10,
	COMPRESSION_LEVEL = 1,
	META_RESERVE = 8 << 10,
};

// In the order in which they are written.
enum file { FILE_META, FILE_TASKS, FILE_EVENTS, FILE_INDEX, FILE_COUNT };
static const char *const file_names[] = { META_FILE, TASKS_FILE, EVENTS_FILE, INDEX_FILE };

struct trace_writer {
	char *path;
	struct catalog catalog;
	size_t functions_written;
	struct strings type_keys;
	struct map type_ids; // by key
	int fds[FILE_COUNT];
	struct buffer pending[FILE_COUNT];
	uint64_t events_size; // pending bytes included
	uint64_t written[FILE_COUNT];
	int failure; // an errno value
	ZSTD_CCtx *compressor;

	// The chunk being built.
	struct stream_writer *stream;
	struct buffer head;
	uint64_t first_time, time;
	size_t op_count, data_size;
	// Values and their event stay together, so there may be one event more.
	uint16_t ops[2 * (CHUNK_EVENTS + 1)];
	uint8_t data[3 * NUMBER_MAX_BYTES * (CHUNK_EVENTS + 1) + CHUNK_DATA_BYTES + MAX_NOTE_BYTES];
};

// What is left of a failed start is no trace, and would be in the way of the next recording.
static void discard(struct trace_writer *writer)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		_cleanup_free_ char *file = xasprintf("%s/%s", writer->path, file_names[i]);

		if (writer->fds[i] >= 0)
			unlink(file);
	}
	trace_writer_free(writer);
}

struct error *trace_writer_create(const char *path, bool compress, struct trace_writer **ret)
{
	struct trace_writer *writer = xcalloc(1, sizeof(*writer));
	struct file_header header = { TRACE_MAGIC, TRACE_VERSION, 0 };
	struct error *err = NULL;

	writer->path = xstrdup(path);
	catalog_init(&writer->catalog);
	writer->functions_written = writer->catalog.functions.count;
	writer->compressor = compress ? must_have_memory(ZSTD_createCCtx()) : NULL;
	for (size_t i = 0; i < FILE_COUNT; i++) {
		_cleanup_free_ char *file = xasprintf("%s/%s", path, file_names[i]);

		writer->fds[i] = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (writer->fds[i] < 0 && !err)
			err = error_errno("cannot create %s", file);
	}
	buffer_put_bytes(&writer->pending[FILE_META], &header, sizeof(header));
	err = err ?: trace_writer_flush(writer);
	if (err)
		discard(writer);
	else
		*ret = writer;
	return err;
}

void trace_writer_free(struct trace_writer *writer)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		close_pointer(&writer->fds[i]);
		buffer_deinit(&writer->pending[i]);
	}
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

static void write_sources(struct trace_writer *writer, size_t first, size_t end)
{
	struct buffer *meta = &writer->pending[FILE_META];
	const char *path = NULL;
	size_t start = 0;

	for (size_t id = first; id < end; id++) {
		const struct declaration *source = &writer->catalog.functions.items[id].source;

		if (!source->path)
			continue;
		if (!path)
			start = section_begin(meta);
		buffer_put_number(meta, id);
		buffer_put_number(meta, source->line);
		buffer_put_string(meta,
				  path && strcmp(path, source->path) == 0 ? "" : source->path);
		buffer_put_number(meta, source->base);
		path = source->path;
	}
	if (path)
		section_end(meta, start, SECTION_SOURCES, 0);
}

static void write_new_functions(struct trace_writer *writer)
{
	struct buffer *meta = &writer->pending[FILE_META];
	size_t *id = &writer->functions_written;

	while (*id < writer->catalog.functions.count) {
		size_t start = section_begin(meta), first = *id;

		buffer_put_number(meta, *id);
		do {
			const struct function *function = &writer->catalog.functions.items[*id];

			buffer_put_number(meta, function->module);
			buffer_put_number(meta, function->kind);
			buffer_put_number(meta, function->address);
			buffer_put_number(meta, function->size);
			buffer_put_string(meta, function->name);
		} while (++*id < writer->catalog.functions.count &&
			 meta->count - start < FUNCTION_SECTION_BYTES);
		section_end(meta, start, SECTION_FUNCTIONS, 0);
		write_sources(writer, first, *id);
	}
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

static void write_pending(struct trace_writer *writer)
{
	write_new_functions(writer);
	for (size_t i = 0; i < FILE_COUNT; i++) {
		// The meta file goes on after a failure, to say what happened if it can.
		if (writer->pending[i].count && (!writer->failure || i == FILE_META))
			write_file(writer, i);
		writer->pending[i].count = 0;
	}
}

uint32_t trace_writer_add_module(struct trace_writer *writer, const char *path,
				 const char *build_id, uint64_t lowest_address)
{
	struct buffer *meta = &writer->pending[FILE_META];
	size_t start = section_begin(meta), id = writer->catalog.modules.count;

	array_push(&writer->catalog.modules,
		   (struct module){ xstrdup(path), xstrdup(build_id), lowest_address });
	buffer_put_number(meta, id);
	buffer_put_string(meta, path);
	buffer_put_string(meta, build_id);
	if (lowest_address)
		buffer_put_number(meta, lowest_address);
	section_end(meta, start, SECTION_MODULE, 0);
	return id;
}

uint32_t trace_writer_add_function(struct trace_writer *writer, const struct function *function)
{
	if (writer->catalog.functions.count == MAX_FUNCTIONS)
		return 0;
	array_push(&writer->catalog.functions, *function);
	array_last(&writer->catalog.functions)->name = xstrdup(function->name);
	if (function->source.path)
		array_last(&writer->catalog.functions)->source.path =
			xstrdup(function->source.path);
	return writer->catalog.functions.count - 1;
}

void trace_writer_set_provider(struct trace_writer *writer, uint32_t function, uint32_t module)
{
	struct buffer *meta = &writer->pending[FILE_META];

	write_new_functions(writer);

	size_t start = section_begin(meta);

	writer->catalog.functions.items[function].provider = module;
	buffer_put_number(meta, function);
	buffer_put_number(meta, module);
	section_end(meta, start, SECTION_PROVIDER, 0);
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
	struct buffer *meta = &writer->pending[FILE_META];

	value_type_write(type, &payload);

	_cleanup_free_ char *key = key_of(&payload);
	uint32_t id = map_get_text(&writer->type_ids, key);

	if (id)
		return id;

	size_t start = section_begin(meta);

	id = value_types_add(&writer->catalog.types, type);
	map_set_text(&writer->type_ids, key, id);
	array_push(&writer->type_keys, take_ptr(key));
	buffer_put_number(meta, id);
	buffer_put_bytes(meta, payload.items, payload.count);
	section_end(meta, start, SECTION_TYPE, 0);
	return id;
}

static void write_stream(struct trace_writer *writer, uint32_t id)
{
	const struct stream *stream = &writer->catalog.streams.items[id];
	struct buffer *meta = &writer->pending[FILE_META];
	size_t start = section_begin(meta);

	buffer_put_number(meta, id);
	buffer_put_number(meta, stream->pid);
	buffer_put_number(meta, stream->tid);
	buffer_put_number(meta, stream->parent_pid);
	buffer_put_number(meta, stream->image);
	buffer_put_number(meta, stream->flags);
	buffer_put_number(meta, stream->start);
	buffer_put_string(meta, stream->name);
	section_end(meta, start, SECTION_STREAM, 0);
}

uint32_t trace_writer_add_stream(struct trace_writer *writer, const struct stream *stream)
{
	array_push(&writer->catalog.streams, *stream);
	write_stream(writer, writer->catalog.streams.count - 1);
	return writer->catalog.streams.count - 1;
}

void trace_writer_rename_stream(struct trace_writer *writer, uint32_t stream, const char *name)
{
	struct stream *renamed = &writer->catalog.streams.items[stream];

	if (strncmp(renamed->name, name, sizeof(renamed->name) - 1) == 0)
		return;
	snprintf(renamed->name, sizeof(renamed->name), "%.15s", name);
	write_stream(writer, stream);
}

void trace_writer_add_mapping(struct trace_writer *writer, uint32_t image, uint32_t module,
			      uint64_t bias)
{
	struct buffer *meta = &writer->pending[FILE_META];
	size_t start = section_begin(meta);

	catalog_set_bias(&writer->catalog, image, module, bias);
	buffer_put_number(meta, image);
	buffer_put_number(meta, module);
	buffer_put_number(meta, bias);
	section_end(meta, start, SECTION_MAPPING, 0);
}

void trace_writer_set(struct trace_writer *writer, const char *key, const char *format, ...)
{
	struct buffer *meta = &writer->pending[FILE_META];
	size_t start = section_begin(meta);
	_cleanup_free_ char *value = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&value, format, arguments);
	va_end(arguments);
	catalog_set(&writer->catalog, key, must_have_memory(length < 0 ? NULL : value));
	buffer_put_string(meta, key);
	buffer_put_string(meta, value);
	section_end(meta, start, SECTION_PROPERTY, 0);
}

void trace_writer_add_task_line(struct trace_writer *writer, const char *line)
{
	buffer_put_bytes(&writer->pending[FILE_TASKS], line, strlen(line));
	buffer_put_bytes(&writer->pending[FILE_TASKS], "\n", 1);
}

// Calls below the least depth since the last chunk began are unchanged, apart from the innermost
// of them. A deep stack takes those from an earlier chunk.
static void put_open_calls(struct trace_writer *writer, struct stream_writer *stream)
{
	size_t shared = subtract_or_zero(stream->least_depth, 1);

	if (shared < SHALLOW_DEPTH || stream->references.count >= MAX_REFERENCES)
		shared = 0;
	while (stream->references.count && array_last(&stream->references)->shared >= shared)
		stream->references.count--;

	buffer_put_number(&writer->head, shared);
	if (shared)
		buffer_put_number(&writer->head, array_last(&stream->references)->offset);
	buffer_put_number(&writer->head, stream->stack.count - shared);
	for (size_t i = shared; i < stream->stack.count; i++) {
		const struct call *call = &stream->stack.items[i];

		buffer_put_number(&writer->head, call->kind);
		buffer_put_number(&writer->head,
				  call->kind == EVENT_ATTACH ? call->fiber : call->function);
		buffer_put_number(&writer->head, writer->first_time - call->start);
		buffer_put_number(&writer->head, call->children);
	}
	array_push(&stream->references, (struct stack_reference){ writer->events_size, shared });
	stream->least_depth = stream->stack.count;
}

static void begin_chunk(struct trace_writer *writer, struct stream_writer *stream, uint64_t time)
{
	writer->stream = stream;
	writer->first_time = writer->time = time;
	writer->op_count = writer->data_size = writer->head.count = 0;
	buffer_put_number(&writer->head, stream->stream);
	buffer_put_number(&writer->head, stream->sequence);
	buffer_put_number(&writer->head, time);
	put_open_calls(writer, stream);
}

static void put_plane(struct trace_writer *writer, const void *plane, size_t size)
{
	struct buffer *events = &writer->pending[FILE_EVENTS];

	buffer_put_number(events, size);
	if (!writer->compressor) {
		buffer_put_bytes(events, plane, size);
		return;
	}

	size_t room = ZSTD_compressBound(size);
	_cleanup_free_ void *packed = xreallocarray(NULL, room, 1);
	size_t packed_size =
		ZSTD_compressCCtx(writer->compressor, packed, room, plane, size, COMPRESSION_LEVEL);

	if (ZSTD_isError(packed_size)) {
		writer->failure = ENOMEM;
		return;
	}
	buffer_put_number(events, packed_size);
	buffer_put_bytes(events, packed, packed_size);
}

static void end_chunk(struct trace_writer *writer)
{
	struct stream_writer *stream = take_ptr(writer->stream);
	struct buffer *events = &writer->pending[FILE_EVENTS];

	if (!stream)
		return;

	size_t start = section_begin(events);

	buffer_put_bytes(events, writer->head.items, writer->head.count);
	buffer_put_number(events, writer->time - writer->first_time);
	put_plane(writer, writer->ops, writer->op_count * sizeof(*writer->ops));
	put_plane(writer, writer->data, writer->data_size);
	section_end(events, start, SECTION_CHUNK, writer->compressor ? SECTION_COMPRESSED : 0);

	struct index_entry entry = {
		.offset = writer->events_size,
		.first_time = writer->first_time,
		.length = events->count - start,
		.stream = stream->stream,
		.sequence = stream->sequence++,
	};

	entry.checksum = index_checksum(&entry);
	buffer_put_bytes(&writer->pending[FILE_INDEX], &entry, sizeof(entry));
	writer->events_size += entry.length;
	if (events->count >= FLUSH_BYTES)
		write_pending(writer);
}

// Most notes are a few bytes, for which a call of memcpy() costs more than all the rest.
static inline uint8_t *put_note(uint8_t *data, const struct event *note)
{
	const uint8_t *bytes = note_bytes(note).at;
	size_t size = note->function <= MAX_NOTE_BYTES ? note->function : 0;

	data = encode_number(data, size);
	if (size - 2 <= 2) {
		memcpy(data, bytes, 2);
		memcpy(data + size - 2, bytes + size - 2, 2);
	} else if (size - 4 <= 4) {
		memcpy(data, bytes, 4);
		memcpy(data + size - 4, bytes + size - 4, 4);
	} else if (size - 8 <= 8) {
		memcpy(data, bytes, 8);
		memcpy(data + size - 8, bytes + size - 8, 8);
	} else {
		memcpy(data, bytes, size);
	}
	return data + size;
}

// The chunk has room for their operations. Returns how many it took: it stops at a note that the
// chunk has no room for, and without `takes_notes` at any.
static _inlined_ size_t encode(struct trace_writer *writer, const struct event *events,
			       size_t count, bool takes_notes)
{
	const struct event *event = events, *end = events + count;
	struct call_stack stack = writer->stream->stack;
	size_t least_depth = writer->stream->least_depth;
	uint16_t *op = writer->ops + writer->op_count;
	uint8_t *data = writer->data + writer->data_size;
	uint64_t time = writer->time;

	for (; event < end; event++) {
		if (takes_notes && event_is_note(event->kind)) {
			if (data >= writer->data + CHUNK_DATA_BYTES)
				break;
			*op++ = OP_NOTE;
			data = put_note(encode_number(data, event->time - time), event);
			time = event->time;
			if (event + 1 == end || event_is_note(event[1].kind))
				continue;
			event++;
		}

		uint32_t function = event->function, kind = event->kind;
		uint64_t step = event->time - time;

		if (event_closes(kind)) {
			*op++ = kind;
			data = encode_number(data, step);
			time += step;
			call_stack_close(&stack, time);
			least_depth = MIN(least_depth, stack.count);
			continue;
		}
		if (likely(kind == EVENT_ENTRY && function < OP_WIDE_ENTRY - OP_ENTRY)) {
			*op++ = OP_ENTRY + function;
			call_stack_open(&stack, event);
			data = encode_number(data, step);
			time += step;
			continue;
		}
		if (event_is_note(kind))
			break;
		data = encode_number(data, step);
		time += step;
		if (kind == EVENT_ENTRY) {
			*op++ = OP_WIDE_ENTRY + (function >> 16);
			*op++ = function;
		} else {
			*op++ = kind;
			data = encode_number(encode_number(data, function), event->value);
		}
		if (event_opens(kind))
			call_stack_open(&stack, event);
	}
	writer->stream->stack = stack;
	writer->stream->least_depth = least_depth;
	writer->op_count = op - writer->ops;
	writer->data_size = data - writer->data;
	writer->time = time;
	return event - events;
}

static __attribute__((noinline)) size_t encode_with_notes(struct trace_writer *writer,
							  const struct event *events, size_t count)
{
	return encode(writer, events, count, true);
}

void trace_writer_append(struct trace_writer *writer, struct stream_writer *stream,
			 const struct event *events, size_t count)
{
	for (size_t part; count; events += part, count -= part) {
		if (writer->stream != stream || writer->op_count >= CHUNK_EVENTS ||
		    writer->data_size >= CHUNK_DATA_BYTES) {
			end_chunk(writer);
			begin_chunk(writer, stream, events->time);
		}
		part = MIN(count, CHUNK_EVENTS - writer->op_count);
		part += part < count && events[part - 1].kind == EVENT_VALUES;
		part = event_is_note(events->kind) ? encode_with_notes(writer, events, part) :
						     encode(writer, events, part, false);
	}
}

size_t trace_writer_lend_pen(struct trace_writer *writer, struct stream_writer *stream, size_t most,
			     struct pen *pen)
{
	struct call_stack *stack = &stream->stack;

	_Static_assert(NUMBER_MAX_BYTES + PEN_NOTE_BYTES + 2 <= 3 * 3 * NUMBER_MAX_BYTES,
		       "three steps have the room of three events");
	if (writer->stream != stream || writer->data_size >= CHUNK_DATA_BYTES)
		return 0;
	most = MIN(MIN(most, subtract_or_zero(CHUNK_EVENTS, writer->op_count)),
		   MAX_DEPTH - stack->count);
	array_reserve(stack, stack->count + most + 1);
	*pen = (struct pen){ writer->ops + writer->op_count, writer->data + writer->data_size,
			     writer->time, stack->items + stack->count,
			     stack->items + stream->least_depth };
	return most;
}

void trace_writer_return_pen(struct trace_writer *writer, struct pen pen)
{
	struct stream_writer *stream = writer->stream;

	writer->op_count = pen.op - writer->ops;
	writer->data_size = pen.data - writer->data;
	writer->time = pen.time;
	stream->stack.count = pen.next - stream->stack.items;
	stream->least_depth = pen.least - stream->stack.items;
}

void trace_writer_end_stream(struct trace_writer *writer, struct stream_writer *stream)
{
	if (writer->stream == stream)
		end_chunk(writer);
	array_free(&stream->stack);
	array_free(&stream->references);
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	end_chunk(writer);
	write_pending(writer);
	errno = writer->failure;
	return writer->failure ? error_errno("cannot write to %s", writer->path) : NULL;
}

struct error *trace_writer_finish(struct trace_writer *writer)
{
	TRY(trace_writer_flush(writer));
	trace_writer_set(writer, "events_size", "%" PRIu64, writer->events_size);
	return trace_writer_flush(writer);
}
