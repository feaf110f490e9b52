#include "symbols/entrances.h"

#include "symbols/conduct.h"

void entrances_init(struct entrances *entrances, const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;

	array_for_each(code, &file->code) {
		start = MIN(start, code->address);
		end = MAX(end, code->address + code->size);
	}
	// No jump spans more, so nothing in a larger module could be patched.
	*entrances =
		(struct entrances){ file, start, MIN(subtract_or_zero(end, start), INT32_MAX) };
	for (size_t kind = 0; kind < ENTRANCE_KINDS; kind++)
		entrances->bits[kind] = xcalloc(entrances->size / 8 + 1, 1);
}

void entrances_deinit(struct entrances *entrances)
{
	for (size_t kind = 0; kind < ENTRANCE_KINDS; kind++)
		free(entrances->bits[kind]);
	array_free(&entrances->tables);
}

static bool is_code(const struct entrances *entrances, uint64_t address)
{
	return address - entrances->start < entrances->size;
}

void entrances_add(struct entrances *entrances, enum entrance_kind kind, uint64_t address)
{
	uint64_t at = address - entrances->start;

	if (is_code(entrances, address) && address % INSTRUCTION_ALIGNMENT == 0) {
		entrances->bits[kind][at / 8] |= 1 << at % 8;
		entrances->bits[ENTRANCE_ANY][at / 8] |= 1 << at % 8;
	}
}

bool entrances_have(const struct entrances *entrances, enum entrance_kind kind, uint64_t address)
{
	uint64_t at = address - entrances->start;

	return is_code(entrances, address) && (entrances->bits[kind][at / 8] & 1 << at % 8);
}

size_t entrances_distance(const struct entrances *entrances, uint64_t address, size_t limit)
{
	size_t distance = 0;

	while (distance < limit && !entrances_have(entrances, ENTRANCE_ANY, address + distance))
		distance++;
	return distance;
}

// After a call that never returns, the next instruction belongs to another path.
static bool is_branched_to(const struct instructions *code, uint64_t address)
{
	array_for_each(at, code) {
		if (at->target == address)
			return true;
	}
	return false;
}

static bool returns_flags(const struct instructions *code, const struct instruction *call)
{
	const struct instruction *end = code->items + code->count, *next = call + 1;

	if (!conduct_takes_flags(next, end))
		return false;
	for (; next->traits & TRAIT_KEEPS_FLAGS; next++) {
		if (is_branched_to(code, next->address))
			return false;
	}
	return !is_branched_to(code, next->address);
}

void entrances_add_code(struct entrances *entrances, const struct instructions *code)
{
	if (!code->count)
		return;

	uint64_t start = code->items->address, size = instruction_end(array_last(code)) - start;
	size_t tables_before = entrances->tables.count;
	bool jumps_indirectly = false;

	array_for_each(at, code) {
		if (at->flow == FLOW_CALL && at->target) {
			entrances_add(entrances, ENTRANCE_CALL, at->target);
			if (returns_flags(code, at))
				entrances_add(entrances, ENTRANCE_FOR_FLAGS, at->target);
		} else if (at->target && at->target - start >= size) {
			entrances_add(entrances,
				      at->flow == FLOW_JUMP ? ENTRANCE_JUMP : ENTRANCE_BRANCH,
				      at->target);
		} else if (at->target && at != array_last(code) && instruction_skips_lock(at)) {
			entrances_add(entrances, ENTRANCE_ANY, at->target);
		}
		jumps_indirectly |= at->flow == FLOW_JUMP && !at->target;
		// A constant can be an address only in a file that is loaded at its own.
		if (at->reference > entrances->file->start &&
		    at->reference < entrances->file->end &&
		    ((at->traits & TRAIT_RELATIVE) || entrances->file->start)) {
			entrances_add(entrances, ENTRANCE_ANY, at->reference);
			array_push(&entrances->tables, at->reference);
		}
	}
	if (!jumps_indirectly)
		entrances->tables.count = tables_before;
}

void entrances_add_unknown(struct entrances *entrances, const uint8_t *bytes, size_t size,
			   uint64_t address)
{
	bool in_step = true;

	for (size_t at = 0, next = 0; at < size; at++) {
		struct instruction instruction;

		if (at == next) {
			bool known = instruction_decode(bytes + at, size - at, address + at,
							&instruction);

			in_step &= known;
			next += known ? instruction.length : 1;
			if (known)
				entrances_add(entrances, ENTRANCE_ANY,
					      instruction.traits & TRAIT_RELATIVE ?
						      instruction.reference :
						      instruction.target);
		}
		if (!in_step)
			entrances_add(entrances, ENTRANCE_ANY,
				      instruction_guess_target(bytes + at, size - at,
							       address + at));
	}
}

// A table holds addresses, or distances from its own start. It is read both ways, for as long as
// it leads into code.
static void read_table(struct entrances *entrances, uint64_t address, uint64_t end)
{
	struct bytes data = elf_file_data_at(entrances->file, address);
	size_t size = MIN(bytes_left(&data), end - address);
	int32_t distance;
	uint64_t target;

	for (size_t at = 0; at + sizeof(distance) <= size; at += sizeof(distance)) {
		memcpy(&distance, data.at + at, sizeof(distance));
		if (!is_code(entrances, address + distance))
			break;
		entrances_add(entrances, ENTRANCE_ANY, address + distance);
	}
	for (size_t at = 0; at + sizeof(target) <= size; at += sizeof(target)) {
		memcpy(&target, data.at + at, sizeof(target));
		if (target && !is_code(entrances, target))
			break;
		entrances_add(entrances, ENTRANCE_ANY, target);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_values(*(const uint64_t *)a, *(const uint64_t *)b);
}

void entrances_add_data(struct entrances *entrances)
{
	struct bytes relocations = elf_file_section(entrances->file, ".rela.dyn").bytes;

	array_sort(&entrances->tables, compare_addresses);
	array_for_each(table, &entrances->tables)
		read_table(entrances, *table,
			   table == array_last(&entrances->tables) ? UINT64_MAX : table[1]);
	for (Elf64_Rela relocation; bytes_copy(&relocations, &relocation, sizeof(relocation));) {
		if (ELF64_R_TYPE(relocation.r_info) == RELOCATION_RELATIVE)
			entrances_add(entrances, ENTRANCE_ANY, relocation.r_addend);
	}
}
