#include "base/units.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "view/findings.h"

static struct error *examine_operand(struct findings *findings, const char *word)
{
	uint64_t pid;

	if (!*word || word[strspn(word, "0123456789")])
		return examine_program(findings, word);
	TRY(parse_number(word, 1, INT32_MAX, &pid));
	return examine_process(findings, (pid_t)pid);
}

struct error *command_doctor(struct settings *settings, int *status)
{
	_cleanup_(findings_deinit) struct findings findings = {};
	struct error *err = NULL;
	struct output out;

	if (settings->operands.count > 1)
		return error_hint(error_usage("doctor has no use for '%s'",
					      settings->operands.items[1]),
				  "give one pid or one program");
	if (!settings->operands.count)
		examine_build(&findings);
	examine_machine(&findings);
	if (settings->operands.count)
		err = examine_operand(&findings, settings->operands.items[0]);
	else
		examine_installed_languages(&findings);
	settings->no_pager = true;
	open_output(settings, &out);
	print_findings(&findings, &out);
	return error_first(err, close_output(&out));
}
