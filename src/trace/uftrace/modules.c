#include "trace/uftrace/modules.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/sites.h"

// A program that is not position-independent lies below this, on every CPU that uftrace knows.
enum { HIGHEST_FIXED_START = 0x10000000 };

void uftrace_modules_deinit(struct uftrace_modules *modules)
{
	array_for_each(each, &modules->all) {
		struct uftrace_module *module = *each;

		source_lines_free_pointer(&module->lines);
		elf_file_close_pointer(&module->program);
		array_free(&module->symbols.symbols);
		array_free(&module->debug_entries);
		array_free(&module->enums);
		map_deinit(&module->debug_by_address);
		map_deinit(&module->functions);
		free(module->symbol_text);
		free(module->debug_text);
		free(module->file_name);
		free(module->key);
		free(module->path);
		free(module->build_id);
		free(module);
	}
	array_free(&modules->all);
	array_free(&modules->origins);
	map_deinit(&modules->by_key);
	map_deinit(&modules->unknown);
}

struct uftrace_module *uftrace_module_get(struct uftrace_modules *modules, const char *path,
					  const char *build_id, uint64_t address)
{
	_cleanup_free_ char *key = xasprintf("%s %s", build_id, path);
	struct uftrace_module *module =
		(struct uftrace_module *)map_get_text(&modules->by_key, key);

	if (!module) {
		module = xcalloc(1, sizeof(*module));
		*module =
			(struct uftrace_module){ take_ptr(key), xstrdup(path), xstrdup(build_id) };
		map_set_text(&modules->by_key, module->key, (uintptr_t)module);
		array_push(&modules->all, module);
	}
	if (!module->id && address <= HIGHEST_FIXED_START && !strstr(path_name(path), ".so"))
		module->start = address;
	return module;
}

static struct elf_file *open_program(struct uftrace_module *module)
{
	if (module->has_program)
		return module->program;
	module->has_program = true;

	_cleanup_elf_file_ struct elf_file *file = NULL;

	error_free(elf_file_open(module->path, &file));
	if (file && (!*module->build_id || text_equal(file->build_id, module->build_id)))
		module->program = take_ptr(file);
	return module->program;
}

struct source_lines *uftrace_module_lines(struct uftrace_module *module)
{
	if (!module->lines && *module->build_id && open_program(module))
		module->lines = source_lines_create(module->program);
	return module->lines;
}

static bool any_name(const char *name)
{
	return true;
}

static void list_symbol(struct uftrace_module *module, const struct symbol *symbol, char type)
{
	if (symbol->name)
		array_push(&module->symbols.symbols,
			   (struct listed_symbol){ symbol->address -
							   symbol_file_base(module->program->start),
						   symbol->size, symbol->name, type });
}

static void list_program(struct uftrace_module *module)
{
	struct sites sites = {};

	debug_file_read_functions(module->program);
	find_library_sites(module->program, any_name, &sites);
	array_for_each(symbol, &module->program->functions)
		list_symbol(module, symbol, 'T');
	array_for_each(site, &sites)
		list_symbol(module, &site->function, 'P');
	array_free(&sites);
	symbol_file_settle(&module->symbols);
}

// Takes over `name`. False, with nothing kept, if the file is missing or of another module.
static bool try_symbol_file(struct uftrace_modules *modules, struct uftrace_module *module,
			    char *name, bool checks_path)
{
	_cleanup_free_ char *stem = name, *file_name = xasprintf("%s.sym", name);
	_cleanup_free_ char *text = uftrace_read_file(modules->directory, file_name, NULL);
	struct symbol_file file;

	if (!text)
		return false;
	symbol_file_parse(&file, text);
	if (*file.build_id && *module->build_id ?
		    !text_equal(file.build_id, module->build_id) :
		    checks_path && *file.path && !text_equal(file.path, module->path)) {
		array_free(&file.symbols);
		return false;
	}
	module->symbols = file;
	module->symbol_text = take_ptr(text);
	module->file_name = take_ptr(stem);
	return true;
}

