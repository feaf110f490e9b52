#include "record/values/wanted.h"

#include "record/values/library_values.h"
#include "symbols/isa.h"

enum { WORD = sizeof(uint64_t), EXTENDED_BYTES = 16 };

struct builder {
	struct wanted *wanted;
	const struct knowledge *knowledge;
	struct error *trouble; // the first
};

static bool is_same_place(struct place a, struct place b)
{
	return a.kind == b.kind && a.index == b.index;
}

// `arg2` and `arg1%rsi` are one register, but uftrace shows both.
static bool is_same_value(const struct wanted_value *a, const struct wanted_value *b)
{
	if (spec_is_result(&a->spec))
		return true;
	return a->parameter.places[0].kind &&
	       is_same_place(a->parameter.places[0], b->parameter.places[0]) &&
	       !a->spec.places[0].kind == !b->spec.places[0].kind;
}

// A later spec replaces an earlier one in its place. But a pattern does not replace a name, nor a
// known pointer one that is followed.
static void add_value(struct builder *builder, struct wanted_value value)
{
	struct wanted_values *list = spec_is_result(&value.spec) ? &builder->wanted->result :
								   &builder->wanted->arguments;

	array_for_each(earlier, list) {
		bool is_repeated = !value.parameter.places[0].kind && value.parameter.name &&
				   earlier->parameter.name == value.parameter.name;

		if (!is_repeated && !is_same_value(earlier, &value))
			continue;
		if ((value.spec.is_exact || !earlier->spec.is_exact) &&
		    !(earlier->target && spec_is_known(&value.spec)))
			*earlier = value;
		return;
	}
	array_push(list, value);
}

// A reference to a std::string is as good as the string.
static void add_known(struct builder *builder, struct parameter parameter, struct value_spec spec)
{
	const struct knowledge *knowledge = builder->knowledge;

	if (parameter.type->is_reference && !parameter.is_indirect && !knowledge->is_classic) {
		const struct data_type *target =
			debug_types_target(knowledge->types, parameter.type);

		parameter.is_indirect = target->kind == DATA_STD_STRING;
		parameter.type = parameter.is_indirect ? target : parameter.type;
	}
	if (parameter.type->kind != DATA_VOID)
		add_value(builder, (struct wanted_value){ parameter, .spec = spec });
}

static void add_all_known(struct builder *builder, struct value_spec spec)
{
	const struct signature *signature = builder->knowledge->signature;

	if (signature && spec.subject == SPEC_KNOWN_ARGUMENTS) {
		array_for_each(parameter, &signature->parameters)
			add_known(builder, *parameter, spec);
	} else if (signature &&
		   (signature->result.places[0].kind || signature->result.type->is_empty)) {
		add_known(builder, signature->result, spec);
	}
}

static struct data_type *make_type(struct builder *builder, struct data_type contents)
{
	struct data_type *type = xcalloc(1, sizeof(*type));

	*type = contents;
	array_push(&builder->wanted->made, type);
	return type;
}

static const struct data_type *find_enum(struct builder *builder, const char *name)
{
	const struct data_type *type = debug_types_find_enum(builder->knowledge->types, name) ?:
					       library_find_enum(name);

	if (type)
		return type;
	builder->trouble = error_first(
		builder->trouble,
		error_hint(error_new("no enum is called %s, so %s gets a number", name,
				     builder->knowledge->name),
			   "build its module with -g, and name an enum that the module uses"));
	return make_type(builder, (struct data_type){ DATA_SIGNED, sizeof(int), 'd' });
}

// Nothing is known of its members, so it is shown as its bytes.
static const struct data_type *make_struct(struct builder *builder, const struct value_spec *spec)
{
	static const struct data_type byte = { DATA_UNSIGNED, 1, 'x' };
	struct data_type *type = make_type(builder, (struct data_type){ DATA_STRUCT, spec->size,
									.name = spec->type_name,
									.is_empty = !spec->size });
	struct data_type bytes = { DATA_ARRAY, spec->size, .element = &byte, .count = spec->size };

	if (spec->size)
		array_push(&type->members,
			   (struct data_member){ "bytes", make_type(builder, bytes) });
	return type;
}

static const struct data_type *type_of_spec(struct builder *builder, const struct value_spec *spec)
{
	struct data_type type = { DATA_UNSIGNED, spec->size ?: WORD, spec->format ?: 'd' };

	switch (type.format) {
	case 'e':
		return find_enum(builder, spec->type_name);
	case 't':
		return make_struct(builder, spec);
	case 'd':
	case 'i':
		type.kind = DATA_SIGNED;
		break;
	case 'c':
		type = (struct data_type){ DATA_CHARACTER, 1 };
		break;
	case 's':
		type = (struct data_type){ DATA_STRING, WORD };
		break;
	case 'S':
		type = (struct data_type){ DATA_STD_STRING };
		break;
	case 'p':
	case FORMAT_FOLLOW:
		type = (struct data_type){ DATA_POINTER, type.size };
		break;
	case 'f':
		type = (struct data_type){ DATA_FLOAT,
					   type.size > WORD ? EXTENDED_BYTES : type.size,
					   .is_extended = type.size > WORD };
		break;
	default:
		break;
	}
	return make_type(builder, type);
}

