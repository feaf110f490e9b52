#include "trace/uftrace/symbol_file.h"

#include <ctype.h>

#include "base/text.h"

// Only marks where the symbol before it ends.
enum { TYPE_END = '?' };

// ADDRESS [SIZE] TYPE NAME
static void parse_line(struct symbol_file *file, char *line)
{
	struct listed_symbol symbol = { strtoull(line, &line, 16) };

	if (line[0] == ' ' && isdigit((unsigned char)line[1]))
		symbol.size = strtoull(line, &line, 16);
	if (line[0] != ' ' || !line[1] || line[2] != ' ' || !line[3])
		return;
	symbol.type = line[1];
	symbol.name = line + 3;
	array_push(&file->symbols, symbol);
}

void symbol_file_parse(struct symbol_file *file, char *text)
{
	*file = (struct symbol_file){ "", "" };
	for (char *line; (line = strsep(&text, "\r\n"));) {
		if (isxdigit((unsigned char)*line))
			parse_line(file, line);
		else if (text_starts_with(line, "# path name: "))
			file->path = line + strlen("# path name: ");
		else if (text_starts_with(line, "# build-id: "))
			file->build_id = line + strlen("# build-id: ");
	}
	symbol_file_settle(file);
}

// Of the names for one address, the file's first wins.
static int compare_symbols(const void *left, const void *right)
{
	const struct listed_symbol *a = left, *b = right;

	return compare_values(a->address, b->address)				?:
		       compare_values(a->type == TYPE_END, b->type == TYPE_END) ?:
		       compare_values(a->name, b->name);
}

void symbol_file_settle(struct symbol_file *file)
{
	struct listed_symbol *symbols = file->symbols.items;
	size_t kept = 0, count = file->symbols.count;

	array_sort(&file->symbols, compare_symbols);
	for (size_t at = 0, next = 0; at < count; at = next) {
		while (next < count && symbols[next].address == symbols[at].address)
			next++;
		if (!symbols[at].size)
			symbols[at].size =
				next < count ? symbols[next].address - symbols[at].address : 1;
		if (symbols[at].type != TYPE_END)
			symbols[kept++] = symbols[at];
	}
	file->symbols.count = kept;
}

const struct listed_symbol *symbol_file_find(const struct symbol_file *file, uint64_t address)
{
	const struct listed_symbol *symbol = array_last_up_to(&file->symbols, address, address);

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}
