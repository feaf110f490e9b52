// One walk over a value's type makes three things that must agree: the trace's type for it, the
// steps that fill that in, and the fetches that the steps read from.
#include "record/values/extraction.h"
#include "symbols/convention.h"
#include "trace/note.h"

// What is beyond these is left out, and shown as dots.
enum { MOST_ELEMENTS = 16, MOST_STEPS_PER_VALUE = 256, LARGEST_BLOCK = 4096, MOST_VALUES = 128 };
enum { WORD = sizeof(uint64_t), NO_WORD = 0xff, EXTENDED_BYTES = 10 };
// What a string can always have, however much the others have taken.
enum { SHORT_STRING = 128 };

struct compiler {
	struct extraction *extraction;
	const struct extraction_options *options;
	size_t last_step; // that the current value may have
	size_t fetched_bytes;
	unsigned depth;
};

// The bytes that hold a value: a few registers, or a fetched block.
struct holder {
	uint8_t area;
	uint8_t words[MOST_PLACES]; // of the registers, or NO_WORD
	uint8_t unit; // the bytes of the value that each stands for. Only a word of them is held
	uint32_t size; // of the block
	struct reach reach; // of the block
};

static uint32_t compile_value(struct compiler *compiler, const struct data_type *type,
			      const struct holder *holder, uint64_t bit_offset, unsigned bits);

static void add_step(struct compiler *compiler, struct extraction_step step)
{
	array_push(&compiler->extraction->steps, step);
}

static uint32_t add_type(const struct compiler *compiler, struct value_type type)
{
	return trace_writer_add_type(compiler->options->writer, &type);
}

// Takes over the members.
static uint32_t add_whole_type(const struct compiler *compiler, struct value_type *type)
{
	uint32_t id = add_type(compiler, *type);

	array_free(&type->members);
	return id;
}

static uint32_t add_unknown(struct compiler *compiler)
{
	add_step(compiler, (struct extraction_step){ STEP_CONSTANT });
	return 0;
}

// Gives its area, or 0 if there can be no more.
static uint8_t add_fetch(struct compiler *compiler, enum fetch_kind kind, struct reach reach,
			 size_t size)
{
	size_t left = subtract_or_zero(MOST_FETCHED_BYTES - MOST_FETCHES * LARGEST_BLOCK,
				       compiler->fetched_bytes);

	if (compiler->extraction->fetches.count == MOST_FETCHES)
		return 0;
	if (kind == FETCH_STRING || kind == FETCH_STD_STRING) {
		size = MIN(size, MAX(left, SHORT_STRING));
		compiler->fetched_bytes += size;
	}
	array_push(&compiler->extraction->fetches, (struct fetch){ reach, kind, size });
	return compiler->extraction->fetches.count;
}

static bool hold_block(struct compiler *compiler, enum fetch_kind kind, struct reach reach,
		       size_t size, struct holder *block)
{
	*block = (struct holder){ .size = MIN(size, LARGEST_BLOCK), .reach = reach };
	block->area = add_fetch(compiler, kind, reach, block->size);
	return block->area;
}

// Sets the step's area, offset and size. False if the holder lacks some of those bytes.
static bool aim(struct extraction_step *step, const struct holder *holder, uint64_t offset,
		uint64_t size)
{
	step->area = holder->area;
	step->size = size;
	step->offset = offset;
	if (holder->area || !size)
		return size && offset + size <= holder->size;

	size_t first = offset / holder->unit, last = (offset + size - 1) / holder->unit;

	if (holder->unit != WORD && offset % holder->unit + size > MIN(holder->unit, WORD))
		return false;
	if (last >= MOST_PLACES || holder->words[first] == NO_WORD ||
	    holder->words[last] != holder->words[first] + last - first)
		return false;
	step->offset = (size_t)holder->words[first] * WORD + offset % holder->unit;
	return true;
}

// Where the pointer at that offset of the holder points.
static bool reach_through(const struct holder *holder, uint64_t offset, struct reach *reach)
{
	struct extraction_step step;

	if (!aim(&step, holder, offset, WORD))
		return false;
	if (!holder->area) {
		*reach = (struct reach){ step.offset / WORD };
		return offset % WORD == 0;
	}
	*reach = holder->reach;
	if (reach->hop_count == MOST_HOPS)
		return false;
	reach->hops[reach->hop_count++] = reach->offset + offset;
	reach->offset = 0;
	return true;
}

static uint32_t compile_string(struct compiler *compiler, enum fetch_kind kind, struct reach reach)
{
	uint8_t area = add_fetch(compiler, kind, reach, compiler->options->longest_string);

	if (!area)
		return add_unknown(compiler);
	add_step(compiler, (struct extraction_step){ STEP_STRING, area });
	return add_type(compiler, (struct value_type){ VALUE_STRING, kind == FETCH_STRING ?
									     FORMAT_STRING :
									     FORMAT_STD_STRING });
}

