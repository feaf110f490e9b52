#include "cli/setters.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "trace/bounds.h"

struct choice {
	const char *word;
	int value;
};

// `choices` ends with a zeroed row.
static struct error *choose(const struct choice *choices, const char *word, int *value)
{
	ARRAY(char *) words = {};

	for (const struct choice *choice = choices; choice->word; choice++) {
		if (text_equal(choice->word, word)) {
			*value = choice->value;
			return NULL;
		}
	}
	for (; choices->word; choices++)
		array_push(&words, (char *)choices->word);

	_cleanup_free_ char *list = text_join(words.items, words.count, ", ");

	array_free(&words);
	return error_hint(error_usage("unknown value '%s'", word), "choose from: %s", list);
}

// Defines a setter that stores the value of one of these words.
#define CHOICE_SETTER(name, type, ...)                                      \
	SETTER(name)                                                        \
	{                                                                   \
		static const struct choice choices[] = { __VA_ARGS__, {} }; \
		int chosen = 0;                                             \
		TRY(choose(choices, value, &chosen));                       \
		FIELD(type) = chosen;                                       \
		return NULL;                                                \
	}

// Defines a setter that stores a constant.
#define CONSTANT_SETTER(name, type, constant) \
	SETTER(name)                          \
	{                                     \
		FIELD(type) = (constant);     \
		return NULL;                  \
	}

// clang-format off
CONSTANT_SETTER(set_flag, bool, true)
CONSTANT_SETTER(set_text, const char *, value)
CONSTANT_SETTER(set_own_name, const char *, option->name)
CONSTANT_SETTER(set_help, enum help_kind, HELP_OPTIONS)
CONSTANT_SETTER(set_short_help, enum help_kind, HELP_SCREEN)
CONSTANT_SETTER(set_usage, enum help_kind, HELP_USAGE)
CONSTANT_SETTER(set_version, enum help_kind, HELP_VERSION)
CONSTANT_SETTER(set_louder, unsigned, FIELD(unsigned) + 1)
CONSTANT_SETTER(set_threads, enum report_subject, REPORT_THREADS)

CHOICE_SETTER(set_color, enum color_choice, { "auto", COLOR_AUTO },
	      { "yes", COLOR_ALWAYS }, { "y", COLOR_ALWAYS }, { "on", COLOR_ALWAYS },
	      { "true", COLOR_ALWAYS }, { "1", COLOR_ALWAYS }, { "always", COLOR_ALWAYS },
	      { "no", COLOR_NEVER }, { "n", COLOR_NEVER }, { "off", COLOR_NEVER },
	      { "false", COLOR_NEVER }, { "0", COLOR_NEVER }, { "never", COLOR_NEVER })
CHOICE_SETTER(set_demangle, enum demangle_style, { "simple", DEMANGLE_SIMPLE },
	      { "full", DEMANGLE_FULL }, { "no", DEMANGLE_NONE }, { "n", DEMANGLE_NONE },
	      { "off", DEMANGLE_NONE }, { "false", DEMANGLE_NONE }, { "0", DEMANGLE_NONE })
CHOICE_SETTER(set_match, enum match_type, { "regex", MATCH_REGEX }, { "glob", MATCH_GLOB })
static CHOICE_SETTER(set_start_off, bool, { "on", false }, { "off", true })
CHOICE_SETTER(set_protocol, bool, { "callsight", false }, { "uftrace", true })
CHOICE_SETTER(set_via, enum via, { "bpf", VIA_BPF }, { "inject", VIA_INJECT })
CHOICE_SETTER(set_when_full, bool, { "wait", false }, { "drop", true })
CHOICE_SETTER(set_sort_column, int, { "0", 0 }, { "1", 1 }, { "2", 2 })
CHOICE_SETTER(set_clock, clockid_t, { "mono", CLOCK_MONOTONIC }, { "mono_raw", CLOCK_MONOTONIC_RAW },
	      { "boot", CLOCK_BOOTTIME }, { "realtime", CLOCK_REALTIME })
// clang-format on

SETTER(set_path)
{
	if (!*value)
		return error_hint(error_usage("the name is empty"), "give a path");
	return set_text(settings, option, value);
}

SETTER(set_directory)
{
	array_push(&settings->directories, value);
	return set_path(settings, option, value);
}

SETTER(set_host)
{
	if (!*value)
		return error_hint(error_usage("the host is empty"), "give a name or an address");
	return set_text(settings, option, value);
}

SETTER(set_port)
{
	uint64_t port;

	TRY(parse_number(value, 0, UINT16_MAX, &port));
	settings->net.port = port;
	return NULL;
}

SETTER(set_seconds)
{
	TRY(parse_time(value, NS_PER_SECOND, &FIELD(uint64_t)));
	// So that it can be added to a time.
	FIELD(uint64_t) = MIN(FIELD(uint64_t), INT64_MAX);
	return NULL;
}

SETTER(set_idle_time)
{
	TRY(set_seconds(settings, option, value));
	if (!FIELD(uint64_t))
		return error_hint(error_usage("no sender could keep to 0"),
				  "give a time, such as 60s");
	return NULL;
}

SETTER(set_trace_limit)
{
	return parse_size(value, &settings->net.most_bytes);
}

