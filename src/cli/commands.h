// The table of commands. Each has a file, command_NAME.c, that joins a source to a view.
#pragma once

#include "cli/settings.h"

enum command_bit {
	FOR_RECORD = 1 << 0,
	FOR_REPLAY = 1 << 1,
	FOR_LIVE = 1 << 2,
	FOR_REPORT = 1 << 3,
	FOR_INFO = 1 << 4,
	FOR_SNAPSHOT = 1 << 5,
	FOR_SCRIPT = 1 << 6,
	FOR_TUI = 1 << 7,
	FOR_HTML = 1 << 8,
	FOR_GRAPH = 1 << 9,
	FOR_DUMP = 1 << 10,
	FOR_CALLS = 1 << 11,
	FOR_FLOW = 1 << 12,
	FOR_OBJNEW = 1 << 13,
	FOR_DOCTOR = 1 << 14,
	FOR_ATTACH = 1 << 15, // added to the bit of a command that is given --attach
	FOR_CONVERT = 1 << 16,
	FOR_RECV = 1 << 17,
	FOR_TOP = 1 << 18,
};

// These run the program that follows their options, or attach to one.
#define RECORDING (FOR_RECORD | FOR_LIVE | FOR_TOP)
// These have a table of options of their own.
#define PROBING (FOR_CALLS | FOR_FLOW | FOR_OBJNEW | FOR_DOCTOR)

struct command {
	const char *name;
	enum command_bit bit;
	// Sets *status when that is not 0.
	struct error *(*run)(struct settings *settings, int *status);
	const char *operands;
	const char *summary;
	const char *main_options; // their names, for -h, which must fit on one screen
	const char *examples[3]; // the words after its name
	bool ours_alone; // not one of uftrace's ten
};

// Ends with a zeroed row.
extern const struct command commands[];

// NULL if the word is no command under this name.
const struct command *command_find(const struct persona *persona, const char *word);

// Whether the command line is for one of these. With no command named, it is for `live`.
bool command_is(const struct settings *settings, unsigned bits);

// Those of all the options that it can take, in any of its forms. 0 for NULL.
unsigned command_bits(const struct command *command);

// The words that run a command, or none, under this name: "callsight calls", or "ucalls".
char *invocation_of(const struct persona *persona, const struct command *command);

struct error *command_record(struct settings *settings, int *status);
struct error *command_replay(struct settings *settings, int *status);
struct error *command_live(struct settings *settings, int *status);
struct error *command_report(struct settings *settings, int *status);
struct error *command_graph(struct settings *settings, int *status);
struct error *command_dump(struct settings *settings, int *status);
struct error *command_info(struct settings *settings, int *status);
struct error *command_tui(struct settings *settings, int *status);
struct error *command_html(struct settings *settings, int *status);
struct error *command_script(struct settings *settings, int *status);
struct error *command_calls(struct settings *settings, int *status);
struct error *command_flow(struct settings *settings, int *status);
struct error *command_objnew(struct settings *settings, int *status);
struct error *command_convert(struct settings *settings, int *status);
struct error *command_recv(struct settings *settings, int *status);
struct error *command_top(struct settings *settings, int *status);
struct error *command_snapshot(struct settings *settings, int *status);
struct error *command_doctor(struct settings *settings, int *status);
