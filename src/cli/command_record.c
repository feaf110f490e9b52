#include "cli/commands.h"
#include "cli/network.h"
#include "cli/recording.h"

struct error *command_record(struct settings *settings, int *status)
{
	if (settings->lists_events)
		return list_events(settings);
	if (settings->agent_pid)
		return send_to_agent(settings);
	if (settings->net.stored_trace)
		return send_stored_trace(settings);
	return record_operands(settings, settings_directory(settings), &settings->selection.filters,
			       status);
}
