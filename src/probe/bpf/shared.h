// What the BPF program and its loader agree on. The program knows no language and no CPU: the
// loader tells it what each probed instruction means, and where its arguments are.
#pragma once

#include <linux/types.h>

#include "abi/cpu.h"

enum {
	NAME_LIMIT = 1024, // bytes of a class, and as many of a method
	PIECE_SIZE = 256, // names are stored in pieces, so that a short one takes little room
	NAME_PIECES = 9,
	GRANULE_BITS = 16, // stack pointers that agree above these bits are on one stack
	REGISTER_WORDS = KERNEL_REGISTER_WORDS,
};

// The key of a row. A name's key is its hash with the top bit set.
#define KEY_NAME (1ULL << 63)
#define KEY_SYSCALL (1ULL << 62) // with its number
#define KEY_LABEL (1ULL << 61) // with an index among the plan's labels; other keys are block sizes

// A constant is a register operand with no register.
enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY };

// Registers are offsets in the kernel's struct pt_regs.
struct operand {
	__s64 value; // the constant, or the displacement
	__s16 base, index; // -1 for none
	__u8 scale;
	__u8 size;
	__u8 is_signed;
	__u8 kind;
};

// Each with its operands.
enum role {
	ROLE_NONE, // the site is there only to raise a semaphore
	ROLE_ENTRY, // class, its length, method, its length, and for PAIR_JAVA the frame pointer
	ROLE_RETURN, // the same
	ROLE_RAISE, // ends the innermost call if it is one of `raisers`, which fire no return
	ROLE_GOTO, // the innermost call may return under another name
	ROLE_END, // ends the innermost call
	ROLE_SWITCH, // the thread is about to leave its fiber, or its own stack
	ROLE_OBJECT, // size, none, type, its length
	ROLE_JAVA_SIZE, // the object, the size in words that the JVM gives; a ROLE_OBJECT follows
	ROLE_LABELLED_OBJECT, // size
	ROLE_BLOCK, // size, a factor, the block that it replaces
	ROLE_FORWARD, // one allocation function goes on to another; `detail` is 1 for a call
	ROLE_PERL_CALL, // interpreter
	ROLE_PERL_GOTO, // interpreter
	ROLE_PERL_FOUND, // the sub that a slow lookup gave; `detail` has PERL_FOUND_*
	ROLE_PERL_RETURN, // interpreter
	ROLE_PERL_XS_RETURN, // interpreter
	ROLE_PERL_UNWIND, // interpreter, the context that stays
	ROLE_PERL_CAUGHT,
	ROLE_TCL_CALL, // interpreter, name
	ROLE_TCL_POP, // interpreter
	ROLE_TCL_SWITCH, // interpreter
};

enum { PERL_FOUND_FOR_GOTO = 1 << 0 };
enum { SITE_OPERANDS = 5, RAISERS = 3 };

struct probe_site {
	struct operand operands[SITE_OPERANDS];
	__u32 role;
	__u32 detail; // for ROLE_LABELLED_OBJECT, the label
};

enum probe_mode { MODE_COUNT, MODE_TIME, MODE_FLOW, MODE_OBJECTS };

// How a return finds its entry.
enum pairing {
	PAIR_INNERMOST, // returns are balanced, but may bear another name
	PAIR_NAME, // the calls above the one of that name have ended unseen
	PAIR_NAME_ALONE, // they may belong to a suspended fiber, and stay open
	PAIR_JAVA, // as PAIR_NAME, with help from the machine's stack
	PAIR_STACK_POINTER, // both probes are in one C frame
	PAIR_PERL, // by the place on Perl's context stack
	PAIR_TCL, // by Tcl's call frame
};

// From the tables that the running JVM keeps for debuggers.
struct java_layout {
	__u64 class_base;
	__u32 class_shift, has_narrow_classes, alignment;
	__u32 class_helper;
};

// Offsets and constants from the interpreters' headers.
struct perl_layout {
	__u32 stack_pointer, op, stack_info; // in the interpreter
	__u32 op_flags, op_stacked;
	__u32 contexts, innermost_context, innermost_sub; // in a stack's info
	__u32 context_size, context_type, context_multicall, context_sub;
	__u32 flags, pointer, stash; // of any value; the last in its body
	__u32 type_mask, type_code, type_glob, is_reference, is_object, is_overloaded;
	__u32 code_root, code_name, code_file, code_flags, code_is_xs, code_is_named;
	__u32 glob_name, glob_code, glob_effective, key_text;
};

struct tcl_layout {
	__u32 frame, environment, coroutine; // the last in the environment
	__u32 frame_flags, frame_words, frame_is_proc, frame_skips_word;
	__u32 object_text;
	__u32 frame_proc, proc_command, command_entry, command_namespace, entry_name,
		namespace_name;
};

struct prefix {
	__u64 hash;
	__u64 length;
};

// Constant once the program is loaded, so the kernel drops the code that a run has no use for.
struct probe_config {
	__u64 seed;
	__u64 namespace_device, namespace_inode; // 0 if `pid` is in the first pid namespace
	__u64 main_stack_low, main_stack_high;
	__u64 raisers[RAISERS]; // keys
	struct prefix class_prefix, method_prefix;
	__u32 pid;
	__u32 mode;
	__u32 pairing;
	__u32 fibers_have_stacks;
	// A call with this much more of the machine's stack than a new one has ended. 0 if not known.
	__u32 stack_slack;
	__u32 stack_pointer; // its offset in struct pt_regs
	__u32 has_perl_roles, has_tcl_roles;
	__u32 is_for_trace; // gives FLOW_SWITCH, and counts lost entries alone
	__u32 class_may_be_constant; // a literal "" whose page the process has never touched
	struct java_layout java;
	struct perl_layout perl;
	struct tcl_layout tcl;
};

// What did not fit or could not be seen.
enum shortfall {
	SHORT_NO_ROW, // events whose row did not fit in the map
	SHORT_NO_ROW_SUM, // their time or bytes
	SHORT_NO_FRAME, // calls whose entry could not be kept
	SHORT_NO_THREAD, // events of a thread that got no memory for its state
	SHORT_UNREADABLE, // names that were not in the process's resident memory
	SHORT_UNSEEN_END, // calls that ended with no return
	SHORT_LOST, // events that did not fit in the ring
	SHORT_COUNT,
};

struct probe_status {
	__u64 enabled; // set once every probe is attached, so that all begin together
	__u64 threads;
	__u64 forks;
	__u64 open_calls; // in MODE_TIME
	__u64 shortfalls[SHORT_COUNT];
};

// A row only grows. The loader takes differences, so nothing is lost between two tables.
struct row {
	__u64 count;
	__u64 sum; // nanoseconds or bytes
	__u16 class_length, method_length; // above NAME_LIMIT if the name was cut
	__u32 is_selected;
};

struct piece_key {
	__u64 key;
	__u64 piece;
};

enum flow_kind {
	FLOW_ENTRY,
	FLOW_RETURN,
	FLOW_UNSEEN_END,
	FLOW_RETURN_ALONE, // of a call that began before tracing did
	FLOW_SWITCH, // the thread's next event tells where to
};

struct flow_event {
	__u64 time;
	__u64 key;
	__u64 fiber; // 0 on the thread's own stack
	__u32 tid;
	__u32 depth; // of the selected calls on that stack
	__u32 lost; // this thread's events that are missing just before this one
	__u16 cpu;
	__u16 kind;
};

static inline __u64 hash_step(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}
