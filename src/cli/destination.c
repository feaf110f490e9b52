#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/fleet.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "record/directory.h"

static pid_t pager;
static int pager_input;

// If we left first, the shell would fight the pager for the terminal.
static void leave_after_pager(int number)
{
	close(pager_input);
	waitpid(pager, NULL, 0);
	signal(number, SIG_DFL);
	raise(number);
}

// With no PAGER and no less, the shell passes the text on as it is.
static const char *pager_command(void)
{
	return getenv("PAGER") ?: "command -v less >/dev/null && exec less || exec cat";
}

// Returns the descriptor to write to.
static int start_pager(void)
{
	char *arguments[] = { "sh", "-c", (char *)pager_command(), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (!*arguments[2] || text_equal(arguments[2], "cat") || pipe2(ends, O_CLOEXEC) < 0)
		return STDOUT_FILENO;
	// Leave a short text on the screen, pass colors through, and do not wrap.
	setenv("LESS", "FRSX", false);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	int failure = posix_spawn(&pager, "/bin/sh", &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (failure) {
		close(ends[1]);
		return STDOUT_FILENO;
	}
	pager_input = ends[1];
	if (signal(SIGINT, leave_after_pager) == SIG_IGN)
		signal(SIGINT, SIG_IGN);
	return pager_input;
}

bool wants_color(const struct settings *settings)
{
	if (settings->color != COLOR_AUTO)
		return settings->color == COLOR_ALWAYS;
	return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
	       !text_equal(getenv("TERM") ?: "", "dumb");
}

void open_output(const struct settings *settings, struct output *out)
{
	bool is_terminal = isatty(STDOUT_FILENO);
	int fd = is_terminal && !settings->no_pager ? start_pager() : STDOUT_FILENO;

	signal(SIGPIPE, SIG_IGN);
	output_init(out, fd, wants_color(settings));
	out->is_on_screen = is_terminal;
}

const char *destination_file(const struct settings *settings)
{
	const char *path = settings->output_file;

	return path && !text_equal(path, "-") ? path : NULL;
}

static bool is_file_of_any(const char *const *given, size_t count, const struct stat *file)
{
	_cleanup_strings_ struct strings paths = {};
	bool is_found = false;

	for (size_t i = 0; i < count; i++)
		if (given[i])
			fleet_list_traces(given[i], &paths);
	array_for_each(path, &paths)
		is_found |= directory_has_file(*path, file);
	return is_found;
}

static struct error *cannot_create(const char *path)
{
	return error_hint(error_errno("cannot create %s", path),
			  "give -o a file in a directory that you can write to");
}

struct error *check_destination(const struct settings *settings)
{
	const char *path = destination_file(settings);
	struct stat status;

	if (!path || command_is(settings, FOR_CONVERT))
		return NULL;
	if (stat(path, &status) == 0) {
		errno = EISDIR;
		return S_ISDIR(status.st_mode) || access(path, W_OK) < 0 ? cannot_create(path) :
									   NULL;
	}

	_cleanup_free_ char *directory = path_directory(path);

	return access(*directory ? directory : ".", W_OK | X_OK) < 0 ? cannot_create(path) : NULL;
}

static struct error *open_file(const struct settings *settings, const struct trace *trace,
			       struct output *out)
{
	const char *path = settings->output_file;
	struct stat status;

	if (stat(path, &status) == 0 &&
	    ((trace && directory_has_file(trace->path, &status)) ||
	     is_file_of_any(settings->directories.items, settings->directories.count, &status) ||
	     is_file_of_any(&settings->diff_directory, 1, &status)))
		return error_hint(error_usage("%s is part of the trace", path),
				  "give -o another file");

	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);

	if (fd < 0)
		return cannot_create(path);
	signal(SIGPIPE, SIG_IGN);
	output_init(out, fd, settings->color == COLOR_ALWAYS);
	out->path = path;
	out->replaces = true;
	return NULL;
}

struct error *open_destination(const struct settings *settings, const struct trace *trace,
			       struct output *out)
{
	if (destination_file(settings))
		TRY(open_file(settings, trace, out));
	else
		open_output(settings, out);
	if (settings->html) {
		out->color = settings->color != COLOR_NEVER;
		output_begin_html(out);
	}
	return NULL;
}

struct error *close_output(struct output *out)
{
	struct error *err = output_deinit(out);
	int status = 0;

	if (out->fd == STDOUT_FILENO)
		return err;
	if (out->path)
		return error_first(
			err, close(out->fd) < 0 ? error_errno("cannot write %s", out->path) : NULL);
	close(out->fd);
	waitpid(pager, &status, 0);
	if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
		return error_first(
			error_hint(error_new("cannot run the pager '%s'", pager_command()),
				   "set PAGER to another, or use --no-pager"),
			err);
	return err;
}
