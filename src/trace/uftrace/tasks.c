#include "trace/uftrace/tasks.h"

#include <assert.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum { LONGEST_ANCESTRY = 4096, MOST_RACING_FORKS = 16 };

// The text after " KEY=" in a line of task.txt, or "".
static const char *field(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static int32_t id_field(const char *line, const char *key)
{
	return (int32_t)(strtoul(field(line, key), NULL, 10) & INT32_MAX);
}

static uint64_t time_field(const char *line)
{
	char *end;
	uint64_t time = strtoull(field(line, " timestamp="), &end, 10) * NS_PER_SECOND;

	return (time + (*end == '.' ? strtoull(end + 1, NULL, 10) : 0)) & INT64_MAX;
}

// A path has no escapes, and ends at the line's last quote.
static char *path_field(const char *line)
{
	const char *start = strchr(line, '"'), *end = strrchr(line, '"');

	return start < end ? xstrndup(start + 1, end - start - 1) : xstrdup("[unknown]");
}

static struct uftrace_task *task_of(struct uftrace_tasks *tasks, int32_t tid)
{
	struct uftrace_task *task = (struct uftrace_task *)map_get(&tasks->by_tid, tid);

	if (!task) {
		task = xcalloc(1, sizeof(*task));
		task->tid = task->pid = tid;
		map_set(&tasks->by_tid, tid, (uintptr_t)task);
		array_push(&tasks->all, task);
	}
	return task;
}

static void note_start(struct uftrace_task *task, uint64_t time)
{
	task->start = MIN(task->start ?: UINT64_MAX, time);
}

// Takes over both texts.
static struct uftrace_image *add_image(struct uftrace_tasks *tasks, char *session, char *program)
{
	struct uftrace_image *image = xcalloc(1, sizeof(*image));

	*image = (struct uftrace_image){ tasks->images.count + 1, session, program };
	array_push(&tasks->images, image);
	return image;
}

static struct uftrace_image *image_of(struct uftrace_tasks *tasks, struct map *sessions,
				      const char *line, bool makes)
{
	const char *text = field(line, " sid=");
	_cleanup_free_ char *session = xstrndup(text, strspn(text, "0123456789abcdefABCDEF"));
	struct uftrace_image *image = (struct uftrace_image *)map_get_text(sessions, session);

	if (!image && makes) {
		image = add_image(tasks, take_ptr(session), path_field(line));
		map_set_text(sessions, image->session, (uintptr_t)image);
	}
	return image;
}

static void read_task_line(struct uftrace_tasks *tasks, struct map *sessions, const char *line)
{
	uint64_t time = time_field(line);
	int32_t pid = id_field(line, " pid="), tid = id_field(line, " tid=");

	if (text_starts_with(line, "SESS ") && pid) {
		struct uftrace_task *task = task_of(tasks, pid);

		array_push(&task->changes,
			   (struct image_change){ time, image_of(tasks, sessions, line, true) });
	} else if (text_starts_with(line, "TASK ") && tid && pid) {
		task_of(tasks, tid)->pid = pid;
		note_start(task_of(tasks, tid), time);
	} else if (text_starts_with(line, "FORK ") && pid) {
		task_of(tasks, pid)->parent = id_field(line, " ppid=");
		note_start(task_of(tasks, pid), time);
	} else if (text_starts_with(line, "DLOP ") && image_of(tasks, sessions, line, false)) {
		struct uftrace_image *image = image_of(tasks, sessions, line, false);
		_cleanup_free_ char *path = path_field(line);

		array_push(&image->libraries,
			   (struct uftrace_mapping){
				   strtoull(field(line, " base="), NULL, 16), 0, time,
				   uftrace_module_get(tasks->modules, path, "", UINT64_MAX) });
	}
}

static void read_task_file(struct uftrace_tasks *tasks)
{
	struct uftrace_directory *directory = tasks->modules->directory;
	_cleanup_free_ char *text = uftrace_read_file(directory, TASKS_FILE, NULL);
	_cleanup_map_ struct map sessions = {};

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		if (!rest) {
			uftrace_damage(directory, TASKS_FILE " is cut short");
			break;
		}
		read_task_line(tasks, &sessions, line);
		trace_writer_add_task_line(directory->writer, line);
	}
	if (tasks->images.count)
		return;
	uftrace_damage(directory,
		       TASKS_FILE " is missing or names no program, so names may be wrong");

	const char *map = "";

	array_for_each(file, &directory->files)
		map = text_starts_with(*file, "sid-") ? *file + strlen("sid-") : map;
	add_image(tasks, xstrndup(map, strcspn(map, ".")), xstrdup(directory->program));
}

