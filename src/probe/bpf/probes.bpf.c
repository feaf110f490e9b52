// One program serves every probed instruction, so that one link for each file attaches them all,
// and detaches them in one grace period. It uses no return probe: those replace return addresses,
// which breaks exceptions and fibers.
#include <linux/sched.h>

#include "probe/bpf/java.h"
#include "probe/bpf/perl.h"
#include "probe/bpf/tcl.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

// The context can be read only at constant offsets.
static __always_inline void copy_registers(struct thread *thread, const volatile __u64 *context)
{
#pragma unroll
	for (int i = 0; i < REGISTER_WORDS; i++)
		thread->registers[i] = context[i];
}

static __always_inline __u64 read_register(const struct thread *thread, long offset)
{
	__u64 index = (__u64)offset / sizeof(__u64);

	opaque(index);
	return index < REGISTER_WORDS ? thread->registers[index] : 0;
}

static __always_inline __s64 narrow(__u64 value, const struct operand *operand)
{
	__u32 unused_bits = 64 - operand->size * 8;

	value <<= unused_bits;
	return operand->is_signed ? (__s64)value >> unused_bits : (__s64)(value >> unused_bits);
}

__noinline __s64 read_memory_operand(const struct thread *thread, const struct operand *operand)
{
	if (!thread || !operand)
		return 0;

	__u64 address = operand->value + read_register(thread, operand->base) +
			operand->scale * read_register(thread, operand->index);
	__u64 value = 0;
	__u32 size = operand->size;

	opaque(size);
	if (size <= sizeof(value))
		bpf_probe_read_user(&value, size, (const void *)address);
	return narrow(value, operand);
}

static __always_inline __s64 read_operand(const struct thread *thread,
					  const struct operand *operand, __s64 otherwise)
{
	if (operand->kind == OPERAND_NONE)
		return otherwise;
	if (operand->kind == OPERAND_MEMORY)
		return read_memory_operand(thread, operand);
	return narrow(operand->value + read_register(thread, operand->base), operand);
}

#define OPERAND(number, otherwise) read_operand(thread, &site->operands[number], otherwise)

static __always_inline __u64 read_site_name(struct thread *thread, const struct probe_site *site)
{
	return read_name(thread, OPERAND(0, 0), OPERAND(1, -1), OPERAND(2, 0), OPERAND(3, -1));
}

static __always_inline void on_call(struct thread *thread, const struct probe_site *site)
{
	if (config.mode != MODE_COUNT) {
		thread->has_switched = false;
		thread->place = (struct place){ 0, -(__s64)thread->stack_pointer };
		if (config.pairing == PAIR_JAVA) {
			__s64 frame = OPERAND(4, 0);

			thread->place = (struct place){ user_word(frame + sizeof(__u64)), -frame };
		}
		if (config.fibers_have_stacks)
			follow_machine_stack(thread);
	}
	if (site->role > ROLE_RETURN) {
		if (config.mode != MODE_COUNT)
			take_hint(thread, site->role);
	} else if (site->role == ROLE_ENTRY) {
		__u64 key = read_site_name(thread, site);

		if (config.mode != MODE_COUNT)
			close_dead_calls(thread, key);
		open_call(thread, key);
	} else if (config.mode != MODE_COUNT && !close_without_name(thread)) {
		close_by_name(thread, read_site_name(thread, site));
	}
}

static __always_inline void on_object(struct thread *thread, const struct probe_site *site)
{
	__u64 size = OPERAND(0, (__s64)thread->object_size);
	__u64 key = read_name(thread, 0, 0, OPERAND(2, 0), OPERAND(3, -1));

	count_name(thread, key, size);
}

static __always_inline void on_block(struct thread *thread, const struct probe_site *site)
{
	bool is_inner = thread->forwarded == thread->stack_pointer;

	thread->forwarded = 0;
	if (is_inner)
		return;

	__u64 size = OPERAND(0, 0), factor = OPERAND(1, 1);

	// What no machine can give is no allocation, and realloc(block, 0) frees.
	if ((size | factor) >> 47 ||
	    ((size | factor) >> 23 && factor && size > (1ULL << 47) / factor))
		return;
	size *= factor;
	if (size || !OPERAND(2, 0))
		add_to_row(size, size);
}

SEC("uprobe")
int on_site(void *context)
{
	__u32 index = bpf_get_attach_cookie(context);
	const struct probe_site *site = bpf_map_lookup_elem(&sites, &index);
	struct thread *thread = site && site->role != ROLE_NONE ? thread_state() : NULL;

	if (!thread)
		return 0;
	copy_registers(thread, context);
	if (config.mode == MODE_TIME || config.mode == MODE_FLOW)
		thread->now = bpf_ktime_get_ns();
	if (config.mode != MODE_COUNT)
		thread->stack_pointer = read_register(thread, config.stack_pointer);

	if (config.mode == MODE_OBJECTS) {
		if (site->role == ROLE_LABELLED_OBJECT)
			add_to_row(KEY_LABEL | site->detail, OPERAND(0, 0));
		else if (site->role == ROLE_OBJECT)
			on_object(thread, site);
		else if (site->role == ROLE_JAVA_SIZE)
			thread->object_size = java_object_size(OPERAND(0, 0), OPERAND(1, 0));
		else if (site->role == ROLE_BLOCK)
			on_block(thread, site);
		else
			thread->forwarded = thread->stack_pointer - site->detail * sizeof(__u64);
	} else if (config.has_perl_roles) {
		perl_event(thread, site->role, site->detail, OPERAND(0, 0), OPERAND(1, 0));
	} else if (config.has_tcl_roles) {
		tcl_event(thread, site->role, OPERAND(0, 0), OPERAND(1, 0));
	} else {
		on_call(thread, site);
	}
	return 0;
}

// See probe_program_clear_children().
SEC("raw_tp/task_newtask")
int on_new_task(struct bpf_raw_tracepoint_args *context)
{
	if (target_thread() && !(context->args[1] & CLONE_VM))
		__sync_fetch_and_add(&status.forks, 1);
	return 0;
}

SEC("raw_tp/sys_enter")
int on_syscall(struct bpf_raw_tracepoint_args *context)
{
	__u64 key = KEY_SYSCALL | (__u32)context->args[1];

	if (!target_thread())
		return 0;
	if (config.mode == MODE_COUNT)
		return add_to_row(key, 0);

	struct thread *thread = thread_state();

	if (thread) {
		thread->syscall = key;
		thread->syscall_start = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("raw_tp/sys_exit")
int on_syscall_return(struct bpf_raw_tracepoint_args *context)
{
	struct thread *thread = target_thread() ? known_thread() : NULL;

	if (thread && thread->syscall) {
		add_to_row(thread->syscall, bpf_ktime_get_ns() - thread->syscall_start);
		thread->syscall = 0;
	}
	return 0;
}
