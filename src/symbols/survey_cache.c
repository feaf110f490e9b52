#include "symbols/survey_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"

// A module with fewer functions is surveyed in a few milliseconds.
enum { FEWEST_FUNCTIONS = 500, MOST_FILES = 256 };

static bool is_private(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077);
}

// Under sudo, HOME may still be another user's, who would not want our files in it.
static int make_and_open(int parent, const char *name)
{
	struct stat status;

	if (fstat(parent, &status) == 0 && status.st_uid == geteuid())
		mkdirat(parent, name, 0700);
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_cache(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "";

	if (*chosen != '/' && *home != '/')
		return -1;

	_cleanup_free_ char *path = *chosen == '/' ? xstrdup(chosen) : xasprintf("%s/.cache", home);

	for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
		path[--end] = 0;

	_cleanup_free_ char *above = path_directory(path);
	_cleanup_close_ int parent = open(above, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int base = make_and_open(parent, path_name(path));
	int cache = make_and_open(base, "callsight");

	if (cache >= 0 && is_private(cache))
		return cache;
	log_debug(LOG_PATCH, 1, "no cache: %s/callsight is not a directory of this user alone",
		  path);
	close_pointer(&cache);
	return -1;
}

// Of all that a survey depends on. A build id alone survives edits to the code, and says nothing
// of which symbols were found.
static uint64_t digest_of(const struct elf_file *file)
{
	_cleanup_elf_file_ struct elf_file *self = NULL;

	error_free(elf_file_open("/proc/self/exe", &self));

	const char *version = self && *self->build_id ? self->build_id : CALLSIGHT_VERSION;
	uint64_t digest = XXH3_64bits(version, strlen(version));

	array_for_each(code, &file->code)
		digest = XXH3_64bits_withSeed(code->bytes, code->size, digest);
	array_for_each(function, &file->functions) {
		uint64_t facts[] = { function->address, function->size, !function->name };

		digest = XXH3_64bits_withSeed(facts, sizeof(facts), digest);
	}
	return digest;
}

// A file holds the findings, and then their checksum, seeded with the digest.
static struct finding *load(int cache, const char *name, size_t size, uint64_t digest)
{
	_cleanup_close_ int fd = open_regular_file(cache, name);
	_cleanup_free_ struct finding *findings = xcalloc(1, size);
	uint64_t checksum;

	if (fd < 0 || !is_private(fd) || !read_all_at(fd, findings, size, 0) ||
	    !read_all_at(fd, &checksum, sizeof(checksum), size) ||
	    checksum != XXH3_64bits_withSeed(findings, size, digest))
		return NULL;
	futimens(fd, NULL);
	return take_ptr(findings);
}

static void drop_least_recent(int cache)
{
	_cleanup_closedir_ DIR *directory =
		fdopendir(openat(cache, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	_cleanup_free_ char *oldest = NULL;
	time_t oldest_time = 0;
	size_t count = 0;

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		struct stat status;

		if (!strstr(entry->d_name, ".survey") ||
		    fstatat(cache, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (!count++ || status.st_mtime < oldest_time) {
			free(oldest);
			oldest = xstrdup(entry->d_name);
			oldest_time = status.st_mtime;
		}
	}
	if (oldest && count > MOST_FILES)
		unlinkat(cache, oldest, 0);
}

static void store(int cache, const char *name, const struct finding *findings, size_t size,
		  uint64_t digest)
{
	_cleanup_free_ char *partial = xasprintf("%s.%d", name, getpid());
	_cleanup_close_ int fd =
		openat(cache, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	uint64_t checksum = XXH3_64bits_withSeed(findings, size, digest);

	if (fd < 0 || !write_all(fd, findings, size) ||
	    !write_all(fd, &checksum, sizeof(checksum)) ||
	    renameat(cache, partial, cache, name) < 0)
		unlinkat(cache, partial, 0);
	drop_least_recent(cache);
}

struct finding *survey_cached(const struct elf_file *file)
{
	bool is_worth_it = *file->build_id && file->functions.count >= FEWEST_FUNCTIONS;
	_cleanup_close_ int cache = is_worth_it ? open_cache() : -1;

	if (cache < 0)
		return survey_module(file);

	_cleanup_free_ char *name = xasprintf("%s.survey", file->build_id);
	size_t size = file->functions.count * sizeof(struct finding);
	uint64_t digest = digest_of(file);
	struct finding *findings = load(cache, name, size, digest);

	log_debug(LOG_PATCH, 1, "%s is %s the cache", name, findings ? "taken from" : "new to");
	if (!findings) {
		findings = survey_module(file);
		store(cache, name, findings, size, digest);
	}
	return findings;
}
