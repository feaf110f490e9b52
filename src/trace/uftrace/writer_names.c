// task.txt, the maps, and the .sym and .dbg files: what a reader needs to name an address.
#include <assert.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/format.h"
#include "trace/uftrace/writer_state.h"

// Files are named after modules, so two modules with one name need to be told apart.
static void name_modules(const struct uftrace_writer *writer, struct strings *paths)
{
	_cleanup_map_ struct map taken = {};

	for (uint32_t module = 0; module < writer->modules.count; module++) {
		char *path = uftrace_safe_text(uftrace_writer_module_path(writer, module), " \"");

		if (*path != '/' || !*path_name(path) || strlen(path_name(path)) > 200 ||
		    text_equal(path_name(path), UFTRACE_PYTHON_MODULE)) {
			_cleanup_free_ char *old = path;

			path = xasprintf("/%.200s%s", path_name(old) + (*old == '['),
					 *old == '/' || *old == '[' ? "_" : "");
		}
		while (map_get_text(&taken, path_name(path))) {
			_cleanup_free_ char *old = path;

			path = xasprintf("%s.%" PRIu32, old, module);
		}
		map_set_text(&taken, path_name(path), true);
		array_push(paths, path);
	}
}

static const char *build_id_of(const struct uftrace_writer *writer, uint32_t module)
{
	const char *id =
		module < FIRST_REAL_MODULE ?
			"" :
			writer->catalog->modules.items[module - FIRST_REAL_MODULE].build_id;

	return uftrace_takes_build_id(id) ? id : "";
}

static int compare_placements(const void *a, const void *b)
{
	return compare_values(((const struct placement *)a)->start,
			      ((const struct placement *)b)->start);
}

static void put_map(struct uftrace_writer *writer, uint64_t id, struct written_image *image,
		    const struct strings *paths)
{
	_cleanup_free_ char *name = xasprintf("sid-%016" PRIx64 ".map", id);
	_cleanup_buffer_ struct buffer text = {};

	array_sort(&image->placements, compare_placements);
	array_for_each(placement, &image->placements) {
		const char *build_id = build_id_of(writer, placement->module);

		buffer_printf(&text, "%" PRIx64 "-%" PRIx64 " r-xp 00000000 00:00 0 %s%s%s\n",
			      placement->start, placement->end, paths->items[placement->module],
			      *build_id ? " build-id:" : "", build_id);
	}
	buffer_printf(&text, "%llx-7ffffffff000 rw-p 00000000 00:00 0 [stack]\n", STACK_START);
	uftrace_writer_put_file(writer, name, &text);
}

static int compare_symbols(const void *a, const void *b)
{
	return compare_values(((const struct written_symbol *)a)->offset,
			      ((const struct written_symbol *)b)->offset);
}

static void describe_function(struct uftrace_writer *writer, const struct written_symbol *symbol,
			      const char *name, struct map *described, struct buffer *enums,
			      struct buffer *out)
{
	const struct written_function *written = &writer->functions.items[symbol->function];
	const struct declaration *source =
		&writer->catalog->functions.items[symbol->function].source;

	if (!source->path && !written->arguments.slots.count && !written->result.slots.count)
		return;
	buffer_printf(out, "F: %" PRIx64 " %s\n", symbol->offset, name);
	if (source->path) {
		_cleanup_free_ char *path = uftrace_safe_text(source->path + source->base, "");

		buffer_printf(out, "L: %" PRIu32 " %s\n", source->line, path);
	}
	uftrace_writer_describe_layout(writer, &written->arguments, 'A', described, enums, out);
	uftrace_writer_describe_layout(writer, &written->result, 'R', described, enums, out);
}

