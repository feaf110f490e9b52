// Calls each function of shapes.S five times, and prints what it gives.
#include <stdio.h>

#define SHAPES(X)                  \
	X(fit_relative_load)       \
	X(fit_relative_compare)    \
	X(fit_short_branch)        \
	X(fit_skips_lock)          \
	X(fit_landing_pad)         \
	X(fit_loop_to_entry)       \
	X(fit_far_loop)            \
	X(fit_loop_with_call)      \
	X(fit_tiny)                \
	X(fit_tail_jump)           \
	X(fit_first_call)          \
	X(fit_first_indirect_call) \
	X(fit_first_library_call)  \
	X(fit_library_jump)        \
	X(fit_keeps_registers)     \
	X(fit_with_cold_part)      \
	X(fit_enters_another)      \
	X(fit_odd_conventions)     \
	X(unfit_tiny)              \
	X(unfit_jump_table)        \
	X(unfit_label_in_data)     \
	X(unfit_entered)           \
	X(unfit_calls_itself)      \
	X(unfit_holds_data)        \
	X(unfit_counted_loop)

#define DECLARE(name) long name(long);
#define CALL(name) printf(#name " %ld\n", name(number));

SHAPES(DECLARE)
long fit_early_return(long);
void fit_padded(void);

int main(void)
{
	for (long number = 0; number < 15; number += 3) {
		SHAPES(CALL)
		printf("%ld\n", fit_early_return(number) * (number > 0));
		fit_padded();
	}
	return 0;
}
