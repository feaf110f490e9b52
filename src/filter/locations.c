#include "filter/locations.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

struct parser {
	struct locations *locations;
	enum match_type match;
};

static struct error *parse_location(struct location *location, char *text, enum match_type match,
				    struct blame *blame)
{
	char *rest = text;

	strsep(&rest, "@");
	for (char *word; (word = cut_part(&rest, ","));) {
		if (text_equal(word, "hide"))
			location->hides = true;
		else if (location->module || strchr(word, '='))
			return blame_on(
				blame, word,
				error_hint(error_usage("a location has no action '%s'", word),
					   "after the @ can come hide, and a module"));
		else
			location->module = xstrdup(word);
	}
	for (size_t end = strlen(text); end > 1 && text[end - 1] == '/';)
		text[--end] = 0;
	while (text_starts_with(text, "./"))
		text += 2;
	if (!*text)
		return error_hint(error_usage("no location is named"),
				  "give a source file, a directory or a pattern");
	// As an expression, a name such as `c++` or `a.c` would match more than was meant.
	if (*text == '.' || strpbrk(text, "?*^$|()[]{}"))
		return pattern_parse(&location->pattern, text, match, DEMANGLE_NONE, blame);
	location->pattern.text = xstrdup(text);
	return NULL;
}

static struct error *add_location(void *context, char *text, struct blame *blame)
{
	const struct parser *parser = context;
	struct locations *locations = parser->locations;

	array_push(locations, (struct location){});
	TRY(parse_location(array_last(locations), text, parser->match, blame));
	locations->selects |= !array_last(locations)->hides;
	return NULL;
}

struct error *locations_add(struct locations *locations, const char *text, enum match_type match)
{
	return parse_parts("-L", text, ";", add_location, &(struct parser){ locations, match });
}

void locations_deinit(struct locations *locations)
{
	array_for_each(location, locations) {
		pattern_deinit(&location->pattern);
		free(location->module);
	}
	array_free(locations);
}

// Whether `name` is one or more whole parts of the path.
static bool has_parts(const char *path, const char *name)
{
	for (const char *at = path; (at = strstr(at, name)); at++) {
		char next = at[strlen(name)];

		if ((at == path || at[-1] == '/') && (!next || next == '/'))
			return true;
	}
	return false;
}

static bool matches(const struct pattern *pattern, const char *path, size_t base)
{
	return has_parts(path, pattern->text) || pattern_matches(pattern, path) ||
	       pattern_matches(pattern, path + base) || pattern_matches(pattern, path_name(path));
}

bool locations_hide(struct locations *locations, const char *path, size_t base,
		    const char *module_path)
{
	bool selected = !locations->selects, hidden = false;

	locations->saw_source |= !!path;
	array_for_each(location, locations) {
		if (!path || !text_starts_with(path_name(module_path), location->module ?: "") ||
		    !matches(&location->pattern, path, base))
			continue;
		location->matched = true;
		*(location->hides ? &hidden : &selected) = true;
	}
	return hidden || !selected;
}

void locations_warn_unmatched(const struct locations *locations)
{
	array_for_each(location, locations) {
		if (location->matched)
			continue;
		log_warning("-L '%s' matches the source of no traced function",
			    location->pattern.text);
		if (locations->saw_source)
			log_detail("`report --srcline` shows the source of each function");
		else
			log_detail("no source is known: build with -g, and record with --srcline");
	}
}
