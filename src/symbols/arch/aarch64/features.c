#include "symbols/features.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "abi/arch/aarch64_encoding.h"

// A note has three words and its owner's name, and then properties in units of eight bytes.
static bool has_landings(const struct elf_file *file)
{
	struct bytes note = elf_file_section(file, ".note.gnu.property").bytes;
	struct {
		uint32_t type, size;
	} property;

	bytes_take(&note, sizeof(Elf64_Nhdr) + sizeof("GNU"));
	while (bytes_copy(&note, &property, sizeof(property))) {
		const uint8_t *value = bytes_take(&note, ((size_t)property.size + 7) / 8 * 8);

		if (value && property.size && property.type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return *value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	}
	return false;
}

unsigned code_protection_of(const struct elf_file *file)
{
	bool is_guarded = (getauxval(AT_HWCAP2) & HWCAP2_BTI) && has_landings(file);

	return file->code_protection | (is_guarded ? PROT_BTI : 0);
}

bool uses_scalable_vectors(const struct elf_file *file)
{
	enum { SVE_GROUP = 2 };

	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		return false;
	array_for_each(code, &file->code) {
		for (size_t at = 0; at + INSTRUCTION_BYTES <= code->size; at += INSTRUCTION_BYTES) {
			if (field(instruction_at(code->bytes + at), 25, 4) == SVE_GROUP)
				return true;
		}
	}
	return false;
}
