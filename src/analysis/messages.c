#include "analysis/messages.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/note.h"

enum { LONGEST_FILE = 256 << 20 };

struct message {
	uint32_t stream;
	uint64_t time;
	size_t start, size; // of its note
};

static uint32_t add_message_type(struct value_types *types)
{
	struct type_member text = {
		.type = value_types_add(types,
					&(struct value_type){ VALUE_STRING, FORMAT_VERBATIM })
	};

	return value_types_add(types, &(struct value_type){ VALUE_STRUCT, .name = "external-data",
							    .members = { &text, 1 } });
}

// The first thread has a stream for each program that it has run.
static uint32_t stream_at(const struct trace *trace, uint64_t time)
{
	const struct stream *streams = trace->catalog.streams.items;
	uint32_t found = 0;

	for (uint32_t i = 1; i < trace->catalog.streams.count; i++) {
		if (streams[i].tid == streams[0].tid && streams[i].start <= time &&
		    trace->extents[i].chunks)
			found = i;
	}
	return found;
}

static struct error *add_line(struct messages *messages, const struct trace *trace, uint32_t type,
			      const char *line)
{
	_cleanup_free_ char *stamp = xstrndup(line, strcspn(line, " \t"));
	const char *text = line + strlen(stamp) + strspn(line + strlen(stamp), " \t");
	struct message message = { .start = messages->notes.count };

	TRY(parse_time(stamp, NS_PER_SECOND, &message.time));
	note_begin(&messages->notes, NOTE_POINT, type);
	note_put_string(&messages->notes, text, strlen(text), false);
	message.size = messages->notes.count - message.start;
	message.stream = stream_at(trace, message.time);
	array_push(&messages->list, message);
	return NULL;
}

static int compare_messages(const void *left, const void *right)
{
	const struct message *a = left, *b = right;

	return compare_values(a->stream, b->stream)	?:
		       compare_values(a->time, b->time) ?:
							  compare_values(a->start, b->start);
}

void messages_load(struct messages *messages, struct trace *trace)
{
	_cleanup_free_ char *path = xasprintf("%s/" MESSAGES_FILE, trace->path);
	_cleanup_close_ int fd = open_regular_file(AT_FDCWD, path);
	_cleanup_buffer_ struct buffer contents = {};
	_cleanup_strings_ struct strings lines = {};
	size_t skipped = 0;

	if (fd < 0 || !read_descriptor(fd, LONGEST_FILE, &contents)) {
		if (errno != ENOENT)
			log_as_warning(error_errno("cannot read %s", path));
		return;
	}

	uint32_t type = add_message_type(&trace->catalog.types);

	text_split((const char *)contents.items, "\n", &lines);
	array_for_each(line, &lines) {
		struct error *err = **line == '#' ? NULL : add_line(messages, trace, type, *line);

		if (err && !skipped++) {
			log_warning("%s: skipping lines such as '%.60s'", path, *line);
			log_detail("start each with a timestamp as `replay -f time` shows it");
		}
		error_free(err);
	}
	array_sort(&messages->list, compare_messages);
}

void messages_deinit(struct messages *messages)
{
	array_free(&messages->list);
	buffer_deinit(&messages->notes);
}

struct message_range messages_of(const struct messages *messages, uint32_t stream)
{
	struct message_range range = {
		stream ? array_count_up_to(&messages->list, stream, stream - 1) : 0,
		array_count_up_to(&messages->list, stream, stream),
	};

	return range.next < range.end ? range : (struct message_range){};
}

static void give_before(const struct messages *messages, struct message_range *range, uint64_t time,
			struct events *out)
{
	for (; range->next < range->end; range->next++) {
		const struct message *message = &messages->list.items[range->next];

		if (message->time >= time)
			return;
		array_push(out, note_event(message->time, messages->notes.items + message->start,
					   message->size));
	}
}

void messages_merge(const struct messages *messages, struct message_range *range,
		    const struct event *events, size_t count, struct events *out)
{
	out->count = 0;
	for (size_t i = 0; i < count; i++) {
		give_before(messages, range, events[i].time, out);
		array_push(out, events[i]);
	}
	if (!count)
		give_before(messages, range, UINT64_MAX, out);
}
