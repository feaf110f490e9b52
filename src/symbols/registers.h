// Registers as the kernel hands them to a probe: each is an offset in its struct pt_regs. Each CPU
// has its version in operands.c under arch/.
#pragma once

enum { NO_REGISTER = -1 };

// Those of the calling convention. Arguments count from 0.
int register_of_argument(unsigned number);
int register_of_result(void);
int register_of_stack(void);
int register_of_frame(void);

// As uprobe_events takes it. Free the result.
char *register_name_in_kernel(int offset);
