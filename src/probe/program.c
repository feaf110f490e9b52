#include "probe/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/log.h"
#include "probe/kernel.h"

enum {
	MOST_FRAMES = 1 << 18, // the open calls of all threads and fibers
	LEAST_PIECES = 1 << 14, // so that a few rows have room for long names
};

extern const char probe_object[];
extern const size_t probe_object_size;

_printf_(2, 0) static int print_libbpf(enum libbpf_print_level level, const char *format,
				       va_list arguments)
{
	_cleanup_free_ char *text = NULL;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && (rest || *line);)
		log_debug(LOG_MAIN, 1, "%s", line);
	return 0;
}

static struct bpf_map *map_named(const struct probe_program *program, const char *name)
{
	return bpf_object__find_map_by_name(program->object, name);
}

static struct bpf_program *entry_named(const struct probe_program *program, const char *name)
{
	return bpf_object__find_program_by_name(program->object, name);
}

// A hash map takes memory for its buckets at once, so one that is not needed keeps a single entry.
static void size_maps(struct probe_program *program, const struct probe_plan *plan,
		      const struct program_options *options)
{
	uint32_t frames = plan->points.count && plan_pairs_calls(plan) ? MOST_FRAMES : 1;
	uint32_t fibers = plan_follows_fibers(plan) ? frames / 4 : 1;
	const struct {
		const char *name;
		size_t entries;
	} sizes[] = {
		{ "rows", options->max_rows },
		{ "pieces", plan->points.count ? MAX(options->max_rows, LEAST_PIECES) : 1 },
		{ "frames", frames },
		{ "recursions", plan->config.mode == MODE_TIME ? frames : 1 },
		{ "suspended", fibers },
		{ "granules", fibers },
		{ "sites", plan->points.count },
		{ "ring",
		  plan->config.mode == MODE_FLOW ? options->ring_size : (size_t)getpagesize() },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		bpf_map__set_max_entries(map_named(program, sizes[i].name), sizes[i].entries ?: 1);
}

static struct error *refused(const char *what)
{
	int number = errno;

	return kernel_explain(error_errno("the kernel refused %s", what), number);
}

static struct error *open_maps(struct probe_program *program, const struct probe_plan *plan)
{
	int sites = bpf_map__fd(map_named(program, "sites"));
	void *status = mmap(NULL, sizeof(*program->status), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map_named(program, ".data.status")), 0);

	if (status == MAP_FAILED)
		return refused("to share a map");
	program->status = status;
	program->rows = bpf_map__fd(map_named(program, "rows"));
	program->pieces = bpf_map__fd(map_named(program, "pieces"));
	program->ring = bpf_map__fd(map_named(program, "ring"));
	for (uint32_t i = 0; i < plan->points.count; i++) {
		if (bpf_map_update_elem(sites, &i, &plan->points.items[i].site, BPF_ANY))
			return refused("to fill a map");
	}
	return NULL;
}

struct error *probe_program_load(struct probe_program *program, const struct probe_plan *plan,
				 const struct program_options *options)
{
	LIBBPF_OPTS(bpf_object_open_opts, open_options, .object_name = "callsight");

	libbpf_set_print(print_libbpf);
	*program = (struct probe_program){
		.object = bpf_object__open_mem(probe_object, probe_object_size, &open_options),
		.has_multi_links = kernel_has_uprobe_multi(),
	};
	if (!program->object || bpf_map__set_initial_value(map_named(program, ".rodata.config"),
							   &plan->config, sizeof(plan->config)))
		return error_errno("cannot open the embedded BPF program");

	size_maps(program, plan, options);
	if (program->has_multi_links)
		bpf_program__set_expected_attach_type(entry_named(program, "on_site"),
						      ATTACH_UPROBE_MULTI);
	bpf_program__set_autoload(entry_named(program, "on_site"), plan->points.count);
	bpf_program__set_autoload(entry_named(program, "on_new_task"),
				  plan->points.count && program->has_multi_links);
	bpf_program__set_autoload(entry_named(program, "on_syscall"), options->syscalls);
	bpf_program__set_autoload(entry_named(program, "on_syscall_return"),
				  options->syscalls && plan->config.mode == MODE_TIME);
	if (bpf_object__load(program->object))
		return refused("the BPF program");
	return open_maps(program, plan);
}

