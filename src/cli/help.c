#include "cli/help.h"

#include "base/text.h"
#include "cli/choices.h"
#include "cli/options.h"

enum { HELP_COLUMN = 32 };

static bool is_offered(const struct settings *settings, const struct command *command)
{
	return command_find(settings->persona, command->name);
}

static void print_usage(const struct settings *settings, struct output *out)
{
	const char *name = settings->persona->name;
	const struct command *chosen = settings->command;

	if (chosen) {
		_cleanup_free_ char *invocation = invocation_of(settings->persona, chosen);

		output_printf(out, "usage: %s [OPTION...]%s%s\n\n%s.\n", invocation,
			      *chosen->operands ? " " : "", chosen->operands, chosen->summary);
		return;
	}
	output_printf(out, "usage: %s [COMMAND] [OPTION...] [PROGRAM [ARGUMENT...]]\n\n", name);
	output_string(out, "Trace every call that a program makes. The commands:\n");
	for (const struct command *command = commands; command->name; command++) {
		if (is_offered(settings, command))
			output_printf(out, "  %-10s%s\n", command->name, command->summary);
	}
}

static void print_option(const struct option_row *row, struct output *out)
{
	_cleanup_free_ char *letter = row->letter ? xasprintf("-%c,", row->letter) : xstrdup("");
	_cleanup_free_ char *spelling = xasprintf("  %3s --%s%s%s", letter, row->name,
						  row->value ? "=" : "", row->value ?: "");
	_cleanup_free_ char *help = option_help(row);
	size_t used = strlen(spelling);

	output_string(out, spelling);
	for (const char *line = help, *end; *line; line = end + !!*end, used = 0) {
		end = strchrnul(line, '\n');
		output_printf(out, "%s%*s%.*s\n", used < HELP_COLUMN ? "" : "\n",
			      HELP_COLUMN - (used < HELP_COLUMN ? (int)used : 0), "",
			      (int)(end - line), line);
	}
}

// Those of that name, or with NULL all.
static void print_options(const struct command *command, const char *name, struct output *out)
{
	for (const struct option_row *row = options_of(command); row->name; row++) {
		if (option_is_listed(row, command_bits(command)) &&
		    (!name || text_equal(row->name, name)))
			print_option(row, out);
	}
}

static void print_main_options(const struct command *command, struct output *out)
{
	_cleanup_strings_ struct strings names = {};

	text_split(command->main_options, " ", &names);
	if (names.count)
		output_string(out, "\nMain options:\n");
	array_for_each(name, &names)
		print_options(command, *name, out);
}

// With no command named, the first of each.
static void print_examples(const struct settings *settings, struct output *out)
{
	output_string(out, "\nFor example:\n");
	for (const struct command *command = commands; command->name; command++) {
		if (settings->command ? settings->command != command :
					!is_offered(settings, command))
			continue;

		_cleanup_free_ char *invocation = invocation_of(settings->persona, command);
		size_t count = settings->command ? ARRAY_SIZE(command->examples) : 1;

		for (size_t i = 0; i < count && command->examples[i]; i++)
			output_printf(out, "  %s %s\n", invocation, command->examples[i]);
	}
}

static void print_help(const struct settings *settings, struct output *out)
{
	const struct command *command = settings->command;
	_cleanup_free_ char *invocation = invocation_of(settings->persona, command);

	print_usage(settings, out);
	// Under their names, -h lists every option as uftrace and bcc do.
	if (settings->help == HELP_OPTIONS ||
	    (settings->help == HELP_SCREEN &&
	     (!settings->persona->own_commands || settings->persona->command))) {
		output_string(out, "\nOptions:\n");
		print_options(command, NULL, out);
		print_examples(settings, out);
		return;
	}
	if (settings->help == HELP_SCREEN && command) {
		print_main_options(command, out);
		print_examples(settings, out);
	}
	if (command)
		output_printf(out,
			      "\n--help lists the options, and `man callsight-%s` says more.\n",
			      command->name);
	else
		output_printf(out,
			      "\n`%s COMMAND -h` tells of one, and --help lists the options.\n",
			      invocation);
}

struct error *help_print(const struct settings *settings)
{
	struct output out;

	output_init(&out, STDOUT_FILENO, false);
	if (settings->help == HELP_VERSION)
		output_printf(&out, "%s %s\n", settings->persona->name, settings->persona->version);
	else
		print_help(settings, &out);
	return output_deinit(&out);
}
