// The call tree: one node for each path of calls from the bottom of a stack. Functions with the
// same demangled name are one function here.
//
// The nodes are one array in depth-first order, with siblings in the order of their first calls.
// So a subtree is the range [node, node + node->size), and nothing needs recursion, which a tree
// a million calls deep would not allow.
#pragma once

#include "analysis/selection.h"

struct call_times {
	uint64_t sum;
	uint64_t least, most; // of single calls; 0 with no calls
};

struct call_numbers {
	// 0 where the calls were made elsewhere, as a forked child's first ones are by its parent.
	uint64_t calls;
	// A node's total is its self time plus its children's totals.
	struct call_times total, self;
};

struct call_node {
	struct call_numbers numbers;
	union {
		uint32_t function; // for selection_name()
		uint32_t stream; // in a root: the first of those that it stands for
	};
	uint32_t depth; // 0 in a root
	uint32_t size; // the number of nodes in its subtree, itself included
	uint32_t parent; // an index; a root's own
};

// One or more roots, each followed by its subtree. A root is no function: it has one call, and the
// total time of its children.
struct call_tree {
	ARRAY_FIELDS(struct call_node);
};

enum tree_roots {
	TREE_MERGED, // one root, even with no calls
	// One for each image that made calls: exec starts a new one, fork does not. In a fleet, one
	// for each program's name.
	TREE_BY_PROGRAM,
};

struct tree_options {
	enum tree_roots roots;
	// A fiber's calls go under the call that switched to it. Otherwise they go under the root,
	// and their time is not that call's.
	bool nest_fibers;
	bool no_self_extremes; // the least and the most self time may be left 0
	bool without_fleet; // only the selection's own trace
};

// Uses every core, unless there are fibers or filters; with `no_self_extremes`, filters that judge
// a call by its function and its callers are no obstacle. Memory grows with the tree alone.
// Under a time range, only the time inside it counts.
void call_tree_init(struct call_tree *tree, struct selection *selection,
		    struct tree_options options);

static inline void call_tree_deinit(struct call_tree *tree)
{
	array_free(tree);
}

#define _cleanup_call_tree_ _cleanup_(call_tree_deinit)

#define call_tree_for_each_root(root, tree)                \
	for (const struct call_node *root = (tree)->items; \
	     root && root < (tree)->items + (tree)->count; root += root->size)

#define call_node_for_each_child(child, node)                                           \
	for (const struct call_node *child = (node) + 1; child < (node) + (node)->size; \
	     child += child->size)

// The trees below are made from the subtree of one root, and have one root like it.

// All that `function` calls, from wherever it is called. The root's only child is the function,
// and its recursive calls stay beneath that. The root has no child if it was never called.
void call_tree_focus(struct call_tree *ret, const struct call_node *root, uint32_t function);

#define EVERY_FUNCTION UINT32_MAX

// The inverted tree of `function`, or of EVERY_FUNCTION. The root's children are those functions,
// and the children of any other node are its callers, at most `levels` deep. A node has the numbers
// of the calls of its top function that came by that way, with recursion counted once in the total.
// Siblings are in order of that total. False if `levels` cut a path short.
bool call_tree_invert(struct call_tree *ret, const struct call_node *root, uint32_t function,
		      size_t levels);

// Makes two trees of one shape, with the paths of both subtrees, each with the numbers of one.
// `other_functions` gives the number that each of the other's functions is to have in them.
void call_tree_align(struct call_tree *ret, struct call_tree *other_ret,
		     const struct call_node *root, const struct call_node *other_root,
		     const uint32_t *other_functions);
