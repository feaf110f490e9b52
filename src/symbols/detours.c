// A jump overwrites a function's first instructions, and a copy of them runs in their place. So
// nothing may lead into the overwritten bytes. For each function, the first of these that works:
//
//   1. Copy enough to take in every branch that leads there, as for a small loop.
//   2. Copy the least, and point those branches at the copy.
//   3. Overwrite less, with a short jump: a hop.
//
// A hop, like a short branch, does not reach far. It leads to a relay: a full jump in bytes nearby
// that never run. Those are padding, or the rest of what a neighbour had copied. A neighbour has
// more copied for the purpose, if need be.
#include "symbols/detours.h"

// What happens to one function. Offsets count from where its finding lets a patch start.
struct choice {
	uint64_t relay; // where its hop leads, or 0
	uint8_t covered; // the instructions that are copied
	uint8_t head_taken; // of those bytes, by its own jump and by relays
	uint8_t padding_taken; // from the far end
	bool hooked;
	bool settled; // `covered` may not grow
	bool tied;
};

// A branch that stays where it is, and leads into covered bytes.
struct stray {
	size_t function;
	struct instruction branch;
	uint64_t relay; // if it is short
};

struct builder {
	const struct elf_file *file;
	const uint8_t *wishes;
	struct finding *findings;
	struct choice *choices;
	ARRAY(struct stray) strays;
	struct instructions code; // of function `decoded`
	size_t decoded;
	size_t decoded_bytes;
};

static const struct symbol *symbol_of(const struct builder *builder, size_t index)
{
	return &builder->file->functions.items[index];
}

static uint64_t start_of(const struct builder *builder, size_t index)
{
	return symbol_of(builder, index)->address + builder->findings[index].start;
}

static uint64_t size_of(const struct builder *builder, size_t index)
{
	return symbol_of(builder, index)->size - builder->findings[index].start;
}

// The function's landing, if that signs its return address. Otherwise NULL.
static const uint8_t *signing_of(const struct builder *builder, size_t index)
{
	size_t length = builder->findings[index].start;
	const uint8_t *landing = length ? elf_file_code_at(builder->file,
							   symbol_of(builder, index)->address,
							   length) :
					  NULL;

	return landing && instruction_signs_return(landing) ? landing : NULL;
}

// A branch of its own that leads here or further is a loop. One that signs again is a new call.
static uint64_t first_label_of(const struct builder *builder, size_t index)
{
	return signing_of(builder, index) ? start_of(builder, index) :
					    symbol_of(builder, index)->address;
}

// Puts in builder->code at least the instructions that begin in the first `bytes`, as far as they
// can be decoded.
static void decode(struct builder *builder, size_t index, uint64_t bytes)
{
	uint64_t start = start_of(builder, index), size = size_of(builder, index);
	const uint8_t *code = elf_file_code_at(builder->file, start, size);
	struct instruction next;

	if (builder->decoded != index)
		builder->code.count = builder->decoded_bytes = 0;
	builder->decoded = index;
	for (size_t *at = &builder->decoded_bytes; code && *at < MIN(bytes, size);
	     *at += next.length) {
		if (!instruction_decode(code + *at, size - *at, start + *at, &next))
			break;
		array_push(&builder->code, next);
	}
}

static bool is_own_target(struct builder *builder, size_t index, uint64_t address)
{
	decode(builder, index, UINT64_MAX);
	array_for_each(at, &builder->code) {
		if (at->target == address)
			return true;
	}
	return false;
}

