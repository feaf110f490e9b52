#include "cli/network.h"

#include "base/log.h"
#include "base/text.h"
#include "record/directory.h"
#include "record/net/sender.h"
#include "record/net/sender_uftrace.h"

static struct error *check_combination(const struct settings *settings)
{
	const struct net_options *net = &settings->net, usual = NET_DEFAULTS;
	const struct keeping_options *keeping = &settings->record.keeping;

	// A trace that was meant to leave must not quietly stay.
	if (!net->host && (net->token_file || net->stored_trace || net->speaks_uftrace ||
			   net->retry_time != usual.retry_time ||
			   (net->port != usual.port && !settings->persona->lenient)))
		return error_hint(
			error_usage(
				"--port, --token-file, --protocol, --retry-time and --send have no use without --host"),
			"add --host with the machine that runs recv");
	if (net->host && settings->record_first)
		return error_hint(
			error_usage("--host leaves no trace here, so it cannot go with --record"),
			"use `record --host`, and give recv a --run-cmd");
	if (net->host && (settings->streams || settings->live_report))
		return error_hint(
			error_usage(
				"--host shows nothing here, so it cannot go with --stream or --report"),
			"on the receiver, use `replay --follow` or `report`");
	if (net->host && (keeping->ring_size || keeping->max_size || keeping->summary))
		return error_hint(
			error_usage(
				"--ring, --max-size and --summary need a trace on this machine"),
			"leave out --host, and deliver the trace afterwards with --send");
	if (net->speaks_uftrace && net->token_file)
		return error_hint(error_usage("uftrace's protocol has no tokens"),
				  "leave out --protocol=uftrace, and send to `callsight recv`");
	return NULL;
}

static struct error *connect_to_host(struct delivery *delivery, const struct net_options *net,
				     const char *trace)
{
	return net->speaks_uftrace ? uftrace_sender_create(net, trace, &delivery->uftrace_sender) :
				     sender_create(net, trace, &delivery->sender);
}

static struct error *finish(struct delivery *delivery)
{
	if (delivery->uftrace_sender)
		return uftrace_sender_finish(delivery->uftrace_sender);
	return delivery->sender ? sender_finish(delivery->sender) : NULL;
}

struct error *delivery_begin(struct delivery *delivery, const struct settings *settings,
			     struct record_options *options)
{
	TRY(check_combination(settings));
	if (!settings->net.host)
		return NULL;
	TRY(connect_to_host(delivery, &settings->net, options->directory));
	options->directory = NULL;
	if (delivery->sender) {
		options->sink = sender_sink(delivery->sender);
		options->compress = true;
		return NULL;
	}
	delivery->other_observer = options->observer;
	options->observer = uftrace_sender_observer(delivery->uftrace_sender);
	options->observer.next = &delivery->other_observer;
	return NULL;
}

void delivery_finish(struct delivery *delivery, struct record_result *result)
{
	struct error *err = finish(delivery);

	if (err) {
		result->incomplete = true;
		log_error(err);
	}
}

void delivery_deinit(struct delivery *delivery)
{
	sender_free_pointer(&delivery->sender);
	if (delivery->uftrace_sender)
		uftrace_sender_free(delivery->uftrace_sender);
}

struct error *send_stored_trace(const struct settings *settings)
{
	_cleanup_(delivery_deinit) struct delivery delivery = {};
	_cleanup_free_ char *name = directory_trim(settings->net.stored_trace);
	size_t length = strlen(name), suffix = strlen(UNSENT_SUFFIX);

	TRY(check_combination(settings));
	if (settings->operands.count || settings->record.attach.pid)
		return error_hint(
			error_usage("--send sends a trace that is on disk, and records nothing"),
			"leave out %s, or --send",
			settings->operands.count ? settings->operands.items[0] : "--attach");
	if (length > suffix && text_equal(name + length - suffix, UNSENT_SUFFIX))
		name[length - suffix] = 0;
	TRY(connect_to_host(&delivery, &settings->net, settings->directory ?: name));
	return finish(&delivery);
}
