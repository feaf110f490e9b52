#include "trace/catalog.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "trace/format.h"

static void extend_modules(struct catalog *catalog, size_t count)
{
	while (catalog->modules.count < count)
		catalog_add_module(catalog, "[unknown]", "", 0);
}

static void extend_functions(struct catalog *catalog, size_t count)
{
	while (catalog->functions.count < count)
		catalog_add_function(catalog, (struct function){ "<unknown>" });
}

void catalog_init(struct catalog *catalog)
{
	*catalog = (struct catalog){};
	extend_modules(catalog, 1);
	extend_functions(catalog, 1);
	value_types_init(&catalog->types);
}

void catalog_deinit(struct catalog *catalog)
{
	array_for_each(module, &catalog->modules) {
		free(module->path);
		free(module->build_id);
	}
	array_for_each(function, &catalog->functions) {
		free(function->name);
		free(function->source.path);
	}
	array_for_each(property, &catalog->properties) {
		free(property->key);
		free(property->value);
	}
	array_free(&catalog->modules);
	array_free(&catalog->functions);
	array_free(&catalog->streams);
	array_free(&catalog->properties);
	value_types_deinit(&catalog->types);
	map_deinit(&catalog->biases);
}

uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id,
			    uint64_t start)
{
	array_push(&catalog->modules, (struct module){ xstrdup(path), xstrdup(build_id), start });
	return catalog->modules.count - 1;
}

uint32_t catalog_add_function(struct catalog *catalog, struct function function)
{
	function.name = xstrdup(function.name);
	function.source.path = function.source.path ? xstrdup(function.source.path) : NULL;
	array_push(&catalog->functions, function);
	return catalog->functions.count - 1;
}

const char *catalog_text(const struct catalog *catalog, const char *key)
{
	for (size_t i = catalog->properties.count; i--;) {
		if (text_equal(catalog->properties.items[i].key, key))
			return catalog->properties.items[i].value;
	}
	return NULL;
}

uint64_t catalog_number(const struct catalog *catalog, const char *key)
{
	return strtoull(catalog_text(catalog, key) ?: "0", NULL, 10);
}

void catalog_set(struct catalog *catalog, const char *key, const char *value)
{
	array_push(&catalog->properties, (struct property){ xstrdup(key), xstrdup(value) });
	if (text_equal(key, "partial") && strtoull(value, NULL, 10) < catalog->functions.count)
		catalog->functions.items[strtoull(value, NULL, 10)].is_partial = true;
}

static uint64_t bias_key(uint32_t image, uint32_t module)
{
	return (uint64_t)image << 32 | module;
}

void catalog_set_bias(struct catalog *catalog, uint32_t image, uint32_t module, uint64_t bias)
{
	map_set(&catalog->biases, bias_key(image, module), bias | 1);
}

bool catalog_is_loaded(const struct catalog *catalog, uint32_t image, uint32_t module)
{
	return map_get(&catalog->biases, bias_key(image, module));
}

uint64_t catalog_bias(const struct catalog *catalog, uint32_t image, uint32_t module)
{
	return map_get(&catalog->biases, bias_key(image, module)) & ~1ULL;
}

static bool is_library(const char *name)
{
	const char *suffix = strstr(name, ".so");

	return suffix && (!suffix[3] || suffix[3] == '.');
}

uint32_t catalog_program(const struct catalog *catalog, uint32_t image)
{
	for (uint32_t module = 1; module < catalog->modules.count; module++) {
		if (catalog_is_loaded(catalog, image, module) &&
		    !is_library(path_name(catalog->modules.items[module].path)))
			return module;
	}
	return 0;
}

uint64_t catalog_address(const struct catalog *catalog, uint32_t stream, uint32_t function)
{
	const struct function *found = &catalog->functions.items[function];

	return found->address +
	       catalog_bias(catalog, catalog->streams.items[stream].image, found->module);
}

static void read_property(struct catalog *catalog, struct bytes *payload)
{
	const char *key = bytes_string(payload), *value = bytes_string(payload);

	if (!payload->failed)
		catalog_set(catalog, key, value);
}

