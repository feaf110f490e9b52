// A record names its function by an address, which a map and a .sym file resolve. A function keeps
// its real address unless it has none, or something else is there: a map knows nothing of time, and
// libraries can take each other's place. Those functions get an address in a module that is no file.
#include <assert.h>

#include "trace/uftrace/symbol_file.h"
#include "trace/uftrace/writer_state.h"

enum { PAGE_BYTES = 4096, STRAY_BYTES = 16, MOST_POINTER_NAMES = 1 << 16 };

#define FAKE_MODULE_BYTES (1ULL << 36)
#define FAKE_MODULES_START 0x300000000000ULL

static const char *const fake_paths[] = { "/" UFTRACE_STRAYS_MODULE, "/" UFTRACE_METHODS_MODULE,
					  "/" UFTRACE_KERNEL_MODULE };

static struct written_module *module_of(struct uftrace_writer *writer, uint32_t module)
{
	array_extend(&writer->modules, module + 1UL);
	return &writer->modules.items[module];
}

const char *uftrace_writer_module_path(const struct uftrace_writer *writer, uint32_t module)
{
	return module < FIRST_REAL_MODULE ?
		       fake_paths[module] :
		       writer->catalog->modules.items[module - FIRST_REAL_MODULE].path;
}

static uint64_t lowest_page(const struct uftrace_writer *writer, uint32_t id)
{
	return symbol_file_base(writer->catalog->modules.items[id].start);
}

// Where a module of the catalog starts in the stream's memory, or 0.
static uint64_t start_of(const struct uftrace_writer *writer, uint32_t stream, uint32_t id)
{
	const struct catalog *catalog = writer->catalog;
	uint32_t image = catalog->streams.items[stream].image;

	return id && catalog_is_loaded(catalog, image, id) ?
		       catalog_bias(catalog, image, id) + lowest_page(writer, id) :
		       0;
}

// Makes the module's line in the map cover `size` bytes. Gives its start, or 0 if there is no room.
static uint64_t reserve(struct written_image *image, uint32_t module, uint64_t start, uint64_t size)
{
	struct placement *own = NULL;

	assert(image->placements.items || !image->placements.capacity);
	array_for_each(placement, &image->placements)
		own = placement->module == module ? placement : own;
	start = own ? own->start : start;
	if (!start || start >= STACK_START || size > STACK_START - start ||
	    (module >= FIRST_REAL_MODULE && start + size > FAKE_MODULES_START &&
	     start < FAKE_MODULES_START + FIRST_REAL_MODULE * FAKE_MODULE_BYTES))
		return 0;
	array_for_each(placement, &image->placements) {
		if (placement != own && placement->start < start + size && start < placement->end)
			return 0;
	}
	if (own)
		own->end = MAX(own->end, start + size);
	else
		array_push(&image->placements, (struct placement){ module, start, start + size });
	return start;
}

static struct written_symbol *symbol_at(struct written_module *module, uint64_t offset)
{
	if (!map_get(&module->by_offset, offset)) {
		array_push(&module->symbols, (struct written_symbol){ offset });
		map_set(&module->by_offset, offset, module->symbols.count);
	}
	return &module->symbols.items[map_get(&module->by_offset, offset) - 1];
}

static uint64_t place_in_own_module(struct uftrace_writer *writer, uint32_t stream, uint32_t id)
{
	const struct function *function = &writer->catalog->functions.items[id];
	uint64_t offset = function->address - lowest_page(writer, function->module);
	uint32_t module = FIRST_REAL_MODULE + function->module;

	if (!id || offset >= FAKE_MODULE_BYTES || kind_is_method(function->kind) ||
	    function->kind == FUNCTION_KERNEL)
		return 0;

	uint64_t start = reserve(writer->streams.items[stream].image, module,
				 start_of(writer, stream, function->module),
				 offset + MAX(function->size, 1));
	struct written_symbol *symbol = start ? symbol_at(module_of(writer, module), offset) : NULL;

	if (!symbol || (symbol->function && symbol->function != id))
		return 0;
	symbol->function = id;
	symbol->size = MAX(function->size, 1);
	return start + offset;
}

