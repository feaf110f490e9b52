#include "record/values/extraction.h"

struct area {
	const uint8_t *bytes;
	size_t length;
	enum fetch_outcome outcome;
};

void extraction_deinit(struct extraction *extraction)
{
	array_free(&extraction->fetches);
	array_free(&extraction->steps);
}

static bool take_area(struct raw_words *words, size_t length, struct area *area)
{
	size_t count = (length + sizeof(*words->at) - 1) / sizeof(*words->at);

	if (count > words->count)
		return false;
	area->bytes = (const uint8_t *)words->at;
	area->length = length;
	words->at += count;
	words->count -= count;
	return true;
}

static bool take_fetch(struct raw_words *words, const struct fetch *fetch, struct area *area)
{
	if (!words->count)
		return false;

	uint64_t status = *(const volatile uint64_t *)words->at++;
	size_t length = status >> 2;
	bool is_string = fetch->kind == FETCH_STRING || fetch->kind == FETCH_STD_STRING;

	words->count--;
	area->outcome = status & 3;
	if (area->outcome == FETCH_FAILED)
		return take_area(words, sizeof(uint64_t), area);
	return (is_string ? length <= fetch->size : length == fetch->size) &&
	       take_area(words, length, area);
}

// An area is made of whole words, so there are eight bytes at the start of a field's word.
static inline uint64_t read_integer(const struct extraction_step *step, const uint8_t *bytes)
{
	uint64_t bits = 0;
	unsigned unused = 64 - step->bits;

	if (likely(step->offset % sizeof(bits) == 0))
		memcpy(&bits, bytes + step->offset, sizeof(bits));
	else
		memcpy(&bits, bytes + step->offset, step->size);
	bits <<= unused - step->shift;
	return step->is_signed ? (uint64_t)((int64_t)bits >> unused) : bits >> unused;
}

static void put_string(struct buffer *note, const struct area *area)
{
	uint64_t address;

	if (area->outcome != FETCH_FAILED) {
		note_put_string(note, area->bytes, area->length, area->outcome == FETCH_CUT);
		return;
	}
	memcpy(&address, area->bytes, sizeof(address));
	note_put_missing_string(note, address);
}

static void put_characters(struct buffer *note, const struct extraction_step *step,
			   const uint8_t *bytes)
{
	size_t length = strnlen((const char *)bytes + step->offset, step->size);

	note_put_string(note, bytes + step->offset, MIN(length, step->argument),
			length > step->argument);
}

// Stops at a number whose memory could not be read, which is never inside a group.
static void run_steps(const struct extraction *extraction, const struct area *areas,
		      struct pointers *pointers, uint32_t image, struct buffer *note)
{
	size_t groups[DEEPEST_GROUP] = {}, depth = 0;

	array_for_each(step, &extraction->steps) {
		const struct area *area = &areas[step->area];
		bool failed = area->outcome == FETCH_FAILED;
		uint64_t address;

		if (failed && step->operation != STEP_STRING && step->operation != STEP_OPEN)
			return;
		switch (step->operation) {
		case STEP_SIGNED:
			note_put_signed(note, (int64_t)read_integer(step, area->bytes));
			break;
		case STEP_UNSIGNED:
			note_put_number(note, read_integer(step, area->bytes));
			break;
		case STEP_CONSTANT:
			note_put_number(note, step->argument);
			break;
		case STEP_BYTES:
			buffer_put_bytes(note, area->bytes + step->offset, step->size);
			break;
		case STEP_POINTER:
			address = read_integer(step, area->bytes);
			note_put_pointer(note, address, pointers_name(pointers, image, address));
			break;
		case STEP_STRING:
			put_string(note, area);
			break;
		case STEP_CHARACTERS:
			put_characters(note, step, area->bytes);
			break;
		case STEP_OPEN:
			groups[depth++] = note_begin_group(note);
			step += failed ? step->argument : 0;
			break;
		default:
			note_end_group(note, groups[--depth]);
		}
	}
}

struct plain_extraction extraction_shorten(const struct extraction *extraction)
{
	struct plain_extraction plain = { .length = 1 + extraction->plan.integers +
						    extraction->plan.vectors };
	uint8_t head[NUMBER_MAX_BYTES] = {};

	if (!extraction->type || !capture_plan_is_plain(&extraction->plan) ||
	    extraction->steps.count > ARRAY_SIZE(plain.fields))
		return (struct plain_extraction){};
	array_for_each(step, &extraction->steps) {
		if (step->operation != (step->is_signed ? STEP_SIGNED : STEP_UNSIGNED) ||
		    step->offset % sizeof(uint64_t) || step->shift)
			return (struct plain_extraction){};
		plain.fields[plain.count++] = (struct plain_field){ step->offset / sizeof(uint64_t),
								    64 - step->bits,
								    step->is_signed };
	}
	plain.head_size = encode_number(head, note_head(NOTE_VALUES, extraction->type)) - head;
	memcpy(&plain.head, head, sizeof(plain.head));
	return plain;
}

bool extraction_run(const struct extraction *extraction, struct raw_words *words,
		    struct pointers *pointers, uint32_t image, struct buffer *note)
{
	size_t registers = extraction->plan.integers + extraction->plan.vectors;
	struct area areas[1 + MOST_FETCHES];

	areas[0].outcome = FETCH_WHOLE;
	if (!take_area(words, registers * sizeof(*words->at), &areas[0]))
		return false;
	for (size_t i = 0; i < extraction->fetches.count; i++) {
		if (!take_fetch(words, &extraction->fetches.items[i], &areas[1 + i]))
			return false;
	}
	if (!extraction->type)
		return true;

	size_t start = note->count;

	note_begin(note, NOTE_VALUES, extraction->type);

	size_t head_end = note->count;

	run_steps(extraction, areas, pointers, image, note);
	if (note->count == head_end)
		note->count = start;
	return true;
}
