#include "analysis/outside_symbols.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "trace/format.h"
#include "trace/uftrace/symbol_file.h"

enum { LARGEST_SYMBOL_FILE = 1 << 30 };

// What is known of one module.
struct listing {
	ARRAY(struct symbol) symbols;
	const char *name, *build_id;
	uint64_t start; // a .sym file counts from here
	bool is_verified; // by the build id
};

struct error *outside_symbols_init(struct outside_symbols *outside, const char *directory)
{
	*outside = (struct outside_symbols){};
	if (!directory)
		return NULL;

	_cleanup_close_ int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_hint(error_errno("--with-syms: cannot open %s", directory),
				  "give a directory of .sym files, or another trace");

	outside->directory = xstrdup(directory);
	if (faccessat(fd, META_FILE, F_OK, 0) < 0)
		return NULL;

	struct error *err = trace_open(directory, &outside->trace);

	return err ? error_wrap(err, "--with-syms") : NULL;
}

void outside_symbols_deinit(struct outside_symbols *outside)
{
	free(outside->directory);
	trace_close_pointer(&outside->trace);
	strings_deinit(&outside->names);
}

static bool is_of_this_build(struct listing *listing, const char *build_id, const char *source)
{
	listing->is_verified = *build_id && text_equal(build_id, listing->build_id);
	if (listing->is_verified || !*build_id || !*listing->build_id)
		return true;
	log_warning("--with-syms: %s is for another build of %s, and is not used", source,
		    listing->name);
	return false;
}

static bool has_real_name(const struct function *function)
{
	return *function->name != '<' && function->kind != FUNCTION_LIBRARY_CALL;
}

static void list_from_trace(const struct outside_symbols *outside, struct listing *listing)
{
	const struct catalog *catalog = &outside->trace->catalog;
	size_t module = 0;

	for (size_t i = 1; i < catalog->modules.count; i++) {
		const struct module *each = &catalog->modules.items[i];

		if ((*each->build_id && text_equal(each->build_id, listing->build_id)) ||
		    (!module && text_equal(path_name(each->path), listing->name)))
			module = i;
	}
	if (!module ||
	    !is_of_this_build(listing, catalog->modules.items[module].build_id, outside->directory))
		return;
	array_for_each(function, &catalog->functions) {
		if (function->module == module && has_real_name(function))
			array_push(&listing->symbols,
				   (struct symbol){ function->address, function->size,
						    function->name });
	}
}

static void list_from_file(struct outside_symbols *outside, struct listing *listing)
{
	// The longer name is for the second of two modules that have the same.
	_cleanup_free_ char *longer =
		xasprintf("%s/%s-%.4s.sym", outside->directory, listing->name, listing->build_id);
	_cleanup_free_ char *plain = xasprintf("%s/%s.sym", outside->directory, listing->name);
	const char *path = access(longer, F_OK) == 0 ? longer : plain;
	struct buffer text = {};

	if (!read_file(path, LARGEST_SYMBOL_FILE, &text)) {
		buffer_deinit(&text);
		return;
	}
	array_push(&outside->names, (char *)text.items);

	struct symbol_file file;

	symbol_file_parse(&file, (char *)text.items);
	if (is_of_this_build(listing, file.build_id, path)) {
		array_for_each(symbol, &file.symbols) {
			if (listed_symbol_is_function(symbol))
				array_push(&listing->symbols,
					   (struct symbol){ listing->start + symbol->address,
							    symbol->size, symbol->name });
		}
	}
	array_free(&file.symbols);
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_values(((const struct symbol *)a)->address,
			      ((const struct symbol *)b)->address);
}

// uftrace's records have an address inside the function.
static int compare_with_range(const void *key, const void *item)
{
	const struct symbol *symbol = item;

	return ((const struct symbol *)key)->address - symbol->address < symbol->size ?
		       0 :
		       compare_addresses(key, item);
}

static void list_symbols(struct outside_symbols *outside, struct listing *listing)
{
	if (outside->trace)
		list_from_trace(outside, listing);
	if (outside->directory && !listing->symbols.count)
		list_from_file(outside, listing);
	array_sort(&listing->symbols, compare_addresses);
	if (outside->directory)
		log_debug(LOG_SYMBOL, 1, "%s has %zu names for %s", outside->directory,
			  listing->symbols.count, listing->name);
}

void outside_symbols_name_file(struct outside_symbols *outside, struct elf_file *file,
			       const char *path)
{
	struct listing listing = { .name = path_name(path),
				   .build_id = file->build_id,
				   .start = symbol_file_base(file->start) };
	size_t added = 0;

	list_symbols(outside, &listing);
	array_for_each(symbol, &listing.symbols) {
		struct symbol *known = (struct symbol *)elf_file_function_at(file, symbol->address);

		if (known && known->address == symbol->address && !known->name)
			known->name = symbol->name;
		// A wrong address would be patched, so a function is added only on good grounds.
		if (!known && listing.is_verified && symbol->size &&
		    elf_file_code_at(file, symbol->address, symbol->size))
			listing.symbols.items[added++] = *symbol;
	}
	for (size_t i = 0; i < added; i++)
		array_push(&file->functions, listing.symbols.items[i]);
	if (added)
		array_sort(&file->functions, compare_addresses);
	array_free(&listing.symbols);
}

void outside_symbols_name_catalog(struct outside_symbols *outside, struct catalog *catalog)
{
	for (size_t id = 1; outside->directory && id < catalog->modules.count; id++) {
		const struct module *module = &catalog->modules.items[id];
		struct listing listing = { .name = path_name(module->path),
					   .build_id = module->build_id,
					   .start = symbol_file_base(module->start) };
		bool is_listed = false;

		array_for_each(function, &catalog->functions) {
			if (function->module != id || *function->name != '<')
				continue;
			if (!is_listed)
				list_symbols(outside, &listing);
			is_listed = true;
			if (!listing.symbols.count)
				break;

			struct symbol key = { function->address };
			const struct symbol *symbol = bsearch(&key, listing.symbols.items,
							      listing.symbols.count, sizeof(key),
							      compare_with_range);

			if (symbol) {
				free(function->name);
				function->name = xstrdup(symbol->name);
			}
		}
		array_free(&listing.symbols);
	}
}