// START-END PERMISSIONS OFFSET DEVICE INODE PATH [build-id:HEX]
static void read_map_line(struct uftrace_tasks *tasks, struct uftrace_image *image, char *line)
{
	struct uftrace_mapping mapping = { strtoull(line, &line, 16) };

	mapping.end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
	for (int i = 0; i < 4; i++) {
		line += strspn(line, " ");
		line += strcspn(line, " ");
	}
	line += strspn(line, " ");

	char *build_id = strstr(line, " build-id:");

	if (build_id)
		*build_id = 0;
	if (mapping.end <= mapping.start || !*line || *line == '[')
		return;
	if (image->mappings.count && text_equal(array_last(&image->mappings)->module->path, line)) {
		array_last(&image->mappings)->end = mapping.end;
		return;
	}
	mapping.module = uftrace_module_get(tasks->modules, line,
					    build_id ? build_id + strlen(" build-id:") : "",
					    mapping.start);
	array_push(&image->mappings, mapping);
}

static void note_mapping(struct uftrace_tasks *tasks, const struct uftrace_image *image,
			 const struct uftrace_mapping *mapping)
{
	struct trace_writer *writer = tasks->modules->directory->writer;
	uint32_t id = uftrace_module_id(tasks->modules, mapping->module);

	if (!catalog_is_loaded(trace_writer_catalog(writer), image->id, id))
		trace_writer_add_mapping(writer, image->id, id,
					 mapping->start - mapping->module->start);
}

// Gives the program's module, or NULL.
static struct uftrace_module *read_map(struct uftrace_tasks *tasks, struct uftrace_image *image)
{
	struct uftrace_directory *directory = tasks->modules->directory;
	_cleanup_free_ char *name = xasprintf("sid-%s.map", image->session);
	_cleanup_free_ char *text = uftrace_read_file(directory, name, NULL);

	image->has_map = true;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		read_map_line(tasks, image, line);
	if (!image->mappings.count)
		uftrace_damage(directory, "%s is missing or empty, so functions have no names",
			       name);
	array_for_each(mapping, &image->mappings) {
		if (text_equal(mapping->module->path, image->program) ||
		    (!*image->program && mapping == image->mappings.items)) {
			note_mapping(tasks, image, mapping);
			return mapping->module;
		}
	}
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct uftrace_task *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_values(a->start - 1, b->start - 1) ?: compare_values(a->tid, b->tid);
}

static int compare_children(const void *left, const void *right)
{
	const struct uftrace_task *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_values(a->parent, b->parent) ?: compare_values(a->start, b->start);
}

static int compare_changes(const void *a, const void *b)
{
	return compare_values(((const struct image_change *)a)->time,
			      ((const struct image_change *)b)->time);
}

static int compare_libraries(const void *a, const void *b)
{
	return compare_values(((const struct uftrace_mapping *)a)->time,
			      ((const struct uftrace_mapping *)b)->time);
}

void uftrace_tasks_init(struct uftrace_tasks *tasks, struct uftrace_modules *modules)
{
	struct uftrace_directory *directory = modules->directory;

	*tasks = (struct uftrace_tasks){ modules };
	read_task_file(tasks);
	modules->program = read_map(tasks, tasks->images.items[0]) ?:
				   uftrace_module_get(modules, tasks->images.items[0]->program,
						      directory->build_id, UINT64_MAX);
	uftrace_module_id(modules, modules->program);
	array_for_each(file, &directory->files) {
		int32_t tid = uftrace_file_number(*file, "");

		if (tid > 0)
			task_of(tasks, tid)->has_file = true;
		if (text_equal(*file, UFTRACE_PYTHON_MODULE ".sym"))
			tasks->python = uftrace_module_get(modules, UFTRACE_PYTHON_MODULE, "", 0);
	}
	array_for_each(task, &tasks->all) {
		array_sort(&(*task)->changes, compare_changes);
		if ((*task)->parent)
			array_push(&tasks->children, *task);
	}
	array_for_each(image, &tasks->images)
		array_sort(&(*image)->libraries, compare_libraries);
	array_sort(&tasks->all, compare_starts);
	array_sort(&tasks->children, compare_children);
}

