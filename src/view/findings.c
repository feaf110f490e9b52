#include "view/findings.h"

#include "base/text.h"

enum { TOPIC_WIDTH = 21, VERDICT_WIDTH = 8 };

static void print_line(const char *text, struct output *out)
{
	_cleanup_free_ char *printable = text_printable(text);

	output_printf(out, "%s\n", printable);
}

void print_findings(const struct findings *findings, struct output *out)
{
	static const char *const verdicts[] = {
		[VERDICT_YES] = "yes",
		[VERDICT_PARTLY] = "partly",
		[VERDICT_NO] = "no",
	};

	array_for_each(finding, findings) {
		if (finding->verdict != VERDICT_HEADING)
			output_printf(out, "  %-*s%-*s", TOPIC_WIDTH, finding->topic, VERDICT_WIDTH,
				      verdicts[finding->verdict]);
		else if (finding != findings->items)
			output_string(out, "\n");
		print_line(finding->text->message, out);
		for (size_t i = 0; i < finding->text->hint_count; i++) {
			output_repeat(out, ' ', 2 + TOPIC_WIDTH + VERDICT_WIDTH);
			print_line(finding->text->hints[i], out);
		}
	}
}
