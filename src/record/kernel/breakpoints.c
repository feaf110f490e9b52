#include "record/kernel/breakpoints.h"

#include "base/process.h"
#include "symbols/usdt.h"

// The kernel numbers its own events from the other end.
static uint16_t add_format(struct breakpoints *breakpoints, const char *name)
{
	uint16_t id = UINT16_MAX - breakpoints->names.count;
	_cleanup_free_ char *text =
		xasprintf("name: probe\nID: %u\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\nprint fmt: \"\"\n",
			  id);

	kernel_formats_add(breakpoints->formats, "sdt", bytes_over(text, strlen(text)), name);
	return id;
}

static struct error *raise_semaphore(pid_t pid, uint64_t address)
{
	uint16_t count;

	if (!memory_read(pid, address, &count, sizeof(count)))
		return error_errno("cannot read its semaphore");
	count++;
	if (!memory_write(pid, address, &count, sizeof(count)))
		return error_errno("cannot set its semaphore");
	return NULL;
}

static struct error *set_one(struct breakpoints *breakpoints, struct loaded_file loaded,
			     struct kernel_process *process, const struct usdt *probe,
			     const char *name)
{
	uint64_t address = probe->address + loaded.bias;
	size_t slot = 0;

	while (slot < MOST_BREAKPOINTS && process->breakpoints[slot].address &&
	       process->breakpoints[slot].address != address)
		slot++;
	if (slot == MOST_BREAKPOINTS)
		return error_hint(error_new("only %d sites can be watched without uprobes",
					    MOST_BREAKPOINTS),
				  "name fewer, or run as root");
	// A library can be loaded again in its old place.
	if (!process->breakpoints[slot].address)
		TRY(rings_add_process_event(breakpoints->rings,
					    event_of_breakpoint(breakpoints->style, address),
					    loaded.pid));
	if (!map_get_text(&breakpoints->ids, name)) {
		array_push(&breakpoints->names, xstrdup(name));
		map_set_text(&breakpoints->ids, *array_last(&breakpoints->names),
			     add_format(breakpoints, name));
	}
	process->breakpoints[slot].address = address;
	process->breakpoints[slot].format = map_get_text(&breakpoints->ids, name);
	return probe->semaphore ? raise_semaphore(loaded.pid, probe->semaphore + loaded.bias) :
				  NULL;
}

struct error *breakpoints_set(struct breakpoints *breakpoints, struct event_rules *rules,
			      struct loaded_file loaded, struct kernel_process *process)
{
	_cleanup_elf_file_ struct elf_file *file = NULL;
	struct usdts probes = {};
	struct error *err = NULL;

	TRY(elf_file_open(loaded.path, &file));
	usdt_find(file, NULL, NULL, &probes);
	array_for_each(probe, &probes) {
		_cleanup_free_ char *name = xasprintf("%s:%s", probe->provider, probe->name);

		if (event_rules_match(rules, name, false) && !err &&
		    (err = set_one(breakpoints, loaded, process, probe, name)))
			err = error_wrap(err, "%s", name);
	}
	array_free(&probes);
	return err;
}

void breakpoints_deinit(struct breakpoints *breakpoints)
{
	map_deinit(&breakpoints->ids);
	strings_deinit(&breakpoints->names);
}
