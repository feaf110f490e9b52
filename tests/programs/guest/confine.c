// confine rseq|bpf|code PROGRAM...: runs a program as on a kernel without that system call, or so
// that it may not write its code.
#include "sample.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { SET_MDWE = 65, MDWE_REFUSE_EXEC_GAIN = 1 }; // since Linux 6.3

static int refuse(unsigned call)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
		       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char **words)
{
	int seccomp = strcmp(words[1], "code");
	unsigned call = strcmp(words[1], "bpf") ? SYS_rseq : SYS_bpf;

	if (seccomp ? refuse(call) : prctl(SET_MDWE, MDWE_REFUSE_EXEC_GAIN, 0, 0, 0)) {
		printf("this kernel lacks %s\n", seccomp ? "seccomp filters" : "PR_SET_MDWE");
		return 77;
	}
	execv(words[2], words + 2);
	return 98;
}
