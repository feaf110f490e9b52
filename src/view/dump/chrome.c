// The Trace Event Format, which chrome://tracing and Perfetto read.
#include <inttypes.h>

#include "base/quote.h"
#include "base/units.h"
#include "view/dump/formats.h"
#include "view/format.h"

struct chrome {
	struct dump *dump;
	uint64_t time_offset;
	struct label *owners; // by stream: the pid and the tid
	// The start of a line up to the last whole millisecond, ready to copy.
	uint64_t millisecond;
	char start[32];
	size_t start_length;
};

// Every event follows some thread's name, so it starts with the comma.
static inline char *put_time(struct chrome *chrome, char *at, uint64_t time)
{
	uint64_t millisecond = time / NS_PER_MS;
	unsigned rest = time % NS_PER_MS;

	if (unlikely(millisecond != chrome->millisecond)) {
		char *end =
			format_decimal(put_literal(chrome->start, ",\n{\"ts\":"), millisecond, 0);

		chrome->start_length = end - chrome->start;
		chrome->millisecond = millisecond;
	}
	at = (char *)memcpy(at, chrome->start, sizeof(chrome->start)) + chrome->start_length;
	// JSON allows no leading zeros.
	at = likely(millisecond) ? format_three_digits(at, rest / 1000) :
				   format_decimal(at - 1, rest / 1000, 0);
	return format_three_digits(put_literal(at, "."), rest % 1000);
}

// Up to the value of "name".
static inline char *begin_event(struct chrome *chrome, const struct step *step, char phase)
{
	struct output *out = chrome->dump->out;
	char *at = put_time(chrome, begin_line(out), step->event->time + chrome->time_offset);

	at = put_literal(at, ",\"ph\":\"");
	*at++ = phase;
	return put_label(out, at, &chrome->owners[step->stream]);
}

static void print_details(struct dump *dump, const struct step *step)
{
	const char *source = selection_source(dump->selection, step->call->function);
	bool is_result = step->event->kind == EVENT_EXIT;

	if (step->note) {
		_cleanup_free_ char *shown =
			xasprintf(is_result ? "%s" : "(%s)", dump_note_text(dump, step->note));

		output_string(dump->out,
			      is_result ? ",\"args\":{\"retval\":" : ",\"args\":{\"arguments\":");
		dump_quoted(dump, shown, quote_json);
	}
	if (source) {
		output_string(dump->out, step->note ? ",\"srcline\":" : ",\"args\":{\"srcline\":");
		dump_quoted(dump, source, quote_json);
	}
	output_string(dump->out, step->note || source ? "}}" : "}");
}

static inline void print_call(struct chrome *chrome, const struct step *step)
{
	struct dump *dump = chrome->dump;
	char *at = begin_event(chrome, step, event_closes(step->event->kind) ? 'E' : 'B');

	at = put_label(dump->out, at, dump_label(dump, step->call->function, quote_json));
	if (likely(!step->note && !dump->selection->source_lines)) {
		output_commit(dump->out, put_literal(at, "}"));
		return;
	}
	output_commit(dump->out, at);
	print_details(dump, step);
}

static void print_instant(struct chrome *chrome, const struct step *step)
{
	struct dump *dump = chrome->dump;

	output_commit(dump->out, begin_event(chrome, step, 'i'));
	if (step->event->kind == EVENT_LOST) {
		output_printf(dump->out, "\"LOST\",\"args\":{\"calls\":%" PRIu64 "}",
			      step->event->value);
	} else {
		dump_quoted(dump, step_values(dump->selection, step).type->name, quote_json);
		output_string(dump->out, ",\"args\":");
		dump_values_json(dump, step->note, false);
	}
	output_string(dump->out, ",\"s\":\"t\"}");
}

// As in uftrace's files, a process's first thread has no "tid".
static char *describe_owner(int32_t pid, int32_t tid)
{
	return pid == tid ? xasprintf("\",\"pid\":%d,\"name\":", pid) :
			    xasprintf("\",\"pid\":%d,\"tid\":%d,\"name\":", pid, tid);
}

static void print_names(struct dump *dump)
{
	const char *separator = "";

	array_for_each(thread, &dump->threads) {
		_cleanup_free_ char *name = xasprintf("[%d] %s", thread->tid, thread->name);
		_cleanup_free_ char *quoted = quote_json(name);
		_cleanup_free_ char *owner = describe_owner(thread->pid, thread->tid);

		for (int is_thread = !thread->is_process; is_thread < 2; is_thread++) {
			output_printf(dump->out,
				      "%s{\"ts\":0,\"ph\":\"M%s\"%s_name\",\"args\":{\"name\":%s}}",
				      separator, owner, is_thread ? "thread" : "process", quoted);
			separator = ",\n";
		}
	}
}

static void print_metadata(struct dump *dump)
{
	_cleanup_free_ char *version =
		xasprintf("%s %s", dump->options->program_name, dump_property(dump, "version"));

	output_string(dump->out, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n\"version\":");
	dump_quoted(dump, version, quote_json);
	output_string(dump->out, ",\n\"recorded_time\":");
	dump_quoted(dump, dump_property(dump, "date"), quote_json);
	output_string(dump->out, ",\n\"command_line\":");
	dump_quoted(dump, dump_property(dump, "command"), quote_json);
	output_string(dump->out, "\n} }\n");
}

void dump_chrome(struct dump *dump)
{
	const struct catalog *catalog = dump->catalog;
	_cleanup_walk_ struct walk *walk = walk_create_with_notes(dump->selection);
	struct chrome chrome = {
		.dump = dump,
		.time_offset = dump->options->unix_times ? catalog_number(catalog, "utc_offset") :
							   0,
		.owners = xcalloc(catalog->streams.count, sizeof(*chrome.owners)),
		.millisecond = UINT64_MAX,
	};

	for (size_t i = 0; i < catalog->streams.count; i++)
		chrome.owners[i] = label_create(describe_owner(catalog->streams.items[i].pid,
							       catalog->streams.items[i].tid));
	output_string(dump->out, "{\"traceEvents\":[\n");
	print_names(dump);
	for (struct step step; likely(!dump->out->failure) && walk_next(walk, &step);) {
		if (likely(step_has_call(&step)))
			print_call(&chrome, &step);
		else if (step.event->kind == EVENT_POINT || step.event->kind == EVENT_LOST)
			print_instant(&chrome, &step);
	}
	print_metadata(dump);
	for (size_t i = 0; i < catalog->streams.count; i++)
		free(chrome.owners[i].text);
	free(chrome.owners);
}
