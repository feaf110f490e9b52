#include "base/text.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "view/page/page.h"

#define USUAL_FILE "callsight.html"

struct error *command_html(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	bool is_named = settings->output_file;
	struct output out;

	settings->output_file = settings->output_file ?: USUAL_FILE;
	TRY(open_traces(settings, &selection, NULL, status));
	TRY(open_destination(settings, selection.trace, &out));
	page_write(&selection, &out);
	TRY(finish_analysis(NULL, &selection, NULL, &out));
	if (is_named)
		return NULL;
	open_output(settings, &out);
	output_string(&out, "wrote " USUAL_FILE "\n");
	return close_output(&out);
}
