#include "filter/pattern.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

// regcomp() takes time and memory that grow with the product of nested repetitions, and
// recurses on nested groups.
enum { LONGEST_REGEX = 4096, MOST_REPETITIONS = 1000, LONGEST_SEARCHED = 256 };

static bool is_too_complex(const char *text)
{
	uint64_t product = 1;
	// How many repetitions lie on each other: in the last item, and at most in each open group.
	uint16_t height = 0, heights[LONGEST_REGEX + 1] = {}, *group = heights;

	if (strlen(text) > LONGEST_REGEX)
		return true;
	for (const char *at = text; *at && product <= MOST_REPETITIONS; at++) {
		if (*at == '{' || (*at == ',' && isdigit((unsigned char)at[1])))
			product *= MIN(strtoull(at + 1, NULL, 10), MOST_REPETITIONS + 1) ?: 1;
		if (*at == '(')
			*++group = 0;
		if (*at == ')' && group > heights)
			height = *group--;
		else
			height = strchr("+*?", *at) ? height + 1 : 0;
		*group = MAX(*group, height);
		// After an anchor, the time grows far faster than the doubling that each causes.
		if (at > text && strchr("+*?", *at) && strchr("+*?)}", at[-1]))
			product *= height > 2 ? 8 : 2;
	}
	return product > MOST_REPETITIONS;
}

// C++ names such as `operator[]` and `A::operator++` are not meant as expressions.
static bool names_operator(const char *text)
{
	const char *word = strstr(text, "operator");

	if (!word || strcspn(text, ".?*+^$|[") < (size_t)(word - text))
		return false;
	word += strlen("operator");
	return *word == ' ' || text_equal(word, "(cast)") ||
	       !word[strspn(word, "+-*/%^&|~!=<>,()[]")];
}

struct error *pattern_init(struct pattern *pattern, const char *text, enum match_type type,
			   enum demangle_style style)
{
	*pattern = (struct pattern){ .text = demangle(text, style) };
	if (!text_equal(text, pattern->text) || !strpbrk(text, ".?*+-^$|()[]{}") ||
	    names_operator(text))
		return NULL;
	pattern->is_glob = type == MATCH_GLOB;
	if (pattern->is_glob)
		return NULL;
	if (is_too_complex(text))
		return error_hint(
			error_usage("the pattern '%.60s' is too long, or repeats too much", text),
			"split it into several options");

	_cleanup_free_ regex_t *regex = xcalloc(1, sizeof(*regex));
	int code = *text == '*' ? REG_BADRPT : regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (code == 0) {
		pattern->regex = take_ptr(regex);
		return NULL;
	}
	// A full signature is a name, whatever it is as an expression.
	if (style == DEMANGLE_FULL && strchr(text, '(') && strchr(text, ')'))
		return NULL;
	regerror(code, regex, reason, sizeof(reason));
	return error_hint(error_usage("'%s' is not a regular expression: %s", text, reason),
			  "put \\ before a special character, or use --match=glob for wildcards");
}

void pattern_deinit(struct pattern *pattern)
{
	if (pattern->regex)
		regfree(pattern->regex);
	free(pattern->regex);
	free(pattern->text);
}

static bool is_expression(const char *text, size_t length)
{
	_cleanup_free_ char *part = xstrndup(text, length);
	regex_t regex;

	if (*part == '*' || is_too_complex(part) || regcomp(&regex, part, REG_EXTENDED | REG_NOSUB))
		return false;
	regfree(&regex);
	return true;
}

// regcomp() names no place, so this looks for the longest start that it takes.
static size_t find_mistake(const char *text)
{
	size_t length = strnlen(text, LONGEST_SEARCHED);

	while (length && !is_expression(text, length))
		length--;
	return length < LONGEST_SEARCHED ? length : 0;
}

struct error *pattern_parse(struct pattern *pattern, const char *text, enum match_type type,
			    enum demangle_style style, struct blame *blame)
{
	struct error *err = pattern_init(pattern, text, type, style);

	return err ? blame_on(blame, text + find_mistake(text), err) : NULL;
}

bool name_is_called(const char *name, const char *given)
{
	// Where Ruby, Perl and Tcl put what a script defines at its top.
	static const char *const outermost[] = { "", "Object.", "main::", "::" };

	for (size_t i = 0; i < ARRAY_SIZE(outermost); i++) {
		if (text_starts_with(name, outermost[i]) &&
		    text_equal(name + strlen(outermost[i]), given))
			return true;
	}
	return false;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (name_is_called(name, pattern->text))
		return true;
	if (pattern->is_glob)
		return fnmatch(pattern->text, name, 0) == 0;
	return pattern->regex && regexec(pattern->regex, name, 0, NULL, 0) == 0;
}

char *pattern_stem(const struct pattern *pattern)
{
	const char *start = pattern->text + strspn(pattern->text, "^.*");
	size_t length = strcspn(start, "(<") ?: strlen(start);

	while (length && strchr("$.*", start[length - 1]))
		length--;
	return length ? xstrndup(start, length) : xstrdup(pattern->text);
}
