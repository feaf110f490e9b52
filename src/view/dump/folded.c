// Folded stacks, which flamegraph.pl and its kin read: "main;parse;read 12".
#include <inttypes.h>

#include "base/log.h"
#include "base/quote.h"
#include "base/units.h"
#include "view/dump/formats.h"
#include "view/format.h"

enum { MOST_SAMPLES = 1000000 };

// A name that ends in a blank and a number would read as the first count of a differential line.
static char *quote_frame(const char *name)
{
	static const char *const plain[128] = { [';'] = "\\x3b" };
	static const char *const no_blanks[128] = { [';'] = "\\x3b", [' '] = "\\x20" };
	const char *blank = strrchr(name, ' ');
	bool ends_in_number = blank && !blank[strspn(blank, " 0123456789.")];

	return quote_with(name, "", ends_in_number ? no_blanks : plain);
}

// As uftrace does: the shortest power of ten from 1 us to 1 s that gives a thread few enough.
static uint64_t choose_sample_time(const struct dump *dump, const struct call_node *root)
{
	const char *elapsed = catalog_text(dump->catalog, "elapsed");
	double run = elapsed ? strtod(elapsed, NULL) * NS_PER_SECOND :
			       (double)root->numbers.total.sum;
	uint64_t period = NS_PER_US;

	while (period < NS_PER_SECOND && run > (double)period * MOST_SAMPLES)
		period *= 10;
	return period;
}

// Time too short for a sample of its own goes to the caller, so that the widths add up.
static uint64_t count_samples(const struct call_node *node, uint64_t period)
{
	uint64_t samples = node->numbers.total.sum / period;

	call_node_for_each_child(child, node)
		samples = subtract_or_zero(samples, child->numbers.total.sum / period);
	return samples;
}

void dump_folded(struct dump *dump)
{
	_cleanup_call_tree_ struct call_tree tree;
	struct buffer *stack = &dump->text;
	ARRAY(size_t) lengths = {}; // by depth: how much of `stack` comes before a node's children
	bool any = false;

	dump_call_tree(dump, &tree);
	array_extend(&lengths, 1);

	uint64_t period = dump->options->sample_time ?: choose_sample_time(dump, tree.items);

	for (size_t i = 1; i < tree.count && !dump->out->failure; i++) {
		const struct call_node *node = &tree.items[i];
		const struct label *name = dump_label(dump, node->function, quote_frame);
		uint64_t samples = count_samples(node, period);

		stack->count = lengths.items[node->depth - 1];
		buffer_put_bytes(stack, name->text, name->length);
		if (samples) {
			output_bytes(dump->out, (char *)stack->items, stack->count);

			char *at = put_literal(begin_line(dump->out), " ");

			output_commit(dump->out, put_literal(format_decimal(at, samples, 0), "\n"));
			any = true;
		}
		array_push(stack, ';');
		array_extend(&lengths, node->depth + 1UL);
		lengths.items[node->depth] = stack->count;
	}
	array_free(&lengths);
	if (!any && tree.count > 1) {
		log_warning("no call path took as long as one sample, which is %" PRIu64 " ns",
			    period);
		log_detail("give a shorter --sample-time, such as 1ns");
	}
}
