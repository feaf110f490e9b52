#include "record/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/reader.h"

enum contents { CONTENTS_ABSENT, CONTENTS_EMPTY, CONTENTS_TRACE };

static const char *next_name(DIR *directory)
{
	struct dirent *entry;

	do
		entry = readdir(directory);
	while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry ? entry->d_name : NULL;
}

// Ours, and those of the traces that uftrace leaves under the same default name.
static bool is_trace_file(const char *name)
{
	static const char *const patterns[] = {
		META_FILE,
		EVENTS_FILE,
		INDEX_FILE,
		TASKS_FILE,
		"note.txt",
		"info",
		"default.opts",
		"events.txt",
		"kallsyms",
		"kernel_header",
		"extern.dat",
		"[0-9]*.dat",
		"*-cpu[0-9]*.dat",
		"sid-*.map",
		"*.sym",
		"*.dbg",
		RECEIPT_FILE,
		UNSENT_FILE,
		(PART_PREFIX "[0-9]*"),
		(META_FILE ".new"),
		(INDEX_FILE ".new"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	}
	return false;
}

static bool is_directory(int parent, const char *name)
{
	struct stat status;

	return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

static bool is_snapshot(int parent, const char *name)
{
	return fnmatch(SNAPSHOT_PREFIX "[0-9]*", name, 0) == 0 && is_directory(parent, name);
}

// A flight recorder that was killed leaves nothing else.
static bool has_only_snapshots(DIR *directory)
{
	const char *name;

	rewinddir(directory);
	while ((name = next_name(directory)) && is_snapshot(dirfd(directory), name))
		continue;
	return !name;
}

bool directory_has_file(const char *path, const struct stat *file)
{
	_cleanup_closedir_ DIR *directory = opendir(path);
	struct stat status;

	for (const char *name; directory && (name = next_name(directory));) {
		// A view may write the user's own files.
		if (is_trace_file(name) && !text_equal(name, "note.txt") &&
		    fstatat(dirfd(directory), name, &status, 0) == 0 &&
		    status.st_dev == file->st_dev && status.st_ino == file->st_ino)
			return true;
	}
	return false;
}

static struct error *left_alone(struct error *err)
{
	return error_hint(err, "move it, or choose another name with -d");
}

// Fails unless the path is absent, empty or a trace.
static struct error *examine(const char *path, enum contents *contents)
{
	_cleanup_closedir_ DIR *directory = opendir(path);
	int failure = errno;
	struct stat status;

	*contents = CONTENTS_ABSENT;
	if (!directory && lstat(path, &status) < 0)
		return NULL;
	if (!directory)
		return left_alone(error_new("%s is not a trace, so it is left alone: %s", path,
					    strerror(failure)));
	*contents = next_name(directory) ? CONTENTS_TRACE : CONTENTS_EMPTY;
	if (*contents == CONTENTS_TRACE && !is_trace(path) && !is_uftrace_directory(path) &&
	    !has_only_snapshots(directory))
		return left_alone(error_new("%s is not a trace, so it is left alone", path));
	return NULL;
}

// A trace that has gained other files holds the user's own work. It may be moved, but not deleted.
static struct error *check_files(const char *path, bool may_have_snapshots)
{
	_cleanup_closedir_ DIR *directory = opendir(path);

	for (const char *name; directory && (name = next_name(directory));) {
		if (may_have_snapshots && is_snapshot(dirfd(directory), name))
			continue;
		if (!is_trace_file(name) || is_directory(dirfd(directory), name))
			return left_alone(
				error_new("%s/%s is no part of a trace, so %s is left alone", path,
					  name, path));
	}
	return NULL;
}

static struct error *check_deletable(const char *path)
{
	_cleanup_closedir_ DIR *directory = opendir(path);

	for (const char *name; directory && (name = next_name(directory));) {
		_cleanup_free_ char *inner = xasprintf("%s/%s", path, name);

		if (is_snapshot(dirfd(directory), name))
			TRY(check_files(inner, false));
	}
	return check_files(path, true);
}

void directory_remove_files(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_closedir_ DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	for (const char *file; directory && (file = next_name(directory));)
		unlinkat(fd, file, 0);
	unlinkat(parent, name, AT_REMOVEDIR);
}

struct error *directory_remove(const char *path)
{
	enum contents contents;

	TRY(examine(path, &contents));
	TRY(check_deletable(path));
	// Of a symbolic link, only the link goes.
	if (contents == CONTENTS_ABSENT || unlink(path) == 0)
		return NULL;

	_cleanup_closedir_ DIR *directory = opendir(path);

	for (const char *name; directory && (name = next_name(directory));) {
		if (is_snapshot(dirfd(directory), name))
			directory_remove_files(dirfd(directory), name);
		else
			unlinkat(dirfd(directory), name, 0);
	}
	if (rmdir(path) < 0)
		return error_hint(error_errno("cannot remove the old trace %s", path),
				  "move it, or choose another name with -d");
	return NULL;
}

char *directory_trim(const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return xstrndup(path, length);
}

struct error *directory_prepare(const char *given)
{
	_cleanup_free_ char *path = directory_trim(given), *old = xasprintf("%s.old", path);
	enum contents contents;

	TRY(examine(path, &contents));
	switch (contents) {
	case CONTENTS_EMPTY:
		// This fails on another user's directory, where the files' own modes still hold.
		chmod(path, 0700);
		return NULL;
	case CONTENTS_TRACE:
		TRY(directory_remove(old));
		if (rename(path, old) < 0)
			return error_hint(error_errno("cannot move the earlier trace %s to %s",
						      path, old),
					  "choose another name with -d");
		break;
	case CONTENTS_ABSENT:
		break;
	}
	if (mkdir(path, 0700) < 0)
		return error_hint(error_errno("cannot create %s", path),
				  "choose a place that you can write to with -d");
	return NULL;
}

static bool read_id(const char *variable, uint64_t *id)
{
	struct error *err = parse_number(getenv(variable) ?: "", 0, UINT32_MAX - 1, id);

	error_free(err);
	return !err;
}

struct owner directory_owner(void)
{
	uint64_t user, group;

	if (geteuid() != 0 || !read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group))
		return (struct owner){ -1, -1 };
	return (struct owner){ user, group };
}

void directory_hand_over_one(int fd)
{
	struct owner owner = directory_owner();

	if (owner.user != (uid_t)-1 && fchown(fd, owner.user, owner.group) < 0)
		log_debug(LOG_MAIN, 1, "a part of the trace stays root's: %s", strerror(errno));
}

void directory_hand_over(const char *path)
{
	struct owner owner = directory_owner();

	if (owner.user == (uid_t)-1)
		return;

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_closedir_ DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	for (const char *file; directory && (file = next_name(directory));) {
		if (fchownat(fd, file, owner.user, owner.group, AT_SYMLINK_NOFOLLOW) < 0)
			return;
	}
	// Last, so that the user cannot put another file in the way.
	if (directory)
		directory_hand_over_one(fd);
}
