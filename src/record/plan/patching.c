#include "record/plan/patching.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/hosts.h"

// PATTERN[@MODULE]. uftrace reads `-P !name` as `-U name`.
static struct error *parse_rule(const struct filter_options *options, char *text,
				struct patch_rule *rule, struct blame *blame)
{
	char *module = text;

	strsep(&module, "@");
	if (*text == '!') {
		rule->option = 'U';
		text++;
	}
	if (!*text)
		return error_hint(error_usage("no function is named"),
				  "give a name or a pattern; '.' matches every function");
	if (module && (!*module || strpbrk(module, ",=@")))
		return blame_on(
			blame, module + strcspn(module, ",=@"),
			error_hint(error_usage("'%s' is not the name of a module", module),
				   "write FUNCTION@MODULE, such as .@libfoo; actions go with -T"));
	rule->module = module ? xstrdup(path_name(module)) : NULL;
	rule->matches_all = text_equal(text, options->match == MATCH_GLOB ? "*" : ".");
	return pattern_parse(&rule->pattern, text, options->match, options->demangle, blame);
}

struct parser {
	struct patching *patching;
	const struct filter_options *options;
	char option;
};

static struct error *add_rule(void *context, char *text, struct blame *blame)
{
	const struct parser *parser = context;
	struct patching *patching = parser->patching;

	array_push(&patching->rules, (struct patch_rule){ .option = parser->option });
	TRY(parse_rule(parser->options, text, array_last(&patching->rules), blame));
	patching->patches |= array_last(&patching->rules)->option == 'P';
	return NULL;
}

struct error *patching_init(struct patching *patching, const struct record_options *options)
{
	*patching = (struct patching){ .demangle = options->filters.demangle };
	array_for_each(given, &options->patches)
		TRY(parse_parts(given->option == 'P' ? "-P" : "-U", given->text, ";", add_rule,
				&(struct parser){ patching, &options->filters, given->option }));
	return NULL;
}

void patching_deinit(struct patching *patching)
{
	array_for_each(rule, &patching->rules) {
		pattern_deinit(&rule->pattern);
		free(rule->module);
		free(rule->near);
	}
	array_free(&patching->rules);
	free(patching->interpreter);
}

void patching_warn_unmatched(const struct patching *patching)
{
	array_for_each(rule, &patching->rules) {
		const char *text = rule->pattern.text;

		if (rule->matched)
			continue;
		if (rule->module && !rule->found_module) {
			log_warning("-%c '%s': no module named '%s' was loaded", rule->option, text,
				    rule->module);
			log_detail("give the start of its file name; -v lists the modules");
			continue;
		}
		log_warning("-%c '%s' matches no function of %s", rule->option, text,
			    rule->module		  ?:
				    patching->interpreted ? "an extension" :
							    "the program");
		if (rule->near)
			log_detail("did you mean %s?", rule->near);
		if (!rule->module && rule->option == 'P' && patching->interpreted)
			log_detail("to patch the interpreter itself, give --language=none");
		else if (!rule->module && rule->option == 'P')
			log_detail("for a function of a library, write: -P '%s@LIBRARY'", text);
	}
}

void patching_adapt(const struct patching *patching, struct plan_site *site)
{
	if (site->quirk || (site->kind != SITE_MOVED && !site->slot))
		return;
	if (patching->host_needs & HOST_FRAME_REGISTER)
		site->quirk = QUIRK_READS_RETURN;
	else if (patching->host_needs & HOST_CALLERS)
		site->quirk = QUIRK_CHECKS_CALLER;
}
