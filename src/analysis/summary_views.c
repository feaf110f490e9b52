// The call tree and the profile of a summary, as those of a trace with events would be.
#include "analysis/fleet.h"
#include "analysis/summary.h"

static struct error *leave_to_record(struct error *err)
{
	return error_hint(err,
			  "give the filter to `record --summary`, or record without --summary");
}

struct error *summary_check_selection(const struct selection *selection,
				      const struct selection_options *options)
{
	const struct filter_options *filters = &selection->filters.options;
	uint32_t others = selection->filters.actions & ~(ACTIONS_OF_SCOPE | ACTIONS_COSMETIC);
	const char *refused = filters->threshold		      ? "-t" :
			      filters->start.set || filters->stop.set ? "-r" :
			      filters->start_off		      ? "--trace=off" :
			      others == ACTION_CALLER		      ? "-C" :
			      others				      ? "that trigger" :
									NULL;

	if (refused)
		return leave_to_record(error_new("%s is a summary, and %s needs events",
						 selection->trace->path, refused));
	if (options->tids.count || options->compensate)
		return error_hint(error_new("%s is a summary, and %s needs events",
					    selection->trace->path,
					    options->compensate ? "--compensate" : "--tid"),
				  "leave it out, or record without --summary");
	return NULL;
}

struct error *summary_check_unfiltered(const struct selection *selection, const char *what)
{
	if (!selection)
		return NULL;
	fleet_for_each(member, selection->fleet)
		TRY(summary_check_unfiltered(&member->selection, what));
	if (!selection->summary || !selection->is_filtered)
		return NULL;
	return leave_to_record(error_new("%s is a summary, which has %s only with no filter",
					 selection->trace->path, what));
}

// Where a path of the summary goes among the selected ones.
struct placing {
	uint32_t path; // its own, or that of its nearest caller that is shown
	struct scope scope;
	bool is_under_root;
};

void summary_fill_paths(struct selection *selection, enum tree_roots roots, struct paths *paths)
{
	const struct summary *summary = selection->summary;
	_cleanup_free_ uint32_t *namesakes = selection_namesakes(selection);
	_cleanup_free_ struct placing *places = xcalloc(summary->paths.count, sizeof(*places));

	paths_init(paths);
	for (size_t id = 1; id < summary->paths.count; id++) {
		const struct path *from = &summary->paths.items[id];
		uint32_t parent = from->key >> 32, function = from->key;
		struct placing *place = &places[id];

		if (!parent) {
			uint32_t stream = selection->fleet ? selection->fleet->programs[function] :
							     function;

			*place = (struct placing){
				paths_child(paths, 0, roots == TREE_MERGED ? 0 : stream),
				filters_outermost_scope(&selection->filters), true
			};
			continue;
		}
		*place = places[parent];
		if (scope_enter(&place->scope, selection->rules.treatments.items[function].action,
				filters_depth_limit(&selection->filters)) == SCOPE_SHOWN) {
			place->path = paths_child(paths, place->path, namesakes[function]);
			place->is_under_root = false;
			path_add(&paths->items[place->path], &from->numbers);
		} else if (!place->is_under_root) {
			paths->items[place->path].numbers.self.sum += from->numbers.self.sum;
		}
	}
}

static void fill_from_tree(struct selection *selection, const uint32_t *row_of,
			   struct profile *profile)
{
	_cleanup_call_tree_ struct call_tree tree;
	// By row: where the subtree of its last outermost node ends.
	_cleanup_free_ size_t *ends = xcalloc(profile->row_count, sizeof(*ends));

	call_tree_init(&tree, selection,
		       (struct tree_options){ TREE_MERGED, .without_fleet = true });
	for (size_t i = 1; i < tree.count; i++) {
		const struct call_node *node = &tree.items[i];
		uint32_t index = row_of[node->function];
		struct profile_row *row = &profile->rows[index];

		row->seen = true;
		row->calls += node->numbers.calls;
		row->self += node->numbers.self.sum;
		if (i >= ends[index]) {
			row->total += node->numbers.total.sum;
			ends[index] = i + node->size;
		}
	}
}

void summary_fill_profile(struct selection *selection, const uint32_t *row_of,
			  struct profile *profile)
{
	const struct summary *summary = selection->summary;
	bool has_short_names = selection->filters.options.demangle == DEMANGLE_SIMPLE;

	if (selection->is_filtered) {
		fill_from_tree(selection, row_of, profile);
		return;
	}
	for (size_t i = 0; i < MIN(summary->threads.count, profile->stream_count); i++)
		profile->streams[i] = summary->threads.items[i].numbers;
	array_for_each(from, &summary->functions) {
		struct profile_row *row = &profile->rows[row_of[from->function]];

		if (profile->details && from->calls)
			profile_details_merge(&profile->details[row - profile->rows],
					      &from->details, !row->calls);
		row->seen |= from->calls || from->total;
		row->calls += from->calls;
		row->self += from->self;
		row->total += has_short_names ? from->namesake_total : from->total;
	}
}
