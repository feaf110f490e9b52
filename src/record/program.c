#include "record/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "build_config.h"
#include "inject/image.h"
#include "inject/obstacles.h"
#include "symbols/sites.h"

static bool is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

// As uftrace does, looks in the current directory too; but only after PATH, as a shell would.
static struct error *find_program(const char *name, char **ret)
{
	_cleanup_strings_ struct strings directories = {};
	struct stat status;

	if (!strchr(name, '/')) {
		text_split(getenv("PATH") ?: "/usr/bin:/bin", ":", &directories);
		array_push(&directories, xstrdup("."));
	}
	array_for_each(directory, &directories) {
		_cleanup_free_ char *path = xasprintf("%s/%s", *directory, name);

		if (is_runnable(path)) {
			*ret = take_ptr(path);
			return NULL;
		}
	}
	if (stat(name, &status) < 0) {
		if (directories.count)
			return error_hint(
				error_new("cannot find '%s' in PATH or the current directory",
					  name),
				"give the path of the program to trace");
		return error_hint(error_errno("cannot run %s", name),
				  "give the path of the program to trace");
	}
	if (!S_ISREG(status.st_mode))
		return error_hint(error_new("cannot run %s: it is not a file", name),
				  "give the path of the program to trace");
	if (!is_runnable(name))
		return error_hint(error_new("cannot run %s: it is not executable", name),
				  "if it is a program, allow that with: chmod +x %s", name);
	*ret = xstrdup(name);
	return NULL;
}

bool program_exists(const char *name)
{
	_cleanup_free_ char *path = NULL;

	error_free(find_program(name, &path));
	return path;
}

// The words of a "#!" line. None if there is no such line.
static void read_interpreter_line(const char *path, struct strings *words)
{
	_cleanup_close_ int fd = open_regular_file(AT_FDCWD, path);
	char line[256] = {};

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2 || !text_starts_with(line, "#!"))
		return;
	*strchrnul(line, '\n') = 0;
	text_split(line + 2, " \t", words);
}

// The program that a "#!" line names, or NULL.
static char *interpreter_of(const char *path)
{
	_cleanup_strings_ struct strings words = {};

	read_interpreter_line(path, &words);
	return words.count ? xstrdup(words.items[0]) : NULL;
}

struct error *program_find_interpreted(const char *name, char **ret)
{
	_cleanup_strings_ struct strings words = {};
	_cleanup_free_ char *path = NULL;

	TRY(find_program(name, &path));
	read_interpreter_line(path, &words);
	array_for_each(word, &words) {
		if (!text_equal(path_name(*word), "env") && **word != '-' && !strchr(*word, '='))
			return find_program(*word, ret);
	}
	*ret = take_ptr(path);
	return NULL;
}

