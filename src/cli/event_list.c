// --list-event: what -E can name.
#include "base/log.h"
#include "cli/destination.h"
#include "cli/recording.h"
#include "record/kernel/listing.h"

struct error *list_events(const struct settings *settings)
{
	_cleanup_strings_ struct strings lines = {};
	struct output out;

	if (settings->operands.count)
		TRY(list_probes(settings->operands.items[0], &lines));
	list_scheduler_events(&lines);

	struct error *err = list_tracepoints(&lines);

	if (err)
		log_as_warning(error_wrap(err, "the kernel's tracepoints are not listed"));
	open_output(settings, &out);
	array_for_each(line, &lines)
		output_printf(&out, "%s\n", *line);
	return close_output(&out);
}