static uint32_t add_enum_type(const struct compiler *compiler, const struct data_type *type)
{
	struct value_type made = { VALUE_ENUM, type->is_flags ? FORMAT_FLAGS : FORMAT_ENUM,
				   type->size, (char *)type->name };

	array_for_each(member, &type->members)
		array_push(&made.members,
			   (struct type_member){ (char *)member->name, 0, member->constant });
	return add_whole_type(compiler, &made);
}

static uint32_t add_integer_type(const struct compiler *compiler, const struct data_type *type)
{
	static const struct value_type plain[] = {
		[DATA_SIGNED] = { VALUE_SIGNED, FORMAT_DECLARED },
		[DATA_UNSIGNED] = { VALUE_UNSIGNED, FORMAT_DECLARED },
		[DATA_BOOLEAN] = { VALUE_BOOLEAN, FORMAT_DECLARED },
		[DATA_CHARACTER] = { VALUE_CHARACTER, FORMAT_CHARACTER },
		[DATA_POINTER] = { VALUE_POINTER, FORMAT_POINTER },
	};

	if (type->kind == DATA_ENUM)
		return add_enum_type(compiler, type);
	return add_type(compiler,
			(struct value_type){ plain[type->kind].kind,
					     (uint8_t)type->format ?: plain[type->kind].format,
					     type->size });
}

static bool is_integer(const struct data_type *type)
{
	return (type->kind >= DATA_SIGNED && type->kind <= DATA_ENUM) || type->kind == DATA_POINTER;
}

static enum step_operation operation_for(const struct data_type *type)
{
	if (type->kind == DATA_POINTER)
		return STEP_POINTER;
	return type->kind == DATA_UNSIGNED || type->kind == DATA_BOOLEAN ? STEP_UNSIGNED :
									   STEP_SIGNED;
}

static bool add_integer_step(struct compiler *compiler, const struct data_type *type,
			     const struct holder *holder, uint64_t bit_offset, uint64_t bits)
{
	struct extraction_step step = { operation_for(type), .shift = bit_offset % 8 };

	bits = bits ?: 8ULL * type->size;
	step.bits = bits;
	step.is_signed = step.operation == STEP_SIGNED && !type->is_unsigned;
	if (!bits || step.shift + bits > 64 ||
	    !aim(&step, holder, bit_offset / 8, (step.shift + bits + 7) / 8))
		return false;
	add_step(compiler, step);
	return true;
}

static uint32_t compile_float(struct compiler *compiler, const struct data_type *type,
			      const struct holder *holder, uint64_t offset)
{
	struct extraction_step step = { STEP_BYTES };
	size_t size = type->is_extended ? EXTENDED_BYTES : type->size;

	if ((size != sizeof(float) && size != sizeof(double) && !type->is_extended) ||
	    !aim(&step, holder, offset, size))
		return add_unknown(compiler);
	add_step(compiler, step);
	return add_type(compiler, (struct value_type){ VALUE_FLOAT, FORMAT_FLOAT, size });
}

static size_t open_group(struct compiler *compiler, const struct holder *holder)
{
	compiler->depth++;
	add_step(compiler, (struct extraction_step){ STEP_OPEN, holder->area });
	return compiler->extraction->steps.count;
}

static void close_group(struct compiler *compiler, size_t start)
{
	struct extraction *extraction = compiler->extraction;

	compiler->depth--;
	extraction->steps.items[start - 1].argument = extraction->steps.count - start;
	add_step(compiler, (struct extraction_step){ STEP_CLOSE });
}

static bool has_room(const struct compiler *compiler, const struct holder *holder,
		     uint64_t bit_offset)
{
	return compiler->extraction->steps.count < compiler->last_step &&
	       compiler->depth < DEEPEST_GROUP &&
	       (!holder->area || holder->size < LARGEST_BLOCK || bit_offset / 8 < holder->size);
}

static uint32_t compile_struct(struct compiler *compiler, const struct data_type *type,
			       const struct holder *holder, uint64_t bit_offset)
{
	struct value_type made = { VALUE_STRUCT, FORMAT_STRUCT, type->size, (char *)type->name };
	size_t start = open_group(compiler, holder);
	bool is_cut = type->is_incomplete;

	array_for_each(member, &type->members) {
		uint64_t at = bit_offset + member->bit_offset;

		is_cut = !has_room(compiler, holder, at);
		if (is_cut)
			break;
		if (!member->is_hidden)
			array_push(&made.members,
				   (struct type_member){ (char *)member->name,
							 compile_value(compiler, member->type,
								       holder, at,
								       member->bit_size) });
	}
	if (is_cut)
		array_push(&made.members, (struct type_member){});
	close_group(compiler, start);
	return add_whole_type(compiler, &made);
}