// Returns a link for the file's points, -1 on failure, or 0 if it has none. With `cookie`, every
// point stands for that site and not for its own.
static int link_file(const struct probe_program *program, const struct probe_plan *plan,
		     const struct target_file *file, const uint64_t *cookie)
{
	size_t most = plan->points.count, count = 0;
	_cleanup_free_ uint64_t *offsets = xcalloc(3 * most + 1, sizeof(*offsets));
	uint64_t *semaphores = offsets + most, *cookies = semaphores + most;
	_cleanup_free_ char *path = descriptor_path(file->fd);

	array_for_each(point, &plan->points) {
		if (point->file != file)
			continue;
		offsets[count] = point->offset;
		semaphores[count] = point->semaphore;
		cookies[count++] = cookie ? *cookie : (uint64_t)(point - plan->points.items);
	}
	return count ? kernel_link_uprobes(bpf_program__fd(entry_named(program, "on_site")),
					   plan->target->pid, path, offsets, semaphores, cookies,
					   count) :
		       0;
}

static struct error *refused_probe(const struct probe_plan *plan, const struct target_file *file)
{
	int number = errno;
	_cleanup_free_ char *what = xasprintf("to probe %s", file->path);

	TRY(target_check_alive(plan->target));
	errno = number;
	return refused(what);
}

static struct error *attach_multi_links(struct probe_program *program,
					const struct probe_plan *plan)
{
	array_for_each(file, &plan->target->files) {
		int link = link_file(program, plan, file, NULL);

		if (link < 0)
			return refused_probe(plan, file);
		if (link)
			array_push(&program->links, link);
	}
	return NULL;
}

static struct error *attach_perf_events(struct probe_program *program,
					const struct probe_plan *plan)
{
	array_for_each(point, &plan->points) {
		LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = point->semaphore,
			    .bpf_cookie = point - plan->points.items);
		_cleanup_free_ char *path = descriptor_path(point->file->fd);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			entry_named(program, "on_site"), plan->target->pid, path, point->offset,
			&options);

		if (!link)
			return refused_probe(plan, point->file);
		array_push(&program->single_links, link);
	}
	return NULL;
}

struct error *probe_program_attach(struct probe_program *program, const struct probe_plan *plan)
{
	static const char *const tracepoints[] = { "on_new_task", "on_syscall_return",
						   "on_syscall" };

	TRY((program->has_multi_links ? attach_multi_links : attach_perf_events)(program, plan));
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		struct bpf_program *entry = entry_named(program, tracepoints[i]);

		if (!bpf_program__autoload(entry))
			continue;

		struct bpf_link *link = bpf_program__attach(entry);

		if (!link)
			return refused("to attach to a tracepoint");
		array_push(&program->single_links, link);
	}
	return NULL;
}

bool probe_map_find(int map, const void *key, void *value)
{
	return bpf_map_lookup_elem(map, key, value) == 0;
}

bool probe_map_read(int map, bool is_first, uint64_t *position, void *keys, void *values,
		    uint32_t *count)
{
	return bpf_map_lookup_batch(map, is_first ? NULL : position, position, keys, values, count,
				    NULL) == 0;
}

// When a link is closed, the kernel goes through every process that maps the file, and removes the
// breakpoints that no remaining link wants there. So this makes a second link that does nothing.
void probe_program_clear_children(const struct probe_program *program,
				  const struct probe_plan *plan)
{
	const uint64_t no_site = UINT32_MAX;

	array_for_each(file, &plan->target->files) {
		int link = link_file(program, plan, file, &no_site);

		if (link > 0)
			close(link);
	}
}

void probe_program_detach_links(struct probe_program *program)
{
	array_for_each(link, &program->links)
		close(*link);
	array_free(&program->links);
}

void probe_program_deinit(struct probe_program *program)
{
	probe_program_detach_links(program);
	array_for_each(link, &program->single_links)
		bpf_link__destroy(*link);
	array_free(&program->single_links);
	if (program->status)
		munmap(program->status, sizeof(*program->status));
	bpf_object__close(program->object);
	*program = (struct probe_program){};
}