SETTER(add_to_list)
{
	array_push(&settings->owned, xasprintf("%s,%s", FIELD(const char *) ?: "", value));
	return set_text(settings, option, *array_last(&settings->owned));
}

static struct error *store_number(const char *text, uint64_t least, uint32_t *field)
{
	uint64_t number;

	TRY(parse_number(text, least, INT32_MAX, &number));
	*field = number;
	return NULL;
}

SETTER(set_count)
{
	return store_number(value, 1, &FIELD(uint32_t));
}

SETTER(set_number)
{
	return store_number(value, 0, &FIELD(uint32_t));
}

SETTER(set_average)
{
	enum report_average average = text_equal(option->name, "avg-self") ? AVERAGE_SELF :
									     AVERAGE_TOTAL;

	if (settings->report.average && settings->report.average != average)
		return error_hint(error_usage("--avg-total and --avg-self cannot go together"),
				  "for both, use -f total-avg,self-avg");
	settings->report.average = average;
	return NULL;
}

SETTER(set_rule)
{
	array_push(&settings->selection.filters.rules, (struct rule_text){ option->letter, value });
	return NULL;
}

SETTER(set_capture)
{
	array_push(&settings->record.values.rules,
		   (struct rule_text){ option->letter ?: OPTION_SIGNAL, value });
	return NULL;
}

SETTER(set_longest_string)
{
	uint64_t length;

	TRY(parse_number(value, 1, LONGEST_STRING, &length));
	settings->record.values.longest_string = length;
	return NULL;
}

SETTER(set_patch)
{
	array_push(&settings->record.patches, (struct rule_text){ option->letter, value });
	return NULL;
}

SETTER(set_trace)
{
	settings->has_trace = true;
	return set_start_off(settings, option, value ?: "off");
}

SETTER(set_least_size)
{
	uint64_t size;

	if (strchr(value, '@'))
		return set_rule(settings, option, value);
	TRY(parse_size(value, &size));
	FIELD(uint32_t) = MIN(size, UINT32_MAX);
	return NULL;
}

SETTER(set_threshold)
{
	settings->selection.has_threshold = true;
	return parse_time(value, 1, &settings->selection.filters.threshold);
}

SETTER(set_period)
{
	return parse_time(value, 1, &FIELD(uint64_t));
}

SETTER(set_duration)
{
	return parse_time(value, NS_PER_SECOND, &settings->record.attach.duration);
}

SETTER(set_bound)
{
	TRY(parse_size(value, &FIELD(uint64_t)));
	if (FIELD(uint64_t) < LEAST_BOUND)
		return error_hint(error_usage("%s bytes is too little", value),
				  "give at least %dk, such as 64M", LEAST_BOUND >> 10);
	return NULL;
}

// "10%" gives 0.1.
static struct error *parse_percentage(const char *text, double *share)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;

	*share = strtod(text, &end) / 100;
	if (!digits || end != text + digits || !text_equal(end, "%") || !isfinite(*share))
		return error_hint(error_usage("'%s' is not a percentage", text),
				  "give a number and a percent sign, such as 10%%");
	return NULL;
}

SETTER(set_budget)
{
	TRY(parse_percentage(value, &settings->record.budget));
	if (settings->record.budget <= 0)
		return error_hint(error_usage("no call can be traced for nothing"),
				  "give more than 0%%, such as 10%%");
	return NULL;
}

SETTER(set_interval)
{
	TRY(parse_time(value, NS_PER_SECOND, &settings->top.interval));
	if (settings->top.interval < 50 * NS_PER_MS)
		return error_hint(error_usage("'%s' is too short", value), "give at least 50ms");
	return NULL;
}

SETTER(set_gate)
{
	settings->report.has_gate = true;
	return parse_percentage(value, &settings->report.limits.share);
}

SETTER(set_floor)
{
	settings->has_fail_floor = true;
	return parse_time(value, 1, &settings->report.limits.noise);
}

SETTER(set_range)
{
	return parse_time_range(value, &settings->selection.filters);
}

SETTER(set_policy)
{
	settings->has_diff_policy = true;
	return parse_diff_policy(value, &settings->report.policy);
}

SETTER(set_tids)
{
	_cleanup_strings_ struct strings words = {};
	uint64_t tid;

	text_split(value, ",;", &words);
	if (!words.count)
		return parse_number(value, 1, INT32_MAX, &tid);
	array_for_each(word, &words) {
		TRY(parse_number(*word, 1, INT32_MAX, &tid));
		array_push(&settings->selection.tids, (int32_t)tid);
	}
	return NULL;
}

SETTER(set_event)
{
	array_push(&settings->record.kernel.events, value);
	return NULL;
}

SETTER(set_kernel_buffer)
{
	uint64_t *size = &settings->record.kernel.buffer_size;

	TRY(parse_size(value, size));
	if (*size < 4 << 10 || *size > 1 << 30)
		return error_hint(error_usage("'%s' is out of range", value), "give from 4k to 1G");
	return NULL;
}

// For the options that tune uftrace's internals.
SETTER(accept_unused)
{
	uint64_t number;

	if (!value)
		return NULL;
	return text_equal(option->value, "SIZE") ? parse_size(value, &number) :
						   parse_number(value, 0, INT32_MAX, &number);
}

SETTER(set_own_code)
{
	array_push(&settings->record.language.own_code, value);
	return NULL;
}

SETTER(set_option_file)
{
	return NULL;
}
