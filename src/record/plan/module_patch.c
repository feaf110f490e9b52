#include "record/plan/module_patch.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/interpreters.h"
#include "record/plan/libcalls.h"
#include "symbols/hosts.h"
#include "symbols/survey_cache.h"

// A -P that names no module is for the program, or an interpreter's extensions; such a -U is for any.
static bool applies(const struct module_patch *patch, const struct patch_rule *rule)
{
	const char *soname = patch->file->soname;

	if (!rule->module)
		return patch->is_default || rule->option == 'U';
	return text_starts_with(path_name(patch->path), rule->module) ||
	       (soname && text_starts_with(soname, rule->module));
}

void module_patch_init(struct module_patch *patch, struct patching *patching, struct elf_file *file,
		       const char *path, bool is_program)
{
	*patch = (struct module_patch){ patching, file, path, is_program, is_program };
	if (patching->interpreted && is_program && interpreter_in(file)) {
		free(patching->interpreter);
		patching->interpreter = xstrdup(path);
	}
	if (patching->interpreted)
		patch->is_default = !is_program &&
				    !interpreter_comes_with(patching->interpreter, path);
	array_for_each(rule, &patching->rules)
		rule->found_module |= applies(patch, rule);
	patch->own_libc = own_libc_of(file);
	if (elf_file_is_static(file) && !own_libc_is_known(&patch->own_libc)) {
		log_warning("%s is static and stripped, so returns are not hooked",
			    path_name(path));
		log_detail("a call ends at the next event, and its time is an upper bound");
		patching->host_needs |= HOST_FRAME_REGISTER;
	}
	// An interpreter's hook shows its collector what our frames hold.
	patch->host = patching->patches &&
				      (!patching->interpreted || module_patch_is_wanted(patch)) ?
			      host_of(file) :
			      NULL;
	if (!patch->host)
		return;
	log_debug(LOG_PATCH, 1, "%s holds or uses %s", path, patch->host->name);
	if (patch->host->needs & ~patching->host_needs & HOST_FRAME_REGISTER) {
		log_warning("%s looks for pointers on the stack, so returns are not hooked",
			    patch->host->name);
		log_detail("a call ends at the next event, and its time is an upper bound");
	}
	patching->host_needs |= patch->host->needs;
}

void module_patch_deinit(struct module_patch *patch)
{
	free(patch->wishes);
	free(patch->findings);
	detours_deinit(&patch->detours);
}

bool module_patch_is_wanted(const struct module_patch *patch)
{
	array_for_each(rule, &patch->patching->rules) {
		if (rule->option == 'P' && applies(patch, rule))
			return true;
	}
	return own_libc_is_known(&patch->own_libc);
}

static char *shown_name(const struct module_patch *patch, const struct symbol *function)
{
	return function->name ? demangle(function->name, patch->patching->demangle) :
				xasprintf("<%" PRIx64 ">", function->address);
}

// The last one that matches, or NULL.
static const struct patch_rule *find_rule(const struct module_patch *patch,
					  const struct symbol *function)
{
	_cleanup_free_ char *name = NULL;
	const struct patch_rule *found = NULL;

	array_for_each(rule, &patch->patching->rules) {
		if (!applies(patch, rule))
			continue;
		if (!rule->matches_all && !name)
			name = shown_name(patch, function);
		if (rule->matches_all || pattern_matches(&rule->pattern, name)) {
			rule->matched = true;
			found = rule;
		}
	}
	return found;
}

bool module_patch_removes(const struct module_patch *patch, const struct symbol *function)
{
	const struct patch_rule *rule = find_rule(patch, function);

	return rule && rule->option == 'U';
}

static void suggest_names(const struct module_patch *patch)
{
	array_for_each(rule, &patch->patching->rules) {
		if (rule->matched || rule->near || !applies(patch, rule))
			continue;

		_cleanup_free_ char *stem = pattern_stem(&rule->pattern);
		struct suggestions suggestions = { .word = stem };

		array_for_each(function, &patch->file->functions) {
			_cleanup_free_ char *name = shown_name(patch, function);

			suggestions_offer(&suggestions, name);
		}
		rule->near = suggestions_finish(&suggestions);
	}
}