// The length of the instructions that `wanted` bytes would cover, or 0 with the reason.
static size_t cover(struct builder *builder, size_t index, size_t wanted, enum refusal *reason)
{
	const struct finding *finding = &builder->findings[index];
	uint64_t size = size_of(builder, index);
	size_t covered = 0;
	bool reached = true;

	*reason = REFUSAL_TOO_SHORT;
	if (wanted > size + finding->padding)
		return 0;
	*reason = REFUSAL_ENTERED;
	if (wanted > finding->first_entrance)
		return 0;
	decode(builder, index, wanted);
	for (size_t i = 0; covered < MIN(wanted, size); i++) {
		*reason = REFUSAL_UNMOVABLE;
		if (i == builder->code.count)
			return 0;

		struct instruction at = builder->code.items[i];

		covered += at.length;
		// A call returns to the original.
		if ((at.traits & TRAIT_UNMOVABLE) || (at.flow == FLOW_CALL && covered < wanted))
			return 0;
		// What nothing seems to lead to is where an exception lands.
		*reason = REFUSAL_ENTERED;
		if (!reached && !(at.traits & TRAIT_PADDING) &&
		    !is_own_target(builder, index, at.address))
			return 0;
		reached = at.flow < FLOW_JUMP && (reached || !(at.traits & TRAIT_PADDING));
	}
	return covered <= finding->first_entrance ? covered : 0;
}

static bool is_stray(const struct builder *builder, size_t index, size_t covered,
		     const struct instruction *at)
{
	uint64_t end = start_of(builder, index) + covered;

	return instruction_jumps(at) && at->address >= end && at->target < end &&
	       at->target >= first_label_of(builder, index);
}

// As cover(), and with so much more that no branch is left astray.
static size_t cover_loops(struct builder *builder, size_t index, size_t wanted)
{
	enum refusal reason;

	for (size_t covered; (covered = cover(builder, index, wanted, &reason));) {
		if (builder->findings[index].first_target >= covered)
			return covered;
		decode(builder, index, UINT64_MAX);
		wanted = 0;
		array_for_each(at, &builder->code) {
			if (is_stray(builder, index, covered, at))
				wanted = instruction_end(at) - start_of(builder, index);
		}
		if (!wanted)
			return covered;
	}
	return 0;
}

static bool hop_reaches(uint64_t from, uint64_t to)
{
	return to + HOP_BACK >= from && to <= from + HOP_AHEAD;
}

static uint64_t take_padding(struct builder *builder, size_t index, uint64_t from)
{
	struct choice *choice = &builder->choices[index];
	uint64_t size = size_of(builder, index);
	uint64_t end = size + builder->findings[index].padding - choice->padding_taken;
	uint64_t relay = start_of(builder, index) + end - JUMP_BYTES;

	// A short function's own jump may reach into its padding.
	if (end < MAX(size, JUMP_BYTES) + JUMP_BYTES || !hop_reaches(from, relay) ||
	    builder->findings[index].refusal == REFUSAL_GENERATED)
		return 0;
	choice->padding_taken += JUMP_BYTES;
	return relay;
}

static uint64_t take_head(struct builder *builder, size_t index, uint64_t from)
{
	struct choice *choice = &builder->choices[index];
	size_t taken = choice->head_taken ?: JUMP_BYTES, wanted = taken + JUMP_BYTES;
	uint64_t relay = start_of(builder, index) + taken;

	if (builder->wishes[index] == WISH_UNTOUCHED || builder->findings[index].refusal ||
	    choice->settled || wanted > size_of(builder, index) || !hop_reaches(from, relay))
		return 0;

	size_t covered = cover_loops(builder, index, wanted);

	if (!covered)
		return 0;
	choice->covered = covered;
	choice->head_taken = wanted;
	choice->tied = true;
	return relay;
}

typedef uint64_t relay_source(struct builder *builder, size_t index, uint64_t from);

// For a short jump of function `index` that ends at `from`. 0 if there is none.
static uint64_t find_relay_in(struct builder *builder, size_t index, uint64_t from,
			      relay_source *take)
{
	size_t count = builder->file->functions.count;
	uint64_t relay = 0;

	while (index && symbol_of(builder, index)->address + HOP_BACK > from)
		index--;
	for (; !relay && index < count && symbol_of(builder, index)->address <= from + HOP_AHEAD;
	     index++)
		relay = take(builder, index, from);
	return relay;
}

static uint64_t find_relay(struct builder *builder, size_t index, uint64_t from)
{
	return find_relay_in(builder, index, from, take_padding) ?:
		       find_relay_in(builder, index, from, take_head);
}

