#include "view/dump.h"

#include "base/progress.h"
#include "base/text.h"
#include "view/dump/formats.h"

const struct dump_format dump_formats[] = {
	{ "raw", "", dump_raw },
	{ "chrome", ".json", dump_chrome },
	{ "perfetto", ".pftrace .perfetto-trace", dump_perfetto, .is_binary = true },
	{ "pprof", ".pprof .pb.gz", dump_pprof, .is_binary = true, .is_of_tree = true },
	{ "speedscope", ".speedscope.json", dump_speedscope },
	{ "svg", ".svg", dump_svg, .is_of_tree = true },
	{ "flame-graph", ".folded", dump_folded, .is_of_tree = true },
	{ "graphviz", ".dot .gv", dump_graphviz, .is_of_tree = true },
	{ "mermaid", "", dump_mermaid_page, .is_of_tree = true },
	{ "mermaid-text", ".mmd", dump_mermaid_text, .is_of_tree = true },
	{ "csv", ".csv", dump_csv },
	{ "jsonl", ".jsonl .ndjson", dump_jsonl },
	{},
};

// The longest suffix counts.
static const struct dump_format *format_of_file(const char *path)
{
	const struct dump_format *found = dump_formats;
	size_t longest = 0;

	for (const struct dump_format *format = dump_formats; format->name; format++) {
		_cleanup_strings_ struct strings suffixes = {};

		text_split(format->suffixes, " ", &suffixes);
		array_for_each(suffix, &suffixes) {
			size_t length = strlen(*suffix);

			if (length > longest &&
			    text_equal(path + subtract_or_zero(strlen(path), length), *suffix)) {
				found = format;
				longest = length;
			}
		}
	}
	return found;
}

struct error *dump_format_find(const char *name, const char *path, const struct dump_format **ret)
{
	*ret = name || !path ? dump_formats : format_of_file(path);
	if (!name || text_equal(name, "normal") || text_equal(name, "html"))
		return NULL;

	char *names[ARRAY_SIZE(dump_formats) - 1];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		*ret = &dump_formats[i];
		if (text_equal(name, dump_formats[i].name))
			return NULL;
		names[i] = (char *)dump_formats[i].name;
	}

	_cleanup_free_ char *list = text_join(names, ARRAY_SIZE(names), ", ");

	return error_hint(error_usage("dump has no format '%s'", name), "choose from: %s, html",
			  list);
}

void dump_trace(struct selection *selection, const struct dump_format *format,
		const struct dump_options *options, struct output *out)
{
	const struct catalog *catalog = &selection->trace->catalog;
	struct dump dump = {
		.selection = selection,
		.catalog = catalog,
		.options = options,
		.out = out,
		.program = stream_program_name(catalog, 0),
		.labels = xcalloc(catalog->functions.count, sizeof(*dump.labels)),
	};

	thread_list_init(&dump.threads, selection->trace, selection->streams);
	progress_begin("exporting", selection_bytes(selection));
	format->write(&dump);
	progress_end();
	for (size_t i = 0; i < catalog->functions.count; i++)
		free(dump.labels[i].text);
	free(dump.labels);
	free(dump.program);
	thread_list_deinit(&dump.threads);
	buffer_deinit(&dump.text);
}
