// Options may come before or after the command. The first word after that which is no option
// starts the program's own command line, for the commands that run one.
#include "cli/settings.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/choices.h"
#include "cli/option_file.h"
#include "cli/options.h"
#include "script/script.h"
#include "trace/value_text.h"

enum { DEEPEST_OPTION_FILE = 8, MOST_OPTION_FILES = 1000 };

struct given_option {
	const struct option_row *row;
	const char *value;
	bool by_letter;
	const char *file; // NULL on the command line
};

struct parser {
	struct settings *settings;
	ARRAY(struct given_option) given;
	bool record_first;
	unsigned attaching; // if --attach is given, the commands that take it
	bool in_script; // the words are from its "uftrace-option:" comments
	unsigned depth, files;
	const char *file; // the option file being read, or NULL
};

static struct error *parse_words(struct parser *parser, char **words);

static struct error *with_help_hint(const struct parser *parser, struct error *err)
{
	_cleanup_free_ char *invocation =
		invocation_of(parser->settings->persona, parser->settings->command);

	return error_hint(err, "`%s --help` lists the options", invocation);
}

static char *spell(const struct given_option *given)
{
	return given->by_letter ? xasprintf("-%c", given->row->letter) :
				  xasprintf("--%s", given->row->name);
}

// Those from number `first` on.
static struct error *parse_owned_words(struct parser *parser, size_t first)
{
	const struct strings *owned = &parser->settings->owned;
	_cleanup_free_ char **words = xcalloc(owned->count - first + 1, sizeof(*words));

	for (size_t i = first; i < owned->count; i++)
		words[i - first] = owned->items[i];
	return parse_words(parser, words);
}

static struct error *read_option_file(struct parser *parser, const char *path)
{
	struct strings *owned = &parser->settings->owned;
	size_t first = owned->count;

	if (parser->depth == DEEPEST_OPTION_FILE || ++parser->files > MOST_OPTION_FILES)
		return error_hint(error_usage("option files name each other without end, at %s",
					      path),
				  "remove the --opt-file that leads back");
	TRY(option_file_read(path, owned));

	const char *outer_file = parser->file;

	parser->file = path;
	parser->depth++;

	struct error *err = parse_owned_words(parser, first);

	parser->file = outer_file;
	parser->depth--;
	return err && !parser->depth ? error_wrap(err, "%s", path) : err;
}

// Takes the value from the next word if `attached` is NULL.
static struct error *take_option(struct parser *parser, struct given_option given,
				 const char *attached, char ***words)
{
	_cleanup_free_ char *spelling = spell(&given);

	if (attached && !given.row->value)
		return error_hint(error_usage("%s takes no value", spelling), "leave out '=%s'",
				  attached);
	if (given.row->value) {
		given.value = attached ?: **words;
		if (!given.value)
			return error_hint(error_usage("%s needs a value", spelling), "write: %s %s",
					  spelling, given.row->value);
		*words += !attached;
	}
	if (given.row->set == set_option_file)
		return read_option_file(parser, given.value);
	parser->record_first |= text_equal(given.row->name, "record");
	if (text_equal(given.row->name, "attach"))
		parser->attaching = given.row->commands;
	given.file = parser->file;
	array_push(&parser->given, given);
	return NULL;
}

// bcc's commands give one letter different meanings, so each knows only its own options. A row with
// no setter is only help.
static bool is_known(const struct parser *parser, const struct option_row *row)
{
	const struct command *command = parser->settings->command;

	return row->set && (options_of(command) == option_rows || (row->commands & command->bit));
}

// As with getopt_long(), a prefix that fits one option alone will do.
static struct error *find_long_option(const struct parser *parser, const char *spelling,
				      const struct option_row **ret)
{
	struct suggestions suggestions = { .word = spelling };
	const struct option_row *rows = options_of(parser->settings->command);
	const char *name = spelling + 2;
	size_t prefixed = 0;

	for (const struct option_row *row = rows; row->name; row++) {
		if (!is_known(parser, row))
			continue;
		if (text_equal(row->name, name)) {
			*ret = row;
			return NULL;
		}
		if (text_starts_with(row->name, name) && !row->only_in_full &&
		    !(prefixed && text_equal((*ret)->name, row->name))) {
			*ret = row;
			prefixed++;
		}
	}
	if (prefixed == 1)
		return NULL;
	for (const struct option_row *row = rows; row->name; row++) {
		_cleanup_free_ char *candidate = xasprintf("--%s", row->name);

		if (is_known(parser, row))
			suggestions_offer(&suggestions, candidate);
	}

	_cleanup_free_ char *near = suggestions_finish(&suggestions);
	struct error *err =
		error_usage("%s option '--%s'", prefixed ? "ambiguous" : "unknown", name);

	return with_help_hint(parser, near ? error_hint(err, "did you mean %s?", near) : err);
}