static uint32_t compile_characters(struct compiler *compiler, const struct data_type *type,
				   const struct holder *holder, uint64_t offset)
{
	struct extraction_step step = { STEP_CHARACTERS };
	size_t held = holder->area ? subtract_or_zero(holder->size, offset) : type->count;

	if (!aim(&step, holder, offset, MIN(type->count, held)))
		return add_unknown(compiler);
	// If the block ends first, a string that fills it counts as cut.
	step.argument =
		MIN(compiler->options->longest_string, (size_t)step.size - (held < type->count));
	add_step(compiler, step);
	return add_type(compiler, (struct value_type){ VALUE_STRING, FORMAT_STRING });
}

// The elements have one type, so the array ends before one that would need another.
static uint32_t compile_array(struct compiler *compiler, const struct data_type *type,
			      const struct holder *holder, uint64_t bit_offset)
{
	struct extraction *extraction = compiler->extraction;
	struct type_member element = {};
	size_t start = open_group(compiler, holder);

	for (uint64_t i = 0; i < MIN(type->count, MOST_ELEMENTS); i++) {
		size_t steps = extraction->steps.count, fetches = extraction->fetches.count;
		uint64_t at = bit_offset + 8 * i * type->element->size;

		if (!has_room(compiler, holder, at))
			break;

		uint32_t id = compile_value(compiler, type->element, holder, at, 0);

		if (i && id != element.type) {
			extraction->steps.count = steps;
			extraction->fetches.count = fetches;
			break;
		}
		element.type = id;
	}
	close_group(compiler, start);
	return add_type(compiler, (struct value_type){ VALUE_ARRAY, .size = type->count,
						       .members = { &element, 1 } });
}

// Gives the id of its type in the trace. `bits` is 0, but for a bit field.
static uint32_t compile_value(struct compiler *compiler, const struct data_type *type,
			      const struct holder *holder, uint64_t bit_offset, unsigned bits)
{
	uint64_t offset = bit_offset / 8;
	struct reach reach = holder->reach;

	if (is_integer(type) && add_integer_step(compiler, type, holder, bit_offset, bits))
		return add_integer_type(compiler, type);
	if (type->kind == DATA_FLOAT)
		return compile_float(compiler, type, holder, offset);
	if (type->kind == DATA_STRING && reach_through(holder, offset, &reach))
		return compile_string(compiler, FETCH_STRING, reach);
	if (type->kind == DATA_STD_STRING && holder->area && offset < holder->size) {
		reach.offset += offset;
		return compile_string(compiler, FETCH_STD_STRING, reach);
	}
	if (type->kind == DATA_STRUCT)
		return compile_struct(compiler, type, holder, bit_offset);
	if (type->kind == DATA_ARRAY && type->element->kind == DATA_CHARACTER && type->count)
		return compile_characters(compiler, type, holder, offset);
	if (type->kind == DATA_ARRAY)
		return compile_array(compiler, type, holder, bit_offset);
	return add_unknown(compiler);
}

static uint32_t compile_followed(struct compiler *compiler, const struct wanted_value *value,
				 const struct holder *holder)
{
	struct type_member target = {};
	struct holder block;
	struct reach reach;

	if (!reach_through(holder, 0, &reach) ||
	    !hold_block(compiler, FETCH_BLOCK, reach, value->target->size, &block) ||
	    !add_integer_step(compiler, value->parameter.type, holder, 0, 0))
		return add_unknown(compiler);

	size_t start = open_group(compiler, &block);

	target.type = compile_value(compiler, value->target, &block, 0, 0);
	close_group(compiler, start);
	return add_type(compiler, (struct value_type){ VALUE_POINTER, FORMAT_POINTER, WORD,
						       .members = { &target, 1 } });
}

static uint32_t compile_indirect(struct compiler *compiler, const struct data_type *type,
				 const struct holder *holder)
{
	struct holder block;
	struct reach reach;

	if (!reach_through(holder, 0, &reach))
		return add_unknown(compiler);
	if (type->kind == DATA_STD_STRING)
		return compile_string(compiler, FETCH_STD_STRING, reach);
	if (!hold_block(compiler, FETCH_BLOCK, reach, type->size, &block))
		return add_unknown(compiler);
	return compile_value(compiler, type, &block, 0, 0);
}

