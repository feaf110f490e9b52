// The functions that run programs. They put back the two variables that make the next program
// join, if its environment lacks them, and tell the recorder to wait for it.
// They may run in a vfork() child, so they use only the stack.
#include "runtime/exec.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "runtime/loader.h"
#include "runtime/patch.h"
#include "runtime/recorder.h"

#define PRELOAD "LD_PRELOAD="

// How much we may use of the 32 KB stack on which posix_spawn() runs its child.
enum { SPAWN_STACK_SPARE = 16 << 10 };

enum route {
	BY_KERNEL,
	BY_PATH,
	BY_SEARCH,
	BY_DESCRIPTOR,
	BY_DIRECTORY,
	BY_SPAWN,
	BY_SPAWN_SEARCH
};

static const char *const real_names[] = {
	NULL, "execve", "execvpe", "fexecve", "execveat", "posix_spawn", "posix_spawnp",
};

struct launch {
	enum route route;
	const char *path;
	char *const *arguments;
	char *const *environment;
	int fd, flags;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static char pool_setting[sizeof(POOL_VARIABLE) + 16] = POOL_VARIABLE "=";

static char *append(char *end, const char *text, size_t length)
{
	memcpy(end, text, length);
	end[length] = 0;
	return end + length;
}

static int call_real(const struct launch *launch, char *const *environment)
{
	if (launch->route == BY_KERNEL) {
		errno = (int)-system_call(execve, launch->path, launch->arguments, environment);
		return -1;
	}

	void *real = loader_find_next(real_names[launch->route]);
	pid_t pid = 0;

	if (!real) {
		errno = ENOSYS;
		return launch->route >= BY_SPAWN ? ENOSYS : -1;
	}
	if (launch->route < BY_SPAWN)
		recorder_tell(REQUEST_EXEC, 0);
	if (launch->route == BY_DESCRIPTOR)
		return ((typeof(fexecve) *)real)(launch->fd, launch->arguments, environment);
	if (launch->route == BY_DIRECTORY)
		return ((typeof(execveat) *)real)(launch->fd, launch->path, launch->arguments,
						  environment, launch->flags);
	if (launch->route < BY_SPAWN)
		return ((typeof(execve) *)real)(launch->path, launch->arguments, environment);

	int result = ((typeof(posix_spawn) *)real)(&pid, launch->path, launch->actions,
						   launch->attributes, launch->arguments,
						   environment);
	if (result == 0) {
		recorder_tell(REQUEST_SPAWNED, pid);
		if (launch->pid)
			*launch->pid = pid;
	}
	return result;
}

// Builds LD_PRELOAD from the program's own list, with the runtime first or not at all.
// Returns whether it names anything.
static bool build_preload(char *setting, const char *list, bool with_runtime)
{
	const char *runtime = process.settings.runtime_path;
	char *start = append(setting, PRELOAD, sizeof(PRELOAD) - 1), *end = start;

	if (with_runtime)
		end = append(end, runtime, string_length(runtime));
	for (size_t length; *list; list += length + !!list[length]) {
		for (length = 0; list[length] && list[length] != ':' && list[length] != ' ';)
			length++;
		if (length && string_after(list, runtime) != list + length)
			end = append(append(end, ":", end > start), list, length);
	}
	return end > start;
}

static int run(struct launch launch)
{
	char *const *given = launch.environment;
	const char *pool = environment_value(given, POOL_VARIABLE "=");

	// Another pool means that the program is itself a recorder.
	if (!process.pool ||
	    (pool && !strings_are_equal(pool, pool_setting + sizeof(POOL_VARIABLE))))
		return call_real(&launch, given);

	// After a chroot or a change of user, the loader would complain on the program's stderr.
	bool joins = recorder_is_listening() &&
		     path_call(access, faccessat, process.settings.runtime_path, R_OK) == 0;
	const char *list = environment_value(given, PRELOAD) ?: "";
	size_t count = 0, kept = 0;

	while (given && given[count])
		count++;
	if (launch.route == BY_KERNEL &&
	    count * sizeof(char *) + string_length(list) > SPAWN_STACK_SPARE)
		return call_real(&launch, given);

	char preload[sizeof(PRELOAD) + string_length(process.settings.runtime_path) +
		     string_length(list) + 1];
	char *environment[count + 3];

	for (size_t i = 0; i < count; i++) {
		if (!string_after(given[i], PRELOAD) && !string_after(given[i], POOL_VARIABLE "="))
			environment[kept++] = given[i];
	}
	if (build_preload(preload, list, joins))
		environment[kept++] = preload;
	if (joins)
		environment[kept++] = pool_setting;
	environment[kept] = NULL;
	return call_real(&launch, environment);
}

static int replaced_execve(const char *path, char *const arguments[], char *const environment[])
{
	return run((struct launch){ .route = BY_KERNEL, path, arguments, environment });
}

void exec_start(char *const *environment)
{
	const char *id = environment_value(environment, POOL_VARIABLE "=");
	uint8_t *code = loader_find_next("execve");

	if (string_length(id) < 16)
		append(pool_setting + sizeof(POOL_VARIABLE), id, string_length(id));
	// system() and popen() get to libc's execve() by no name that we could export.
	if (code && cpu_is_bare_system_call(code, SYS_execve))
		patch_function(code, (void (*)(void))replaced_execve);
}

// For the functions that take arguments one by one, and maybe an environment after them.
static int run_listed(struct launch launch, const char *first, va_list rest, bool has_environment)
{
	size_t count = 0;
	va_list counted;

	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, char *))
		count++;
	va_end(counted);

	char *arguments[count + 1];

	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	launch.arguments = arguments;
	launch.environment = has_environment ? va_arg(rest, char *const *) : environ;
	return run(launch);
}

#define DEFINE_LISTED(name, by, has_environment)                                               \
	EXPORTED int name(const char *path, const char *first, ...)                            \
	{                                                                                      \
		va_list rest;                                                                  \
		va_start(rest, first);                                                         \
		int result = run_listed((struct launch){ .route = (by), .path = path }, first, \
					rest, has_environment);                                \
		va_end(rest);                                                                  \
		return result;                                                                 \
	}

DEFINE_LISTED(execl, BY_PATH, false)
DEFINE_LISTED(execle, BY_PATH, true)
DEFINE_LISTED(execlp, BY_SEARCH, false)

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
	return run((struct launch){ .route = BY_PATH, path, arguments, environment });
}

EXPORTED int execv(const char *path, char *const arguments[])
{
	return run((struct launch){ .route = BY_PATH, path, arguments, environ });
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	return run((struct launch){ .route = BY_SEARCH, name, arguments, environment });
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
	return run((struct launch){ .route = BY_SEARCH, name, arguments, environ });
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
	return run((struct launch){ .route = BY_DESCRIPTOR, NULL, arguments, environment, fd });
}

EXPORTED int execveat(int directory, const char *path, char *const arguments[],
		      char *const environment[], int flags)
{
	return run((struct launch){
		.route = BY_DIRECTORY, path, arguments, environment, directory, flags });
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const arguments[],
			 char *const environment[])
{
	return run((struct launch){
		.route = BY_SPAWN, path, arguments, environment, .pid = pid, actions, attributes });
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const arguments[],
			  char *const environment[])
{
	return run((struct launch){ .route = BY_SPAWN_SEARCH,
				    name,
				    arguments,
				    environment,
				    .pid = pid,
				    actions,
				    attributes });
}
