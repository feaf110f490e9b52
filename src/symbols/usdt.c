#include "symbols/usdt.h"

#include "base/text.h"

enum { NOTE_STAPSDT = 3 };

static const void *take_padded(struct bytes *bytes, size_t size)
{
	const void *taken = bytes_take(bytes, size);

	bytes_take(bytes, MIN(-size & 3, bytes_left(bytes)));
	return taken;
}

void usdt_find(const struct elf_file *file, const char *provider, const char *name,
	       struct usdts *found)
{
	if (!file->is_native)
		return;

	struct bytes notes = elf_file_section(file, ".note.stapsdt").bytes;
	uint64_t base = elf_file_section(file, ".stapsdt.base").address;
	struct {
		uint32_t owner_size, size, type;
	} header;
	struct {
		uint64_t address, base, semaphore;
	} fixed;

	while (bytes_copy(&notes, &header, sizeof(header))) {
		take_padded(&notes, header.owner_size);

		const void *contents = take_padded(&notes, header.size);

		if (notes.failed)
			return;
		if (header.type != NOTE_STAPSDT || header.size < sizeof(fixed))
			continue;

		struct bytes note = bytes_over(contents, header.size);
		struct usdt probe;

		bytes_copy(&note, &fixed, sizeof(fixed));
		probe.provider = bytes_string(&note);
		probe.name = bytes_string(&note);
		probe.arguments = bytes_string(&note);

		// A tool that moves the file's sections leaves its notes as they were.
		uint64_t moved = base ? base - fixed.base : 0;

		probe.address = fixed.address + moved;
		probe.semaphore = fixed.semaphore ? fixed.semaphore + moved : 0;
		if (!note.failed && (!provider || text_equal(probe.provider, provider)) &&
		    (!name || text_equal(probe.name, name)))
			array_push(found, probe);
	}
}

// "[-]SIZE@OPERAND", with the operand as the assembler takes it.
static bool parse_sized_operand(const struct elf_file *file, const char **at,
				struct usdt_argument *argument)
{
	argument->is_signed = text_skip(at, "-");
	if (!**at || !strchr("1248", **at))
		return false;
	argument->size = *(*at)++ - '0';
	if (!text_skip(at, "@") || !**at || **at == ' ')
		return false;
	return usdt_parse_operand(file, at, argument);
}

struct error *usdt_parse_argument(const struct elf_file *file, const char *arguments,
				  unsigned number, struct usdt_argument *ret)
{
	const char *at = arguments;

	for (unsigned i = 0; i < number; i++) {
		// There can be blanks between brackets.
		at += strcspn(at, " [");
		if (*at == '[')
			at += strcspn(at, "]");
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	*ret = (struct usdt_argument){ .base = NO_REGISTER, .index = NO_REGISTER };
	if (!parse_sized_operand(file, &at, ret) || (*at && *at != ' '))
		return error_new("cannot tell where argument %u is in '%s'", number + 1, arguments);
	return NULL;
}
