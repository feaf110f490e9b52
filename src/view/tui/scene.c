#include "view/tui/scene.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "analysis/late_sources.h"
#include "base/file.h"
#include "base/text.h"
#include "view/format.h"
#include "view/tui/terminal.h"

void scene_deinit(struct scene *scene)
{
	call_tree_deinit(&scene->tree);
	profile_deinit(&scene->profile);
	free(scene->namesakes);
	free(scene->search);
	free(scene->matches);
	free(scene->message);
}

const struct call_tree *scene_tree(struct scene *scene)
{
	if (!scene->has_tree) {
		say_busy("building the call graph...");
		call_tree_init(&scene->tree, scene->selection,
			       (struct tree_options){ TREE_BY_PROGRAM,
						      scene->options->nest_fibers });
		scene->has_tree = scene->is_soiled = true;
	}
	return &scene->tree;
}

const struct profile *scene_profile(struct scene *scene)
{
	if (!scene->profile.rows) {
		say_busy("counting calls...");
		profile_init(&scene->profile, scene->selection,
			     (struct profile_options){ .histograms = true,
						       .count_inherited =
							       scene->options->count_inherited });
		scene->is_soiled = true;
	}
	return &scene->profile;
}

const struct declaration *scene_source(const struct scene *scene, uint32_t function)
{
	const struct function *functions = scene->selection->trace->catalog.functions.items;

	return function != NO_FUNCTION && functions[function].source.path ?
		       &functions[function].source :
		       NULL;
}

void scene_edit(struct scene *scene, uint32_t function)
{
	find_late_sources(&scene->selection->trace->catalog);

	const struct declaration *source = scene_source(scene, function);

	if (!source) {
		scene_say(scene, "its source is not known: compile it with -g");
		return;
	}

	// The path is the trace's, and must be taken neither for shell code nor for an option.
	_cleanup_free_ char *path =
		xasprintf("%s%s", *source->path == '/' ? "" : "./", source->path);
	_cleanup_free_ char *shown = text_printable(path),
			    *line = xasprintf("+%" PRIu32, source->line);
	const char *editor = *(getenv("VISUAL") ?: "") ? getenv("VISUAL") : getenv("EDITOR");
	_cleanup_free_ char *command = xasprintf("%s \"$@\"", editor && *editor ? editor : "vi");

	if (access(path, R_OK) < 0)
		scene_say(scene, "cannot read %s: %s", shown, strerror(errno));
	else if (terminal_run((char *[]){ "sh", "-c", command, "sh", line, path, NULL }))
		scene_say(scene, "the editor failed: name one in VISUAL or EDITOR");
}

bool scene_text_matches(const struct scene *scene, const char *text)
{
	if (!scene->search || !text)
		return false;
	for (const char *at = scene->search; *at; at++) {
		if (isupper((unsigned char)*at))
			return strstr(text, scene->search);
	}
	return strcasestr(text, scene->search);
}

void scene_search(struct scene *scene, const char *text)
{
	size_t count = scene->selection->trace->catalog.functions.count;

	free(take_ptr(scene->search));
	free(take_ptr(scene->matches));
	if (!*text)
		return;
	scene->search = xstrdup(text);
	scene->matches = xcalloc(count, sizeof(*scene->matches));
	for (size_t id = 0; id < count; id++)
		scene->matches[id] = scene_text_matches(
			scene, selection_name(scene->selection, scene->namesakes[id]));
}

void scene_say(struct scene *scene, const char *format, ...)
{
	free(scene->message);
	scene->message = FORMAT_ARGUMENTS(format);
}

void say_busy(const char *text)
{
	terminal_write((struct slot){ terminal_rows() - 1, 0, SIZE_MAX, .inverted = true }, text);
	terminal_show(false);
}

void append_name(struct buffer *text, const struct scene *scene, uint32_t function)
{
	bool found = scene->matches && scene->matches[function];

	buffer_printf(text, "%s%s%s", found ? STYLE_MATCH : "",
		      selection_marked_name(scene->selection, function), found ? STYLE_RESET : "");
}

char *capture_output(void (*print)(const void *subject, struct output *out), const void *subject)
{
	_cleanup_close_ int fd = memfd_create("text", MFD_CLOEXEC);
	_cleanup_buffer_ struct buffer text = {};
	struct output out;

	output_init(&out, fd, false);
	print(subject, &out);

	struct error *err = output_deinit(&out);

	if (!err && (lseek(fd, 0, SEEK_SET) < 0 || !read_descriptor(fd, INT32_MAX, &text)))
		err = error_errno("cannot read the text back");

	char *result = xstrdup(err ? err->message : (char *)text.items);

	error_free(err);
	return result;
}
