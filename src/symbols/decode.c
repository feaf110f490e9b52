#include "symbols/decode.h"

#include <capstone/capstone.h>

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_BRANCH, FLOW_JUMP, FLOW_RETURN, FLOW_TRAP };

// Registers are bits, in the order of `registers`.
struct instruction {
	uint64_t address;
	uint64_t target; // of a direct call or jump, or 0
	uint64_t slot; // of one through a variable, or 0
	enum flow flow;
	uint8_t size;
	uint16_t reads;
	uint16_t replaces; // written whole
	uint16_t through; // the register that is called or jumped to
};

struct decoded {
	uint64_t address;
	size_t size;
	bool whole; // every byte was understood
	ARRAY(struct instruction) instructions;
};

#define LEGACY(x)                                                                                \
	{                                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H \
	}
#define INDEX(x)                                                        \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

// Each with its parts, widest first.
static const x86_reg registers[][5] = {
	LEGACY(A),   LEGACY(D),	   INDEX(DI),	 INDEX(SI),    LEGACY(C),
	NUMBERED(8), NUMBERED(9),  NUMBERED(10), NUMBERED(11), LEGACY(B),
	INDEX(BP),   NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

enum { RESULT_REGISTERS = 0x03, ARGUMENT_REGISTERS = 0x7e, CLOBBERED_REGISTERS = 0x1ff };

static uint16_t register_bit(unsigned name, size_t parts)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers) && name != X86_REG_INVALID; i++) {
		for (size_t part = 0; part < parts; part++) {
			if (registers[i][part] == name)
				return 1 << i;
		}
	}
	return 0;
}

static enum flow flow_of(csh capstone, const cs_insn *raw)
{
	if (raw->id == X86_INS_JMP)
		return FLOW_JUMP;
	if (raw->id == X86_INS_UD2 || raw->id == X86_INS_HLT || raw->id == X86_INS_INT3)
		return FLOW_TRAP;
	if (cs_insn_group(capstone, raw, CS_GRP_CALL))
		return FLOW_CALL;
	if (cs_insn_group(capstone, raw, CS_GRP_RET))
		return FLOW_RETURN;
	return cs_insn_group(capstone, raw, CS_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
}

static struct instruction describe(csh capstone, const cs_insn *raw)
{
	struct instruction instruction = { .address = raw->address,
					   .flow = flow_of(capstone, raw),
					   .size = raw->size };
	const cs_x86_op *operands = raw->detail->x86.operands;
	uint8_t read_count = 0, written_count = 0;
	cs_regs read, written;

	cs_regs_access(capstone, raw, read, &read_count, written, &written_count);
	for (size_t i = 0; i < read_count && raw->id != X86_INS_NOP; i++)
		instruction.reads |= register_bit(read[i], 5);
	// Capstone lists the operand of `test` as written.
	for (size_t i = 0; i < written_count && raw->id != X86_INS_TEST; i++)
		instruction.replaces |= register_bit(written[i], 2);
	if (raw->id == X86_INS_XOR && operands[0].type == X86_OP_REG &&
	    operands[1].type == X86_OP_REG && operands[0].reg == operands[1].reg)
		instruction.reads = 0;

	if (instruction.flow == FLOW_NEXT || instruction.flow >= FLOW_RETURN)
		return instruction;
	if (operands[0].type == X86_OP_IMM)
		instruction.target = operands[0].imm;
	if (operands[0].type == X86_OP_REG)
		instruction.through = register_bit(operands[0].reg, 1);
	if (operands[0].type == X86_OP_MEM && operands[0].mem.base == X86_REG_RIP)
		instruction.slot = raw->address + raw->size + operands[0].mem.disp;
	return instruction;
}

struct decoded *decode_function(const uint8_t *code, uint64_t address, size_t size)
{
	static csh capstone;
	struct decoded *decoded = xcalloc(1, sizeof(*decoded));

	decoded->address = address;
	decoded->size = size;
	if (!capstone && (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK ||
			  cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON) != CS_ERR_OK))
		return decoded;

	cs_insn *raw = must_have_memory(cs_malloc(capstone));

	while (cs_disasm_iter(capstone, &code, &size, &address, raw))
		array_push(&decoded->instructions, describe(capstone, raw));
	decoded->whole = size == 0;
	cs_free(raw, 1);
	return decoded;
}

void decoded_free(struct decoded *decoded)
{
	array_free(&decoded->instructions);
	free(decoded);
}

static int compare_address(const void *address, const void *instruction)
{
	return compare_values(*(const uint64_t *)address,
			      ((const struct instruction *)instruction)->address);
}

static const struct instruction *instruction_at(const struct decoded *decoded, uint64_t address)
{
	if (!decoded->instructions.count)
		return NULL;
	return bsearch(&address, decoded->instructions.items, decoded->instructions.count,
		       sizeof(struct instruction), compare_address);
}

bool decoded_has_instruction(const struct decoded *decoded, uint64_t address)
{
	return instruction_at(decoded, address);
}

// A search through the instructions that a loaded value can reach.
struct search {
	const struct decoded *decoded;
	uint16_t value; // the register that holds it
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
	const struct instruction *target = instruction_at(search->decoded, at->target);
	uint16_t value = search->value;
	bool jumps = at->flow == FLOW_JUMP || at->flow == FLOW_BRANCH;
	bool leaves = at->flow == FLOW_CALL || (jumps && !target);

	if (at->through == value)
		search->called = true;
	else if ((at->reads & value) || (leaves && (value & ARGUMENT_REGISTERS)))
		return false;
	if (at->flow == FLOW_RETURN)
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
	const struct instruction *load = instruction_at(decoded, address);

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
		bool transfers = at->flow != FLOW_NEXT && at->flow < FLOW_RETURN;

		if (transfers && at->address != hook &&
		    at->target - decoded->address >= decoded->size)
			return false;
	}
	return decoded->whole;
}

void decoded_list_transfers(const struct decoded *decoded, struct transfers *transfers)
{
	array_for_each(each, &decoded->instructions) {
		bool is_call = each->flow == FLOW_CALL;

		if (is_call ||
		    (each->flow == FLOW_JUMP && each->target - decoded->address >= decoded->size))
			array_push(transfers,
				   (struct transfer){ each->address, each->address + each->size,
						      each->target, each->slot, is_call });
	}
}
