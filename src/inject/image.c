// We write the runtime into anonymous memory, so the process need not see its file, nor have a
// loader.
#include "inject/image.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/mappings.h"
#include "symbols/instruction.h"

// In the unused bytes of the ELF header, it tells the runtime from other generated code.
#define MARK "csight"

// The first page has the build id.
enum { PAGE = 4096, LARGEST_FILE = 64 << 20 };

static bool read_part(const struct buffer *from, uint64_t offset, void *to, size_t size)
{
	if (offset > from->count || size > from->count - offset)
		return false;
	memcpy(to, from->items + offset, size);
	return true;
}

// A weak symbol is left at 0.
static bool read_relocations(struct image *image, uint64_t dynamic)
{
	uint64_t table = 0, size = 0;
	Elf64_Dyn entry;
	Elf64_Rela relocation;

	for (; read_part(&image->bytes, dynamic, &entry, sizeof(entry)) && entry.d_tag;
	     dynamic += sizeof(entry)) {
		if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_JMPREL || entry.d_tag == DT_RELR)
			return false;
		table = entry.d_tag == DT_RELA ? entry.d_un.d_ptr : table;
		size = entry.d_tag == DT_RELASZ ? entry.d_un.d_val : size;
	}
	for (uint64_t at = 0; at < size; at += sizeof(relocation)) {
		if (!read_part(&image->bytes, table + at, &relocation, sizeof(relocation)) ||
		    relocation.r_offset > image->bytes.count - sizeof(uint64_t))
			return false;
		if (ELF64_R_TYPE(relocation.r_info) != RELOCATION_RELATIVE)
			continue;
		memcpy(image->bytes.items + relocation.r_offset, &relocation.r_addend,
		       sizeof(uint64_t));
		array_push(&image->pointers, relocation.r_offset);
	}
	return true;
}

static bool read_segments(struct image *image, const struct buffer *file)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint64_t dynamic = 0;

	if (!read_part(file, 0, &header, sizeof(header)) || memcmp(&header, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!read_part(file, header.e_phoff + i * sizeof(segment), &segment,
			       sizeof(segment)) ||
		    segment.p_type == PT_TLS ||
		    MAX(segment.p_vaddr, segment.p_memsz) > LARGEST_FILE ||
		    segment.p_filesz > segment.p_memsz)
			return false;
		dynamic = segment.p_type == PT_DYNAMIC ? segment.p_vaddr : dynamic;
		if (segment.p_type != PT_LOAD)
			continue;
		array_extend(&image->bytes, MAX(segment.p_vaddr + segment.p_filesz, PAGE));
		if (!read_part(file, segment.p_offset, image->bytes.items + segment.p_vaddr,
			       segment.p_filesz))
			return false;
		image->size = (segment.p_vaddr + segment.p_memsz + PAGE - 1) & -(uint64_t)PAGE;
		if (!(segment.p_flags & PF_W))
			image->code_size = image->size;
	}
	image->entry = header.e_entry;
	if (!image->code_size || !image->entry)
		return false;
	memcpy(image->bytes.items + EI_PAD, MARK, sizeof(MARK));
	return read_relocations(image, dynamic);
}

struct error *image_init(struct image *image, const char *path)
{
	_cleanup_buffer_ struct buffer file = {};

	*image = (struct image){};
	if (!read_file(path, LARGEST_FILE, &file))
		return error_errno("cannot read %s", path);
	if (!read_segments(image, &file))
		return error_hint(error_new("%s is damaged, or is not our runtime", path),
				  "build or install callsight again");
	return NULL;
}

void image_deinit(struct image *image)
{
	buffer_deinit(&image->bytes);
	array_free(&image->pointers);
}

bool image_lies_at(const struct image *image, pid_t pid, uint64_t address)
{
	uint8_t page[PAGE];

	return memory_read(pid, address, page, sizeof(page)) &&
	       !memcmp(page, image->bytes.items, sizeof(page));
}

struct error *image_find(const struct image *image, pid_t pid, uint64_t *address)
{
	_cleanup_mappings_ struct mappings mappings = {};
	uint8_t start[EI_NIDENT];

	*address = 0;
	mappings_read(&mappings, pid);
	array_for_each(mapping, &mappings) {
		if (mapping->is_code && !mapping->inode &&
		    memory_read(pid, mapping->start, start, sizeof(start)) &&
		    !memcmp(start, image->bytes.items, sizeof(start)))
			*address = mapping->start;
	}
	if (*address && !image_lies_at(image, pid, *address))
		return error_hint(
			error_new("process %d holds the runtime of another build of callsight",
				  pid),
			"attach with that build, or restart the process");
	return NULL;
}

static bool write_relocated(const struct image *image, pid_t pid, uint64_t address)
{
	_cleanup_buffer_ struct buffer copy = {};

	buffer_put_bytes(&copy, image->bytes.items, image->bytes.count);
	array_for_each(offset, &image->pointers) {
		uint64_t pointer;

		memcpy(&pointer, copy.items + *offset, sizeof(pointer));
		pointer += address;
		memcpy(copy.items + *offset, &pointer, sizeof(pointer));
	}
	return memory_write(pid, address, copy.items, copy.count);
}

struct error *image_map(const struct image *image, struct pause *pause, uint64_t instruction,
			uint64_t *address)
{
	uint64_t size = sizeof(struct workspace) + image->size;
	long start, result;

	TRY(pause_system_call(pause, instruction, SYS_mmap,
			      ARGUMENTS(0, size, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1),
			      &start));
	if (start < 0)
		return error_new("process %d has no room for the runtime: %s", pause->pid,
				 strerror((int)-start));
	*address = start + sizeof(struct workspace);
	if (write_relocated(image, pause->threads.items->tid, *address))
		TRY(pause_system_call(pause, instruction, SYS_mprotect,
				      ARGUMENTS(*address, image->code_size, PROT_READ | PROT_EXEC),
				      &result));
	else
		result = -errno;
	if (!result)
		return NULL;
	*address = 0;
	TRY(pause_system_call(pause, instruction, SYS_munmap, ARGUMENTS(start, size), &start));
	return error_hint(error_new("cannot put code into process %d: %s", pause->pid,
				    strerror((int)-result)),
			  "a policy may forbid that, such as SELinux's or MemoryDenyWriteExecute");
}