static struct error *parse_long_option(struct parser *parser, const char *word, char ***words)
{
	const char *equals = strchr(word, '=');
	_cleanup_free_ char *spelling = xstrndup(word, strcspn(word, "="));
	struct given_option given = { .row = option_rows };

	TRY(find_long_option(parser, spelling, &given.row));
	return take_option(parser, given, equals ? equals + 1 : NULL, words);
}

static struct error *parse_letters(struct parser *parser, const char *word, char ***words)
{
	for (const char *letter = word + 1; *letter; letter++) {
		struct given_option given = { options_of(parser->settings->command),
					      .by_letter = true };

		while (given.row->name &&
		       !(given.row->letter == *letter && is_known(parser, given.row)))
			given.row++;
		if (!given.row->name)
			return with_help_hint(parser, error_usage("unknown option '-%c'", *letter));
		if (given.row->value)
			return take_option(parser, given, letter[1] ? letter + 1 : NULL, words);
		TRY(take_option(parser, given, NULL, words));
	}
	return NULL;
}

static bool runs_program(const struct parser *parser)
{
	return command_is(parser->settings, RECORDING) || parser->record_first;
}

// The words after a program, or after a script's first argument, are not ours.
static bool passes_words_on(const struct parser *parser)
{
	return runs_program(parser) || command_is(parser->settings, FOR_SCRIPT);
}

static struct error *parse_words(struct parser *parser, char **words)
{
	struct settings *settings = parser->settings;

	for (bool options_ended = false; *words;) {
		char *word = *words++;
		const struct command *named = options_ended ? NULL :
							      command_find(settings->persona, word);

		if (!options_ended && text_equal(word, "--")) {
			options_ended = settings->has_dashes = true;
			settings->operands_before_dashes = settings->operands.count;
		} else if (!options_ended && word[0] == '-' && word[1]) {
			TRY(word[1] == '-' ? parse_long_option(parser, word, &words) :
					     parse_letters(parser, word, &words));
		} else if (named &&
			   (!settings->command || (parser->depth && named == settings->command))) {
			settings->command = named;
		} else if (parser->in_script) {
			return error_hint(error_usage("'%s' is not an option", word),
					  "name the program on the command line");
		} else if (passes_words_on(parser)) {
			// A program on the command line replaces one in an option file.
			settings->operands.count = 0;
			for (words--; *words; words++)
				array_push(&settings->operands, *words);
		} else {
			array_push(&settings->operands, word);
		}
	}
	return NULL;
}

static struct error *parse_script_line(struct parser *parser, const char *line)
{
	struct strings *owned = &parser->settings->owned;
	size_t first = owned->count;

	TRY(option_file_split((const uint8_t *)line, strlen(line), owned));
	return parse_owned_words(parser, first);
}

// A script says in its comments what it needs to have recorded.
static struct error *read_script_options(struct parser *parser)
{
	_cleanup_strings_ struct strings lines = {};
	const char *path = NULL;

	array_for_each(given, &parser->given)
		path = given->row->letter == 'S' ? given->value : path;
	if (!path || !*path || !runs_program(parser))
		return NULL;
	TRY(script_read_options(path, &lines));
	parser->file = path;
	parser->in_script = true;
	array_for_each(line, &lines) {
		struct error *err = parse_script_line(parser, *line);

		if (err)
			return error_wrap(err, "%s: uftrace-option", path);
	}
	return NULL;
}

static struct error *apply_option(struct parser *parser, const struct given_option *given,
				  unsigned bits)
{
	struct settings *settings = parser->settings;
	const struct option_row *row = given->row;
	_cleanup_free_ char *spelling = spell(given);

	if (!(row->commands & bits) && settings->persona->lenient)
		return NULL;
	if (!(row->commands & bits) && row->commands == FOR_ATTACH)
		return error_hint(error_usage("%s goes only with --attach", spelling),
				  "write: %s record --attach PID", settings->record.name);
	if (!(row->commands & bits))
		return with_help_hint(
			parser, error_usage("%s has no use for %s",
					    settings->command ? settings->command->name : "live",
					    spelling));

	// A trace that the command line names replaces those of an option file.
	if (row->offset == offsetof(struct settings, directory)) {
		if (settings->directory_is_from_file && !given->file)
			settings->directories.count = 0;
		settings->directory_is_from_file =
			given->file &&
			(settings->directory_is_from_file || !settings->directories.count);
	}

	struct error *err = row->set(settings, row, given->value);

	return err ? error_wrap(err, "%s", spelling) : NULL;
}

