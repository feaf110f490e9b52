#include "record/values/captures.h"

#include "base/log.h"
#include "base/text.h"
#include "record/values/library_values.h"
#include "record/values/points.h"
#include "symbols/convention.h"
#include "trace/allocation.h"

enum { MOST_TROUBLES = 5 };

// The module whose functions are being planned. Its DWARF is read only if one of them needs it.
struct current_module {
	struct elf_file *file;
	bool is_read;
	struct debug_types types;
	struct map late_hooks; // a function to the address of its call to mcount
	const char *parameters; // of the one method, if it is that
};

struct error *captures_add_rules(struct filters *filters, const struct value_options *options)
{
	array_for_each(rule, &options->rules)
		TRY(filters_add(filters, *rule));
	if (filters->watched.count > MOST_WATCHED)
		return error_hint(error_usage("-W can watch only %d variables", MOST_WATCHED),
				  "leave some out");
	return NULL;
}

bool captures_are_needed(const struct filters *filters, const struct value_options *options)
{
	return options->known || filters->captures || (filters->actions & ACTION_CONDITION) ||
	       filters->watches_cpu || filters->watched.count || filters->options.may_change;
}

void captures_init(struct captures *captures, const struct value_options *options,
		   struct trace_writer *writer, struct sieve_rules *rules,
		   struct cookbook *cookbook)
{
	const struct filters *filters = rules->filters;

	*captures = (struct captures){
		.is_active = captures_are_needed(filters, options),
		.records_known = options->known,
		.is_classic = options->is_classic,
		.options = { writer, options->longest_string ?: DEFAULT_LONGEST_STRING },
		.rules = rules,
		.cookbook = cookbook,
		.method_types.writer = writer,
		.pointers.demangle = filters->options.demangle,
		.callsites = { rules->catalog, &captures->pointers, options->is_classic },
	};
	points_add_types(captures);
}

static void free_plans(struct function_captures *plans)
{
	if (!plans)
		return;
	extraction_deinit(&plans->entry);
	extraction_deinit(&plans->exit);
	free(plans);
}

void captures_deinit(struct captures *captures)
{
	array_for_each(function, &captures->functions)
		free_plans(*function);
	callsites_deinit(&captures->callsites);
	array_free(&captures->functions);
	array_free(&captures->object_types);
	pointers_deinit(&captures->pointers);
}

void captures_add_module(struct captures *captures, uint32_t module, struct elf_file *file)
{
	if (captures->is_active)
		pointers_add_module(&captures->pointers, module, file);
}

void captures_add_mapping(struct captures *captures, uint32_t image, uint32_t module, uint64_t bias,
			  bool is_permanent)
{
	if (!captures->is_active)
		return;

	pointers_add_mapping(&captures->pointers, image, module, bias);
	if (is_permanent)
		points_watch_module(captures, module);
}

static struct debug_types *types_of(struct current_module *module)
{
	if (!module->is_read && module->file)
		debug_types_init(&module->types, module->file);
	module->is_read = true;
	return &module->types;
}

static bool any_follows(const struct value_specs *specs)
{
	bool found = false;

	array_for_each(spec, specs)
		found |= spec->format == FORMAT_FOLLOW;
	return found;
}

// The table knows flags and constants that a library's declarations call int. But only DWARF
// knows what a pointer points to.
static void find_signature(const struct function *function, bool follows,
			   struct signature *signature, struct knowledge *knowledge)
{
	bool is_library_call = function->kind == FUNCTION_LIBRARY_CALL;
	bool in_table = is_library_call && !follows && library_signature(function->name, signature);

	if (!is_library_call)
		knowledge->is_from_dwarf = debug_types_signature(
			knowledge->types, function->address, function->name, signature);
	else if (!in_table && (follows || !knowledge->is_classic))
		knowledge->is_from_dwarf =
			debug_types_declared(knowledge->types, function->name, signature);
	if (in_table || knowledge->is_from_dwarf || library_signature(function->name, signature))
		knowledge->signature = signature;
}

static bool needs_types(const struct value_specs *specs)
{
	bool found = false;

	array_for_each(spec, specs)
		found |= spec->subject >= SPEC_KNOWN_ARGUMENTS || spec->format == FORMAT_FOLLOW ||
			 spec->format == 'e';
	return found;
}

// With no format of its own, a condition takes the type of its argument.
static void settle_condition(struct condition *condition, const struct signature *signature)
{
	const struct parameter *parameter = signature_find(signature, condition->argument);
	const struct data_type *type = parameter ? parameter->type : NULL;

	if (!type || condition->size || condition->is_unsigned || type->kind < DATA_SIGNED ||
	    type->kind > DATA_ENUM || type->size > sizeof(uint64_t))
		return;
	condition->size = type->size;
	condition->is_unsigned = type->kind == DATA_UNSIGNED || type->kind == DATA_BOOLEAN;
}