static bool gather_strays(struct builder *builder, size_t index, size_t covered)
{
	size_t first = builder->strays.count;

	decode(builder, index, UINT64_MAX);
	array_for_each(at, &builder->code) {
		if (is_stray(builder, index, covered, at))
			array_push(&builder->strays, (struct stray){ index, *at, 0 });
	}
	for (size_t i = first; i < builder->strays.count; i++) {
		struct stray *stray = &builder->strays.items[i];

		if (moved_code_is_in_reach(&stray->branch))
			continue;
		if (stray->branch.length == HOP_BYTES)
			stray->relay = find_relay(builder, index, instruction_end(&stray->branch));
		if (!stray->relay) {
			builder->strays.count = first;
			return false;
		}
	}
	return true;
}

static enum refusal choose_the_hard_way(struct builder *builder, size_t index)
{
	struct choice *choice = &builder->choices[index];
	size_t strays = builder->strays.count;
	enum refusal reason, unused;
	size_t covered = cover(builder, index, JUMP_BYTES, &reason);
	uint64_t relay = 0;

	choice->settled = true;
	if (!covered || !gather_strays(builder, index, covered)) {
		reason = covered ? REFUSAL_ENTERED : reason;
		covered = cover_loops(builder, index, HOP_BYTES) ?:
				  cover(builder, index, HOP_BYTES, &unused);
		if (covered && gather_strays(builder, index, covered))
			relay = find_relay(builder, index, start_of(builder, index) + HOP_BYTES);
		if (!relay) {
			builder->strays.count = strays;
			return reason;
		}
	}
	choice->relay = relay;
	choice->covered = covered;
	choice->hooked = choice->tied = true;
	return REFUSAL_NONE;
}

// The return of a moved call is mispredicted, which costs more than a hop.
static void spare_call(struct builder *builder, size_t index)
{
	struct choice *choice = &builder->choices[index];
	uint64_t start = start_of(builder, index);
	bool has_call = false;

	decode(builder, index, choice->covered);
	array_for_each(at, &builder->code)
		has_call |= at->flow == FLOW_CALL && at->address < start + choice->covered;

	size_t covered = has_call ? cover_loops(builder, index, HOP_BYTES) : 0;

	if (covered && covered < choice->covered &&
	    (choice->relay = find_relay_in(builder, index, start + HOP_BYTES, take_padding))) {
		choice->covered = covered;
		choice->tied = true;
	}
}

static void choose(struct builder *builder)
{
	size_t count = builder->file->functions.count;

	for (size_t i = 0; i < count; i++) {
		if (builder->wishes[i] != WISH_HOOKED || builder->findings[i].refusal)
			continue;
		builder->choices[i].covered = cover_loops(builder, i, JUMP_BYTES);
		builder->choices[i].hooked = builder->choices[i].covered;
		builder->choices[i].settled = !builder->choices[i].covered;
	}
	for (size_t i = 0; i < count; i++) {
		if (builder->wishes[i] == WISH_HOOKED && !builder->findings[i].refusal &&
		    !builder->choices[i].hooked)
			builder->findings[i].refusal = choose_the_hard_way(builder, i);
	}
	for (size_t i = 0; i < count; i++) {
		if (builder->choices[i].hooked && !builder->choices[i].tied)
			spare_call(builder, i);
	}
}

static void add_site(struct detours *detours, const struct elf_file *file, struct plan_site site)
{
	memcpy(site.original, elf_file_code_at(file, site.address, site.length), site.length);
	array_push(&detours->sites, site);
}

// `original` is the short branch that stands there, or NULL for a new jump.
static void add_hop(struct detours *detours, const struct elf_file *file, uint64_t address,
		    const uint8_t *original, uint64_t relay)
{
	add_site(detours, file,
		 (struct plan_site){
			 .address = address,
			 .moved = moved_code_hop(original, (int64_t)(relay - address - HOP_BYTES)),
			 .kind = SITE_HOP,
			 .flags = SITE_TIED,
			 .length = HOP_BYTES,
		 });
}