// The second of two modules with one name has four digits of its build id after that, or else a sum.
static bool read_symbol_file(struct uftrace_modules *modules, struct uftrace_module *module)
{
	const char *name = path_name(module->path);
	_cleanup_free_ char *prefix = xasprintf("%s-", name);

	if (try_symbol_file(modules, module, xstrdup(name), true))
		return true;
	// The line of a dlopen() has no build id, so any digits may be the right ones.
	array_for_each(file, &modules->directory->files) {
		size_t length = strlen(prefix) + 4;

		if (text_starts_with(*file, prefix) && strlen(*file) > length &&
		    text_equal(*file + length, ".sym") &&
		    try_symbol_file(modules, module, xstrndup(*file, length), true))
			return true;
	}
	return try_symbol_file(modules, module, xstrdup(name), false);
}

static void read_symbols(struct uftrace_modules *modules, struct uftrace_module *module)
{
	if (module->has_symbols)
		return;
	module->has_symbols = true;
	if (!read_symbol_file(modules, module)) {
		if (open_program(module))
			list_program(module);
		return;
	}
	if (!*module->build_id) {
		free(module->build_id);
		module->build_id = xstrdup(module->symbols.build_id);
	}
	if (modules->directory->features & UFTRACE_RELATIVE_SYMBOLS)
		return;
	array_for_each(symbol, &module->symbols.symbols)
		symbol->address = subtract_or_zero(symbol->address, module->start);
}

uint32_t uftrace_module_id(struct uftrace_modules *modules, struct uftrace_module *module)
{
	if (!module->id)
		module->id = trace_writer_add_module(modules->directory->writer, module->path,
						     module->build_id, module->start);
	return module->id;
}

const struct listed_symbol *uftrace_module_symbol(struct uftrace_modules *modules,
						  struct uftrace_module *module, uint64_t offset)
{
	read_symbols(modules, module);
	return symbol_file_find(&module->symbols, offset);
}

static void read_debug_line(struct uftrace_module *module, char letter, char *text)
{
	struct debug_entry *entry =
		module->debug_entries.count ? array_last(&module->debug_entries) : NULL;

	if (letter == 'E') {
		array_push(&module->enums, text);
	} else if (letter == 'F') {
		array_push(&module->debug_entries, (struct debug_entry){});
		map_set(&module->debug_by_address, strtoull(text, NULL, 16),
			module->debug_entries.count);
	} else if (entry && letter == 'L') {
		entry->line = strtoul(text, &text, 10);
		entry->file = *text == ' ' && text[1] ? text + 1 : NULL;
	} else if (entry && (letter == 'A' || letter == 'R')) {
		*(letter == 'A' ? &entry->arguments : &entry->result) = text + (*text == '@');
	}
}

static const struct debug_entry *find_debug_entry(struct uftrace_modules *modules,
						  struct uftrace_module *module, uint64_t offset)
{
	if (!module->has_debug_entries) {
		_cleanup_free_ char *name =
			xasprintf("%s.dbg", module->file_name ?: path_name(module->path));

		module->has_debug_entries = true;
		module->debug_text = uftrace_read_file(modules->directory, name, NULL);
		for (char *rest = module->debug_text, *line; (line = strsep(&rest, "\n"));) {
			if (line[0] && line[1] == ':' && line[2] == ' ')
				read_debug_line(module, line[0], line + 3);
		}
	}

	size_t index = map_get(&module->debug_by_address, offset);

	return index ? &module->debug_entries.items[index - 1] : NULL;
}

static uint32_t kind_of(const struct uftrace_module *module, const struct listed_symbol *symbol)
{
	const char *name = path_name(module->path);

	if (text_equal(name, UFTRACE_PYTHON_MODULE) || text_equal(name, UFTRACE_METHODS_MODULE))
		return symbol->type == 'P' ? FUNCTION_LIBRARY_METHOD : FUNCTION_METHOD;
	if (symbol->type == 'P')
		return FUNCTION_LIBRARY_CALL;
	return text_equal(name, UFTRACE_KERNEL_MODULE) ? FUNCTION_KERNEL : FUNCTION_NATIVE;
}

