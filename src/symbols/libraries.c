#include "symbols/libraries.h"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "abi/cpu.h"
#include "base/file.h"
#include "symbols/lookup.h"

enum { LONGEST_LISTING = 1 << 20 };

// The loader runs the code of an audit library even when it only lists.
static bool can_list_safely(const struct elf_file *file)
{
	Elf64_Dyn entry;
	bool needs_any = false;

	for (uint64_t at = file->dynamic;
	     elf_file_read(file, at, &entry, sizeof(entry)) && entry.d_tag; at += sizeof(entry)) {
		if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT)
			return false;
		needs_any |= entry.d_tag == DT_NEEDED;
	}
	return needs_any && file->is_native;
}

// The machine's own loader, and not the one that the program names, which could be anything.
// Unlike its --list, the variable has it go on after a library that is missing.
static bool start_loader(char *path, int output, pid_t *child)
{
	ARRAY(char *) environment = {};
	posix_spawn_file_actions_t actions;

	for (char **each = environ; *each; each++)
		array_push(&environment, *each);
	array_push(&environment, "LD_TRACE_LOADED_OBJECTS=1");
	array_push(&environment, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int failure = posix_spawn(child, LOADER_PATH, &actions, NULL,
				  (char *[]){ LOADER_PATH, path, NULL }, environment.items);

	posix_spawn_file_actions_destroy(&actions);
	array_free(&environment);
	return !failure;
}

static bool read_listing(const char *path, struct buffer *listing)
{
	// As the kernel would name it, which is what $ORIGIN goes by.
	_cleanup_free_ char *real = realpath(path, NULL);
	int ends[2];
	pid_t child;

	if (!real || pipe2(ends, O_CLOEXEC) < 0)
		return false;

	bool is_started = start_loader(real, ends[1], &child);

	close(ends[1]);

	bool is_read = is_started && read_descriptor(ends[0], LONGEST_LISTING, listing);

	close(ends[0]);
	if (is_started)
		waitpid(child, NULL, 0);
	return is_read;
}

void list_libraries(const struct elf_file *file, const char *path, struct strings *paths)
{
	_cleanup_buffer_ struct buffer listing = {};

	if (!can_list_safely(file) || !read_listing(path, &listing))
		return;
	// A line is "NAME => PATH (ADDRESS)", or "PATH (ADDRESS)".
	for (char *rest = (char *)listing.items, *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		char *library = arrow ? arrow + strlen(" => ") : line + strspn(line, " \t");

		if (end && end > library && strchr(library, '/'))
			array_push(paths, xstrndup(library, end - 1 - library));
	}
}