static void add_stray(struct detours *detours, const struct builder *builder,
		      const struct stray *stray, const struct moved_place *places)
{
	const struct instruction *branch = &stray->branch;
	const struct elf_file *file = builder->file;
	struct plan_site site = { .address = branch->address,
				  .kind = SITE_BRANCH,
				  .flags = SITE_TIED,
				  .length = branch->length };
	size_t target = 0;

	while (builder->code.items[target].address < branch->target)
		target++;
	site.moved = places[target].start;
	if (stray->relay) {
		add_hop(detours, file, branch->address,
			elf_file_code_at(file, branch->address, HOP_BYTES), stray->relay);
		site.address = stray->relay;
		site.kind = SITE_DETOUR;
		site.length = JUMP_BYTES;
	}
	add_site(detours, file, site);
}

static void add_function(struct detours *detours, struct builder *builder, size_t index,
			 struct moved_place *places)
{
	const struct choice *choice = &builder->choices[index];
	uint64_t start = start_of(builder, index);
	struct plan_site site = {
		.address = choice->relay ?: start,
		.function = choice->hooked ? index : 0,
		.moved = choice->hooked ? moved_code_leave_stub(&detours->moved,
								signing_of(builder, index)) :
					  detours->moved.bytes.count,
		.kind = choice->hooked ? SITE_MOVED : SITE_DETOUR,
		.flags = choice->tied ? SITE_TIED : 0,
		.length = JUMP_BYTES,
	};
	size_t count = 0;

	decode(builder, index, choice->covered);
	while (count < builder->code.count &&
	       builder->code.items[count].address < start + choice->covered)
		count++;
	moved_code_append(&detours->moved, builder->code.items, count,
			  elf_file_code_at(builder->file, start, choice->covered),
			  first_label_of(builder, index), places);
	for (size_t i = 0; i < count; i++) {
		if (i)
			array_push(&detours->places,
				   (struct moved_operand){ builder->code.items[i].address,
							   places[i].start });
		if (builder->code.items[i].traits & TRAIT_RELATIVE)
			array_push(&detours->operands,
				   (struct moved_operand){ builder->code.items[i].address,
							   places[i].operand });
	}
	add_site(detours, builder->file, site);
	if (choice->relay)
		add_hop(detours, builder->file, start, NULL, choice->relay);
}

void detours_init(struct detours *detours, const struct elf_file *file, const uint8_t *wishes,
		  struct finding *findings)
{
	_cleanup_free_ struct choice *choices = xcalloc(file->functions.count, sizeof(*choices));
	struct builder builder = { file, wishes, findings, choices, .decoded = SIZE_MAX };
	struct moved_place places[FURTHEST_PATCH] = {};

	*detours = (struct detours){};
	choose(&builder);
	for (size_t i = 0, stray = 0; i < file->functions.count; i++) {
		if (choices[i].covered)
			add_function(detours, &builder, i, places);
		for (; stray < builder.strays.count && builder.strays.items[stray].function == i;
		     stray++)
			add_stray(detours, &builder, &builder.strays.items[stray], places);
	}
	array_free(&builder.strays);
	array_free(&builder.code);
}

void detours_deinit(struct detours *detours)
{
	buffer_deinit(&detours->moved.bytes);
	array_free(&detours->moved.fixups);
	array_free(&detours->sites);
	array_free(&detours->operands);
	array_free(&detours->places);
}

bool detours_find_place(const struct detours *detours, uint64_t address, uint32_t *moved)
{
	const struct moved_operand *place = array_find(&detours->places, address, address);

	*moved = place ? place->moved : 0;
	return place;
}

void detours_follow(const struct detours *detours, struct plan_site *site)
{
	const struct moved_operand *operand =
		array_find(&detours->operands, address, site->address);

	if (!operand)
		return;
	site->address = operand->moved;
	site->flags |= SITE_IN_MOVED_CODE;
	// The copy of a call pushes its return address, and then jumps.
	if (site->kind == SITE_GOT_CALL)
		site->kind = SITE_GOT_JUMP;
}
