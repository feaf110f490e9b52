#include "filter/controls.h"

#include <ctype.h>
#include <signal.h>

#include "base/text.h"
#include "filter/actions.h"

// RTMIN, RTMIN+N, RTMAX or RTMAX-N. 0 for anything else.
static long find_realtime_signal(const char *name)
{
	bool from_top = strncasecmp(name, "RTMAX", 5) == 0;
	char *end = (char *)name + 5;
	long offset = 0;

	if (!from_top && strncasecmp(name, "RTMIN", 5) != 0)
		return 0;
	if (*end == (from_top ? '-' : '+') && isdigit((unsigned char)end[1]))
		offset = strtol(end, &end, 10);
	if (*end || offset < SIGRTMIN - SIGRTMAX || offset > SIGRTMAX - SIGRTMIN)
		return 0;
	return (from_top ? SIGRTMAX : SIGRTMIN) + offset;
}

// 0 if there is none.
static int find_signal(const char *name)
{
	char *end;
	long number = strtol(name, &end, 10);

	if (isdigit((unsigned char)*name))
		return !*end && number <= SIGRTMAX ? (int)number : 0;
	name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
	for (int each = 1; each < SIGRTMIN; each++) {
		if (sigabbrev_np(each) && strcasecmp(sigabbrev_np(each), name) == 0)
			return each;
	}
	return strcasecmp(name, "IO") == 0 ? SIGIO : (int)find_realtime_signal(name);
}

// A handler that returns from a fault meets the fault again. libc keeps the nameless ones.
static bool can_be_trigger(int number)
{
	return number != SIGKILL && number != SIGSTOP && number != SIGSEGV && number != SIGBUS &&
	       number != SIGILL && number != SIGFPE && (sigabbrev_np(number) || number >= SIGRTMIN);
}

struct error *parse_signal_trigger(const char *text, struct signal_trigger *trigger,
				   struct blame *blame)
{
	_cleanup_free_ char *name = xstrndup(text, strcspn(text, "@"));
	const char *action = text + strlen(name) + !!text[strlen(name)];

	trigger->number = find_signal(name);
	if (!trigger->number)
		return blame_on(
			blame, text,
			error_hint(error_usage("unknown signal '%s'", name),
				   "give a name such as SIGUSR1, or a number from `kill -l`"));
	if (!can_be_trigger(trigger->number))
		return blame_on(
			blame, text,
			error_hint(error_usage("%s cannot be a trigger", name),
				   "use a signal that the program has no use for: SIGUSR1"));
	trigger->action = action_named(action) & ACTIONS_SWITCHING;
	if (trigger->action)
		return NULL;
	return blame_on(blame, action,
			error_hint(*action ? error_usage("a signal has no action '%s'", action) :
					     error_usage("a trigger needs an action"),
				   "write SIGNAL@ACTION, with: trace_on, trace_off, finish"));
}

struct error *parse_watch_point(const char *text, const char **variable, struct blame *blame)
{
	*variable = text_starts_with(text, "var:") ? text + strlen("var:") : NULL;
	if (*variable ? **variable : strcasecmp(text, "cpu") == 0)
		return NULL;
	return blame_on(blame, *variable ?: text,
			error_hint(*variable ? error_usage("no variable is named") :
					       error_usage("unknown watch point '%s'", text),
				   "choose from: cpu, var:NAME"));
}