static void note_trouble(struct captures *captures, struct error *err)
{
	if (err && captures->troubles++ < MOST_TROUBLES)
		log_as_warning(err);
	else
		error_free(err);
}

static struct spoiled_registers find_spoiled(const struct current_module *module, uint32_t id,
					     const struct function *function)
{
	uint64_t size = subtract_or_zero(map_get(&module->late_hooks, id), function->address);
	const uint8_t *code = size && module->file ?
				      elf_file_code_at(module->file, function->address, size) :
				      NULL;

	return convention_find_spoiled(code, code ? size : 0);
}

static void plan_values(struct captures *captures, uint32_t id, struct current_module *module,
			struct function_captures *planned)
{
	const struct catalog *catalog = captures->rules->catalog;
	const struct function *function = &catalog->functions.items[id];
	const struct filters *filters = captures->rules->filters;
	_cleanup_free_ char *name = demangle(function->name, filters->options.demangle);
	struct knowledge knowledge = { name, .spoiled = find_spoiled(module, id, function),
				       .is_classic = captures->is_classic };
	struct signature signature = {};
	struct value_specs specs = {};
	struct wanted wanted;

	if (captures->rules->treatments.items[id].captures & CAPTURE_VALUES)
		filters_list_values(filters, function->name, catalog_module_of(catalog, id),
				    function->kind == FUNCTION_LIBRARY_CALL, &specs);
	if (captures->records_known || planned->condition.argument || needs_types(&specs)) {
		knowledge.types = types_of(module);
		find_signature(function, any_follows(&specs), &signature, &knowledge);
	}
	array_for_each(spec, &specs) {
		if (spec->subject >= SPEC_KNOWN_ARGUMENTS && spec->is_exact &&
		    !knowledge.signature) {
			note_trouble(captures,
				     error_hint(error_new("the types of %s are not known", name),
						"build it with -g, or name its values: %s@%s", name,
						spec_is_result(spec) ? "retval" : "arg1,arg2"));
			break;
		}
	}
	settle_condition(&planned->condition, knowledge.signature);
	note_trouble(captures, wanted_init(&wanted, &specs, captures->records_known, &knowledge));
	planned->entry.plan.integers = planned->condition.argument;
	extraction_compile(&planned->entry, &wanted.arguments, &captures->options);
	extraction_compile(&planned->exit, &wanted.result, &captures->options);
	wanted_deinit(&wanted);
	array_free(&signature.parameters);
	array_free(&specs);
}

static void plan_method_values(struct captures *captures, uint32_t id, const char *parameters,
			       struct function_captures *planned)
{
	const struct catalog *catalog = captures->rules->catalog;
	const struct function *function = &catalog->functions.items[id];
	struct value_specs specs = {};

	filters_list_values(captures->rules->filters, function->name,
			    catalog_module_of(catalog, id), kind_is_library_call(function->kind),
			    &specs);

	struct method_signature signature = { parameters, &specs, captures->records_known,
					      planned->condition.argument };
	struct error *err = method_extraction_compile(&planned->method_entry, &planned->method_exit,
						      &signature, captures->options.writer);

	note_trouble(captures, err ? error_wrap(err, "%s", function->name) : NULL);
	planned->condition.size = sizeof(int64_t);
	array_free(&specs);
}

static void publish_fetches(struct captures *captures, struct extraction *extraction)
{
	extraction->plan.first_fetch = captures->fetches_used;
	array_for_each(fetch, &extraction->fetches)
		captures->cookbook->fetches[captures->fetches_used++] = *fetch;
}

static struct function_captures *plan_function(struct captures *captures, uint32_t id,
					       struct current_module *module)
{
	const struct treatment *treatment = &captures->rules->treatments.items[id];
	enum function_kind kind = captures->rules->catalog->functions.items[id].kind;
	bool is_conditional = treatment->action.flags & ACTION_CONDITION;
	bool has_values = captures->records_known || (treatment->captures & CAPTURE_VALUES) ||
			  is_conditional;

	if (kind == FUNCTION_UNTRACED || !(has_values || treatment->captures) ||
	    treatment->action.flags == ACTION_HIDE)
		return NULL;
	if (id >= MOST_RECIPES || captures->fetches_used + 2 * MOST_FETCHES > MOST_POOLED_FETCHES) {
		captures->left_out++;
		return NULL;
	}

	struct function_captures *planned = xcalloc(1, sizeof(*planned));

