#include "trace/catalog_write.h"

#include "trace/format.h"

enum { FUNCTION_SECTION_BYTES = 16 << 10 };

void catalog_write_property(const struct property *property, struct buffer *meta)
{
	size_t start = section_begin(meta);

	buffer_put_string(meta, property->key);
	buffer_put_string(meta, property->value);
	section_end(meta, start, SECTION_PROPERTY, 0);
}

void catalog_write_module(const struct catalog *catalog, uint32_t id, struct buffer *meta)
{
	const struct module *module = &catalog->modules.items[id];
	size_t start = section_begin(meta);

	buffer_put_number(meta, id);
	buffer_put_string(meta, module->path);
	buffer_put_string(meta, module->build_id);
	if (module->start)
		buffer_put_number(meta, module->start);
	section_end(meta, start, SECTION_MODULE, 0);
}

static void write_sources(const struct catalog *catalog, size_t first, size_t end,
			  struct buffer *meta)
{
	const char *path = NULL;
	size_t start = 0;

	for (size_t id = first; id < end; id++) {
		const struct declaration *source = &catalog->functions.items[id].source;

		if (!source->path)
			continue;
		if (!path)
			start = section_begin(meta);
		buffer_put_number(meta, id);
		buffer_put_number(meta, source->line);
		buffer_put_string(meta,
				  path && strcmp(path, source->path) == 0 ? "" : source->path);
		buffer_put_number(meta, source->base);
		path = source->path;
	}
	if (path)
		section_end(meta, start, SECTION_SOURCES, 0);
}

void catalog_write_functions(const struct catalog *catalog, size_t first, struct buffer *meta)
{
	for (size_t id = first; id < catalog->functions.count; first = id) {
		size_t start = section_begin(meta);

		buffer_put_number(meta, id);
		do {
			const struct function *function = &catalog->functions.items[id];

			buffer_put_number(meta, function->module);
			buffer_put_number(meta, function->kind);
			buffer_put_number(meta, function->address);
			buffer_put_number(meta, function->size);
			buffer_put_string(meta, function->name);
		} while (++id < catalog->functions.count &&
			 meta->count - start < FUNCTION_SECTION_BYTES);
		section_end(meta, start, SECTION_FUNCTIONS, 0);
		write_sources(catalog, first, id, meta);
	}
}

void catalog_write_provider(const struct catalog *catalog, uint32_t function, struct buffer *meta)
{
	size_t start = section_begin(meta);

	buffer_put_number(meta, function);
	buffer_put_number(meta, catalog->functions.items[function].provider);
	section_end(meta, start, SECTION_PROVIDER, 0);
}

void catalog_write_type(const struct catalog *catalog, uint32_t id, struct buffer *meta)
{
	size_t start = section_begin(meta);

	buffer_put_number(meta, id);
	value_type_write(&catalog->types.items[id], meta);
	section_end(meta, start, SECTION_TYPE, 0);
}

void catalog_write_stream(const struct catalog *catalog, uint32_t id, struct buffer *meta)
{
	const struct stream *stream = &catalog->streams.items[id];
	size_t start = section_begin(meta);

	buffer_put_number(meta, id);
	buffer_put_number(meta, stream->pid);
	buffer_put_number(meta, stream->tid);
	buffer_put_number(meta, stream->parent_pid);
	buffer_put_number(meta, stream->image);
	buffer_put_number(meta, stream->flags);
	buffer_put_number(meta, stream->start);
	buffer_put_string(meta, stream->name);
	section_end(meta, start, SECTION_STREAM, 0);
}

void catalog_write_mapping(uint32_t image, uint32_t module, uint64_t bias, struct buffer *meta)
{
	size_t start = section_begin(meta);

	buffer_put_number(meta, image);
	buffer_put_number(meta, module);
	buffer_put_number(meta, bias);
	section_end(meta, start, SECTION_MAPPING, 0);
}

void catalog_write(const struct catalog *catalog, struct buffer *meta)
{
	file_header_put(meta);
	for (size_t id = 1; id < catalog->modules.count; id++)
		catalog_write_module(catalog, id, meta);
	catalog_write_functions(catalog, 1, meta);
	for (size_t id = 1; id < catalog->functions.count; id++) {
		if (catalog->functions.items[id].provider)
			catalog_write_provider(catalog, id, meta);
	}
	for (size_t id = 1; id < catalog->types.count; id++)
		catalog_write_type(catalog, id, meta);
	for (size_t id = 0; id < catalog->streams.count; id++)
		catalog_write_stream(catalog, id, meta);
	array_for_each(property, &catalog->properties)
		catalog_write_property(property, meta);
	map_for_each(entry, &catalog->biases)
		catalog_write_mapping(entry->key >> 32, entry->key, entry->value & ~1UL, meta);
}
