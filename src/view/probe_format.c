#include "view/probe_format.h"

#include <inttypes.h>

#include "base/text.h"

void print_probe_plan(const struct probe_session *session, struct output *out)
{
	const struct probe_plan *plan = &session->plan;

	output_printf(out, "Attach points (%s):\n",
		      session->program.has_multi_links ? "uprobe_multi" : "perf events");
	array_for_each(point, &plan->points) {
		_cleanup_free_ char *line = xasprintf("  %s:0x%" PRIx64 " %s", point->file->path,
						      point->offset, point->description);
		_cleanup_free_ char *printable = text_printable(line);

		output_printf(out, "%s\n", printable);
	}
	if (session->request.syscalls)
		output_printf(out, "  raw_tracepoint:sys_enter\n%s",
			      plan->config.mode == MODE_TIME ? "  raw_tracepoint:sys_exit\n" : "");
	output_string(out, "\nThe BPF program:\n\n");
	output_string(out, probe_source);
	output_string(out, "\n");
}
