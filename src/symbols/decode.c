#include "symbols/decode.h"

#include "symbols/instruction.h"

struct decoded {
	uint64_t address;
	size_t size;
	bool whole; // every byte was understood
	struct instructions instructions;
};

struct decoded *decode_function(const uint8_t *code, uint64_t address, size_t size)
{
	struct decoded *decoded = xcalloc(1, sizeof(*decoded));

	decoded->address = address;
	decoded->size = size;
	decoded->whole = code && instructions_decode(code, size, address, &decoded->instructions);
	return decoded;
}

void decoded_free(struct decoded *decoded)
{
	array_free(&decoded->instructions);
	free(decoded);
}

const struct instructions *decoded_instructions(const struct decoded *decoded)
{
	return &decoded->instructions;
}

static const struct instruction *find_instruction(const struct decoded *decoded, uint64_t address)
{
	return array_find(&decoded->instructions, address, address);
}

bool decoded_has_instruction(const struct decoded *decoded, uint64_t address)
{
	return find_instruction(decoded, address);
}

// A search through the instructions that a loaded value can reach.
struct search {
	const struct decoded *decoded;
	register_set value; // the register that holds it
	bool *seen;
	ARRAY(size_t) pending;
	bool called;
};

static void reach(struct search *search, size_t index)
{
	if (index < search->decoded->instructions.count && !search->seen[index]) {
		search->seen[index] = true;
		array_push(&search->pending, index);
	}
}

// False if the value may be used for something other than a call.
static bool follow(struct search *search, size_t index)
{
	const struct instruction *all = search->decoded->instructions.items, *at = &all[index];
	const struct instruction *target = find_instruction(search->decoded, at->target);
	register_set value = search->value;
	bool jumps = instruction_jumps(at);
	bool leaves = at->flow == FLOW_CALL || (jumps && !target);

	if (at->through == value)
		search->called = true;
	else if ((at->reads & value) || (leaves && (value & ARGUMENT_REGISTERS)))
		return false;
	if (at->flow == FLOW_TO_CALLER)
		return !(value & RESULT_REGISTERS);
	if ((at->replaces & value) || (at->flow == FLOW_CALL && (value & CLOBBERED_REGISTERS)))
		return true;

	if (jumps && target)
		reach(search, target - all);
	// A jump through a table can land after any instruction that does not run on.
	if (at->flow == FLOW_JUMP && !at->target && at->through != value) {
		for (size_t i = 0; i < search->decoded->instructions.count; i++) {
			if (all[i].flow >= FLOW_JUMP)
				reach(search, i + 1);
		}
	}
	if (at->flow < FLOW_JUMP)
		reach(search, index + 1);
	return true;
}

bool decoded_load_is_only_called(const struct decoded *decoded, uint64_t address)
{
	const struct instruction *load = find_instruction(decoded, address);

	if (!load || !load->replaces || !decoded->whole)
		return false;

	_cleanup_free_ bool *seen = xcalloc(decoded->instructions.count, sizeof(bool));
	struct search search = { .decoded = decoded, .value = load->replaces, .seen = seen };
	bool harmless = true;

	reach(&search, load + 1 - decoded->instructions.items);
	while (harmless && search.pending.count)
		harmless = follow(&search, search.pending.items[--search.pending.count]);
	array_free(&search.pending);
	return harmless && search.called;
}

bool decoded_is_leaf(const struct decoded *decoded, uint64_t hook)
{
	array_for_each(at, &decoded->instructions) {
		bool transfers = at->flow != FLOW_NEXT && at->flow < FLOW_TO_CALLER;

		if (transfers && at->address != hook &&
		    at->target - decoded->address >= decoded->size)
			return false;
	}
	return decoded->whole;
}
