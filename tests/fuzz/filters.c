// Parses arbitrary filters, triggers, argument specs and time ranges, and matches names against
// them.
//
// The input's first byte picks the kind of pattern and of demangling, and lenience. Each line after
// it is an option's letter and its value.
#include "filter/filters.h"

#include "abi/arch/x86_64.h"
#include "base/text.h"
#include "fuzz.h"

static const char *const names[] = {
	"main",
	"",
	"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab",
	"_ZN5space5Thing3getEi",
	"_ZNSt6vectorIiSaIiEEixEm",
	"_ZN4core3fmt5write17h0123456789abcdefE",
	"caf\xc3\xa9\xff",
};

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	fuzz_silence_warnings();
	return 0;
}

static void match_names(struct filters *filters)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct treatment treatment =
			filters_match(filters, names[i], "/lib/libc.so.6", i & 1);

		struct value_specs specs = {};

		fuzz_check(!(treatment.action.flags & ~filters->actions));
		fuzz_check(!(treatment.captures & ~filters->captures));
		fuzz_check(treatment.condition.argument <= INTEGER_REGISTERS);
		filters_list_values(filters, names[i], "/lib/libc.so.6", i & 1, &specs);
		array_for_each(spec, &specs) {
			fuzz_check(spec->size <= MOST_STACK_WORDS * sizeof(uint64_t));
			fuzz_check(spec->places[0].index < MOST_STACK_WORDS);
		}
		array_free(&specs);
	}
	filters_warn_unmatched(filters, names, ARRAY_SIZE(names));
}

// Every mistake in a rule comes with a line that points at it.
static bool is_refused(struct error *err)
{
	fuzz_check(!err || (err->hint_count >= 2 &&
			    text_equal(err->hints[1] + strspn(err->hints[1], " "), "^")));
	return fuzz_failed(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum demangle_style styles[] = { DEMANGLE_SIMPLE, DEMANGLE_FULL,
						      DEMANGLE_NONE };

	if (!size)
		return 0;

	struct filter_options options = {
		.match = data[0] & 1 ? MATCH_GLOB : MATCH_REGEX,
		.demangle = styles[data[0] / 2 % ARRAY_SIZE(styles)],
		.lenient = data[0] & 0x80,
	};
	_cleanup_free_ char *text = xstrndup((const char *)data + 1, size - 1);
	_cleanup_strings_ struct strings lines = {};
	_cleanup_filters_ struct filters filters;

	text_split(text, "\n", &lines);
	array_for_each(line, &lines) {
		if (**line == 'r')
			fuzz_failed(parse_time_range(*line + 1, &options));
		else if (**line && strchr("FNCHTLARWs", **line))
			array_push(&options.rules, (struct rule_text){ **line, *line + 1 });
	}
	if (!is_refused(filters_init(&filters, &options)))
		match_names(&filters);
	array_free(&options.rules);
	return 0;
}
