// Splits arbitrary bytes as an option file, and parses the words as a command line.
#include "cli/option_file.h"

#include "base/text.h"
#include "cli/settings.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	fuzz_silence_warnings();
	return 0;
}

// --opt-file would have the parser read some file of this machine. It may be abbreviated.
static bool may_name_option_file(const char *word)
{
	_cleanup_free_ char *name = xstrndup(word, strcspn(word, "="));

	return strlen(name) > 2 && text_starts_with("--opt-file", name);
}

static void parse_as(const char *name, char **words)
{
	_cleanup_(settings_deinit) struct settings settings = {};

	if (fuzz_failed(settings_parse(&settings, persona_for(name), words)))
		return;
	fuzz_check(!settings.operands.items[settings.operands.count]);
	settings.report.fields = settings.replay.fields = settings.fields;
	fuzz_failed(report_check(&settings.report));
	fuzz_failed(replay_check(&settings.replay));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_strings_ struct strings words = {};

	array_push(&words, xstrdup("callsight"));
	if (fuzz_failed(option_file_split(data, size, &words)))
		return 0;
	array_for_each(word, &words) {
		if (may_name_option_file(*word))
			return 0;
	}
	array_push(&words, NULL);
	parse_as("callsight", words.items);
	parse_as("uftrace", words.items);
	return 0;
}
