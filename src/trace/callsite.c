#include "trace/callsite.h"

uint32_t callsite_add_type(struct trace_writer *writer)
{
	struct value_type address = { VALUE_UNSIGNED, FORMAT_HEXADECIMAL, sizeof(uint64_t) };
	struct value_type place = { VALUE_STRING, FORMAT_VERBATIM };
	struct type_member members[] = {
		{ "callsite", trace_writer_add_type(writer, &address) },
		{ "from", trace_writer_add_type(writer, &place) },
	};

	return trace_writer_add_type(
		writer, &(struct value_type){ VALUE_STRUCT, .name = CALLSITE_POINT_NAME,
					      .members = { members, ARRAY_SIZE(members) } });
}