static void read_module(struct catalog *catalog, struct bytes *payload, size_t most_ids)
{
	size_t id = bytes_bounded(payload, most_ids);
	const char *path = bytes_string(payload), *build_id = bytes_string(payload);
	uint64_t start = bytes_left(payload) ? bytes_number(payload) : 0;

	if (payload->failed || id < catalog->modules.count)
		return;
	extend_modules(catalog, id);
	catalog_add_module(catalog, path, build_id, start);
}

static void read_functions(struct catalog *catalog, struct bytes *payload, size_t most_ids)
{
	size_t first = bytes_bounded(payload, most_ids);

	if (first < catalog->functions.count)
		payload->failed = true;
	extend_functions(catalog, first);
	while (bytes_left(payload) && !payload->failed) {
		struct function function = {};

		function.module = bytes_bounded(payload, UINT32_MAX);
		function.kind = bytes_bounded(payload, UINT32_MAX);
		function.address = bytes_number(payload);
		function.size = bytes_bounded(payload, UINT32_MAX);
		function.name = xstrdup(bytes_string(payload));
		if (function.module >= catalog->modules.count)
			function.module = 0;
		array_push(&catalog->functions, function);
	}
}

// An empty path repeats the one before.
static void read_sources(struct catalog *catalog, struct bytes *payload)
{
	const char *path = "";

	while (bytes_left(payload) && !payload->failed) {
		size_t id = bytes_number(payload);
		uint32_t line = bytes_bounded(payload, UINT32_MAX);
		const char *given = bytes_string(payload);

		path = *given ? given : path;

		uint32_t base = bytes_bounded(payload, strnlen(path, PATH_MAX));

		if (!payload->failed && id < catalog->functions.count &&
		    !catalog->functions.items[id].source.path)
			catalog->functions.items[id].source =
				(struct declaration){ xstrndup(path, PATH_MAX), base, line };
	}
}

static void read_provider(struct catalog *catalog, struct bytes *payload)
{
	size_t function = bytes_number(payload), module = bytes_number(payload);

	if (function < catalog->functions.count && module < catalog->modules.count)
		catalog->functions.items[function].provider = module;
}

static void read_stream(struct catalog *catalog, struct bytes *payload, size_t most_ids)
{
	size_t id = bytes_bounded(payload, most_ids);
	struct stream stream = {};

	stream.pid = (int32_t)bytes_bounded(payload, INT32_MAX);
	stream.tid = (int32_t)bytes_bounded(payload, INT32_MAX);
	stream.parent_pid = (int32_t)bytes_bounded(payload, INT32_MAX);
	stream.image = bytes_bounded(payload, UINT32_MAX);
	stream.flags = bytes_bounded(payload, UINT32_MAX);
	stream.start = bytes_number(payload);
	snprintf(stream.name, sizeof(stream.name), "%s", bytes_string(payload));
	if (payload->failed)
		return;
	array_extend(&catalog->streams, id + 1);
	catalog->streams.items[id] = stream;
}

static void read_mapping(struct catalog *catalog, struct bytes *payload)
{
	uint32_t image = bytes_bounded(payload, UINT32_MAX);
	uint32_t module = bytes_bounded(payload, UINT32_MAX);

	catalog_set_bias(catalog, image, module, bytes_number(payload));
}

bool catalog_read_section(struct catalog *catalog, unsigned type, struct bytes *payload,
			  size_t most_ids)
{
	switch (type) {
	case SECTION_PROPERTY:
		read_property(catalog, payload);
		break;
	case SECTION_MODULE:
		read_module(catalog, payload, most_ids);
		break;
	case SECTION_FUNCTIONS:
		read_functions(catalog, payload, most_ids);
		break;
	case SECTION_SOURCES:
		read_sources(catalog, payload);
		break;
	case SECTION_PROVIDER:
		read_provider(catalog, payload);
		break;
	case SECTION_STREAM:
		read_stream(catalog, payload, most_ids);
		break;
	case SECTION_MAPPING:
		read_mapping(catalog, payload);
		break;
	case SECTION_TYPE:
		value_types_read(&catalog->types, payload, most_ids);
		break;
	default: // from a later release, and safe to skip
		break;
	}
	return !payload->failed;
}