// Whoever built it so has chosen the functions to trace.
static bool has_sleds(const struct module_patch *patch)
{
	const struct elf_file *file = patch->file;
	bool is_prepared = elf_file_section(file, "__patchable_function_entries").bytes.at ||
			   elf_file_section(file, "xray_instr_map").bytes.at ||
			   elf_file_section(file, "__mcount_loc").bytes.at ||
			   elf_file_find_import(file, "__monstartup");

	for (size_t i = 0; is_prepared && i < file->functions.count; i++) {
		if ((patch->findings[i].flags & FINDING_HAS_SLED) && !patch->findings[i].refusal)
			return true;
	}
	return false;
}

// A sanitizer looks for leaks from a task of its own making, which shares the state of a thread
// that it has stopped. Its code is in a library, or in the program under these namespaces.
static bool is_sanitizer_library(const char *soname)
{
	static const char *const prefixes[] = { "libasan.", "liblsan.", "libtsan.", "libubsan.",
						"libclang_rt." };

	for (size_t i = 0; soname && i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(soname, prefixes[i]))
			return true;
	}
	return false;
}

static bool is_sanitizer_function(const char *name)
{
	static const char *const parts[] = { "11__sanitizer", "14__interception", "__interceptor_",
					     "6__asan",	      "6__lsan",	  "6__tsan",
					     "6__msan",	      "7__ubsan" };

	for (size_t i = 0; strstr(name, "__") && i < ARRAY_SIZE(parts); i++) {
		if (strstr(name, parts[i]))
			return true;
	}
	return false;
}

// A call of one of these from another module is seen at its PLT entry, where its quirk is known.
// The runtime itself patches execve.
static enum refusal judge_by_name(const char *name)
{
	if (is_sanitizer_function(name))
		return REFUSAL_PLUMBING;
	if (text_starts_with(name, "_Z"))
		return REFUSAL_NONE;

	struct libcall libcall = libcall_describe(name);

	if (libcall.quirk || text_starts_with(name, "_Unwind_") || text_equal(name, "execve"))
		return REFUSAL_SPECIAL;
	return libcall.untraced ? REFUSAL_PLUMBING : REFUSAL_NONE;
}

static enum refusal find_objection(const struct module_patch *patch, size_t index)
{
	const struct symbol *function = &patch->file->functions.items[index];
	const struct finding *finding = &patch->findings[index];

	if (patch->host &&
	    host_owns(patch->host, function, !(finding->flags & FINDING_NO_UNWIND_INFO)))
		return REFUSAL_GENERATED;
	if (is_sanitizer_library(patch->file->soname) ||
	    own_libc_is_profiler(&patch->own_libc, function->address))
		return REFUSAL_PLUMBING;
	if (patch->file->has_text_relocations)
		return REFUSAL_RELOCATED;
	if (patch->file->soname && text_starts_with(patch->file->soname, "ld-linux"))
		return REFUSAL_LOADER;
	// Only its child clears the frame register, and that never returns.
	if (function->address == patch->own_libc.clone &&
	    finding->refusal == REFUSAL_FRAME_REGISTER)
		return REFUSAL_NONE;
	return judge_by_name(function->name ?: "") ?: finding->refusal;
}

void module_patch_choose(struct module_patch *patch, const struct map *hooked)
{
	struct elf_file *file = patch->file;

	patch->findings = survey_cached(file);
	patch->wishes = xcalloc(file->functions.count, sizeof(*patch->wishes));

	bool is_prepared = hooked->count || has_sleds(patch);

	for (size_t i = 0; i < file->functions.count; i++) {
		const struct symbol *function = &file->functions.items[i];

		if (elf_file_is_in_plt(file, function->address))
			continue;

		const struct patch_rule *rule = find_rule(patch, function);

		patch->findings[i].refusal = find_objection(patch, i);
		if (map_get(hooked, function->address))
			continue;
		patch->wishes[i] = own_libc_quirk(&patch->own_libc, function->address) ?
					   WISH_HOOKED :
					   WISH_SPARE;
		if (!rule || rule->option != 'P')
			continue;
		if (!is_prepared || (patch->findings[i].flags & FINDING_HAS_SLED) ||
		    !(rule->pattern.regex || rule->pattern.is_glob))
			patch->wishes[i] = WISH_HOOKED;
		else
			log_debug(LOG_PATCH, 1,
				  "%s is left out: it was built without a hook; -P can name it",
				  function->name ?: "a function without a name");
	}
	suggest_names(patch);
}

