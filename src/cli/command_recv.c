#include "cli/commands.h"
#include "record/net/receiver.h"

struct error *command_recv(struct settings *settings, int *status)
{
	if (settings->operands.count && !settings->persona->lenient)
		return error_hint(error_usage("recv has no use for '%s'",
					      settings->operands.items[0]),
				  "to name the directory for the traces, write: -d %s",
				  settings->operands.items[0]);
	return receive(&settings->net, settings->directory ?: ".");
}
