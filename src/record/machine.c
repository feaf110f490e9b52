#include "record/machine.h"

#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/text.h"

// The rest of the first line that starts with `key`, after any separator. NULL if there is none.
static char *find_line(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[512], *value = NULL;

	while (file && !value && fgets(line, sizeof(line), file)) {
		if (!text_starts_with(line, key))
			continue;

		const char *rest = line + strlen(key);

		rest += strspn(rest, " \t:=");
		value = xstrndup(rest, strcspn(rest, "\n"));
	}
	if (file)
		fclose(file);
	return value;
}

static char *describe_memory(void)
{
	struct sysinfo system = {};

	sysinfo(&system);

	double gigabyte = (double)(1 << 30) / system.mem_unit;

	return xasprintf("%.1f / %.1f GB (free / total)", (double)system.freeram / gigabyte,
			 (double)system.totalram / gigabyte);
}

static char *describe_load(void)
{
	double load[3] = {};

	getloadavg(load, 3);
	return xasprintf("%.2f / %.2f / %.2f (1 / 5 / 15 min)", load[0], load[1], load[2]);
}

void machine_describe(void (*take)(void *context, const char *key, const char *value),
		      void *context)
{
	struct utsname system = {};

	uname(&system);

	struct {
		const char *key;
		char *value;
	} facts[] = {
		{ "cpu", find_line("/proc/cpuinfo", "model name") },
		{ "cpus",
		  xasprintf("%d / %d (online / possible)", get_nprocs(), get_nprocs_conf()) },
		{ "memory", describe_memory() },
		{ "load", describe_load() },
		{ "kernel", xasprintf("%s %s", system.sysname, system.release) },
		{ "architecture", xstrdup(system.machine) },
		{ "hostname", xstrdup(system.nodename) },
		{ "distribution", find_line("/etc/os-release", "PRETTY_NAME") },
		{ "perf_event_paranoid", find_line("/proc/sys/kernel/perf_event_paranoid", "") },
		{ "kptr_restrict", find_line("/proc/sys/kernel/kptr_restrict", "") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		if (facts[i].value)
			take(context, facts[i].key, facts[i].value);
		free(facts[i].value);
	}
}