static void place_result(struct parameter *parameter)
{
	const struct data_type *type = parameter->type;

	parameter->places[0].kind = type->kind != DATA_FLOAT ? PLACE_INTEGER :
				    type->is_extended	     ? PLACE_FLOAT_STACK :
							       PLACE_VECTOR;
	parameter->places[1] = (struct place){ PLACE_INTEGER, 1 };
	if (type->kind == DATA_STRUCT && type->size > 2 * WORD) {
		parameter->is_indirect = true;
		parameter->places[0].kind = RETURNS_RESULT_ADDRESS ? PLACE_INTEGER : PLACE_NONE;
	}
}

static void place_argument(struct parameter *parameter, const struct value_spec *spec)
{
	if (spec->places[0].kind) {
		memcpy(parameter->places, spec->places, sizeof(spec->places));
	} else if (spec->subject == SPEC_FLOAT_ARGUMENT) {
		parameter->places[0] = convention_nth_float(spec->number, parameter->type->size);
	} else {
		parameter->places[0] = convention_nth_integer(spec->number);
		parameter->places[1] = convention_nth_integer(spec->number + 1);
	}
}

const struct parameter *signature_find(const struct signature *signature, unsigned number)
{
	for (size_t i = 0; signature && number && i < signature->parameters.count; i++) {
		if (convention_number_of(signature->parameters.items[i].places[0]) == number)
			return &signature->parameters.items[i];
	}
	return NULL;
}

// Says why not, if the pointer cannot be followed.
static const char *follow(const struct knowledge *knowledge, struct wanted_value *value)
{
	if (!knowledge->is_from_dwarf)
		return "it has no debug information";

	const struct parameter *known =
		spec_is_result(&value->spec) ?
			&knowledge->signature->result :
			signature_find(knowledge->signature,
				       convention_number_of(value->parameter.places[0]));

	if (!known)
		return "it has no such argument";
	if (known->type->kind != DATA_POINTER || known->is_indirect) {
		bool is_shown_anyway = known->type->kind == DATA_STRING || known->is_indirect;

		value->parameter = known->type->kind == DATA_VOID ? value->parameter : *known;
		return is_shown_anyway ? NULL : "it is not a pointer";
	}
	value->parameter = *known;

	const struct data_type *target = debug_types_target(knowledge->types, known->type);

	if (target->kind == DATA_VOID || target->kind == DATA_UNKNOWN || target->is_incomplete)
		return "the type that it points to is not known";
	value->target = target;
	return NULL;
}

static void add_spec(struct builder *builder, const struct value_spec *spec)
{
	struct wanted_value value = { .parameter.type = type_of_spec(builder, spec),
				      .spec = *spec };

	value.parameter.is_indirect = spec->format == 'S';
	if (spec->subject == SPEC_RESULT)
		place_result(&value.parameter);
	else
		place_argument(&value.parameter, spec);

	const char *obstacle = spec->format == FORMAT_FOLLOW ? follow(builder->knowledge, &value) :
							       NULL;

	if (obstacle && !builder->trouble) {
		_cleanup_free_ char *name = spec->number ? xasprintf("arg%u", spec->number) :
							   xstrdup("retval");

		builder->trouble = error_hint(
			error_new("cannot follow %s of %s: %s", name, builder->knowledge->name,
				  obstacle),
			"/* needs a build with -g, and argN counts only integers and pointers");
	}
	add_value(builder, value);
}

// Whether the specs for one end of the call, if there are any, do no more than follow pointers.
static bool only_follow(const struct value_specs *specs, bool of_result)
{
	array_for_each(spec, specs) {
		if (spec_is_result(spec) == of_result && spec->format != FORMAT_FOLLOW)
			return false;
	}
	return true;
}

struct error *wanted_init(struct wanted *wanted, const struct value_specs *specs,
			  bool known_by_default, const struct knowledge *knowledge)
{
	struct builder builder = { wanted, knowledge };

	*wanted = (struct wanted){};
	if (known_by_default && only_follow(specs, false))
		add_all_known(&builder, (struct value_spec){ SPEC_KNOWN_ARGUMENTS });
	if (known_by_default && only_follow(specs, true))
		add_all_known(&builder, (struct value_spec){ SPEC_KNOWN_RESULT });
	array_for_each(spec, specs) {
		if (spec_is_known(spec))
			add_all_known(&builder, *spec);
		else
			add_spec(&builder, spec);
	}
	array_for_each(value, &wanted->arguments) {
		for (struct place *place = value->parameter.places;
		     place < value->parameter.places + MOST_PLACES; place++) {
			if (place_is_spoiled(*place, knowledge->spoiled))
				*place = (struct place){};
		}
	}
	return builder.trouble;
}

void wanted_deinit(struct wanted *wanted)
{
	array_for_each(type, &wanted->made) {
		array_free(&(*type)->members);
		free(*type);
	}
	array_free(&wanted->made);
	array_free(&wanted->arguments);
	array_free(&wanted->result);
}
