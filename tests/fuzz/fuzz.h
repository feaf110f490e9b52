// What the libFuzzer targets share.
#pragma once

#include "base/log.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A promise that holds for every input.
#define fuzz_check(condition) ((condition) ? (void)0 : abort())

// Standard error is left to libFuzzer and the sanitizers.
static inline void fuzz_silence_warnings(void)
{
	fuzz_check(!log_open_file("/dev/null"));
}

// Frees an error, which must say something. Returns whether there was one.
static inline bool fuzz_failed(struct error *err)
{
	if (!err)
		return false;
	fuzz_check(*err->message);
	error_free(err);
	return true;
}
