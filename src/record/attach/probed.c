#include "record/attach/probed.h"

#include <inttypes.h>
#include <signal.h>

#include "base/log.h"
#include "base/units.h"
#include "probe/ring.h"
#include "record/attach/tracks.h"
#include "record/attach/ways.h"
#include "record/describe.h"
#include "record/tasks.h"

struct attachment {
	const struct record_options *options;
	struct filters filters;
	struct probe_session session;
	struct probe_ring ring;
	struct trace_writer *writer;
	struct sieve_rules rules;
	struct tracks tracks;
	uint64_t next_tick;
	struct error *failure;
};

static void attachment_deinit(struct attachment *attachment)
{
	tracks_deinit(&attachment->tracks);
	sieve_rules_deinit(&attachment->rules);
	if (attachment->writer)
		trace_writer_free(attachment->writer);
	probe_ring_deinit(&attachment->ring);
	probe_session_deinit(&attachment->session);
	filters_deinit(&attachment->filters);
}

// The program comes first, and then the runtime if that is a library. Returns the runtime's id.
static uint32_t add_modules(struct attachment *attachment)
{
	const struct probe_session *session = &attachment->session;
	const struct target_file *files[] = { session->target.files.items,
					      session->plan.points.items->file };
	uint32_t module = 0;

	tasks_add_image(attachment->writer, session->started, session->target.pid, 1,
			files[0]->path);
	for (size_t i = 0; i < (files[0] == files[1] ? 1 : 2); i++) {
		module = trace_writer_add_module(attachment->writer, files[i]->path, "", 0);
		trace_writer_add_mapping(attachment->writer, 1, module, 0);
	}
	return module;
}

static void cut_copy(void *context, uint64_t time)
{
	struct tracks *tracks = &((struct attachment *)context)->tracks;

	tracks->observer = (struct trace_observer){};
	tracks_finish(tracks, time);
}

static struct error *begin(struct attachment *attachment, const struct attach_options *attach)
{
	const struct record_options *options = attachment->options;
	struct probe_request request = { attach->pid, options->language.name, MODE_FLOW,
					 .is_for_trace = true };

	if (options->budget)
		return error_hint(
			error_usage("--budget takes out native hooks, and probes are none"),
			"leave it out, or add --via=inject");
	TRY(filters_init(&attachment->filters, &options->filters));
	TRY(probe_session_init(&attachment->session, &request));
	TRY(probe_ring_init(&attachment->ring, &attachment->session));
	TRY(probe_session_start(&attachment->session));
	TRY(keeper_create_writer(options->keeper, &attachment->writer));
	sieve_rules_init(&attachment->rules, trace_writer_catalog(attachment->writer),
			 &attachment->filters);
	attachment->tracks = (struct tracks){ attachment->writer,
					      &attachment->rules,
					      options->observer,
					      { &attachment->session },
					      add_modules(attachment) };
	keeper_set_source(options->keeper,
			  (struct event_source){ &attachment->rules, cut_copy, attachment });
	describe_recorder(attachment->writer, options, CLOCK_MONOTONIC);
	trace_writer_set(attachment->writer, "language", "%s", attachment->session.language->name);
	observers_call(&options->observer, begin, trace_writer_catalog(attachment->writer),
		       attach->pid);
	return trace_writer_flush(attachment->writer);
}

static void take(void *context, const struct flow_event *event)
{
	tracks_take(&((struct attachment *)context)->tracks, event);
}

static bool flush(void *context)
{
	struct attachment *attachment = context;
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (now >= attachment->next_tick && !attachment->failure) {
		attachment->next_tick = now + RECORDER_TICK;
		tracks_flush(&attachment->tracks);
		attachment->failure = trace_writer_flush(attachment->writer);
		if (!observers_tick(&attachment->options->observer,
				    trace_writer_catalog(attachment->writer), now))
			return false;
	}
	return !attachment->failure;
}

static struct error *finish(struct attachment *attachment)
{
	const struct probe_session *session = &attachment->session;
	uint64_t losses = probe_ring_losses(&attachment->ring);

	tracks_finish(&attachment->tracks, session->stopped);
	trace_writer_set(attachment->writer, "elapsed", "%.9f sec",
			 (double)(session->stopped - session->started) / NS_PER_SECOND);
	if (losses) {
		trace_writer_set(attachment->writer, "lost_calls", "%" PRIu64, losses);
		log_warning("%" PRIu64 " calls were lost, as the recorder could not keep up",
			    losses);
	}
	probe_names_warn(&attachment->tracks.names);
	probe_session_warn(session, !attachment->tracks.has_calls);
	if (attachment->tracks.has_calls)
		sieve_rules_warn_unmatched(&attachment->rules);
	return error_first(take_ptr(attachment->failure), trace_writer_finish(attachment->writer));
}

struct error *record_through_probes(const struct record_options *options,
				    struct record_result *result)
{
	const struct attach_options *attach = &options->attach;
	_cleanup_(attachment_deinit) struct attachment attachment = { options };

	signal(SIGPIPE, SIG_IGN); // a script may write to a closed pipe
	TRY(begin(&attachment, attach));
	announce_attachment(options, attachment.session.language->name, PROBE_MEANS);
	probe_ring_follow(&attachment.ring, &(struct flow_sink){ take, flush, &attachment },
			  attach->duration ? attachment.session.started + attach->duration :
					     UINT64_MAX);

	struct error *err = finish(&attachment);

	observers_call(&options->observer, finish, trace_writer_catalog(attachment.writer));
	*result = (struct record_result){ .incomplete = err };
	if (err)
		log_as_warning(error_hint(err, "the trace holds what came before"));
	return NULL;
}
