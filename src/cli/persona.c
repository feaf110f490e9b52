#include "cli/persona.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "build_config.h"
#include "probe/language.h"
#include "trace/value_text.h"

#define FEATURES " ( " CPU_NAME " dwarf dynamic demangle zstd perf sched" FEATURE_WORDS " )"

static const struct persona callsight = {
	.name = "callsight",
	.version = CALLSIGHT_VERSION FEATURES,
	.warning_prefix = "callsight: warning",
	.directory = "callsight.data",
	.fallback_directory = "uftrace.data",
	.diff_policy = { .full = true, .percent = true },
	.classic_reports = true,
	.own_commands = true,
};

static const struct persona uftrace = {
	.name = "uftrace",
	.version = "v" CALLSIGHT_VERSION FEATURES,
	.warning_prefix = "WARN",
	.directory = "uftrace.data",
	.diff_policy = { .absolute = true },
	.lenient = true,
	.uftrace_statuses = true,
	.uftrace_counts = true,
	.nest_fibers = true,
	.unix_times = true,
	.value_style = VALUES_CLASSIC,
};

// "ucalls", or a language and a command: "javacalls". Debian's names end with "-bpfcc".
static const struct persona *persona_of_bcc(const char *name)
{
	static const char *const words[] = { "calls", "flow", "objnew" };
	static char warning_prefix[64];
	static struct persona persona;
	const char *language = NULL, *rest = name[0] == 'u' ? name + 1 : "";

	for (const struct language *const *each = languages; *each; each++) {
		if (text_starts_with(name, (*each)->name)) {
			language = (*each)->name;
			rest = name + strlen(language);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		size_t length = strlen(words[i]);

		if (strncmp(rest, words[i], length) != 0 ||
		    (rest[length] && !text_equal(rest + length, "-bpfcc")))
			continue;
		snprintf(warning_prefix, sizeof(warning_prefix), "%s: warning", name);
		persona = callsight;
		persona.name = name;
		persona.warning_prefix = warning_prefix;
		persona.command = words[i];
		persona.language = language;
		return &persona;
	}
	return NULL;
}

const struct persona *persona_for(const char *invoked_as)
{
	const char *name = path_name(invoked_as);

	return text_equal(name, uftrace.name) ? &uftrace : persona_of_bcc(name) ?: &callsight;
}

const char *persona_trace_to_read(const struct persona *persona)
{
	const char *fallback = persona->fallback_directory;

	if (fallback && access(persona->directory, F_OK) < 0 && access(fallback, F_OK) == 0)
		return fallback;
	return persona->directory;
}

const char *persona_name_for_commands(const struct persona *persona)
{
	return persona->command ? callsight.name : persona->name;
}
