#include "view/page/page.h"

#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/outline.h"
#include "analysis/threads.h"
#include "base/quote.h"
#include "view/format.h"

// A bar of a histogram is a quarter of a power of two.
enum { FLAME_NODES = 80000, BUCKETS_PER_BAR = BUCKETS_PER_POWER / 4 };

// Built from the files beside this one.
extern const char page_markup[], page_style[], page_script[];

struct page {
	struct selection *selection;
	const struct catalog *catalog;
	struct output *out;
	struct profile profile;
	struct outline outline;
	struct call_tree tree;
	uint32_t *namesakes;
	uint32_t *numbers; // by namesake: its place in the page's list of functions
};

static void put_text(struct output *out, const char *text)
{
	_cleanup_free_ char *quoted = quote_json(text ?: "");

	output_string(out, quoted);
}

static void put_numbers(struct output *out, bool is_first, const uint64_t *numbers, size_t count)
{
	char *at = output_reserve(out, count * FORMAT_BYTES);

	for (size_t i = 0; i < count; i++) {
		if (i || !is_first)
			*at++ = ',';
		at = format_decimal(at, numbers[i], 0);
	}
	output_commit(out, at);
}

#define PUT_NUMBERS(out, is_first, ...)                         \
	put_numbers(out, is_first, (uint64_t[]){ __VA_ARGS__ }, \
		    ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static uint64_t elapsed(const struct page *page, uint64_t time)
{
	return subtract_or_zero(time, page->selection->time_zero);
}

static void put_facts(const struct page *page)
{
	static const char *const keys[] = { "command", "date", "version", "cpu", "stopped" };
	_cleanup_free_ char *program = stream_program_name(page->catalog, 0);

	output_string(page->out, "\"program\":");
	put_text(page->out, program);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		output_printf(page->out, ",\"%s\":", keys[i]);
		put_text(page->out, catalog_text(page->catalog, keys[i]));
	}

	output_printf(page->out,
		      ",\"lost\":%" PRIu64 ",\"hasGaps\":%s,\"filtered\":%s,\"threshold\":%" PRIu64
		      ",\"depthLimit\":%d",
		      catalog_number(page->catalog, "lost_calls"),
		      trace_has_gaps(page->selection->trace) ? "true" : "false",
		      page->selection->is_filtered ? "true" : "false", page->outline.threshold,
		      OUTLINE_DEPTH);
}

static void put_histogram(struct output *out, const struct histogram *histogram)
{
	bool is_first = true;

	output_string(out, ",\"bars\":[");
	for (size_t bar = 0; bar < histogram->size; bar += BUCKETS_PER_BAR) {
		uint64_t count = 0;

		for (size_t i = 0; i < BUCKETS_PER_BAR; i++)
			count += histogram->counts[bar + i];
		if (!count)
			continue;
		PUT_NUMBERS(out, is_first, histogram_bucket_start(histogram->first + bar),
			    histogram_bucket_start(histogram->first + bar + BUCKETS_PER_BAR),
			    count);
		is_first = false;
	}
	output_string(out, "]");
}

static void put_function(const struct page *page, size_t index)
{
	const struct profile_row *row = &page->profile.rows[index];
	const struct profile_details *details = &page->profile.details[index];
	const struct call_place *slowest = &page->outline.slowest[page->namesakes[row->function]];
	struct output *out = page->out;

	output_string(out, "{\"name\":");
	put_text(out, selection_marked_name(page->selection, row->function));
	output_string(out, ",\"source\":");
	put_text(out, selection_source(page->selection, row->function));
	output_string(out, ",\"numbers\":[");
	PUT_NUMBERS(out, true, row->calls, row->total, row->self,
		    row->calls ? details->total.sum / row->calls : 0, details->total.least,
		    profile_percentile(details, 500), profile_percentile(details, 900),
		    profile_percentile(details, 990), details->total.most);
	output_string(out, "],\"slowest\":[");
	if (slowest->found)
		PUT_NUMBERS(out, true, slowest->stream, slowest->depth,
			    elapsed(page, slowest->start));
	output_string(out, "]");
	put_histogram(out, &details->histogram);
	output_string(out, "}");
}

// A call that the profile does not count, such as one cut off by a range, still needs its name.
static bool *find_shown_functions(const struct page *page)
{
	bool *shown = xcalloc(page->catalog->functions.count, sizeof(*shown));

	for (size_t i = 0; i < page->outline.stream_count; i++) {
		array_for_each(span, &page->outline.streams[i])
			shown[span->function] = true;
	}
	array_for_each(node, &page->tree) {
		if (node->depth)
			shown[page->namesakes[node->function]] = true;
	}
	return shown;
}

static void put_functions(struct page *page)
{
	_cleanup_free_ bool *shown = find_shown_functions(page);
	uint32_t count = 0;

	output_string(page->out, ",\n\"functions\":[");
	for (size_t i = 0; i < page->profile.row_count; i++) {
		uint32_t function = page->namesakes[page->profile.rows[i].function];

		if (!page->profile.rows[i].seen && !shown[function])
			continue;
		output_string(page->out, count ? ",\n" : "");
		page->numbers[function] = count++;
		put_function(page, i);
	}
	output_string(page->out, "]");
}