static uint32_t add_function(struct uftrace_modules *modules, struct uftrace_module *module,
			     const struct listed_symbol *symbol, uint32_t kind)
{
	const struct debug_entry *debug =
		module ? find_debug_entry(modules, module, symbol->address) : NULL;
	struct function function = {
		.name = (char *)symbol->name,
		.address = symbol->address + (module ? module->start : 0),
		.size = MIN(symbol->size, UINT32_MAX),
		.module = module ? uftrace_module_id(modules, module) : 0,
		.kind = kind,
		.source = { debug ? (char *)debug->file : NULL, 0, debug ? debug->line : 0 },
	};
	uint32_t id = trace_writer_add_function(modules->directory->writer, &function);

	map_set(module ? &module->functions : &modules->unknown, symbol->address, id + 1UL);
	array_extend(&modules->origins, id + 1UL);
	modules->origins.items[id] =
		(struct function_origin){ module, debug, uftrace_conduct_of(symbol->name) };
	modules->has_kernel_calls |= kind == FUNCTION_KERNEL;
	return id;
}

uint32_t uftrace_function_at(struct uftrace_modules *modules, struct uftrace_module *module,
			     uint64_t offset, uint64_t address)
{
	const struct listed_symbol *symbol =
		module ? uftrace_module_symbol(modules, module, offset) : NULL;
	uint64_t key = symbol ? symbol->address : module ? offset : address;
	uintptr_t known = map_get(module ? &module->functions : &modules->unknown, key);

	if (known)
		return known - 1;
	if (symbol)
		return add_function(modules, module, symbol, kind_of(module, symbol));
	if (module && !module->symbols.symbols.count && !module->functions.count)
		uftrace_damage(
			modules->directory,
			"%s.sym is missing or empty, and %s is gone or rebuilt, so its functions have no names",
			path_name(module->path), module->path);

	_cleanup_free_ char *name = xasprintf("<%" PRIx64 ">", address);

	return add_function(modules, module, &(struct listed_symbol){ key, 0, name },
			    FUNCTION_NATIVE);
}

// uftrace does not record where a call went, so this takes the first library that has the name.
static void find_providers(struct uftrace_modules *modules)
{
	struct trace_writer *writer = modules->directory->writer;
	const struct catalog *catalog = trace_writer_catalog(writer);
	_cleanup_map_ struct map wanted = {}, providers = {};

	array_for_each(function, &catalog->functions) {
		if (function->kind == FUNCTION_LIBRARY_CALL)
			map_set_text(&wanted, function->name, true);
	}
	for (size_t i = 0; i < modules->all.count && providers.count < wanted.count; i++) {
		struct uftrace_module *module = modules->all.items[i];

		// That is where uftrace's own wrappers are. Nor is a library's file worth opening.
		if (!strstr(path_name(module->path), ".so") ||
		    text_starts_with(path_name(module->path), "libmcount"))
			continue;
		module->has_program |= !module->has_symbols;
		read_symbols(modules, module);
		array_for_each(symbol, &module->symbols.symbols) {
			if (listed_symbol_is_function(symbol) &&
			    map_get_text(&wanted, symbol->name) &&
			    !map_get_text(&providers, symbol->name))
				map_set_text(&providers, symbol->name,
					     uftrace_module_id(modules, module));
		}
	}
	for (uint32_t id = 1; providers.count && id < catalog->functions.count; id++) {
		const struct function *function = &catalog->functions.items[id];

		if (function->kind == FUNCTION_LIBRARY_CALL &&
		    map_get_text(&providers, function->name))
			trace_writer_set_provider(writer, id,
						  map_get_text(&providers, function->name));
	}
}

void uftrace_modules_finish(struct uftrace_modules *modules)
{
	struct uftrace_module *program = modules->program;

	find_providers(modules);
	read_symbols(modules, program);
	array_for_each(symbol, &program->symbols.symbols) {
		if ((listed_symbol_is_function(symbol) || symbol->type == 'P') &&
		    !map_get(&program->functions, symbol->address))
			add_function(modules, program, symbol,
				     symbol->type == 'P' ? FUNCTION_LIBRARY_CALL :
							   FUNCTION_UNTRACED);
	}
}
