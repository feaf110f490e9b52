#include "view/graph.h"

#include <inttypes.h>

#include "analysis/lookup.h"
#include "analysis/summary.h"
#include "analysis/threads.h"
#include "base/log.h"
#include "base/text.h"
#include "view/format.h"
#include "view/graph_lines.h"
#include "view/graph_tasks.h"

enum { ALL_CALLER_LEVELS = 3 };

struct graph_job {
	struct selection *selection;
	const struct graph_options *options;
	uint32_t function; // or EVERY_FUNCTION
	struct call_tree tree;
};

static void graph_job_deinit(struct graph_job *job)
{
	call_tree_deinit(&job->tree);
}

static void build_tree(struct graph_job *job, enum tree_roots roots, const struct drawing *drawing)
{
	call_tree_init(&job->tree, job->selection,
		       (struct tree_options){ roots, job->options->nest_fibers,
					      .no_self_extremes =
						      !drawing_has_self_extremes(drawing) });
}

// Returns the root of what is to be drawn, which is either `root` or that of `shaped`.
static const struct call_node *shape(const struct graph_job *job, const struct call_node *root,
				     struct call_tree *shaped)
{
	if (job->options->callers && !job->options->function) {
		call_tree_invert(shaped, root, EVERY_FUNCTION, ALL_CALLER_LEVELS);
	} else if (job->options->callers) {
		if (!call_tree_invert(shaped, root, job->function, CALLER_LEVELS))
			log_warning("only the nearest %d callers on each path are shown",
				    CALLER_LEVELS);
	} else if (job->options->function) {
		call_tree_focus(shaped, root, job->function);
	}
	return shaped->items ?: root;
}

static void print_backtrace(const struct graph_job *job, const struct call_node *node,
			    uint32_t stream, size_t number, struct output *out)
{
	_cleanup_free_ uint32_t *functions = xcalloc(node->depth, sizeof(*functions));
	char time[FORMAT_BYTES];

	*format_nonzero_duration(time, node->numbers.total.sum, out->color) = 0;
	output_printf(out, " backtrace #%zu: hit %" PRIu64 ", time %s\n", number,
		      node->numbers.calls, time);
	for (const struct call_node *at = node; at->depth; at = &job->tree.items[at->parent])
		functions[at->depth - 1] = at->function;
	for (size_t i = 0; i < node->depth; i++)
		output_printf(out, "   [%zu] %s (0x%" PRIx64 ")\n", i,
			      selection_name(job->selection, functions[i]),
			      catalog_address(&job->selection->trace->catalog, stream,
					      functions[i]));
	output_string(out, "\n");
}

// Of the outermost calls. As in uftrace, the last path comes first.
static void print_backtraces(const struct graph_job *job, const struct call_node *root,
			     struct output *out)
{
	ARRAY(const struct call_node *) found = {};

	for (const struct call_node *node = root + 1; node < root + root->size;) {
		if (node->function == job->function)
			array_push(&found, node);
		node += node->function == job->function ? node->size : 1;
	}
	output_string(out, "=============== BACKTRACE ===============\n");
	for (size_t i = 0; i < found.count && !out->failure; i++)
		print_backtrace(job, found.items[found.count - 1 - i], root->stream, i, out);
	array_free(&found);
}

static void print_rule(const struct graph_options *options, struct output *out)
{
	output_string(out, options->callers ? "============= CALLER GRAPH ==============\n" :
					      "========== FUNCTION CALL GRAPH ==========\n");
}

// False if the program has nothing to show.
static bool print_program(const struct graph_job *job, struct drawing drawing,
			  const struct call_node *root, struct output *out)
{
	const struct catalog *catalog = &job->selection->trace->catalog;
	_cleanup_free_ char *program = stream_program_name(catalog, root->stream);
	_cleanup_call_tree_ struct call_tree shaped = {};
	const struct call_node *drawn = shape(job, root, &shaped);
	bool is_whole = !job->options->function;

	if (drawn->size == 1)
		return false;
	output_printf(out, "# Function Call Graph for '%s' (session: %016" PRIx32 ")\n",
		      is_whole ? program : selection_name(job->selection, job->function),
		      catalog->streams.items[root->stream].image);
	if (!is_whole && !job->options->callers)
		print_backtraces(job, root, out);
	print_rule(job->options, out);
	drawing.root_name = is_whole ? program : NULL;
	drawing.stream = root->stream;
	drawing_print(&drawing, drawn, out);
	return true;
}

// As in uftrace, the last program comes first.
static struct error *print_programs(struct graph_job *job, const struct drawing *drawing,
				    struct output *out)
{
	ARRAY(const struct call_node *) roots = {};
	bool any = false;