	if (is_conditional)
		planned->condition = treatment->condition;
	planned->is_method = kind_is_method(kind);
	if (has_values && planned->is_method)
		plan_method_values(captures, id, module->parameters ?: "", planned);
	else if (has_values && kind != FUNCTION_PAIRED)
		plan_values(captures, id, module, planned);
	captures->paired += has_values && kind == FUNCTION_PAIRED;
	planned->entry.plan.readings = treatment->captures / CAPTURE_FIRST_READING;
	planned->exit.plan.readings = planned->entry.plan.readings & ~READS_CALLSITE;
	if (planned->is_method) {
		planned->entry.plan.readings &= ~READS_CALLSITE;
		return planned;
	}
	if (!is_conditional)
		planned->plain_entry = extraction_shorten(&planned->entry);
	planned->plain_exit = extraction_shorten(&planned->exit);
	publish_fetches(captures, &planned->entry);
	publish_fetches(captures, &planned->exit);
	return planned;
}

// A running thread may read either plan at any moment, and must find its fetches there.
static void publish_recipe(struct captures *captures, uint32_t id)
{
	struct function_captures none = {}, *planned = captures->functions.items[id] ?: &none;
	struct recipe *recipe = &captures->cookbook->recipes[id];

	__atomic_store(&recipe->entry, &planned->entry.plan, __ATOMIC_RELEASE);
	__atomic_store(&recipe->exit, &planned->exit.plan, __ATOMIC_RELEASE);
	recipe->condition = planned->condition;
}

static void current_module_init(struct current_module *module, struct elf_file *file,
				const struct plan_site *sites, size_t site_count)
{
	*module = (struct current_module){ file };
	for (size_t i = 0; i < site_count; i++) {
		if (sites[i].kind <= SITE_MCOUNT_R13)
			map_set(&module->late_hooks, sites[i].function, sites[i].address);
	}
}

static void current_module_deinit(struct current_module *module)
{
	debug_types_deinit(&module->types);
	map_deinit(&module->late_hooks);
}

static void plan_new_functions(struct captures *captures, struct current_module *module)
{
	array_extend(&captures->functions, 1);
	for (uint32_t id = captures->functions.count; id < captures->rules->treatments.count;
	     id++) {
		array_push(&captures->functions, plan_function(captures, id, module));
		if (captures->functions.items[id])
			publish_recipe(captures, id);
	}
}

void captures_add_functions(struct captures *captures, struct elf_file *file,
			    const struct plan_site *sites, size_t site_count)
{
	if (!captures->is_active)
		return;

	_cleanup_(current_module_deinit) struct current_module module;

	current_module_init(&module, file, sites, site_count);
	plan_new_functions(captures, &module);
}

uint32_t captures_add_method(struct captures *captures, const char *parameters)
{
	if (!captures->is_active)
		return 0;
	plan_new_functions(captures, &(struct current_module){ .parameters = parameters });

	const struct function_captures *planned = *array_last(&captures->functions);

	return planned ?
		       planned->method_entry.sent | (planned->method_exit.sent ? WANTS_RESULT : 0) :
		       0;
}

uint32_t captures_add_object_type(struct captures *captures, const char *name)
{
	array_extend(&captures->object_types, 1);
	if (captures->object_types.count >> (64 - ALLOCATION_SIZE_BITS))
		return 0;
	array_push(&captures->object_types, allocation_add_type(captures->options.writer, name));
	return captures->object_types.count - 1;
}

void captures_replace(struct captures *captures, struct elf_file *file,
		      const struct plan_site *sites, size_t site_count, const uint32_t *functions,
		      size_t count)
{
	_cleanup_(current_module_deinit) struct current_module module;

	current_module_init(&module, file, sites, site_count);
	points_add_types(captures);
	for (const uint32_t *id = functions; id < functions + count; id++) {
		struct function_captures *old = captures->functions.items[*id];

		captures->functions.items[*id] = plan_function(captures, *id, &module);
		if (old || captures->functions.items[*id]) {
			publish_recipe(captures, *id);
			captures->cookbook->recipes[*id].is_replaced = true;
		}
		free_plans(old);
	}
}

void captures_warn_unmet(const struct captures *captures)
{
	points_warn_unwatched(captures);
	if (captures->troubles > MOST_TROUBLES)
		log_warning("%zu more functions lack some of the values that were asked for",
			    captures->troubles - MOST_TROUBLES);
	if (captures->left_out) {
		log_warning("there was no room for the values of %zu functions",
			    captures->left_out);
		log_detail("choose fewer, with -A and -R");
	}
	if (captures->paired) {
		log_warning("functions built with -finstrument-functions have no values to record");
		log_detail("build with -pg, or without either and record with -P");
	}
}
