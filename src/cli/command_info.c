#include "analysis/outside_symbols.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "record/machine.h"
#include "symbols/sites.h"
#include "view/info.h"

static void set_property(void *catalog, const char *key, const char *value)
{
	catalog_set(catalog, key, value);
}

static bool any_name(const char *name)
{
	return true;
}

static void add_symbol(struct catalog *catalog, const struct symbol *symbol,
		       enum function_kind kind)
{
	if (symbol->name)
		array_push(&catalog->functions,
			   (struct function){ xstrdup(symbol->name), symbol->address, symbol->size,
					      1, kind });
}

static struct error *read_symbols(const char *path, struct catalog *catalog)
{
	_cleanup_elf_file_ struct elf_file *file = NULL;
	struct sites sites = {};
	struct error *err = elf_file_open(path, &file);

	if (err)
		return error_hint(err, "name a compiled program, or leave it out to use the trace");
	find_library_sites(file, any_name, &sites);
	array_for_each(symbol, &file->functions)
		add_symbol(catalog, symbol, FUNCTION_UNTRACED);
	array_for_each(site, &sites) {
		if (site->function.address != site->import->slot)
			add_symbol(catalog, &site->function, FUNCTION_LIBRARY_CALL);
	}
	array_free(&sites);
	return NULL;
}

// For --system, and for --symbols with a program.
static struct error *print_without_trace(const struct settings *settings)
{
	_cleanup_(catalog_deinit) struct catalog catalog;
	struct output out;

	catalog_init(&catalog);
	if (settings->system)
		machine_describe(set_property, &catalog);
	else
		TRY(read_symbols(settings->operands.items[0], &catalog));
	open_output(settings, &out);
	if (settings->system)
		info_print_machine(&catalog, &out);
	else
		info_print_symbols(&catalog, settings->selection.filters.demangle, &out);
	return close_output(&out);
}

static struct error *check_combination(const struct settings *settings)
{
	bool names_program = settings->symbols && settings->operands.count &&
			     !settings->record_first;
	bool names_trace = settings->directory || settings->record_first;

	if (settings->persona->lenient)
		return NULL;
	if (settings->system + settings->symbols + settings->tasks > 1)
		return error_hint(error_usage("--symbols, --task and --system cannot go together"),
				  "run info once for each");
	if (settings->system && (settings->operands.count || names_trace))
		return error_hint(error_usage("--system has no use for a trace or a program"),
				  "leave it out to describe a trace");
	if (names_program && (settings->operands.count > 1 || names_trace))
		return error_hint(error_usage("--symbols reads one program, or one trace"),
				  "run info once for each");
	return NULL;
}

struct error *command_info(struct settings *settings, int *status)
{
	_cleanup_trace_ struct trace *trace = NULL;
	const char *directory;
	struct output out;

	TRY(check_combination(settings));
	if (settings->system ||
	    (settings->symbols && settings->operands.count && !settings->record_first))
		return print_without_trace(settings);
	TRY(prepare_analysis(settings, &directory, status));
	TRY(trace_open(directory, &trace));

	_cleanup_(outside_symbols_deinit) struct outside_symbols outside;

	TRY(outside_symbols_init(&outside, settings->selection.symbol_directory));
	outside_symbols_name_catalog(&outside, &trace->catalog);
	open_output(settings, &out);
	if (settings->symbols)
		info_print_symbols(&trace->catalog, settings->selection.filters.demangle, &out);
	else if (settings->tasks)
		info_print_tasks(trace, &out);
	else
		info_print(trace, &out);

	struct error *err = close_output(&out);

	trace_warn_of_gaps(trace);
	return err;
}
