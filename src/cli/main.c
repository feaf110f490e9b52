#include <fcntl.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/destination.h"
#include "cli/help.h"

// Otherwise a file that we open could take a closed one's place, and get our messages written
// into it. The traced program still finds them closed.
static void occupy_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_pointer(&fd);
}

static struct error *run(struct settings *settings, const struct persona *persona, char **arguments,
			 int *status)
{
	if (arguments[0] && text_equal(arguments[1] ?: "", "--complete"))
		return completion_print(persona, arguments + 2);
	TRY(settings_parse(settings, persona, arguments));
	if ((!arguments[0] || !arguments[1]) && !persona->command)
		settings->help = HELP_USAGE;
	if (settings->help)
		return help_print(settings);
	TRY(log_set_verbosity(settings->verbosity, settings->debug_domains));
	if (settings->log_file)
		TRY(log_open_file(settings->log_file));
	log_debug(LOG_MAIN, 1, "%s %s", persona->name, persona->version);
	TRY(check_destination(settings));
	return settings->command ? settings->command->run(settings, status) :
				   command_live(settings, status);
}

static int status_of(const struct persona *persona, enum error_kind kind)
{
	if (kind == ERROR_REGRESSION)
		return 3;
	if (persona->uftrace_statuses)
		return kind == ERROR_NO_DATA || kind == ERROR_SORT_KEY ? 255 : 1;
	return kind == ERROR_USAGE || kind == ERROR_SORT_KEY ? 2 : 1;
}

int main(int count, char **arguments)
{
	const struct persona *persona = persona_for(count ? arguments[0] : "");
	_cleanup_(settings_deinit) struct settings settings = {};
	int status = 0;

	occupy_standard_descriptors();
	log_set_names(persona->name, persona->warning_prefix);

	struct error *err = run(&settings, persona, arguments, &status);

	if (err && err->kind != ERROR_CLOSED_PIPE) {
		status = status_of(persona, err->kind);
		log_error(err);
	} else {
		error_free(err);
	}
	return status;
}
