#include "probe/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/text.h"

// The first with bpf_loop().
enum { OLDEST_MAJOR = 5, OLDEST_MINOR = 17 };

#define BTF_FILE "/sys/kernel/btf/vmlinux"

// The start of union bpf_attr for BPF_LINK_CREATE, as Linux 6.6 has it. Older headers lack it.
struct uprobe_multi_attributes {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

struct error *kernel_check_permission(void)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return NULL;

	struct error *err = error_new("there is no permission to load BPF probes");

	if (geteuid() == 0)
		return error_hint(err, "this root lacks CAP_SYS_ADMIN: start the container with "
				       "--privileged, or run this on the host");
	return error_hint(err, "run this as root, with sudo; or with the capabilities CAP_BPF, "
			       "CAP_PERFMON and CAP_SYS_PTRACE");
}

struct error *kernel_explain(struct error *err, int number)
{
	struct utsname system = {};
	char *rest;

	uname(&system);

	unsigned long major = strtoul(system.release, &rest, 10);
	unsigned long minor = *rest ? strtoul(rest + 1, NULL, 10) : 0;

	if (major < OLDEST_MAJOR || (major == OLDEST_MAJOR && minor < OLDEST_MINOR))
		return error_hint(err, "this kernel, %s, is too old: boot Linux %d.%d or later",
				  system.release, OLDEST_MAJOR, OLDEST_MINOR);
	if (number == ENOSYS)
		return error_hint(err, "boot a kernel that has CONFIG_BPF_SYSCALL; in a container, "
				       "allow bpf(2) in its seccomp profile");
	if (number == EPERM)
		return error_hint(err,
				  "run this as the machine's root: a user namespace, seccomp and "
				  "the kernel's lockdown each forbid BPF");
	if (number == EACCES)
		return error_hint(err, "a security module or the verifier objected; -v shows what "
				       "the kernel said");
	if (number == ENOMEM || number == E2BIG)
		return error_hint(
			err,
			"give a smaller --max-rows or --buffer; -v shows what the kernel said");
	if (access(BTF_FILE, F_OK) < 0)
		return error_hint(err,
				  "%s is missing: boot a kernel that has CONFIG_DEBUG_INFO_BTF",
				  BTF_FILE);
	return error_hint(err, "it takes a kernel that has CONFIG_UPROBE_EVENTS and "
			       "CONFIG_BPF_EVENTS; -v shows what this one said");
}

int kernel_link_uprobes(int program, pid_t pid, const char *path, const uint64_t *offsets,
			const uint64_t *semaphores, const uint64_t *cookies, size_t count)
{
	struct uprobe_multi_attributes attributes = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphores = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.pid = pid,
	};

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
}

bool kernel_has_uprobe_multi(void)
{
	const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					    { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	const uint64_t zero = 0;

	if (text_equal(getenv("CALLSIGHT_UPROBES") ?: "", "perf"))
		return false;

	_cleanup_close_ int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL",
						    nothing, ARRAY_SIZE(nothing), &options);

	// Neither request can succeed, as "/" is no program. A kernel that knows the link says so.
	if (program < 0 || kernel_link_uprobes(program, 0, "/", &zero, NULL, NULL, 1) >= 0 ||
	    errno != EBADF)
		return false;
	// At first the link followed one thread only. The fix for that also refuses a negative pid.
	return kernel_link_uprobes(program, -1, "/", &zero, NULL, NULL, 1) < 0 && errno == EINVAL;
}
