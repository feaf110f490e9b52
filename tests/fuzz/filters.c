// Parses arbitrary filters, triggers and time ranges, and matches names against them.
//
// The input's first byte picks the kind of pattern and of demangling. Each line after it is an
// option's letter and its value.
#include "filter/filters.h"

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

		fuzz_check(!(treatment.action.flags & ~filters->actions));
	}
	filters_warn_unmatched(filters, names, ARRAY_SIZE(names));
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
	};
	_cleanup_free_ char *text = xstrndup((const char *)data + 1, size - 1);
	_cleanup_strings_ struct strings lines = {};
	_cleanup_filters_ struct filters filters;

	text_split(text, "\n", &lines);
	array_for_each(line, &lines) {
		if (**line == 'r')
			fuzz_failed(parse_time_range(*line + 1, &options));
		else if (**line && strchr("FNCHT", **line))
			array_push(&options.rules, (struct rule_text){ **line, *line + 1 });
	}
	if (!fuzz_failed(filters_init(&filters, &options)))
		match_names(&filters);
	array_free(&options.rules);
	return 0;
}