	if (job->options->function)
		TRY(lookup_function(job->selection, job->options->function, &job->function));
	build_tree(job, TREE_BY_PROGRAM, drawing);
	call_tree_for_each_root(root, &job->tree)
		array_push(&roots, root);
	while (roots.count)
		any |= print_program(job, *drawing, roots.items[--roots.count], out);
	array_free(&roots);
	if (!any && job->options->function)
		return lookup_no_calls(job->selection, job->options->function);
	if (!any)
		log_warning("%s has no calls%s", job->selection->trace->path,
			    job->selection->is_filtered ? " that pass the filters" : "");
	return NULL;
}

// For each function of the other trace: the base's of that name, or else a number after the base's.
static uint32_t *match_functions(struct selection *base, struct selection *other)
{
	size_t base_count = base->trace->catalog.functions.count;
	uint32_t *matches = xcalloc(other->trace->catalog.functions.count, sizeof(*matches));
	_cleanup_free_ uint32_t *namesakes = selection_namesakes(base);
	_cleanup_map_ struct map ids = {};

	for (size_t id = 1; id < base_count; id++) {
		if (namesakes[id] == id)
			map_set_text(&ids, selection_name(base, id), id);
	}
	for (size_t id = 1; id < other->trace->catalog.functions.count; id++)
		matches[id] = map_get_text(&ids, selection_name(other, id)) ?: base_count + id;
	return matches;
}

// The function may be missing from one of the two traces.
static struct error *look_up_in_both(struct graph_job jobs[2])
{
	struct error *errors[2];

	for (size_t i = 0; i < 2; i++) {
		errors[i] = lookup_function(jobs[i].selection, jobs[i].options->function,
					    &jobs[i].function);
		if (errors[i])
			jobs[i].function = jobs[i].selection->trace->catalog.functions.count;
	}
	if (errors[0] && errors[1])
		return error_first(errors[0], errors[1]);
	error_free(errors[0] ?: errors[1]);
	return NULL;
}

static struct error *print_diff(struct graph_job jobs[2], struct drawing drawing,
				struct output *out)
{
	const struct graph_options *options = jobs[0].options;
	_cleanup_call_tree_ struct call_tree shaped = {}, other_shaped = {}, base = {}, other = {};

	if (options->function)
		TRY(look_up_in_both(jobs));
	build_tree(&jobs[0], TREE_MERGED, &drawing);
	build_tree(&jobs[1], TREE_MERGED, &drawing);

	_cleanup_free_ uint32_t *matches = match_functions(jobs[0].selection, jobs[1].selection);
	_cleanup_free_ char *program = stream_program_name(&jobs[0].selection->trace->catalog, 0);

	call_tree_align(&base, &other, shape(&jobs[0], jobs[0].tree.items, &shaped),
			shape(&jobs[1], jobs[1].tree.items, &other_shaped), matches);
	if (options->function && base.count == 1)
		return lookup_no_calls(jobs[0].selection, options->function);
	for (size_t i = 0; i < 2; i++) {
		_cleanup_free_ char *path = text_printable(jobs[i].selection->trace->path);

		output_printf(out, "# %s: %s\n", i ? "other" : " base", path);
	}
	print_rule(options, out);
	drawing.root_name = options->function ? NULL : program;
	drawing.other = jobs[1].selection;
	drawing.other_root = other.items;
	drawing_print(&drawing, base.items, out);
	return NULL;
}

static struct error *choose_fields(const struct graph_options *options, uint32_t *chosen)
{
	return options->tasks ? graph_tasks_choose_fields(options->fields, chosen) :
				drawing_choose_fields(options->fields, chosen);
}

struct error *graph_check(const struct graph_options *options)
{
	uint32_t chosen;

	return choose_fields(options, &chosen);
}

struct error *graph(struct selection *selection, struct selection *other,
		    const struct graph_options *options, struct output *out)
{
	struct graph_job jobs[] = { { selection, options }, { other, options } };
	struct drawing drawing = { .selection = selection };

	TRY(choose_fields(options, &drawing.chosen));
	if (options->tasks) {
		graph_tasks_print(selection, drawing.chosen, out);
		return NULL;
	}
	if (drawing_has_self_extremes(&drawing)) {
		TRY(summary_check_unfiltered(selection, "the extremes of self time"));
		TRY(summary_check_unfiltered(other, "the extremes of self time"));
	}

	struct error *err = other ? print_diff(jobs, drawing, out) :
				    print_programs(&jobs[0], &drawing, out);

	graph_job_deinit(&jobs[0]);
	graph_job_deinit(&jobs[1]);
	return err;
}