void uftrace_tasks_deinit(struct uftrace_tasks *tasks)
{
	array_for_each(task, &tasks->all) {
		array_free(&(*task)->changes);
		array_free(&(*task)->inherited);
		free(*task);
	}
	array_for_each(image, &tasks->images) {
		array_free(&(*image)->mappings);
		array_free(&(*image)->libraries);
		free((*image)->session);
		free((*image)->program);
		free(*image);
	}
	array_free(&tasks->all);
	array_free(&tasks->children);
	array_free(&tasks->images);
	map_deinit(&tasks->by_tid);
}

// The process's own, or NULL if it had none by then.
static struct uftrace_image *own_image(const struct uftrace_task *process, uint64_t time)
{
	const struct image_change *change = array_last_up_to(&process->changes, time, time);

	return change ? change->image : NULL;
}

struct uftrace_image *uftrace_image_at(struct uftrace_tasks *tasks, const struct uftrace_task *task,
				       uint64_t time, uint64_t *until)
{
	const struct uftrace_task *process =
		(struct uftrace_task *)map_get(&tasks->by_tid, task->pid) ?: task;
	struct uftrace_image *image = own_image(process, time);
	const struct uftrace_task *child = process, *parent;

	for (int steps = 0;
	     !image && steps < LONGEST_ANCESTRY &&
	     (parent = (struct uftrace_task *)map_get(&tasks->by_tid, child->parent));
	     steps++, child = parent)
		image = own_image(parent, MIN(time, child->start));
	if (!image)
		image = process->changes.count ? process->changes.items->image :
						 tasks->images.items[0];
	*until = UINT64_MAX;
	array_for_each(change, &process->changes) {
		if (change->time > time && change->image != image)
			*until = MIN(*until, change->time);
	}
	assert(image);
	if (!image->has_map)
		read_map(tasks, image);
	return image;
}

// How many libraries had been opened by then.
static size_t count_libraries(const struct uftrace_image *image, uint64_t time)
{
	return array_count_up_to(&image->libraries, time, time);
}

uint64_t uftrace_image_next_library(const struct uftrace_image *image, uint64_t time)
{
	size_t count = count_libraries(image, time);

	return count < image->libraries.count ? image->libraries.items[count].time : UINT64_MAX;
}

struct uftrace_mapping uftrace_locate(struct uftrace_tasks *tasks, struct uftrace_image *image,
				      uint64_t address, uint64_t time)
{
	size_t opened = count_libraries(image, time);

	array_for_each(mapping, &image->mappings) {
		if (address >= mapping->start && address < mapping->end)
			return *mapping;
	}
	if (tasks->python && uftrace_module_symbol(tasks->modules, tasks->python, address))
		return (struct uftrace_mapping){ .module = tasks->python };
	// The latest first. Then those to come, as constructors run before dlopen() returns.
	for (size_t i = 0; i < image->libraries.count; i++) {
		struct uftrace_mapping *library =
			&image->libraries.items[i < opened ? opened - 1 - i : i];

		if (address >= library->start &&
		    uftrace_module_symbol(tasks->modules, library->module,
					  address - library->start))
			return *library;
	}
	return (struct uftrace_mapping){};
}

uint32_t uftrace_resolve(struct uftrace_tasks *tasks, struct uftrace_image *image, uint64_t address,
			 uint64_t time)
{
	struct uftrace_mapping mapping = uftrace_locate(tasks, image, address, time);
	uint32_t function = uftrace_function_at(tasks->modules, mapping.module,
						address - mapping.start, address);

	if (mapping.module)
		note_mapping(tasks, image, &mapping);
	return function;
}

void uftrace_tasks_note_fork(struct uftrace_tasks *tasks, int32_t pid, uint64_t time,
			     const uint32_t *functions, size_t count)
{
	const struct uftrace_task wanted = { .parent = pid, .start = time }, *key = &wanted;
	size_t first = 0;

	for (size_t end = tasks->children.count; first < end;) {
		size_t middle = (first + end) / 2;

		if (compare_children(&tasks->children.items[middle], &key) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t at = first; at < MIN(tasks->children.count, first + MOST_RACING_FORKS); at++) {
		struct uftrace_task *child = tasks->children.items[at];

		if (child->parent != pid || child->inherited.count)
			continue;
		for (size_t i = 0; i < MIN(count, UFTRACE_DEPTHS); i++)
			array_push(&child->inherited, functions[i]);
		return;
	}
}
