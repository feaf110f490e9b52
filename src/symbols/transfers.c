#include "symbols/transfers.h"

#include "symbols/decode.h"
#include "symbols/instruction.h"
#include "symbols/sites.h"

void elf_file_list_transfers(const struct elf_file *file, const struct symbol *function,
			     struct transfers *transfers)
{
	const uint8_t *code = elf_file_code_at(file, function->address, function->size);
	_cleanup_decoded_ struct decoded *decoded =
		decode_function(code, function->address, function->size);

	array_for_each(each, decoded_instructions(decoded)) {
		bool is_call = each->flow == FLOW_CALL;
		uint64_t slot = each->traits & TRAIT_RELATIVE ? each->reference : 0;

		if (is_call ||
		    (each->flow == FLOW_JUMP && each->target - function->address >= function->size))
			array_push(transfers,
				   (struct transfer){ each->address, instruction_end(each),
						      each->target, slot, is_call });
	}
}

const char *elf_file_transfer_import(const struct elf_file *file, const struct transfer *transfer)
{
	const struct import *import = transfer->slot ? elf_file_import_at(file, transfer->slot) :
						       find_plt_import(file, transfer->target);

	return import ? import->name : NULL;
}
