#include "trace/uftrace/format.h"

#include "base/text.h"

const struct uftrace_counter_event uftrace_counter_events[] = {
	{ "read:proc/statm", 100001, 8, "KB", { "vmsize", "vmrss", "shared" } },
	{ "read:page-fault", 100002, 8, "", { "major", "minor" } },
	{ "diff:proc/statm", 100003, 8, "KB", { "vmsize", "vmrss", "shared" } },
	{ "diff:page-fault", 100004, 8, "", { "major", "minor" } },
	{ "read:pmu-cycle", 100005, 8, "", { "cycles", "instructions" } },
	{ "diff:pmu-cycle", 100006, 8, "", { "cycles", "instructions" } },
	{ "read:pmu-cache", 100007, 8, "", { "refers", "misses" } },
	{ "diff:pmu-cache", 100008, 8, "", { "refers", "misses" } },
	{ "read:pmu-branch", 100009, 8, "", { "branch", "misses" } },
	{ "diff:pmu-branch", 100010, 8, "", { "branch", "misses" } },
	{ "watch:cpu", UFTRACE_EVENT_WATCH_CPU, 4, "", { "cpu" } },
	{},
};

enum uftrace_conduct uftrace_conduct_of(const char *name)
{
	static const struct {
		const char *name;
		enum uftrace_conduct conduct;
	} known[] = {
		{ "fork", UFTRACE_FORKS },	    { "vfork", UFTRACE_FORKS },
		{ "daemon", UFTRACE_FORKS },	    { "execl", UFTRACE_EXECS },
		{ "execlp", UFTRACE_EXECS },	    { "execle", UFTRACE_EXECS },
		{ "execv", UFTRACE_EXECS },	    { "execve", UFTRACE_EXECS },
		{ "execvp", UFTRACE_EXECS },	    { "execvpe", UFTRACE_EXECS },
		{ "longjmp", UFTRACE_JUMPS },	    { "siglongjmp", UFTRACE_JUMPS },
		{ "__longjmp_chk", UFTRACE_JUMPS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (text_equal(known[i].name, name))
			return known[i].conduct;
	}
	return UFTRACE_ORDINARY;
}

char *uftrace_safe_text(const char *text, const char *reserved)
{
	char *safe = xstrdup(*text ? text : "_");

	for (char *at = safe; *at; at++) {
		if (*at == '\n' || *at == '\r' || *at == '\t' || strchr(reserved, *at))
			*at = '_';
	}
	return safe;
}

bool uftrace_takes_build_id(const char *id)
{
	return strlen(id) == 40 && strspn(id, "0123456789abcdef") == 40;
}
