#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

#include "base/bytes.h"

size_t text_character_length(const char *bytes, size_t size)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *text = (const uint8_t *)bytes;

	if (*text < 0x80)
		return *text >= 0x20 && *text != 0x7f;
	if (*text < 0xc2 || *text > 0xf4)
		return 0;

	size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t code = *text & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if (i == size || !text_continues_character(bytes[i]))
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	bool invalid = code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool breaks_xml = code == 0xfffe || code == 0xffff;

	return invalid || reorders || breaks_xml ? 0 : length;
}

size_t text_count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !text_continues_character(*text);
	return count;
}

char *text_encode_character(char *at, uint32_t code)
{
	static const uint8_t first_bytes[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*at++ = (char)(first_bytes[following] | code >> (6 * following));
	while (following--)
		*at++ = (char)(0x80 | (code >> (6 * following) & 0x3f));
	return at;
}

char *text_printable(const char *text)
{
	struct buffer copy = {};

	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		size_t length = text_character_length((const char *)at, SIZE_MAX);
		char escape[5];

		if (length)
			buffer_put_bytes(&copy, at, length);
		else
			buffer_put_bytes(&copy, escape, sprintf(escape, "\\x%02x", *at));
		at += MAX(length, 1);
	}
	buffer_put_string(&copy, "");
	return (char *)copy.items;
}

void text_split(const char *text, const char *separators, struct strings *parts)
{
	while (*text) {
		const char *end = text + strcspn(text, separators);
		const char *next = *end ? end + 1 : end;

		while (text < end && isspace((unsigned char)*text))
			text++;
		while (end > text && isspace((unsigned char)end[-1]))
			end--;
		if (end > text)
			array_push(parts, xstrndup(text, end - text));
		text = next;
	}
}

char *text_join(char *const *words, size_t count, const char *separator)
{
	struct buffer joined = {};

	for (size_t i = 0; i < count; i++) {
		buffer_put_text(&joined, i ? separator : "");
		buffer_put_text(&joined, words[i]);
	}
	buffer_put_string(&joined, "");
	return (char *)joined.items;
}

enum { LONGEST_COMPARED = 128 };

// Insertions, deletions, changes and swaps of neighbours cost one each. Case is ignored.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST_COMPARED + 1] = {};

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool differs = strncasecmp(a + i - 1, b + j - 1, 1) != 0;

			row[j] = MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

// SIZE_MAX when the candidate is too far off. One that contains the word ranks after typos.
static size_t nearness(const char *word, const char *candidate)
{
	size_t word_length = strlen(word), length = strlen(candidate);
	size_t allowed = MIN(word_length / 4 + 1, 4);

	if (length <= LONGEST_COMPARED && length <= word_length + allowed &&
	    word_length <= length + allowed) {
		size_t distance = edit_distance(word, word_length, candidate, length);

		if (distance <= allowed)
			return distance;
	}
	return word_length >= 3 && strcasestr(candidate, word) ? allowed + length : SIZE_MAX;
}

void suggestions_offer(struct suggestions *suggestions, const char *candidate)
{
	size_t distance = nearness(suggestions->word, candidate);
	typeof(&suggestions->best[0]) best = suggestions->best;
	size_t last = ARRAY_SIZE(suggestions->best) - 1;

	for (size_t i = 0; i <= last && distance != SIZE_MAX; i++) {
		if (best[i].text && text_equal(best[i].text, candidate))
			return;
		if (!best[i].text || distance < best[i].distance) {
			free(best[last].text);
			memmove(&best[i + 1], &best[i], (last - i) * sizeof(*best));
			best[i].text = xstrdup(candidate);
			best[i].distance = distance;
			return;
		}
	}
}

char *suggestions_finish(struct suggestions *suggestions)
{
	char *list = take_ptr(suggestions->best[0].text);
	size_t count = ARRAY_SIZE(suggestions->best);

	for (size_t i = 1; i < count && suggestions->best[i].text; i++) {
		_cleanup_free_ char *earlier = list, *text = take_ptr(suggestions->best[i].text);
		bool last = i + 1 == count || !suggestions->best[i + 1].text;

		list = xasprintf("%s%s%s", earlier, last ? " or " : ", ", text);
	}
	return list;
}