// A symbol has no size in this form: it reaches to the next line.
static void put_symbols(struct uftrace_writer *writer, uint32_t id, const char *path)
{
	_cleanup_buffer_ struct buffer symbols = {}, debug = {}, functions = {};
	_cleanup_free_ char *symbols_name = xasprintf("%s.sym", path_name(path));
	_cleanup_free_ char *debug_name = xasprintf("%s.dbg", path_name(path));
	_cleanup_map_ struct map described = {};
	struct written_module *module = &writer->modules.items[id];
	const char *build_id = build_id_of(writer, id);

	buffer_printf(&debug, "# path name: %s\n", path);
	if (*build_id)
		buffer_printf(&debug, "# build-id: %s\n", build_id);
	buffer_printf(&symbols, "# symbols: %zu\n", module->symbols.count);
	buffer_put_bytes(&symbols, debug.items, debug.count);
	array_sort(&module->symbols, compare_symbols);
	array_for_each(symbol, &module->symbols) {
		const struct function *function =
			&writer->catalog->functions.items[symbol->function];
		_cleanup_free_ char *name =
			uftrace_safe_text(symbol->function ? function->name : symbol->name, "");
		bool is_library_call = kind_is_library_call(function->kind);
		bool is_code = symbol->function || id < FIRST_REAL_MODULE;

		writer->features |= is_library_call ? UFTRACE_LIBRARY_CALLS : 0;
		buffer_printf(&symbols, "%016" PRIx64 " %c %s\n", symbol->offset,
			      is_library_call ? 'P' : "DT"[is_code], name);
		if (symbol == array_last(&module->symbols) ||
		    symbol[1].offset > symbol->offset + symbol->size)
			buffer_printf(&symbols, "%016" PRIx64 " ? __sym_end\n",
				      symbol->offset + symbol->size);
		if (is_code)
			describe_function(writer, symbol, name, &described, &debug, &functions);
	}
	uftrace_writer_put_file(writer, symbols_name, &symbols);
	if (!functions.count)
		return;
	writer->features |= UFTRACE_DEBUG_FILES;
	buffer_put_bytes(&debug, functions.items, functions.count);
	uftrace_writer_put_file(writer, debug_name, &debug);
}

static void put_time(struct buffer *text, const char *word, uint64_t time)
{
	buffer_printf(text, "%s timestamp=%llu.%09llu ", word, time / NS_PER_SECOND,
		      time % NS_PER_SECOND);
}

static void put_tasks(struct uftrace_writer *writer, const struct strings *paths)
{
	_cleanup_buffer_ struct buffer text = {};
	_cleanup_map_ struct map images = {}; // by pid, plus one

	array_for_each(stream, &writer->streams)
		stream->image->start = MIN(stream->image->start ?: UINT64_MAX, stream->start);
	for (uint32_t id = 0; id < writer->streams.count; id++) {
		const struct written_stream *stream = &writer->streams.items[id];
		const struct written_thread *thread = stream->thread;
		uint32_t image = writer->catalog->streams.items[id].image;
		bool is_known = map_get(&images, thread->pid) == image + 1UL;
		bool is_child = stream->parent && !is_known;

		if (is_child) {
			put_time(&text, "FORK", stream->start);
			buffer_printf(&text, "pid=%d ppid=%d\n", thread->pid, stream->parent);
			is_known = map_get(&images, stream->parent) == image + 1UL;
		}
		map_set(&images, thread->pid, image + 1UL);
		if (!is_known) {
			put_time(&text, "SESS",
				 stream->continues || is_child ? stream->start :
								 stream->image->start);
			buffer_printf(&text, "pid=%d sid=%016" PRIx32 " exename=\"%s\"\n",
				      thread->pid, image,
				      paths->items[FIRST_REAL_MODULE +
						   uftrace_writer_program_module(writer, id)]);
		}
		if (!is_child || !is_known) {
			put_time(&text, "TASK", stream->start);
			buffer_printf(&text, "tid=%d pid=%d\n", thread->tid, thread->pid);
		}
	}
	uftrace_writer_put_file(writer, TASKS_FILE, &text);
}

void uftrace_writer_put_names(struct uftrace_writer *writer)
{
	_cleanup_strings_ struct strings paths = {};
	_cleanup_map_ struct map placed = {};

	for (uint32_t id = 0; id < writer->streams.count; id++)
		uftrace_writer_program(writer, id);
	array_extend(&writer->modules, FIRST_REAL_MODULE + 1);
	name_modules(writer, &paths);
	assert(paths.items);
	put_tasks(writer, &paths);
	map_for_each(entry, &writer->images) {
		struct written_image *image = (struct written_image *)entry->value;

		put_map(writer, entry->key, image, &paths);
		array_for_each(placement, &image->placements)
			map_set(&placed, placement->module, true);
	}
	for (uint32_t module = 0; module < writer->modules.count; module++) {
		if (map_get(&placed, module))
			put_symbols(writer, module, paths.items[module]);
	}
}