static void put_spans(const struct page *page, const struct spans *spans)
{
	uint64_t ends[OUTLINE_DEPTH + 1] = {};

	array_for_each(span, spans) {
		uint64_t start = elapsed(page, span->start);

		PUT_NUMBERS(page->out, span == spans->items, span->depth,
			    page->numbers[span->function],
			    subtract_or_zero(start, ends[span->depth]), span->duration, span->calls,
			    span->hidden);
		ends[span->depth] = start + span->duration;
	}
}

static void put_threads(const struct page *page)
{
	bool is_first = true;

	output_string(page->out, ",\n\"threads\":[");
	for (size_t i = 0; i < page->outline.stream_count; i++) {
		const struct stream *stream = &page->catalog->streams.items[i];

		if (!page->outline.streams[i].count)
			continue;
		output_printf(page->out, "%s{\"stream\":%zu,\"pid\":%d,\"tid\":%d,\"name\":",
			      is_first ? "" : ",\n", i, stream->pid, stream->tid);
		put_text(page->out, stream->name);
		output_string(page->out, ",\"spans\":[");
		put_spans(page, &page->outline.streams[i]);
		output_string(page->out, "]}");
		is_first = false;
	}
	output_string(page->out, "]");
}

static int compare_descending(const void *a, const void *b)
{
	return compare_values(*(const uint64_t *)b, *(const uint64_t *)a);
}

// The least total that leaves at most FLAME_NODES nodes.
static uint64_t choose_least_total(const struct call_tree *tree)
{
	if (tree->count <= FLAME_NODES)
		return 0;

	_cleanup_free_ uint64_t *totals = xcalloc(tree->count, sizeof(*totals));

	for (size_t i = 0; i < tree->count; i++)
		totals[i] = tree->items[i].numbers.total.sum;
	qsort(totals, tree->count, sizeof(*totals), compare_descending);
	return totals[FLAME_NODES] + 1;
}

static bool is_drawn(const struct call_node *node, uint64_t least_total)
{
	return node->numbers.total.sum >= least_total && node->depth <= OUTLINE_DEPTH;
}

// The children that are not drawn become one.
static void put_merged_children(const struct page *page, const struct call_node *node,
				uint64_t least_total, bool *is_first)
{
	const struct call_node *largest = NULL;
	uint64_t total = 0, calls = 0, paths = 0;

	call_node_for_each_child(child, node) {
		if (is_drawn(child, least_total))
			continue;
		if (!largest || child->numbers.total.sum > largest->numbers.total.sum)
			largest = child;
		total += child->numbers.total.sum;
		calls += child->numbers.calls;
		paths += child->size;
	}
	if (!largest)
		return;
	PUT_NUMBERS(page->out, *is_first, node->depth,
		    page->numbers[page->namesakes[largest->function]], total, calls, paths);
	*is_first = false;
}

static void put_flame(const struct page *page)
{
	const struct call_node *root = page->tree.items;
	uint64_t least_total = choose_least_total(&page->tree);
	bool is_first = true;

	output_string(page->out, ",\n\"flame\":[");
	put_merged_children(page, root, least_total, &is_first);
	for (const struct call_node *node = root + 1; node < root + root->size;) {
		if (!is_drawn(node, least_total)) {
			node += node->size;
			continue;
		}
		PUT_NUMBERS(page->out, is_first, node->depth - 1,
			    page->numbers[page->namesakes[node->function]], node->numbers.total.sum,
			    node->numbers.calls, 0);
		is_first = false;
		put_merged_children(page, node++, least_total, &is_first);
	}
	output_string(page->out, "]");
}

static void put_document(struct page *page)
{
	struct output *out = page->out;
	const char *style = strstr(page_markup, "</head>"), *scripts = strstr(style, "</body>");

	output_bytes(out, page_markup, style - page_markup);
	output_printf(out, "<style>\n%s</style>\n", page_style);
	output_bytes(out, style, scripts - style);
	output_string(out, "<script id=\"data\" type=\"application/json\">{");
	put_facts(page);
	put_functions(page);
	put_threads(page);
	put_flame(page);
	output_printf(out, "}</script>\n<script>\n%s</script>\n%s", page_script, scripts);
}

void page_write(struct selection *selection, struct output *out)
{
	struct page page = {
		.selection = selection,
		.catalog = &selection->trace->catalog,
		.out = out,
		.namesakes = selection_namesakes(selection),
		.numbers = xcalloc(selection->trace->catalog.functions.count, sizeof(uint32_t)),
	};

	profile_init(&page.profile, selection, (struct profile_options){ .histograms = true });
	call_tree_init(&page.tree, selection,
		       (struct tree_options){ TREE_MERGED, .no_self_extremes = true });
	outline_init(&page.outline, selection, &page.profile);
	put_document(&page);

	outline_deinit(&page.outline);
	call_tree_deinit(&page.tree);
	profile_deinit(&page.profile);
	free(page.namesakes);
	free(page.numbers);
}
