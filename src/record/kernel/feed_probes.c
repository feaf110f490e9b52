// SDT probes are set as each file is loaded: as uprobes if that is allowed, or as breakpoints.
#include <fcntl.h>

#include "record/kernel/feed_state.h"

// Each has a bit in a struct kernel_process.
enum { MOST_PROBED_FILES = 64 };

static struct error *prepare_uprobes(struct kernel_feed *feed)
{
	TRY(tracefs_open(&feed->tracefs));
	if (faccessat(feed->tracefs.directory, "uprobe_events", W_OK, AT_EACCESS) < 0)
		return error_errno("cannot write to uprobe_events");
	TRY(guardian_start(&feed->guardian, feed->tracefs.directory));
	feed->probes = (struct probe_maker){ &feed->tracefs, &feed->guardian,
					     !feed->request.options->no_probe_arguments };
	return NULL;
}

void kernel_feed_prepare_probes(struct kernel_feed *feed)
{
	struct error *err = prepare_uprobes(feed);

	if (!err)
		return;
	log_debug(LOG_MAIN, 1, "SDT probes are breakpoints: %s", err->message);
	error_free(err);
	if (feed->tracefs.formats ||
	    succeeds(kernel_formats_create(sizeof(long), &feed->own_formats),
		     "SDT probes are not recorded"))
		feed->breakpoints =
			(struct breakpoints){ feed->tracefs.formats ?: feed->own_formats,
					      feed->rings,
					      { feed->style.clock } };
	else
		event_rules_give_up(&feed->rules, false);
}

// Returns what `probed_modules` has for it.
static size_t define_probes(struct kernel_feed *feed, const char *path)
{
	struct probe_ids ids = {};

	succeeds(probes_define(&feed->probes, &feed->rules, path, &ids),
		 "some SDT probes are not recorded");
	if (ids.count && feed->probed_files.count < MOST_PROBED_FILES) {
		array_push(&feed->probed_files, ids);
		return feed->probed_files.count + 1;
	}
	if (ids.count)
		log_warning("the SDT probes of %s are not recorded: %d files have some already",
			    path, MOST_PROBED_FILES);
	array_free(&ids);
	return 1;
}

static struct error *open_uprobes(struct kernel_feed *feed, struct loaded_file loaded,
				  uint32_t module, struct kernel_process *process)
{
	struct event_style at_once = { feed->style.clock };

	if (!map_get(&feed->probed_modules, module))
		map_set(&feed->probed_modules, module, define_probes(feed, loaded.path));

	size_t index = map_get(&feed->probed_modules, module) - 2;

	if (index >= feed->probed_files.count || (process->probed_files & 1ULL << index))
		return NULL;
	process->probed_files |= 1ULL << index;
	array_for_each(id, &feed->probed_files.items[index])
		TRY(rings_add_process_event(feed->rings, event_of_tracepoint(at_once, *id),
					    loaded.pid));
	return NULL;
}

void kernel_feed_add_module(struct kernel_feed *feed, struct loaded_file loaded, uint32_t image,
			    uint32_t module)
{
	if (!loaded.pid ||
	    !(feed->probes.tracefs || feed->breakpoints.rings || feed->router.wants_every_thread))
		return;
	kernel_feed_collect(feed); // to learn what it has inherited

	struct kernel_process *process = router_process(&feed->router, loaded.pid);
	struct error *err = NULL;

	process->image = image;
	if (feed->probes.tracefs)
		err = open_uprobes(feed, loaded, module, process);
	else if (feed->breakpoints.rings)
		err = breakpoints_set(&feed->breakpoints, &feed->rules, loaded, process);
	// Each process that loads the file would fail in the same way.
	if (err && feed->has_lacked_probes)
		error_free(err);
	else if (!succeeds(err, "some SDT probes are not recorded"))
		feed->has_lacked_probes = true;
}
