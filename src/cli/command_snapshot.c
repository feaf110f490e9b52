#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "record/keep/snapshot_line.h"

struct error *command_snapshot(struct settings *settings, int *status)
{
	_cleanup_free_ char *path = NULL;
	struct output out;
	uint64_t pid;

	if (settings->operands.count != 1)
		return error_hint(error_usage("snapshot takes one process"),
				  "write: %s snapshot PID, with that of a program under --ring",
				  settings->persona->name);

	struct error *err = parse_number(settings->operands.items[0], 1, INT32_MAX, &pid);

	if (err)
		return error_wrap(err, "the process");
	TRY(snapshot_request((pid_t)pid, &path));

	_cleanup_free_ char *printable = isatty(STDOUT_FILENO) ? text_printable(path) : NULL;

	settings->no_pager = true;
	open_output(settings, &out);
	output_printf(&out, "%s\n", printable ?: path);
	return close_output(&out);
}