static uint64_t place_in_fake_module(struct uftrace_writer *writer, uint32_t stream, uint32_t id)
{
	uint32_t kind = writer->catalog->functions.items[id].kind;
	uint32_t index = kind_is_method(kind)	 ? MODULE_METHODS :
			 kind == FUNCTION_KERNEL ? MODULE_KERNEL :
						   MODULE_STRAYS;
	struct written_module *module = module_of(writer, index);
	uint64_t offset = map_get(&writer->stray_offsets, id);

	if (!offset) {
		offset = (module->symbols.count + 1) * STRAY_BYTES;
		*symbol_at(module, offset) = (struct written_symbol){
			offset, STRAY_BYTES, id,
			id ? NULL : xstrdup(writer->catalog->functions.items[id].name)
		};
		map_set(&writer->stray_offsets, id, offset);
		writer->losses[LOSS_ADDRESSES] += id && index == MODULE_STRAYS;
		writer->losses[LOSS_KERNEL] += index == MODULE_KERNEL;
	}
	return offset + reserve(writer->streams.items[stream].image, index,
				FAKE_MODULES_START + index * FAKE_MODULE_BYTES,
				offset + STRAY_BYTES);
}

uint64_t uftrace_writer_place(struct uftrace_writer *writer, uint32_t stream, uint32_t function)
{
	struct written_image *image = writer->streams.items[stream].image;

	array_extend(&writer->functions, function + 1UL);
	writer->functions.items[function].conduct =
		uftrace_conduct_of(writer->catalog->functions.items[function].name);
	array_extend(&image->addresses, function + 1UL);
	image->addresses.items[function] = place_in_own_module(writer, stream, function) ?:
						   place_in_fake_module(writer, stream, function);
	return image->addresses.items[function];
}

void uftrace_writer_name_address(struct uftrace_writer *writer, uint32_t stream, uint64_t address,
				 const char *name)
{
	const char *plus = strstr(name, "+0x");
	uint64_t inside = plus ? strtoull(plus + 1, NULL, 16) : 0, start = 0;
	uint32_t module = 0;

	for (uint32_t id = 1; id < writer->catalog->modules.count; id++) {
		uint64_t candidate = start_of(writer, stream, id);

		if (candidate > start && candidate <= address) {
			start = candidate;
			module = FIRST_REAL_MODULE + id;
		}
	}

	uint64_t offset = address - start;

	if (!module || offset >= FAKE_MODULE_BYTES || inside > offset ||
	    module_of(writer, module)->symbols.count >
		    MOST_POINTER_NAMES + writer->catalog->functions.count ||
	    reserve(writer->streams.items[stream].image, module, start, offset + 1) != start)
		return;

	struct written_symbol *symbol = symbol_at(module_of(writer, module), offset - inside);

	symbol->name = symbol->name ?: xstrndup(name, plus ? (size_t)(plus - name) : strlen(name));
	symbol->size = MAX(symbol->size, inside + 1);
}

uint32_t uftrace_writer_program_module(const struct uftrace_writer *writer, uint32_t stream)
{
	const struct catalog *catalog = writer->catalog;

	return catalog_program(catalog, catalog->streams.items[stream].image) ?:
		       catalog->modules.count > 1;
}

const char *uftrace_writer_program(struct uftrace_writer *writer, uint32_t stream)
{
	uint32_t id = uftrace_writer_program_module(writer, stream),
		 module = FIRST_REAL_MODULE + id;
	struct written_image *image = writer->streams.items[stream].image;

	module_of(writer, module);
	// Without a line for it, uftrace finds no symbols at all.
	if (!reserve(image, module, start_of(writer, stream, id), 1))
		reserve(image, module, FAKE_MODULES_START - PAGE_BYTES, 1);
	return uftrace_writer_module_path(writer, module);
}
