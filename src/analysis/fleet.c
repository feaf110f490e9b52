#include "analysis/fleet.h"

#include "analysis/threads.h"
#include "base/file.h"

// What the leader has, by name. The maps' values are ids plus 1.
struct roll {
	struct trace *leader;
	struct map modules, functions, programs;
	struct strings keys;
	uint32_t last_image;
};

static void roll_deinit(struct roll *roll)
{
	map_deinit(&roll->modules);
	map_deinit(&roll->functions);
	map_deinit(&roll->programs);
	strings_deinit(&roll->keys);
}

// Takes over the key. Returns the id that it has already, or else gives it `id`.
static uint32_t enrol(struct roll *roll, struct map *map, char *key, uint32_t id)
{
	uintptr_t known = map_get_text(map, key);

	if (known) {
		free(key);
		return known - 1;
	}
	array_push(&roll->keys, key);
	map_set_text(map, key, id + 1UL);
	return id;
}

static uint32_t adopt_module(struct roll *roll, const char *path)
{
	struct catalog *catalog = &roll->leader->catalog;
	uint32_t id = enrol(roll, &roll->modules, xstrdup(path_name(path)), catalog->modules.count);

	if (id == catalog->modules.count)
		catalog_add_module(catalog, path, "", 0);
	return id;
}

// All that a function's shown name and its filters depend on, but for its size and source.
static char *key_of(const struct catalog *catalog, uint32_t id)
{
	const struct function *function = &catalog->functions.items[id];

	return xasprintf("%u/%s/%s/%s", function->kind, path_name(catalog_module_of(catalog, id)),
			 path_name(catalog->modules.items[function->provider].path),
			 function->name);
}

static uint32_t adopt_function(struct roll *roll, const struct catalog *from, uint32_t other)
{
	struct catalog *catalog = &roll->leader->catalog;
	struct function copy = from->functions.items[other];
	uint32_t id = enrol(roll, &roll->functions, key_of(from, other), catalog->functions.count);

	if (id < catalog->functions.count) {
		catalog->functions.items[id].is_partial |= copy.is_partial;
		return id;
	}
	copy.module = adopt_module(roll, from->modules.items[copy.module].path);
	copy.provider = adopt_module(roll, from->modules.items[copy.provider].path);
	return catalog_add_function(catalog, copy);
}

// A stream with no events, in an image of its own.
static void add_program(struct roll *roll, const char *name)
{
	struct trace *leader = roll->leader;
	struct catalog *catalog = &leader->catalog;

	catalog_set_bias(catalog, ++roll->last_image, adopt_module(roll, name), 0);
	array_push(&catalog->streams, (struct stream){ .image = roll->last_image });
	memccpy(array_last(&catalog->streams)->name, name, 0,
		sizeof(catalog->streams.items->name) - 1);
	leader->extents =
		xreallocarray(leader->extents, catalog->streams.count, sizeof(*leader->extents));
	leader->extents[catalog->streams.count - 1] = (struct stream_extent){};
}

static uint32_t *adopt_programs(struct roll *roll, const struct catalog *from)
{
	const struct catalog *catalog = &roll->leader->catalog;
	uint32_t *programs = xcalloc(from->streams.count, sizeof(*programs));
	_cleanup_map_ struct map firsts = {}; // by image

	for (uint32_t i = 0; i < from->streams.count; i++) {
		uintptr_t first = map_get(&firsts, from->streams.items[i].image);

		if (first) {
			programs[i] = programs[first - 1];
			continue;
		}
		map_set(&firsts, from->streams.items[i].image, i + 1UL);

		_cleanup_free_ char *name = stream_program_name(from, i);

		programs[i] = enrol(roll, &roll->programs, xstrdup(name),
				    from == catalog ? i : catalog->streams.count);
		if (programs[i] == catalog->streams.count)
			add_program(roll, name);
	}
	return programs;
}

static void roll_init(struct roll *roll, struct trace *leader)
{
	const struct catalog *catalog = &leader->catalog;

	*roll = (struct roll){ leader };
	for (uint32_t i = 0; i < catalog->modules.count; i++)
		enrol(roll, &roll->modules, xstrdup(path_name(catalog->modules.items[i].path)), i);
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		enrol(roll, &roll->functions, key_of(catalog, i), i);
	array_for_each(stream, &catalog->streams)
		roll->last_image = MAX(roll->last_image, stream->image);
	free(adopt_programs(roll, catalog));
}

struct error *fleet_gather(struct trace *leader, const struct selection_options *options,
			   struct fleet **ret)
{
	struct fleet *fleet = *ret = xcalloc(1, sizeof(*fleet));
	struct selection_options own = *options;
	_cleanup_(roll_deinit) struct roll roll;

	// The leader has every name, so it alone can tell that a filter matches none.
	own.quiet = true;
	own.more_trace_count = 0;
	allow_many_files();
	roll_init(&roll, leader);
	// Selections must not move.
	fleet->items = xcalloc(options->more_trace_count, sizeof(*fleet->items));
	for (size_t i = 0; i < options->more_trace_count; i++) {
		struct fleet_member *member = &fleet->items[fleet->count++];

		TRY(selection_init(&member->selection, options->more_traces[i], &own));

		const struct catalog *catalog = &member->selection.trace->catalog;

		member->functions = xcalloc(catalog->functions.count, sizeof(*member->functions));
		for (uint32_t id = 1; id < catalog->functions.count; id++)
			member->functions[id] = adopt_function(&roll, catalog, id);
		member->programs = adopt_programs(&roll, catalog);
	}
	fleet->programs = adopt_programs(&roll, &leader->catalog);
	return NULL;
}

void fleet_free(struct fleet *fleet)
{
	array_for_each(member, fleet) {
		selection_deinit(&member->selection);
		free(member->functions);
		free(member->programs);
	}
	free(fleet->items);
	free(fleet->programs);
	free(fleet);
}
