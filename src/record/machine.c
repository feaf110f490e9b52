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

// On AArch64 the kernel gives no name, but the fields of the first core's MIDR_EL1.
static char *describe_cpu(void)
{
	enum { BY_ARM = 0x41 };
	static const struct {
		unsigned part;
		const char *name;
	} cores[] = {
		{ 0xd03, "Cortex-A53" },  { 0xd05, "Cortex-A55" },  { 0xd07, "Cortex-A57" },
		{ 0xd08, "Cortex-A72" },  { 0xd0b, "Cortex-A76" },  { 0xd41, "Cortex-A78" },
		{ 0xd0c, "Neoverse-N1" }, { 0xd49, "Neoverse-N2" }, { 0xd8e, "Neoverse-N3" },
		{ 0xd40, "Neoverse-V1" }, { 0xd4f, "Neoverse-V2" }, { 0xd84, "Neoverse-V3" },
	};
	_cleanup_free_ char *maker = find_line("/proc/cpuinfo", "CPU implementer");
	_cleanup_free_ char *part = maker ? find_line("/proc/cpuinfo", "CPU part") : NULL;

	if (!part)
		return find_line("/proc/cpuinfo", "model name");
	for (size_t i = 0; i < ARRAY_SIZE(cores); i++) {
		if (strtoul(maker, NULL, 0) == BY_ARM && strtoul(part, NULL, 0) == cores[i].part)
			return xasprintf("Arm %s", cores[i].name);
	}
	return xasprintf("AArch64, implementer %s, part %s", maker, part);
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
		{ "cpu", describe_cpu() },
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
