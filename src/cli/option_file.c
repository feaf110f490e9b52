#include "cli/option_file.h"

#include <ctype.h>
#include <iconv.h>

#include "base/file.h"
#include "base/text.h"

enum { LARGEST_FILE = 16 << 20 };

#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

// PowerShell and Notepad write UTF-16, which starts with a byte order mark.
static struct error *decode(const uint8_t *bytes, size_t size, char **ret)
{
	bool is_wide = size >= 2 &&
		       (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	size_t room = 2 * size;
	_cleanup_free_ char *text = xcalloc(room + 1, 1);
	char *in = (char *)bytes, *out = text;

	if (is_wide) {
		iconv_t converter = iconv_open("UTF-8", "UTF-16");

		if (converter == (iconv_t)-1)
			return error_hint(error_usage("it is in UTF-16"), "save it as UTF-8");
		iconv(converter, &in, &size, &out, &room);
		iconv_close(converter);
	} else if (size) {
		out = mempcpy(text, bytes, size);
		size = 0;
	}
	if (size || strlen(text) != (size_t)(out - text))
		return error_hint(error_usage("it is not text"), "save it as UTF-8");
	*ret = take_ptr(text);
	return NULL;
}

// The length of the separator at `at`, or 0.
static size_t separator_length(const char *at)
{
	if (isspace((unsigned char)*at) || (*at == '\\' && (at[1] == '\n' || at[1] == '\r')))
		return 1;
	if (text_starts_with(at, UTF8_BOM))
		return strlen(UTF8_BOM);
	return text_starts_with(at, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

static size_t line_of(const char *text, const char *at)
{
	size_t line = 1;

	for (; text < at; text++)
		line += *text == '\n' || (*text == '\r' && text[1] != '\n');
	return line;
}

static struct error *read_word(const char *text, const char **cursor, struct strings *words)
{
	_cleanup_buffer_ struct buffer word = {};
	const char *at = *cursor;

	while (*at && !separator_length(at)) {
		if (*at != '"' && *at != '\'') {
			buffer_put_bytes(&word, at++, 1);
			continue;
		}

		size_t length = strcspn(at + 1, *at == '"' ? "\"\r\n" : "'\r\n");

		if (at[1 + length] != *at)
			return error_hint(error_usage("line %zu: the quote %c is not closed",
						      line_of(text, at), *at),
					  "close it on the same line");
		buffer_put_bytes(&word, at + 1, length);
		at += length + 2;
	}
	buffer_put_string(&word, "");
	array_push(words, (char *)take_ptr(word.items));
	*cursor = at;
	return NULL;
}

struct error *option_file_split(const uint8_t *bytes, size_t size, struct strings *words)
{
	_cleanup_free_ char *text = NULL;

	TRY(decode(bytes, size, &text));
	for (const char *at = text; *at;) {
		if (separator_length(at))
			at += separator_length(at);
		else if (*at == '#')
			at += strcspn(at, "\r\n");
		else
			TRY(read_word(text, &at, words));
	}
	return NULL;
}

struct error *option_file_read(const char *path, struct strings *words)
{
	_cleanup_buffer_ struct buffer contents = {};

	if (!read_file(path, LARGEST_FILE, &contents))
		return error_as(ERROR_USAGE,
				error_hint(error_errno("cannot read the option file %s", path),
					   "give --opt-file a text file of options"));

	struct error *err = option_file_split(contents.items, contents.count, words);

	return err ? error_wrap(err, "%s", path) : NULL;
}