static bool changes_user(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

static bool has_patches(const struct record_options *options)
{
	array_for_each(rule, &options->patches) {
		if (rule->option == 'P')
			return true;
	}
	return false;
}

// A version manager's script has the name of the interpreter that it runs.
static const struct interpreter *detect_language(const struct program *program,
						 const struct record_options *options,
						 const struct elf_file *file, bool is_script)
{
	_cleanup_free_ char *path = NULL;

	if (has_hooks(file) || (options->language.is_classic && !is_script))
		return NULL;
	error_free(program_find_interpreted(program->path, &path));

	const struct interpreter *found = interpreter_called(path ?: program->path);

	if (options->language.is_classic)
		return found && found->id == LANGUAGE_PYTHON ? found : NULL;
	found = found ?: interpreter_called(program->path);
	return found || options->force || has_patches(options) ? found : interpreter_in(file);
}

static struct error *choose_language(struct program *program, const struct record_options *options,
				     const struct elf_file *file, bool is_script)
{
	const struct interpreter *found = detect_language(program, options, file, is_script);
	struct language_choice *choice = &program->language;

	*choice = (struct language_choice){ found, options->language.name };
	if (choice->is_named)
		TRY(interpreter_named(options->language.name, &choice->interpreter));
	if (found && choice->interpreter && found != choice->interpreter && !is_script)
		return error_hint(error_usage("%s runs %s, not %s", options->command[0],
					      found->title, choice->interpreter->title),
				  "leave the language out, and it is detected");
	choice->watches_allocator = options->language.allocations &&
				    !(choice->interpreter && choice->interpreter->has_objects);
	if (choice->watches_allocator && options->language.only_allocations)
		choice->interpreter = NULL;
	return choice->interpreter ? interpreter_check_built(choice->interpreter) : NULL;
}

static struct error *prepare_static(struct program *program, const struct record_options *options,
				    const struct elf_file *file)
{
	if (!CAN_INJECT)
		return error_hint(
			error_new(
				"%s is statically linked, and such programs can be traced only on x86-64",
				options->command[0]),
			"link it dynamically");
	if (!is_glibc_program(file))
		return error_hint(error_new("%s is statically linked, and not with glibc",
					    options->command[0]),
				  "link it with glibc; for Go, build it with cgo");
	if (options->language.allocations)
		return error_hint(
			error_new("%s is statically linked, so its allocator cannot be replaced",
				  options->command[0]),
			"start it by itself, and run: %s objnew PID", options->name);
	return program_find_library(options->runtime_directory, INJECTED_RUNTIME_NAME,
				    &program->injected_runtime);
}

// `interpreter` is NULL unless the program is a script.
static struct error *lacks_hooks(const struct record_options *options, const char *interpreter)
{
	const char *name = options->command[0];
	struct error *err;

	if (interpreter) {
		err = error_new("%s is a script for %s, which has no tracing hooks", name,
				interpreter);
		err = error_hint(err, "to trace the programs that it starts: %s record --force %s",
				 options->name, name);
		return error_hint(err, "if it starts an interpreter, name that: --language=java");
	}
	err = error_new("%s has no tracing hooks, so only its library calls would be seen", name);
	err = error_hint(err, "to trace it as it is:  %s record -P . %s", options->name, name);
	err = error_hint(err, "or rebuild it with:    -pg");
	return error_hint(err, "to see just those:     %s record --force %s", options->name, name);
}

static struct error *check_program(struct program *program, const struct record_options *options)
{
	_cleanup_free_ char *interpreter = interpreter_of(program->path);
	_cleanup_elf_file_ struct elf_file *file = NULL;
	const char *name = options->command[0];
	struct error *err = elf_file_open(interpreter ?: program->path, &file);

	if (err)
		return error_hint(err, "give a compiled program, or a script that starts with #!");
	if (!file->is_native)
		return error_hint(
			error_new("%s is not an " CPU_TITLE " program", name),
			"only those can be traced here; build it for this machine, with 64 bits (-m64)");
	if (elf_file_is_static(file))
		TRY(prepare_static(program, options, file));
	else if (!file->has_interpreter && !options->force)
		return error_hint(error_new("%s is a library, and no program", name),
				  "name a program that uses it");
	if (changes_user(interpreter ?: program->path))
		return error_hint(
			error_new(
				"%s changes its user or group when run, so the loader will not let us in",
				name),
			"trace a copy of it, or record as its owner");

	TRY(choose_language(program, options, file, interpreter));

	bool has_calls = has_hooks(file) || options->force || has_patches(options) ||
			 program->language.interpreter || options->language.allocations;

	if (!has_calls)
		return lacks_hooks(options, interpreter);
	program->is_sanitized = elf_file_mentions(file, "__asan_init") ||
				elf_file_mentions(file, "__lsan_init");
	return NULL;
}

static const char *runtime_name(const struct language_choice *language)
{
	if (language->watches_allocator)
		return "libcallsight-allocator.so";
	return language->interpreter ? LANGUAGES_RUNTIME_NAME : "libcallsight.so";
}

struct error *program_find_library(const char *preferred, const char *name, char **ret)
{
	_cleanup_free_ char *self = realpath("/proc/self/exe", NULL);
	_cleanup_free_ char *beside = self ? path_directory(self) : NULL;
	_cleanup_free_ char *installed = self ? xasprintf("%s%s", beside, RUNTIME_FROM_COMMAND) :
						NULL;
	const char *directories[] = { preferred, beside, installed, RUNTIME_DIRECTORY };

	*ret = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(directories) && !*ret; i++) {
		_cleanup_free_ char *path = xasprintf("%s/%s", directories[i] ?: "", name);

		if (directories[i] && access(path, R_OK) == 0)
			*ret = realpath(path, NULL);
	}
	if (!*ret)
		return error_hint(
			error_new("cannot find %s beside the command or in %s", name,
				  RUNTIME_DIRECTORY),
			"build or install callsight again, or name its directory with --libmcount-path");
	log_debug(LOG_RUNTIME, 1, "the runtime is %s", *ret);
	return NULL;
}

static struct error *find_runtime(struct program *program, const char *preferred)
{
	TRY(program_find_library(preferred, runtime_name(&program->language), &program->runtime));

	// LD_PRELOAD has no way to quote these.
	if (strpbrk(program->runtime, " :$")) {
		program->runtime_fd = open(program->runtime, O_RDONLY | O_CLOEXEC);
		if (program->runtime_fd < 0)
			return error_errno("cannot open %s", program->runtime);
		free(program->runtime);
		program->runtime = xasprintf("/proc/%d/fd/%d", getpid(), program->runtime_fd);
	}
	return NULL;
}

struct error *program_init(struct program *program, const struct record_options *options)
{
	*program = (struct program){ .runtime_fd = -1 };
	TRY(find_program(options->command[0], &program->path));
	TRY(check_program(program, options));
	return find_runtime(program, options->runtime_directory);
}

void program_deinit(struct program *program)
{
	free(program->path);
	free(program->injected_runtime);
	free(program->runtime);
	close_pointer(&program->runtime_fd);
}