static void report(const struct module_patch *patch, unsigned keeping)
{
	size_t patched = 0, skipped = 0;

	for (size_t i = 0; i < patch->file->functions.count; i++) {
		const struct symbol *function = &patch->file->functions.items[i];
		enum refusal refusal = patch->findings[i].refusal;

		if (patch->wishes[i] != WISH_HOOKED)
			continue;
		patched += !refusal;
		// Nobody misses these.
		skipped += refusal && refusal != REFUSAL_PART && refusal != REFUSAL_PLUMBING &&
			   function->address != patch->file->entry;

		bool keeps_return = patch->findings[i].flags & keeping;

		if (log_is_wanted(LOG_PATCH, refusal || keeps_return ? 1 : 2)) {
			_cleanup_free_ char *name = shown_name(patch, function);

			log_debug(LOG_PATCH, 1, "%s is %s%s", name,
				  refusal ? "not patched: " : "patched",
				  refusal ?
					  refusal_text(refusal) :
				  keeps_return ?
					  ", but uses its return address, so its end is estimated" :
					  "");
		}
	}
	log_debug(LOG_PATCH, 1, "%s: %zu functions patched, %zu skipped", patch->path, patched,
		  skipped);
	if (!skipped)
		return;
	log_warning("skipped %zu of %zu functions in %s, which cannot be patched safely", skipped,
		    patched + skipped, path_name(patch->path));
	if (!log_is_wanted(LOG_PATCH, 1))
		log_detail("-v gives the reason for each");
}

// A function that needs its return address gets it back from those that jumped to it, but only if
// it has a hook. Otherwise they have to leave it alone.
static unsigned flags_that_keep_return(const struct module_patch *patch)
{
	for (size_t i = 0; i < patch->file->functions.count; i++) {
		if ((patch->findings[i].flags & FINDING_USES_RETURN) &&
		    (patch->findings[i].refusal || patch->wishes[i] != WISH_HOOKED))
			return FINDING_USES_RETURN | FINDING_PASSES_RETURN;
	}
	return FINDING_USES_RETURN;
}

void module_patch_finish(struct module_patch *patch)
{
	detours_init(&patch->detours, patch->file, patch->wishes, patch->findings);

	unsigned keeping = flags_that_keep_return(patch);

	array_for_each(site, &patch->detours.sites) {
		if (site->kind != SITE_MOVED)
			continue;

		uint64_t address = patch->file->functions.items[site->function].address;

		if (patch->findings[site->function].flags & keeping)
			site->quirk = QUIRK_READS_RETURN;
		site->quirk = own_libc_quirk(&patch->own_libc, address) ?: site->quirk;
	}
	report(patch, keeping);
}

void module_patch_describe(const struct module_patch *patch, struct plan *plan,
			   struct buffer *bytes)
{
	const struct moved_code *moved = &patch->detours.moved;

	plan->generated_start = plan->generated_end = plan->start;
	if (patch->host && (patch->host->needs & HOST_CALLERS)) {
		elf_file_read_functions(patch->file);
		host_find_own_code(patch->host, patch->file, &plan->generated_start,
				   &plan->generated_end);
	}
	if (!moved->bytes.count)
		return;
	buffer_put_bytes(bytes, moved->bytes.items, moved->bytes.count);
	array_extend(bytes, (bytes->count + 3) / 4 * 4);
	plan->moved_bytes = bytes->count;
	plan->fixup_count = moved->fixups.count;
	array_for_each(fixup, &moved->fixups)
		buffer_put_bytes(bytes, fixup, sizeof(*fixup));
}
