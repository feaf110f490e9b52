#include "record/attach/way_java.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "abi/java.h"
#include "base/file.h"
#include "base/text.h"
#include "inject/obstacles.h"
#include "record/attach/java_socket.h"
#include "record/attach/visit.h"
#include "record/attach/ways.h"
#include "symbols/lookup.h"

struct error *java_way_check(struct target *target)
{
	struct target_file *machine = language_find_runtime(&java_language, target);

	if (!machine)
		return error_hint(error_new("%s has no HotSpot JVM", target->name),
				  "if it is still starting, try again");
	if (!elf_file_lookup(machine->elf, "JVM_GetNestHost").address)
		return error_hint(
			error_new("%s runs a Java older than 11", target->name),
			"run it on a newer one, or start it with -XX:+DTraceMethodProbes");
	TRY(check_process(target, USE_LOADER));
	return java_socket_check(target, machine);
}

static struct error *check(struct visit *visit)
{
	return java_way_check(&visit->target);
}

// The JVM keeps the library for good, and only one copy can own the agent's classes. The loader
// knows that by its path, even once the file has gone.
static char *find_loaded_copy(pid_t pid)
{
	_cleanup_target_ struct target now = {};

	error_free(target_init(&now, pid));
	array_for_each(file, &now.files) {
		const char *name = strstr(path_name(file->path), LANGUAGES_RUNTIME_NAME);

		if (name)
			return xstrndup(file->path,
					name + strlen(LANGUAGES_RUNTIME_NAME) - file->path);
	}
	return NULL;
}

static bool sees_our_file(const struct visit *visit)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/root%s", visit->target.pid, visit->runtime);
	struct stat ours, theirs;

	return stat(visit->runtime, &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

// For a JVM in a container, or of a user who may not read our files.
static struct error *load_copy(const struct visit *visit, const char *options,
			       struct java_answer *answer)
{
	_cleanup_buffer_ struct buffer library = {};
	_cleanup_close_ int tmp = -1;
	uint64_t tag;

	if (!read_file(visit->runtime, 1 << 30, &library) ||
	    getrandom(&tag, sizeof(tag), 0) != sizeof(tag))
		return error_errno("cannot read %s", visit->runtime);
	TRY(java_open_tmp(&visit->target, &tmp));

	_cleanup_free_ char *path = xasprintf("/tmp/.%" PRIx64 "-" LANGUAGES_RUNTIME_NAME, tag);
	_cleanup_close_ int fd =
		openat(tmp, path_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	struct error *err =
		fd >= 0 && write_all(fd, library.items, library.count) && fchmod(fd, 0444) == 0 ?
			java_load_agent(&visit->target, path, options, answer) :
			error_errno("cannot copy the agent to /tmp of %s", visit->target.name);

	if (fd >= 0)
		unlinkat(tmp, path_name(path), 0);
	return err;
}

static struct error *explain(const struct target *target, const struct java_answer *answer)
{
	_cleanup_free_ char *text = text_printable(answer->text);

	if (!answer->is_loaded)
		return error_hint(
			error_new("%s cannot load the agent: %s", target->name, text),
			"it needs a glibc as new as ours, and our files or its /tmp to allow code");
	switch (answer->status) {
	case 0:
		return NULL;
	case EAGAIN:
		return error_hint(error_new("%s is still starting", target->name), "try again");
	case JAVA_AGENT_REFUSES:
		return error_new("the agent cannot work in %s", target->name);
	default:
		return join_failure(target, -answer->status);
	}
}

static struct error *enter(struct visit *visit)
{
	_cleanup_free_ char *options = xasprintf("%d", visit->shared->id);
	_cleanup_free_ char *loaded = find_loaded_copy(visit->target.pid);
	struct java_answer answer = {};

	if (loaded || sees_our_file(visit))
		TRY(java_load_agent(&visit->target, loaded ?: visit->runtime, options, &answer));
	if (!loaded && !answer.is_loaded)
		TRY(load_copy(visit, options, &answer));
	return explain(&visit->target, &answer);
}

// The agent would notice by itself that the pool is closed, but this waits for it.
static struct error *leave(struct visit *visit)
{
	_cleanup_free_ char *options = xasprintf("%d" JAVA_AGENT_LEAVE, visit->shared->id);
	_cleanup_free_ char *loaded = find_loaded_copy(visit->target.pid);
	struct java_answer answer;

	if (loaded)
		error_free(java_load_agent(&visit->target, loaded, options, &answer));
	return NULL;
}

const struct way_in java_way = {
	.means = JAVA_MEANS,
	.runtime_name = LANGUAGES_RUNTIME_NAME,
	.check = check,
	.enter = enter,
	.leave = leave,
};
