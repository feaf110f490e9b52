#include "symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "symbols/debug_file.h"

struct source_lines {
	struct elf_file *file;
	bool has_functions;
	ARRAY(struct source_line) functions;
	struct map by_address; // to an index in `functions`, plus one
	struct strings paths;
	struct map known_paths;
	const char *directory; // of the unit being read
};

struct source_lines *source_lines_create(struct elf_file *file)
{
	struct source_lines *lines = xcalloc(1, sizeof(*lines));

	lines->file = file;
	return lines;
}

void source_lines_free(struct source_lines *lines)
{
	array_free(&lines->functions);
	map_deinit(&lines->by_address);
	map_deinit(&lines->known_paths);
	strings_deinit(&lines->paths);
	free(lines);
}

static const char *directory_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute)) ?: "";
}

// libdw puts the directory before some names and not before others.
static struct source_line make_line(struct source_lines *lines, const char *name, int line)
{
	if (!name || line <= 0)
		return (struct source_line){};

	size_t base = strlen(lines->directory);
	bool is_inside = base && text_starts_with(name, lines->directory) && name[base] == '/';
	const char *rest = is_inside ? name + base + 1 : name;

	while (text_starts_with(rest, "./"))
		rest += 2;
	base = base && *rest != '/' ? base + 1 : 0;

	_cleanup_free_ char *path = base ? xasprintf("%s/%s", lines->directory, rest) :
					   xstrdup(rest);
	const char *known = (const char *)map_get_text(&lines->known_paths, path);

	if (!known) {
		known = path;
		array_push(&lines->paths, take_ptr(path));
		map_set_text(&lines->known_paths, known, (uintptr_t)known);
	}
	return (struct source_line){ known, base, line };
}

// dwarf_decl_file() takes file 0 for none, which in DWARF 5 is the unit's own.
static const char *file_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Half version;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static int add_function(Dwarf_Die *function, void *context)
{
	struct source_lines *lines = context;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = dwarf_ranges(function, 0, &base, &start, &end);
	int line = 0;

	if (next <= 0 || dwarf_decl_line(function, &line))
		return DWARF_CB_OK;
	array_push(&lines->functions, make_line(lines, file_of(function), line));
	for (; next > 0; next = dwarf_ranges(function, next, &base, &start, &end))
		map_set(&lines->by_address, start, lines->functions.count);
	return DWARF_CB_OK;
}

struct source_line source_lines_of_function(struct source_lines *lines, uint64_t address)
{
	Dwarf *dwarf = lines->has_functions ? NULL : debug_file_dwarf(lines->file);
	Dwarf_Die unit, split;
	uint8_t type;

	lines->has_functions = true;
	for (Dwarf_CU *at = NULL;
	     dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
		lines->directory = directory_of(&unit);
		dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : &unit, add_function,
			       lines, 0);
	}

	size_t index = map_get(&lines->by_address, address);

	return index ? lines->functions.items[index - 1] : (struct source_line){};
}

// clang writes no .debug_aranges, so the units are asked in turn.
static struct source_line line_of_instruction(struct source_lines *lines, uint64_t address)
{
	Dwarf *dwarf = debug_file_dwarf(lines->file);
	Dwarf_Die unit;

	for (Dwarf_CU *at = NULL;
	     dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
		Dwarf_Line *row =
			dwarf_haspc(&unit, address) > 0 ? dwarf_getsrc_die(&unit, address) : NULL;
		int line = 0;

		if (row && dwarf_lineno(row, &line) == 0) {
			lines->directory = directory_of(&unit);
			return make_line(lines, dwarf_linesrc(row, NULL, NULL), line);
		}
	}
	return (struct source_line){};
}

char *source_lines_describe(struct source_lines *lines, uint64_t address)
{
	struct source_line found = line_of_instruction(lines, address);

	if (!found.path)
		return NULL;
	return xasprintf("%.*s%s%s:%" PRIu32, (int)found.base, found.path, found.base ? "./" : "",
			 found.path + found.base, found.line);
}
