#include "cli/completion.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/choices.h"
#include "cli/options.h"

struct completion {
	const struct persona *persona;
	const struct command *command;
	const char *directory;
	const struct option_row *option; // whose value the unfinished word is, or NULL
	bool has_dashes, has_program, records_first;
	const char *word;
	size_t kept; // so much of it is "--option="
	struct output out;
};

static unsigned bits_of(const struct completion *completion)
{
	return command_bits(completion->command) ?:
		       command_bits(command_find(completion->persona, "live"));
}

static bool runs_program(const struct completion *completion)
{
	return (bits_of(completion) & RECORDING) || completion->records_first;
}

static const struct option_row *find_option(const struct completion *completion, const char *name,
					    size_t length, char letter)
{
	for (const struct option_row *row = options_of(completion->command); row->name; row++) {
		if ((row->commands & bits_of(completion)) &&
		    (letter ? row->letter == letter :
			      strlen(row->name) == length && strncmp(row->name, name, length) == 0))
			return row;
	}
	return NULL;
}

// Gives the option that takes a value, and sets *value if that is in the same word.
static const struct option_row *read_option(const struct completion *completion, const char *word,
					    const char **value)
{
	const struct option_row *row = NULL;

	if (word[1] == '-') {
		row = find_option(completion, word + 2, strcspn(word + 2, "="), 0);
		*value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	}
	for (const char *at = word + 1; word[1] != '-' && *at && !(row && row->value); at++) {
		row = find_option(completion, NULL, 0, *at);
		*value = at[1] ? at + 1 : NULL;
	}
	return row && row->value ? row : NULL;
}

static void read_word(struct completion *completion, const char *word)
{
	const char *value = completion->option ? word : NULL;

	if (completion->option) {
		// The word is its value.
	} else if (completion->has_program || completion->has_dashes) {
		completion->has_program = true;
	} else if (text_equal(word, "--")) {
		completion->has_dashes = true;
	} else if (text_equal(word, "--record")) {
		completion->records_first = true;
	} else if (*word == '-') {
		completion->option = read_option(completion, word, &value);
	} else if (!completion->command && command_find(completion->persona, word)) {
		completion->command = command_find(completion->persona, word);
	} else {
		completion->has_program = runs_program(completion) ||
					  (bits_of(completion) & FOR_SCRIPT);
	}
	if (completion->option && value && text_equal(completion->option->name, "data"))
		completion->directory = value;
	if (value)
		completion->option = NULL;
}

// Returns whether it fits.
static bool offer(struct completion *completion, const char *word, const char *meaning)
{
	if (!text_starts_with(word, completion->word + completion->kept))
		return false;
	output_printf(&completion->out, "%.*s%s\t%.*s\n", (int)completion->kept, completion->word,
		      word, (int)strcspn(meaning, "\n"), meaning);
	return true;
}

// The shell has not yet expanded a tilde.
static char *trace_of(const struct completion *completion)
{
	const char *path = completion->directory ?: persona_trace_to_read(completion->persona);
	const char *home = getenv("HOME");

	return home && text_starts_with(path, "~/") ? xasprintf("%s%s", home, path + 1) :
						      xstrdup(path);
}

static void offer_functions(struct completion *completion)
{
	_cleanup_selection_ struct selection selection = {};
	_cleanup_free_ char *trace = trace_of(completion);
	struct error *err =
		selection_init(&selection, trace, &(struct selection_options){ .quiet = true });
	_cleanup_free_ uint32_t *namesakes = err ? NULL : selection_namesakes(&selection);

	for (size_t id = 1; namesakes && id < selection.trace->catalog.functions.count; id++) {
		if (namesakes[id] == id)
			offer(completion, selection_name(&selection, id), "");
	}
	error_free(err);
}

// The user's own, or for root all but the kernel's.
static void offer_processes(struct completion *completion)
{
	_cleanup_closedir_ DIR *all = opendir("/proc");

	for (struct dirent *entry; all && (entry = readdir(all));) {
		_cleanup_free_ char *path = xasprintf("/proc/%s/cmdline", entry->d_name);
		_cleanup_buffer_ struct buffer line = {};
		struct stat status;

		if (*entry->d_name < '1' || *entry->d_name > '9' ||
		    !text_starts_with(entry->d_name, completion->word + completion->kept) ||
		    stat(path, &status) < 0 || (geteuid() && status.st_uid != geteuid()) ||
		    !read_file(path, 1 << 20, &line) || !line.count)
			continue;

		_cleanup_free_ char *name = text_printable(path_name((char *)line.items));

		offer(completion, entry->d_name, name);
	}
}

static void offer_values(struct completion *completion)
{
	const struct option_row *option = completion->option;
	_cleanup_strings_ struct strings words = {};

	list_choices(option->name, bits_of(completion), &words);
	if (!words.count && strchr(option->value, '|'))
		text_split(option->value, "|", &words);
	array_for_each(word, &words)
		offer(completion, *word, "");
	if (text_starts_with(option->value, "FUNC"))
		offer_functions(completion);
	else if (text_equal(option->value, "PID"))
		offer_processes(completion);
	else if (text_equal(option->value, "DIR"))
		output_string(&completion->out, ":directories\n");
	else if (text_equal(option->value, "FILE"))
		output_string(&completion->out, ":files\n");
}

static void offer_options(struct completion *completion)
{
	for (const struct option_row *row = options_of(completion->command); row->name; row++) {
		if (!option_is_listed(row, bits_of(completion)))
			continue;

		_cleanup_free_ char *word = xasprintf("--%s", row->name), *help = option_help(row);

		offer(completion, word, help);
	}
}

// Returns whether any fits.
static bool offer_commands(struct completion *completion)
{
	bool any = false;

	for (const struct command *command = commands; command->name; command++) {
		if (command_find(completion->persona, command->name))
			any |= offer(completion, command->name, command->summary);
	}
	return any;
}

static void offer_operands(struct completion *completion)
{
	const char *operands = completion->command ? completion->command->operands : "";
	bool may_be_pid = !*completion->word || isdigit((unsigned char)*completion->word);

	if (!completion->command && offer_commands(completion))
		return;
	if (strstr(operands, "PID") && may_be_pid)
		offer_processes(completion);
	else if (runs_program(completion) || strstr(operands, "PROGRAM"))
		output_string(&completion->out, ":programs\n");
	else if (strstr(operands, "ARGUMENT"))
		output_string(&completion->out, ":files\n");
	else if (strstr(operands, "FUNC"))
		offer_functions(completion);
}

struct error *completion_print(const struct persona *persona, char **words)
{
	struct completion completion = { persona, persona->command ?
							  command_find(persona, persona->command) :
							  NULL };
	const char *value = NULL;

	for (; *words && words[1]; words++)
		read_word(&completion, *words);
	completion.word = *words ?: "";
	output_init(&completion.out, STDOUT_FILENO, false);
	if (!completion.option && text_starts_with(completion.word, "--")) {
		const struct option_row *option = read_option(&completion, completion.word, &value);

		completion.option = value ? option : NULL;
		completion.kept = completion.option ? value - completion.word : 0;
	}
	if (completion.has_program || completion.has_dashes)
		output_string(&completion.out, completion.has_program ? ":files\n" : ":programs\n");
	else if (completion.option)
		offer_values(&completion);
	else if (*completion.word == '-')
		offer_options(&completion);
	else
		offer_operands(&completion);
	return output_deinit(&completion.out);
}
