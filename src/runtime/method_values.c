#include "runtime/method_values.h"

#include "runtime/capture.h"
#include "runtime/events.h"

static size_t text_length_of(const struct simple_value *value)
{
	size_t length = value->length, most = process.settings.methods.longest_string;

	if (value->kind != SIMPLE_STRING && value->kind != SIMPLE_CUT_STRING)
		return length < METHOD_TEXT_BYTES ? length : METHOD_TEXT_BYTES;
	if (length <= most)
		return length;
	// Not in the middle of a character.
	while (most && (value->text[most] & 0xc0) == 0x80)
		most--;
	return most;
}

// Appends the value's words if they fit before `end`, and gives their number either way.
static size_t put_value(uint64_t *at, const uint64_t *end, const struct simple_value *value)
{
	bool is_text = value->kind >= SIMPLE_STRING;
	size_t length = is_text ? text_length_of(value) : value->kind ? sizeof(uint64_t) : 0;
	size_t count = 1 + round_up(length, sizeof(uint64_t)) / sizeof(uint64_t);
	bool is_cut = value->kind == SIMPLE_STRING && length < value->length;

	if (at + count > end)
		return count;
	at[count - 1] = 0;
	at[0] = SIMPLE_HEADER(is_cut ? SIMPLE_CUT_STRING : value->kind, length);
	memcpy(at + 1, is_text ? value->text : (const char *)&value->integer, length);
	return count;
}

size_t method_values_put(uint64_t *words, size_t room, const struct simple_value *all,
			 uint32_t wanted)
{
	size_t count = 0;

	for (uint32_t left = wanted; left; left &= left - 1)
		count += put_value(words + (count < room ? count : room), words + room,
				   &all[__builtin_ctz(left)]);
	return count;
}

void method_values_log(struct thread *thread, uint32_t code, struct method_values values)
{
	uint64_t *words = capture_room();
	size_t count =
		words ? method_values_put(words, MOST_CAPTURE_WORDS, values.all, values.wanted) : 0;

	if (count <= MOST_CAPTURE_WORDS - READING_KINDS * READING_WORDS)
		events_log_words(thread, code, words, count);
}