static uint32_t compile_constant(struct compiler *compiler, const struct parameter *parameter)
{
	const struct data_type *type = parameter->type;
	enum step_operation operation = operation_for(type);
	uint64_t value = extend_integer(parameter->constant, type->size,
					operation != STEP_SIGNED || type->is_unsigned);

	if (!is_integer(type))
		return add_unknown(compiler);
	add_step(compiler, (struct extraction_step){ STEP_CONSTANT,
						     .argument = operation == STEP_SIGNED ?
									 fold_sign((int64_t)value) :
									 value });
	if (operation == STEP_POINTER) // the empty name of its symbol
		add_step(compiler, (struct extraction_step){ STEP_CONSTANT });
	return add_integer_type(compiler, type);
}

static size_t passed_size(const struct parameter *parameter)
{
	return parameter->is_indirect ? WORD : parameter->type->size;
}

// How many of its places a value uses.
static size_t place_count(const struct parameter *parameter)
{
	size_t unit = parameter->place_bytes ?: WORD;

	return MIN(subtract_or_zero(passed_size(parameter), 1) / unit + 1, MOST_PLACES);
}

static bool hold_parameter(struct compiler *compiler, const struct parameter *parameter,
			   struct holder *holder)
{
	const struct place *places = parameter->places;

	if (places->kind == PLACE_FLOAT_STACK)
		return hold_block(compiler, FETCH_FLOAT_STACK, (struct reach){}, EXTENDED_BYTES,
				  holder);
	if (places->kind == PLACE_STACK)
		return hold_block(compiler, FETCH_BLOCK,
				  (struct reach){ BASE_STACK, .offset = places->index * WORD },
				  passed_size(parameter), holder);
	*holder = (struct holder){ .unit = parameter->place_bytes ?: WORD };
	memset(holder->words, NO_WORD, sizeof(holder->words));
	for (size_t i = 0; i < place_count(parameter); i++) {
		if (places[i].kind == PLACE_INTEGER)
			holder->words[i] = places[i].index;
		if (places[i].kind == PLACE_VECTOR)
			holder->words[i] = compiler->extraction->plan.integers + places[i].index;
	}
	// An empty struct has no place, and needs none.
	return places[0].kind || places[1].kind || parameter->type->is_empty;
}

static uint32_t compile_wanted(struct compiler *compiler, const struct wanted_value *value)
{
	const struct parameter *parameter = &value->parameter;
	struct holder holder;

	compiler->last_step = compiler->extraction->steps.count + MOST_STEPS_PER_VALUE;
	if (parameter->is_constant)
		return compile_constant(compiler, parameter);
	if (!hold_parameter(compiler, parameter, &holder))
		return add_unknown(compiler);
	if (value->target)
		return compile_followed(compiler, value, &holder);
	if (parameter->is_indirect)
		return compile_indirect(compiler, parameter->type, &holder);
	return compile_value(compiler, parameter->type, &holder, 0, 0);
}

static void count_registers(struct capture_plan *plan, const struct wanted_value *value)
{
	for (size_t i = 0; i < place_count(&value->parameter); i++) {
		struct place place = value->parameter.places[i];

		if (place.kind == PLACE_INTEGER)
			plan->integers = MAX(plan->integers, place.index + 1);
		if (place.kind == PLACE_VECTOR)
			plan->vectors = MAX(plan->vectors, place.index + 1);
	}
	// The quickest way to return copies the first of each.
	if (spec_is_result(&value->spec)) {
		plan->integers = MAX(plan->integers, 1);
		plan->vectors = MAX(plan->vectors, 1);
	}
}

static char *name_of(const struct wanted_value *value, size_t position)
{
	const struct value_spec *spec = &value->spec;

	if (spec_is_result(spec))
		return xstrdup("retval");
	if (value->parameter.name)
		return xstrdup(value->parameter.name);
	return xasprintf("%sarg%zu", spec->subject == SPEC_FLOAT_ARGUMENT ? "fp" : "",
			 spec->number ?: position + 1);
}

void extraction_compile(struct extraction *extraction, const struct wanted_values *values,
			const struct extraction_options *options)
{
	struct compiler compiler = { extraction, options };
	struct value_type note = { VALUE_STRUCT };
	_cleanup_strings_ struct strings names = {};

	array_for_each(value, values)
		count_registers(&extraction->plan, value);
	for (size_t i = 0; i < MIN(values->count, MOST_VALUES); i++) {
		const struct wanted_value *value = &values->items[i];
		bool has_number = !spec_is_result(&value->spec) && !value->parameter.is_indirect;

		array_push(&names, name_of(value, i));
		array_push(&note.members,
			   (struct type_member){
				   names.items[i], compile_wanted(&compiler, value),
				   has_number ? convention_number_of(value->parameter.places[0]) :
						0 });
	}
	extraction->plan.fetch_count = extraction->fetches.count;
	// A call with nothing to copy would have no values, not even constants.
	if (values->count && !extraction->plan.vectors)
		extraction->plan.integers = MAX(extraction->plan.integers, 1);
	extraction->type = values->count ? add_whole_type(&compiler, &note) : 0;
}
