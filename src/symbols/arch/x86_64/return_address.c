// A function's unwind information says where its return address is at each instruction. Its bytes
// are searched for an operand that names that place, and only a function with a match is decoded.
#include "symbols/return_address.h"

#include "base/bytes.h"
#include "symbols/decode.h"

// From "Call Frame Instruction Encodings" in the DWARF standard, and the x86-64 ABI.
enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_1 = 0x02,
	CFA_ADVANCE_2 = 0x03,
	CFA_ADVANCE_4 = 0x04,
	CFA_REMEMBER = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEFINE = 0x0c,
	CFA_DEFINE_REGISTER = 0x0d,
	CFA_DEFINE_OFFSET = 0x0e,
	CFA_ARGUMENTS_SIZE = 0x2e,
	// These three have an operand in their low six bits.
	CFA_ADVANCE = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,

	DWARF_RBP = 6,
	DWARF_RSP = 7,
};

// The return address lies just below this address.
struct frame_address {
	uint64_t base, offset;
};

struct rules {
	struct bytes program;
	struct frame_address current, remembered;
};

static uint64_t take_fixed(struct bytes *bytes, size_t size)
{
	uint64_t value = 0;

	bytes_copy(bytes, &value, size);
	return value;
}

// Gives the number of bytes of code for which rules->current holds next, or 0 if that is unknown.
static uint64_t next_stretch(struct rules *rules)
{
	while (bytes_left(&rules->program) && !rules->program.failed) {
		uint8_t code = take_fixed(&rules->program, 1);

		switch (code & 0xc0 ?: code) {
		case CFA_ADVANCE:
			return code & 0x3f;
		case CFA_ADVANCE_1:
		case CFA_ADVANCE_2:
		case CFA_ADVANCE_4:
			return take_fixed(&rules->program, 1U << (code - CFA_ADVANCE_1));
		case CFA_REMEMBER:
			rules->remembered = rules->current;
			break;
		case CFA_RESTORE_STATE:
			rules->current = rules->remembered;
			break;
		case CFA_DEFINE:
			rules->current.base = bytes_number(&rules->program);
			rules->current.offset = bytes_number(&rules->program);
			break;
		case CFA_DEFINE_REGISTER:
			rules->current.base = bytes_number(&rules->program);
			break;
		case CFA_DEFINE_OFFSET:
			rules->current.offset = bytes_number(&rules->program);
			break;
		case CFA_OFFSET:
		case CFA_ARGUMENTS_SIZE:
			bytes_number(&rules->program);
			break;
		case CFA_RESTORE:
		case CFA_NOP:
			break;
		default: // a realigned frame, which reads a copy that no hook changes
			return 0;
		}
	}
	return UINT64_MAX;
}

// Whether the bytes from an instruction's ModR/M on name the return address.
static bool is_return_operand(const uint8_t *at, const uint8_t *end, struct frame_address frame)
{
	static const size_t displacement_sizes[] = { 0, 1, 4 };
	unsigned mode = *at >> 6, base = *at & 7;
	int32_t displacement = 0;

	at++;
	if (frame.base == DWARF_RSP ? base != 4 || at == end || *at++ != 0x24 :
				      frame.base != DWARF_RBP || base != 5 || mode == 0)
		return false;
	if (mode == 3 || (size_t)(end - at) < displacement_sizes[mode])
		return false;
	memcpy(&displacement, at, displacement_sizes[mode]);
	return (mode == 1 ? (int8_t)displacement : displacement) == (int64_t)(frame.offset - 8);
}

// A 64-bit mov, cmp, add or sub, or a push.
static bool loads_return_address(const uint8_t *at, const uint8_t *end, struct frame_address frame)
{
	if (end - at < 3)
		return false;
	if (at[0] == 0xff)
		return (at[1] & 0x38) == 0x30 && is_return_operand(at + 1, end, frame);
	return (at[0] & 0xfb) == 0x48 &&
	       (at[1] == 0x8b || at[1] == 0x39 || at[1] == 0x3b || at[1] == 0x03 ||
		at[1] == 0x2b) &&
	       is_return_operand(at + 2, end, frame);
}

bool reads_return_address(const struct elf_file *file, const struct symbol *function)
{
	const uint8_t *code = elf_file_code_at(file, function->address, function->size);
	const struct unwind_entry *entry =
		array_find(&file->unwind_entries, address, function->address);

	if (!code || !entry)
		return false;

	struct rules rules = { bytes_over(entry->bytes, entry->size), { DWARF_RSP, 8 } };
	_cleanup_decoded_ struct decoded *decoded = NULL;
	uint64_t left = 0;

	bytes_take(&rules.program, bytes_number(&rules.program)); // augmentation data
	for (size_t at = 0; at < function->size; at++, left--) {
		left = left ?: next_stretch(&rules);
		if (!left)
			break;
		if (!loads_return_address(code + at, code + function->size, rules.current))
			continue;
		decoded = decoded ?: decode_function(code, function->address, function->size);
		if (decoded_has_instruction(decoded, function->address + at))
			return true;
	}
	return false;
}
