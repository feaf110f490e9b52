#include "view/dump/formats.h"

#include "trace/value_text.h"

struct label label_create(char *text)
{
	size_t length = strlen(text);

	text = xreallocarray(text, length + SHORT_LABEL, 1);
	memset(text + length, 0, SHORT_LABEL);
	return (struct label){ text, length };
}

void dump_quoted(struct dump *dump, const char *text, char *(*quote)(const char *text))
{
	_cleanup_free_ char *quoted = quote(text);

	output_string(dump->out, quoted);
}

const char *dump_property(const struct dump *dump, const char *key)
{
	return catalog_text(dump->catalog, key) ?: "";
}

void dump_call_tree(struct dump *dump, struct call_tree *tree)
{
	call_tree_init(tree, dump->selection,
		       (struct tree_options){ TREE_MERGED, dump->options->nest_fibers,
					      .no_self_extremes = true });
}

const char *dump_note_text(struct dump *dump, const struct event *note)
{
	struct values values = note_values(&dump->catalog->types, note);

	dump->text.count = 0;
	if (note->kind == EVENT_POINT)
		point_format_fields(&dump->text, values, dump->selection->notes.style);
	else
		values_format(&dump->text, values, dump->selection->notes.style);
	return (char *)dump->text.items;
}
