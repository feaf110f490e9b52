#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/commands.h"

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
