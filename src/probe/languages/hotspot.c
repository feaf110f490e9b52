#include "probe/languages/hotspot.h"

enum { MOST_ENTRIES = 10000, PAGE_BYTES = 4096 };

void hotspot_deinit(struct hotspot *machine)
{
	map_for_each(entry, &machine->pages)
		free((void *)entry->value);
	map_deinit(&machine->pages);
}

// Gives 0 for what cannot be read.
static uint8_t byte_at(struct hotspot *machine, uint64_t address)
{
	uint64_t start = address - address % PAGE_BYTES;
	uint8_t *page = (uint8_t *)map_get(&machine->pages, start);

	if (!page) {
		page = xcalloc(1, PAGE_BYTES);
		target_read(machine->target, start, page, PAGE_BYTES);
		map_set(&machine->pages, start, (uintptr_t)page);
	}
	return page[address - start];
}

static uint64_t word_at(struct hotspot *machine, uint64_t address)
{
	uint64_t value = 0;

	for (size_t i = 0; i < sizeof(value); i++)
		value |= (uint64_t)byte_at(machine, address + i) << 8 * i;
	return value;
}

// The variable gHotSpotVM<table><rest>.
static uint64_t exported(struct hotspot *machine, const char *table, const char *rest)
{
	_cleanup_free_ char *name = xasprintf("gHotSpotVM%s%s", table, rest);
	uint64_t value = 0;

	target_read_variable(machine->target, machine->file, name, &value, sizeof(value));
	return value;
}

static bool points_to(struct hotspot *machine, uint64_t address, const char *text)
{
	for (uint64_t at = word_at(machine, address); byte_at(machine, at) == (uint8_t)*text;
	     at++) {
		if (!*text++)
			return true;
	}
	return false;
}

// Looks a type up in the table "Type", or one of its fields in the table "Struct". Returns the
// column of that name, or 0.
static uint64_t look_up(struct hotspot *machine, const char *table, const char *type,
			const char *field, const char *column)
{
	uint64_t entry = exported(machine, table, "s");
	uint64_t stride = exported(machine, table, "EntryArrayStride");
	uint64_t type_name = exported(machine, table, "EntryTypeNameOffset");
	uint64_t field_name = field ? exported(machine, table, "EntryFieldNameOffset") : 0;

	for (size_t i = 0; i < MOST_ENTRIES && word_at(machine, entry + type_name);
	     i++, entry += stride) {
		if (points_to(machine, entry + type_name, type) &&
		    (!field || points_to(machine, entry + field_name, field)))
			return word_at(machine, entry + exported(machine, table, column));
	}
	return 0;
}

static uint64_t static_field(struct hotspot *machine, const char *type, const char *field)
{
	return word_at(machine, look_up(machine, "Struct", type, field, "EntryAddressOffset"));
}

static uint64_t field_offset(struct hotspot *machine, const char *type, const char *field)
{
	return look_up(machine, "Struct", type, field, "EntryOffsetOffset");
}

void hotspot_read_flag(struct hotspot *machine, const char *name, void *value, size_t value_size)
{
	const char *type = "JVMFlag";
	uint64_t flag = static_field(machine, type, "flags");

	if (!flag) {
		type = "Flag"; // up to Java 10
		flag = static_field(machine, type, "flags");
	}

	uint64_t count = static_field(machine, type, "numFlags");
	uint64_t size = look_up(machine, "Type", type, NULL, "EntrySizeOffset");
	uint64_t name_at = field_offset(machine, type, "_name");
	uint64_t value_at = field_offset(machine, type, "_addr");

	for (size_t i = 0; flag && i < MIN(count, MOST_ENTRIES); i++, flag += size) {
		if (points_to(machine, flag + name_at, name)) {
			target_read(machine->target, word_at(machine, flag + value_at), value,
				    value_size);
			return;
		}
	}
}

unsigned hotspot_release(struct hotspot *machine)
{
	return (uint32_t)static_field(machine, "Abstract_VM_Version", "_vm_major_version");
}

bool hotspot_read_layout(struct hotspot *machine, struct java_layout *layout)
{
	const char *classes = "CompressedKlassPointers";

	if (!look_up(machine, "Struct", classes, "_narrow_klass._base", "EntryAddressOffset"))
		return false;
	*layout = (struct java_layout){
		.class_base = static_field(machine, classes, "_narrow_klass._base"),
		.class_shift = static_field(machine, classes, "_narrow_klass._shift"),
		.class_helper = field_offset(machine, "Klass", "_layout_helper"),
	};
	hotspot_read_flag(machine, "UseCompressedClassPointers", &layout->has_narrow_classes, 1);
	hotspot_read_flag(machine, "ObjectAlignmentInBytes", &layout->alignment,
			  sizeof(layout->alignment));
	return layout->class_helper && layout->alignment;
}
