// The trees that are made from a call tree.
#include "analysis/paths.h"

void call_tree_focus(struct call_tree *ret, const struct call_node *root, uint32_t function)
{
	_cleanup_paths_ struct paths paths;
	_cleanup_free_ uint32_t *ids = xcalloc(root->size, sizeof(*ids)); // by depth

	paths_init(&paths);

	uint32_t top = paths_child(&paths, 0, root->stream);

	for (const struct call_node *node = root + 1; node < root + root->size;) {
		if (node->function != function) {
			node++;
			continue;
		}
		ids[node->depth - 1] = top;
		for (const struct call_node *end = node + node->size; node < end; node++) {
			uint32_t id = paths_child(&paths, ids[node->depth - 1], node->function);

			ids[node->depth] = id;
			path_add(&paths.items[id], &node->numbers);
		}
	}
	paths_to_tree(&paths, ret);
}

bool call_tree_invert(struct call_tree *ret, const struct call_node *root, uint32_t function,
		      size_t levels)
{
	const struct call_node *nodes = root - root->parent;
	_cleanup_paths_ struct paths paths;
	ARRAY(uint32_t) covered = {}; // by path: its total holds that of the nodes before this one
	bool is_whole = true;

	paths_init(&paths);

	uint32_t top = paths_child(&paths, 0, root->stream);

	for (const struct call_node *node = root + 1; node < root + root->size; node++) {
		if (function != EVERY_FUNCTION && node->function != function)
			continue;

		const struct call_node *caller = node;
		uint32_t id = top;

		for (size_t level = 0; level <= levels && caller != root; level++) {
			struct call_numbers numbers = node->numbers;

			id = paths_child(&paths, id, caller->function);
			array_extend(&covered, id + 1UL);
			if (node - root < covered.items[id])
				numbers.total.sum = 0;
			else
				covered.items[id] = node - root + node->size;
			path_add(&paths.items[id], &numbers);
			caller = &nodes[caller->parent];
		}
		is_whole &= caller == root;
	}
	array_free(&covered);
	array_for_each(path, &paths)
		path->first_start = ~path->numbers.total.sum; // so that the costliest comes first
	paths_to_tree(&paths, ret);
	if (function == EVERY_FUNCTION)
		ret->items[0].numbers = root->numbers;
	return is_whole;
}

// Adds the paths of a subtree. `functions`, unless NULL, gives each function's new number.
static void add_subtree(struct paths *paths, const struct call_node *root,
			const uint32_t *functions, bool with_numbers)
{
	ARRAY(uint32_t) ids = {}; // by depth

	array_push(&ids, paths_child(paths, 0, 0));
	for (const struct call_node *node = root + 1; node < root + root->size; node++) {
		uint32_t id = paths_child(paths, ids.items[node->depth - 1],
					  functions ? functions[node->function] : node->function);

		array_extend(&ids, node->depth + 1UL);
		ids.items[node->depth] = id;
		if (with_numbers)
			path_add(&paths->items[id], &node->numbers);
	}
	array_free(&ids);
}

void call_tree_align(struct call_tree *ret, struct call_tree *other_ret,
		     const struct call_node *root, const struct call_node *other_root,
		     const uint32_t *other_functions)
{
	for (int is_other = 0; is_other < 2; is_other++) {
		struct call_tree *tree = is_other ? other_ret : ret;
		_cleanup_paths_ struct paths paths;

		paths_init(&paths);
		add_subtree(&paths, root, NULL, !is_other);
		add_subtree(&paths, other_root, other_functions, is_other);
		paths_to_tree(&paths, tree);
		tree->items[0].numbers = (is_other ? other_root : root)->numbers;
	}
}
