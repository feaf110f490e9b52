// What the command line asks for.
#pragma once

#include "cli/persona.h"
#include "record/net/options.h"
#include "record/record.h"
#include "view/dump.h"
#include "view/graph.h"
#include "view/replay.h"
#include "view/tally.h"
#include "view/top.h"

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum help_kind { HELP_NONE, HELP_SCREEN, HELP_OPTIONS, HELP_USAGE, HELP_VERSION };

struct settings {
	const struct persona *persona;
	const struct command *command; // NULL if none was named
	ARRAY(char *) operands; // followed by NULL
	bool has_dashes; // a "--" ended the options
	size_t operands_before_dashes;
	struct strings owned; // what other fields borrow: the words of option files

	const char *directory; // NULL for the default
	ARRAY(const char *) directories; // every -d, the last of which is `directory`
	bool directory_is_from_file;
	const char *log_file;
	const char *debug_domains;
	unsigned verbosity;
	enum help_kind help;
	enum color_choice color;
	bool no_pager;

	struct selection_options selection;
	struct record_options record;
	struct net_options net;
	struct probe_request probe;
	struct tally_options tally;
	uint32_t top_by_size;
	struct replay_options replay;
	struct report_options report;
	struct graph_options graph;
	struct top_options top;
	struct dump_options dump;
	const char *fields;
	const char *format;
	bool html; // the text of a view is made a web page
	const char *output_file;
	const char *target_format; // of convert
	const char *script;
	const char *diff_directory;
	bool has_diff_policy, has_fail_floor;
	bool has_trace;
	uint32_t agent_pid;
	bool record_nothing; // --nop
	bool record_first; // --record
	bool lists_events;
	bool live_report;
	bool streams; // --stream, --follow
	bool symbols, tasks, system;
};

// That of -d, or else the usual one.
static inline const char *settings_directory(const struct settings *settings)
{
	return settings->directory ?: settings->persona->directory;
}

// Call settings_deinit() after an error too. The settings borrow `arguments`.
struct error *settings_parse(struct settings *settings, const struct persona *persona,
			     char **arguments);
void settings_deinit(struct settings *settings);