static struct error *apply_options(struct parser *parser)
{
	const struct command *command = parser->settings->command;
	unsigned bits = (command ? command->bit : FOR_LIVE) |
			(parser->record_first ? FOR_RECORD : 0);

	if (bits & parser->attaching) {
		bits |= FOR_ATTACH;
		parser->settings->record.drop_when_full = true;
	}
	array_for_each(given, &parser->given) {
		struct error *err = apply_option(parser, given, bits);

		if (err)
			return given->file ? error_wrap(err, "%s", given->file) : err;
	}
	return NULL;
}

// A browser would take the names in plain text for markup.
static bool is_page(const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;

	return suffix && text_equal(suffix, ".html");
}

static struct error *settle_format(struct settings *settings)
{
	const char *format = settings->format ?: is_page(settings->output_file) ? "html" : "normal";

	// These take no --format, and write none of a view's text.
	if (command_is(settings, FOR_HTML | FOR_CONVERT))
		return NULL;
	settings->html = text_equal(format, "html");
	if (text_equal(format, "csv")) {
		settings->report.format = REPORT_CSV;
		settings->tally.format = PROBE_CSV;
	} else if (text_equal(format, "json")) {
		settings->report.format = REPORT_JSON;
		settings->tally.format = PROBE_JSON;
	}
	// dump has more names than it offers, and checks them itself.
	if (!settings->format || command_is(settings, FOR_DUMP))
		return NULL;

	_cleanup_strings_ struct strings formats = {};

	list_choices("format", command_bits(settings->command) ?: FOR_LIVE, &formats);
	array_for_each(known, &formats) {
		if (text_equal(*known, format))
			return NULL;
	}

	_cleanup_free_ char *list = text_join(formats.items, formats.count, ", ");

	return error_hint(error_usage("this command has no format '%s'", format), "choose from: %s",
			  list);
}

static void set_defaults(struct settings *settings, const struct persona *persona)
{
	*settings = (struct settings){
		.persona = persona,
		.selection.filters.lenient = persona->lenient,
		.command = persona->command ? command_find(persona, persona->command) : NULL,
		.probe.language = persona->language,
		.selection.notes.style = persona->value_style,
		.record = { .clock = CLOCK_MONOTONIC,
			    .language.is_classic = !persona->own_commands,
			    .name = persona_name_for_commands(persona),
			    .version = persona->version,
			    .values.is_classic = persona->value_style & VALUES_CLASSIC,
			    .double_library_calls = persona->uftrace_counts },
		.net = NET_DEFAULTS,
		.replay = { .column_offset = 8, .nest_fibers = persona->nest_fibers },
		.report = { .classic = persona->classic_reports,
			    .count_inherited = persona->uftrace_counts,
			    .blank_zero_times = persona->value_style & VALUES_CLASSIC,
			    .policy = persona->diff_policy,
			    .limits.noise = NS_PER_MS,
			    .sort_column = -1 },
	};
}

struct error *settings_parse(struct settings *settings, const struct persona *persona,
			     char **arguments)
{
	struct parser parser = { .settings = settings };

	set_defaults(settings, persona);

	size_t count = 0;

	while (arguments[count])
		count++;
	array_push(&settings->owned, text_join(arguments, count, " "));
	settings->record.command_line = settings->owned.items[0];

	struct error *err = parse_words(&parser, arguments + !!count);

	err = err ?: read_script_options(&parser);
	err = err ?: apply_options(&parser);

	settings->selection.kernel.full &= !settings->record.kernel.skips_outer;
	array_free(&parser.given);
	array_push(&settings->operands, NULL);
	settings->operands.count--;
	return err ?: settle_format(settings);
}

void settings_deinit(struct settings *settings)
{
	array_free(&settings->record.language.own_code);
	array_free(&settings->operands);
	array_free(&settings->directories);
	array_free(&settings->selection.filters.rules);
	array_free(&settings->selection.tids);
	array_free(&settings->record.patches);
	array_free(&settings->record.kernel.events);
	array_free(&settings->record.values.rules);
	strings_deinit(&settings->owned);
}
