#include "base/log.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"

// uftrace's names. The first rows are in the order of enum log_domain, and start its messages.
// Those with no messages of ours behind them map to LOG_DOMAIN_COUNT.
static const struct {
	const char *name;
	enum log_domain domain;
} domain_names[] = {
	{ "callsight", LOG_MAIN },     { "symbol", LOG_SYMBOL },
	{ "demangle", LOG_DEMANGLE },  { "filter", LOG_FILTER },
	{ "fstack", LOG_STACK },       { "session", LOG_SESSION },
	{ "mcount", LOG_RUNTIME },     { "dynamic", LOG_PATCH },
	{ "uftrace", LOG_MAIN },       { "plthook", LOG_PATCH },
	{ "wrap", LOG_RUNTIME },       { "kernel", LOG_DOMAIN_COUNT },
	{ "event", LOG_DOMAIN_COUNT }, { "script", LOG_DOMAIN_COUNT },
	{ "dwarf", LOG_DOMAIN_COUNT },
};

static struct {
	const char *name;
	const char *warning_prefix;
	int fd;
	unsigned levels[LOG_DOMAIN_COUNT + 1];
} settings = { "callsight", "callsight: warning", STDERR_FILENO, {} };

void log_set_names(const char *name, const char *warning_prefix)
{
	settings.name = name;
	settings.warning_prefix = warning_prefix;
}

struct error *log_open_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	if (fd < 0)
		return error_hint(error_errno("cannot open the log file %s", path),
				  "give --logfile a file that you can write");
	settings.fd = fd;
	return NULL;
}

static struct error *set_domain(char *setting, uint64_t level)
{
	char *colon = strchr(setting, ':');

	if (colon) {
		*colon = 0;
		TRY(parse_number(colon + 1, 0, 9, &level));
	}
	for (size_t i = 0; i < ARRAY_SIZE(domain_names); i++) {
		if (text_equal(domain_names[i].name, setting)) {
			settings.levels[domain_names[i].domain] = level;
			return NULL;
		}
	}

	char *names[ARRAY_SIZE(domain_names)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		names[i] = (char *)domain_names[i].name;

	_cleanup_free_ char *list = text_join(names, ARRAY_SIZE(names), ", ");

	return error_hint(error_usage("unknown debug domain '%s'", setting), "choose from: %s",
			  list);
}

struct error *log_set_verbosity(unsigned level, const char *domains)
{
	_cleanup_strings_ struct strings named = {};

	// Naming domains limits the messages to them, unless they come with levels of their own.
	for (size_t i = 0; i < LOG_DOMAIN_COUNT; i++)
		settings.levels[i] = !domains || strchr(domains, ':') ? level : 0;
	text_split(domains ?: "", ",", &named);
	array_for_each(setting, &named)
		TRY(set_domain(*setting, MAX(level, 1)));
	return NULL;
}

static void write_line(int fd, const char *prefix, const char *text)
{
	_cleanup_free_ char *printable = text_printable(text);

	progress_clear();
	dprintf(fd, "%s%s%s\n", prefix ?: "", prefix ? ": " : "  ", printable);
}

// Takes over the text.
static void write_message(const char *prefix, char *text)
{
	write_line(settings.fd, prefix, text);
	free(text);
}

bool log_is_wanted(enum log_domain domain, unsigned level)
{
	return settings.levels[domain] >= level;
}

void log_debug(enum log_domain domain, unsigned level, const char *format, ...)
{
	if (log_is_wanted(domain, level))
		write_message(domain == LOG_MAIN ? settings.name : domain_names[domain].name,
			      FORMAT_ARGUMENTS(format));
}

void log_warning(const char *format, ...)
{
	write_message(settings.warning_prefix, FORMAT_ARGUMENTS(format));
}

void log_note(const char *format, ...)
{
	write_message(settings.name, FORMAT_ARGUMENTS(format));
}

void log_detail(const char *format, ...)
{
	write_message(NULL, FORMAT_ARGUMENTS(format));
}

static void write_error(int fd, const char *prefix, const struct error *err)
{
	write_line(fd, prefix, err->message);
	for (size_t i = 0; i < err->hint_count; i++)
		write_line(fd, NULL, err->hints[i]);
}

void log_as_warning(struct error *err)
{
	write_error(settings.fd, settings.warning_prefix, err);
	error_free(err);
}

void log_error(struct error *err)
{
	write_error(STDERR_FILENO, settings.name, err);
	if (settings.fd != STDERR_FILENO)
		write_error(settings.fd, settings.name, err);
	error_free(err);
}
