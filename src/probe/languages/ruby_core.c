#include "probe/languages/ruby_core.h"

#include <inttypes.h>

#include "symbols/lookup.h"

// From internal/class.h, st.h and special_consts.h of those versions.
enum { TYPE_MASK = 0x1f, TYPE_HIDDEN_CLASS = 0x1c, NIL = 8, VARIABLES_IN_EXTENSION = 8 };

struct ruby_class {
	uint64_t flags, class, super, extension;
};

struct ruby_table {
	uint64_t sizes, type, count, bins, first, bound, entries;
};

struct ruby_entry {
	uint64_t hash, key, value;
};

static bool has_fault(const struct target_file *runtime)
{
	int version[2];

	return !elf_file_read(runtime->elf,
			      elf_file_lookup_export(runtime->elf, "ruby_api_version").address,
			      version, sizeof(version)) ||
	       version[0] * 100 + version[1] <= 301;
}

// The name is the class's one variable. Sets *address to 0 if it has none.
static bool find_name(const struct target *target, uint64_t core, uint64_t *address)
{
	struct ruby_class class;
	struct ruby_table table = {};
	uint64_t variables;

	if (!target_read(target, core, &class, sizeof(class)) ||
	    (class.flags & TYPE_MASK) != TYPE_HIDDEN_CLASS ||
	    !target_read(target, class.extension + VARIABLES_IN_EXTENSION, &variables,
			 sizeof(variables)) ||
	    (variables && !target_read(target, variables, &table, sizeof(table))))
		return false;
	*address = table.count ? table.entries + offsetof(struct ruby_entry, value) : 0;
	return table.count <= 1 && table.first == 0 && table.bound == table.count;
}

struct error *ruby_plan_mending(struct probe_plan *plan, const struct target_file *runtime)
{
	uint64_t core = 0;

	if (!plan->target->pid || !has_fault(runtime))
		return NULL;
	target_read_variable(plan->target, runtime, "rb_mRubyVMFrozenCore", &core, sizeof(core));
	if (!find_name(plan->target, core, &plan->mending.address))
		return error_hint(error_new("the probes of this Ruby can crash it, and its memory "
					    "cannot be checked for that"),
				  "run this with CAP_SYS_PTRACE, or use Ruby 3.2 or later");
	plan->mending.value = NIL;
	// As Ruby writes a class that has no name.
	plan->hidden_class = xasprintf("#<Class:0x%016" PRIx64 ">", core);
	plan->hidden_class_name = "RubyVM::FrozenCore";
	return NULL;
}
