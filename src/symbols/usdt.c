#include "symbols/usdt.h"

#include <ctype.h>
#include <sys/user.h>

#include "base/text.h"
#include "symbols/lookup.h"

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

	while (bytes_left(&notes) >= sizeof(header)) {
		memcpy(&header, bytes_take(&notes, sizeof(header)), sizeof(header));
		take_padded(&notes, header.owner_size);

		const void *contents = take_padded(&notes, header.size);

		if (notes.failed)
			return;
		if (header.type != NOTE_STAPSDT || header.size < sizeof(fixed))
			continue;

		struct bytes note = bytes_over(contents, header.size);
		struct usdt probe;

		memcpy(&fixed, bytes_take(&note, sizeof(fixed)), sizeof(fixed));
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

// ptrace's structure begins as struct pt_regs does.
#define AT(name) offsetof(struct user_regs_struct, name)

// clang-format off
static const struct {
	int offset;
	const char *names[4];
} registers[] = {
	{ AT(rax), { "rax", "eax", "ax", "al" } },    { AT(rbx), { "rbx", "ebx", "bx", "bl" } },
	{ AT(rcx), { "rcx", "ecx", "cx", "cl" } },    { AT(rdx), { "rdx", "edx", "dx", "dl" } },
	{ AT(rsi), { "rsi", "esi", "si", "sil" } },   { AT(rdi), { "rdi", "edi", "di", "dil" } },
	{ AT(rbp), { "rbp", "ebp", "bp", "bpl" } },   { AT(rsp), { "rsp", "esp", "sp", "spl" } },
	{ AT(r8), { "r8", "r8d", "r8w", "r8b" } },    { AT(r9), { "r9", "r9d", "r9w", "r9b" } },
	{ AT(r10), { "r10", "r10d", "r10w", "r10b" } }, { AT(r11), { "r11", "r11d", "r11w", "r11b" } },
	{ AT(r12), { "r12", "r12d", "r12w", "r12b" } }, { AT(r13), { "r13", "r13d", "r13w", "r13b" } },
	{ AT(r14), { "r14", "r14d", "r14w", "r14b" } }, { AT(r15), { "r15", "r15d", "r15w", "r15b" } },
};
// clang-format on

int register_of_argument(unsigned number)
{
	static const int order[] = { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) };

	return number < ARRAY_SIZE(order) ? order[number] : NO_REGISTER;
}

int register_of_result(void)
{
	return AT(rax);
}

int register_of_stack(void)
{
	return AT(rsp);
}

int register_of_frame(void)
{
	return AT(rbp);
}

static bool skip(const char **at, const char *text)
{
	bool is_there = text_starts_with(*at, text);

	*at += is_there ? strlen(text) : 0;
	return is_there;
}

static bool parse_register(const char **at, int *offset)
{
	size_t length = skip(at, "%") ? strspn(*at, "abcdefghijklmnopqrstuvwxyz0123456789") : 0;

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		for (size_t part = 0; part < ARRAY_SIZE(registers[i].names); part++) {
			const char *name = registers[i].names[part];

			if (strlen(name) == length && skip(at, name)) {
				*offset = registers[i].offset;
				return true;
			}
		}
	}
	return false;
}

// A sum of numbers and at most one symbol. It may be empty.
static bool parse_sum(const struct elf_file *file, const char **at, struct usdt_argument *argument)
{
	while (**at && **at != '(' && **at != ' ') {
		bool is_negative = skip(at, "-");
		uint64_t term;

		skip(at, "+");

		size_t length = strcspn(*at, "+-( ");
		_cleanup_free_ char *word = xstrndup(*at, length);
		char *end = word + length;

		if (isdigit((unsigned char)*word)) {
			term = strtoull(word, &end, 0);
		} else {
			term = file && length ? elf_file_lookup(file, word).address : 0;
			if (!term || is_negative || argument->needs_bias)
				return false;
			argument->needs_bias = true;
		}
		if (*end)
			return false;
		argument->value =
			(int64_t)((uint64_t)argument->value + (is_negative ? -term : term));
		*at += length;
	}
	return true;
}

// "(%base)", "(%base,%index,scale)", "(,%index,scale)" or "(%rip)", after the parenthesis.
static bool parse_address(const char **at, struct usdt_argument *argument)
{
	if (skip(at, "%rip)"))
		return argument->needs_bias;
	if (**at != ',' && !parse_register(at, &argument->base))
		return false;
	if (skip(at, ",")) {
		if (!parse_register(at, &argument->index))
			return false;
		argument->scale = 1;
		if (skip(at, ",")) {
			if (!**at || !strchr("1248", **at))
				return false;
			argument->scale = *(*at)++ - '0';
		}
	}
	return skip(at, ")");
}

// "[-]SIZE@OPERAND", with the operand as the assembler takes it.
static bool parse_operand(const struct elf_file *file, const char **at,
			  struct usdt_argument *argument)
{
	argument->is_signed = skip(at, "-");
	if (!**at || !strchr("1248", **at))
		return false;
	argument->size = *(*at)++ - '0';
	if (!skip(at, "@") || !**at || **at == ' ')
		return false;
	if (**at == '%')
		return parse_register(at, &argument->base);
	if (skip(at, "$"))
		return parse_sum(file, at, argument);
	argument->is_in_memory = true;
	return parse_sum(file, at, argument) && (!skip(at, "(") || parse_address(at, argument));
}

struct error *usdt_parse_argument(const struct elf_file *file, const char *arguments,
				  unsigned number, struct usdt_argument *ret)
{
	const char *at = arguments;

	for (unsigned i = 0; i < number; i++) {
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	*ret = (struct usdt_argument){ .base = NO_REGISTER, .index = NO_REGISTER };
	if (!parse_operand(file, &at, ret) || (*at && *at != ' '))
		return error_new("cannot tell where argument %u is in '%s'", number + 1, arguments);
	return NULL;
}
