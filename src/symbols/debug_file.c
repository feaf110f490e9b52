#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum { LARGEST_EMBEDDED = 1 << 30 };

// What tells the right file from one of another build: its build id, or failing that a checksum.
struct wanted {
	const char *build_id;
	uint32_t checksum;
};

static bool is_wanted(const struct elf_file *candidate, struct wanted wanted)
{
	size_t size = 0;

	if (*wanted.build_id && *candidate->build_id)
		return text_equal(candidate->build_id, wanted.build_id);

	const char *bytes = elf_rawfile(candidate->elf, &size);

	return bytes && lzma_crc32((const uint8_t *)bytes, size, 0) == wanted.checksum;
}

// Takes over `path`, which may be NULL.
static struct elf_file *try_path(char *path, struct wanted wanted)
{
	_cleanup_free_ char *owned = path;
	_cleanup_elf_file_ struct elf_file *candidate = NULL;

	if (owned)
		error_free(elf_file_open(owned, &candidate));
	// A debug link may carry the name of the stripped file itself.
	if (!candidate || (!candidate->has_symbol_table && !elf_file_has_dwarf(candidate)))
		return NULL;
	if (!is_wanted(candidate, wanted)) {
		log_debug(LOG_SYMBOL, 1, "%s is of another build", owned);
		return NULL;
	}
	log_debug(LOG_SYMBOL, 1, "using the debug file %s", owned);
	return take_ptr(candidate);
}

// Of a file that is reached through another process's root, the length of "/proc/PID/root".
static int root_length(const char *path)
{
	int length = 0;

	sscanf(path, "/proc/%*[0-9]/root%n", &length); // NOLINT(cert-err34-c): converts nothing
	return path[length] == '/' ? length : 0;
}

static struct elf_file *find_by_build_id(const struct elf_file *file, struct wanted wanted)
{
	const char *id = wanted.build_id;
	int root = root_length(file->path);
	struct elf_file *found = NULL;

	for (int pass = !root; pass < 2 && !found && strlen(id) > 2; pass++)
		found = try_path(xasprintf("%.*s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
					   pass ? 0 : root, file->path, id, id + 2),
				 wanted);
	return found;
}

// In the places where gdb looks.
static struct elf_file *find_by_name(const struct elf_file *file, const char *name,
				     struct wanted wanted)
{
	int root = root_length(file->path);
	_cleanup_free_ char *real = realpath(file->path, NULL);
	const char *path = real ?: file->path + root;
	_cleanup_free_ char *directory = path_directory(path);

	if (*name == '/')
		return try_path(xasprintf("%.*s%s", root, file->path, name), wanted);

	struct elf_file *found = NULL;
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_DIRECTORY, "" } };

	for (size_t i = 0; i < ARRAY_SIZE(places) && !found; i++)
		found = try_path(xasprintf("%.*s%s%s%s%s", root, file->path, places[i][0],
					   directory, places[i][1], name),
				 wanted);
	return found;
}

// The client library brings in an HTTP stack, so it is loaded only by those who use it.
static char *download(const char *build_id)
{
	static void *library;
	static bool warned;

	if (!*build_id || !*(getenv("DEBUGINFOD_URLS") ?: ""))
		return NULL;
	library = library ?: dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!library) {
		if (!warned)
			log_warning("DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
		warned = true;
		return NULL;
	}

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	char *path = NULL;

	if (!client)
		return NULL;

	// A length of 0 says that the id is in hexadecimal.
	_cleanup_close_ int fd = find(client, build_id, 0, &path);

	end(client);
	if (fd < 0)
		log_debug(LOG_SYMBOL, 1, "debuginfod has no %s: %s", build_id, strerror(-fd));
	return fd < 0 ? NULL : path;
}

static struct elf_file *find_file(const struct elf_file *file, const char *name,
				  struct wanted wanted)
{
	struct elf_file *found = find_by_build_id(file, wanted);

	if (!found && name)
		found = find_by_name(file, name, wanted);
	return found ?: try_path(download(wanted.build_id), wanted);
}

static struct elf_file *separate_file_of(struct elf_file *file)
{
	if (file->debug.sought_separate)
		return file->debug.separate;

	struct wanted wanted = { .build_id = file->build_id };
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &wanted.checksum);

	file->debug.sought_separate = true;
	file->debug.separate = find_file(file, name, wanted);
	return file->debug.separate;
}

static bool decompress(struct bytes packed, struct buffer *image)
{
	lzma_stream stream = { .next_in = packed.at, .avail_in = bytes_left(&packed) };
	lzma_ret result = lzma_stream_decoder(&stream, LARGEST_EMBEDDED, 0);

	while (result == LZMA_OK && image->count < LARGEST_EMBEDDED) {
		array_reserve(image, image->count + (64 << 10));
		stream.next_out = image->items + image->count;
		stream.avail_out = image->capacity - image->count;
		result = lzma_code(&stream, LZMA_FINISH);
		image->count = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

static struct elf_file *embedded_file_of(struct elf_file *file)
{
	struct bytes packed = elf_file_section(file, ".gnu_debugdata").bytes;
	_cleanup_buffer_ struct buffer image = {};

	if (file->debug.embedded || !bytes_left(&packed))
		return file->debug.embedded;
	if (decompress(packed, &image))
		error_free(elf_file_adopt(file->path, take_ptr(image.items), image.count,
					  &file->debug.embedded));
	if (!file->debug.embedded)
		log_debug(LOG_SYMBOL, 1, "%s: its .gnu_debugdata is damaged", file->path);
	return file->debug.embedded;
}

void debug_file_read_functions(struct elf_file *file)
{
	const struct elf_file *debug = file->has_symbol_table ? NULL : separate_file_of(file);

	if (!file->has_symbol_table && !(debug && debug->has_symbol_table))
		debug = embedded_file_of(file);
	elf_file_read_functions_with(file, debug);
}

// dwz moves what several files have in common into one more.
static void attach_shared_dwarf(struct elf_file *file)
{
	char build_id[sizeof(file->build_id)] = "";
	const char *name = NULL;
	const void *id = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->debug.dwarf, &name, &id);

	if (size <= 0)
		return;
	for (size_t i = 0; i < MIN((size_t)size, sizeof(build_id) / 2); i++)
		sprintf(build_id + 2 * i, "%02x", ((const uint8_t *)id)[i]);

	struct elf_file *shared = find_file(file, name, (struct wanted){ .build_id = build_id });

	file->debug.shared = shared;
	if (shared && (shared->debug.dwarf = dwarf_begin_elf(shared->elf, DWARF_C_READ, NULL)))
		dwarf_setalt(file->debug.dwarf, shared->debug.dwarf);
}

struct Dwarf *debug_file_dwarf(struct elf_file *file)
{
	struct elf_file *holder = elf_file_has_dwarf(file) ? file : separate_file_of(file);

	if (!holder)
		return NULL;
	if (!holder->debug.sought_dwarf) {
		holder->debug.sought_dwarf = true;
		holder->debug.dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL);
		if (holder->debug.dwarf)
			attach_shared_dwarf(holder);
	}
	return holder->debug.dwarf;
}
