// What a view calls each function.
#include <inttypes.h>

#include "analysis/selection.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

const char *selection_name(struct selection *selection, uint32_t function)
{
	struct shown_texts *texts = &selection->texts.items[function];

	if (!texts->name) {
		const struct catalog *catalog = &selection->trace->catalog;
		const char *mangled = catalog->functions.items[function].name;
		uint32_t provider =
			selection->library_names ? catalog->functions.items[function].provider : 0;
		_cleanup_free_ char *name = demangle(mangled, selection->filters.options.demangle);

		if (!text_equal(mangled, name))
			log_debug(LOG_DEMANGLE, 2, "%s is %s", mangled, name);

		_cleanup_free_ char *whole =
			provider ? xasprintf("%s@%s", name,
					     path_name(catalog->modules.items[provider].path)) :
				   NULL;

		texts->name = text_printable(whole ?: name);
	}
	return texts->name;
}

const char *selection_marked_name(struct selection *selection, uint32_t function)
{
	struct shown_texts *texts = &selection->texts.items[function];
	const char *name = selection_name(selection, function);

	if (!selection->trace->catalog.functions.items[function].is_partial)
		return name;
	if (!texts->marked_name)
		texts->marked_name = xasprintf("%s" PARTIAL_MARK, name);
	return texts->marked_name;
}

const char *selection_source(struct selection *selection, uint32_t function)
{
	struct shown_texts *texts = &selection->texts.items[function];
	const struct declaration *source =
		&selection->trace->catalog.functions.items[function].source;

	if (selection->source_lines && source->path && !texts->source) {
		_cleanup_free_ char *text =
			xasprintf("%s:%" PRIu32, source->path + source->base, source->line);

		texts->source = text_printable(text);
	}
	return texts->source;
}

const char *selection_label(struct selection *selection, uint32_t function)
{
	struct shown_texts *texts = &selection->texts.items[function];
	const char *source = selection_source(selection, function);
	bool is_partial = selection->trace->catalog.functions.items[function].is_partial;

	if (!source)
		return selection_marked_name(selection, function);
	if (!texts->label)
		texts->label = xasprintf("%s [%s]%s", selection_name(selection, function), source,
					 is_partial ? PARTIAL_MARK : "");
	return texts->label;
}

uint32_t *selection_namesakes(struct selection *selection)
{
	const struct catalog *catalog = &selection->trace->catalog;
	uint32_t *namesakes = xcalloc(catalog->functions.count, sizeof(*namesakes));
	_cleanup_map_ struct map firsts = {};

	// Where a library call and a function have one name, the function stands for it.
	for (int library_calls = 0; library_calls < 2; library_calls++) {
		for (size_t id = 1; id < catalog->functions.count; id++) {
			uint32_t kind = catalog->functions.items[id].kind;

			if (kind == FUNCTION_UNTRACED ||
			    (kind == FUNCTION_LIBRARY_CALL) != library_calls)
				continue;
			namesakes[id] = map_get_text(&firsts, selection_name(selection, id)) ?: id;
			map_set_text(&firsts, selection_name(selection, id), namesakes[id]);
		}
	}
	return namesakes;
}
