#include "trace/types.h"

#include "trace/note.h"

static void extend_types(struct value_types *types, size_t count)
{
	while (types->count < count)
		value_types_add(types, &(struct value_type){ .kind = VALUE_NONE, .name = "?" });
}

void value_types_init(struct value_types *types)
{
	*types = (struct value_types){};
	extend_types(types, 1);
}

void value_types_deinit(struct value_types *types)
{
	array_for_each(type, types) {
		array_for_each(member, &type->members)
			free(member->name);
		array_free(&type->members);
		free(type->name);
	}
	array_free(types);
}

uint32_t value_types_add(struct value_types *types, const struct value_type *type)
{
	struct value_type copy = { type->kind, type->format, type->size,
				   xstrdup(type->name ?: "") };

	array_for_each(member, &type->members)
		array_push(&copy.members, (struct type_member){ xstrdup(member->name ?: ""),
								member->type, member->number });
	array_push(types, copy);
	return types->count - 1;
}

void value_type_write(const struct value_type *type, struct buffer *payload)
{
	buffer_put_number(payload, type->kind);
	buffer_put_number(payload, type->format);
	buffer_put_number(payload, type->size);
	buffer_put_string(payload, type->name ?: "");
	buffer_put_number(payload, type->members.count);
	array_for_each(member, &type->members) {
		buffer_put_string(payload, member->name ?: "");
		buffer_put_number(payload, member->type);
		buffer_put_number(payload, fold_sign(member->number));
	}
}

void value_types_read(struct value_types *types, struct bytes *payload, size_t most_ids)
{
	size_t id = bytes_bounded(payload, most_ids);
	struct value_type type = {};

	if (id < types->count) {
		payload->failed = true;
		return;
	}
	type.kind = bytes_bounded(payload, UINT32_MAX);
	type.format = bytes_bounded(payload, UINT32_MAX);
	type.size = bytes_bounded(payload, UINT32_MAX);
	type.name = (char *)bytes_string(payload);
	for (size_t count = bytes_number(payload); count && !payload->failed; count--) {
		struct type_member member = { (char *)bytes_string(payload) };

		member.type = bytes_bounded(payload, id - 1);
		member.number = unfold_sign(bytes_number(payload));
		array_push(&type.members, member);
	}
	if (!payload->failed) {
		extend_types(types, id);
		value_types_add(types, &type);
	}
	array_free(&type.members);
}
