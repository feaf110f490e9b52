// The values come from this machine's headers.
#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "base/text.h"
#include "record/values/library_values.h"

// clang-format off
#define C(name) { #name, .constant = (name) }
#define CONSTANTS(type_name, flags, ...) \
	{ DATA_ENUM, sizeof(int), .name = (type_name), .alignment = sizeof(int), .is_flags = (flags), \
	  .members = { (struct data_member[]){ __VA_ARGS__ }, \
		       ARRAY_SIZE(((struct data_member[]){ __VA_ARGS__ })) } }
#define CHOICES(type_name, ...) CONSTANTS(type_name, false, __VA_ARGS__)
#define FLAGS(type_name, ...) CONSTANTS(type_name, true, __VA_ARGS__)

static const struct data_type enums[] = {
	FLAGS("open_flags", C(O_RDONLY), C(O_WRONLY), C(O_RDWR), C(O_CREAT), C(O_EXCL), C(O_NOCTTY),
	      C(O_TRUNC), C(O_APPEND), C(O_NONBLOCK), C(O_DSYNC), C(O_ASYNC), C(O_DIRECT),
	      C(O_DIRECTORY), C(O_NOFOLLOW), C(O_NOATIME), C(O_CLOEXEC), C(O_SYNC), C(O_PATH),
	      C(O_TMPFILE)),
	FLAGS("access_mode", C(F_OK), C(X_OK), C(W_OK), C(R_OK)),
	FLAGS("protection", C(PROT_NONE), C(PROT_READ), C(PROT_WRITE), C(PROT_EXEC)),
	FLAGS("map_flags", C(MAP_SHARED), C(MAP_PRIVATE), C(MAP_FIXED), C(MAP_ANON), C(MAP_GROWSDOWN),
	      C(MAP_LOCKED), C(MAP_NORESERVE), C(MAP_POPULATE), C(MAP_NONBLOCK), C(MAP_STACK),
	      C(MAP_HUGETLB), C(MAP_FIXED_NOREPLACE)),
	FLAGS("dlopen_flags", C(RTLD_LOCAL), C(RTLD_LAZY), C(RTLD_NOW), C(RTLD_NOLOAD),
	      C(RTLD_DEEPBIND), C(RTLD_GLOBAL), C(RTLD_NODELETE)),
	FLAGS("socket_type", C(SOCK_STREAM), C(SOCK_DGRAM), C(SOCK_RAW), C(SOCK_SEQPACKET),
	      C(SOCK_NONBLOCK), C(SOCK_CLOEXEC)),
	FLAGS("message_flags", C(MSG_OOB), C(MSG_PEEK), C(MSG_DONTROUTE), C(MSG_TRUNC),
	      C(MSG_DONTWAIT), C(MSG_EOR), C(MSG_WAITALL), C(MSG_NOSIGNAL), C(MSG_MORE)),
	FLAGS("wait_flags", C(WNOHANG), C(WUNTRACED), C(WCONTINUED)),
	CHOICES("directory", C(AT_FDCWD)),
	CHOICES("whence", C(SEEK_SET), C(SEEK_CUR), C(SEEK_END), C(SEEK_DATA), C(SEEK_HOLE)),
	CHOICES("signal", C(SIGHUP), C(SIGINT), C(SIGQUIT), C(SIGILL), C(SIGTRAP), C(SIGABRT),
		C(SIGBUS), C(SIGFPE), C(SIGKILL), C(SIGUSR1), C(SIGSEGV), C(SIGUSR2), C(SIGPIPE),
		C(SIGALRM), C(SIGTERM), C(SIGSTKFLT), C(SIGCHLD), C(SIGCONT), C(SIGSTOP), C(SIGTSTP),
		C(SIGTTIN), C(SIGTTOU), C(SIGURG), C(SIGXCPU), C(SIGXFSZ), C(SIGVTALRM), C(SIGPROF),
		C(SIGWINCH), C(SIGPOLL), C(SIGPWR), C(SIGSYS)),
	CHOICES("mask_change", C(SIG_BLOCK), C(SIG_UNBLOCK), C(SIG_SETMASK)),
	CHOICES("family", C(AF_UNSPEC), C(AF_UNIX), C(AF_INET), C(AF_INET6), C(AF_NETLINK),
		C(AF_PACKET), C(AF_BLUETOOTH), C(AF_VSOCK)),
	CHOICES("shutdown", C(SHUT_RD), C(SHUT_WR), C(SHUT_RDWR)),
	CHOICES("epoll_change", C(EPOLL_CTL_ADD), C(EPOLL_CTL_DEL), C(EPOLL_CTL_MOD)),
	CHOICES("fcntl_command", C(F_DUPFD), C(F_GETFD), C(F_SETFD), C(F_GETFL), C(F_SETFL),
		C(F_GETLK), C(F_SETLK), C(F_SETLKW), C(F_SETOWN), C(F_GETOWN), C(F_SETSIG),
		C(F_GETSIG), C(F_DUPFD_CLOEXEC), C(F_SETPIPE_SZ), C(F_GETPIPE_SZ)),
	CHOICES("advice", C(MADV_NORMAL), C(MADV_RANDOM), C(MADV_SEQUENTIAL), C(MADV_WILLNEED),
		C(MADV_DONTNEED), C(MADV_FREE), C(MADV_REMOVE), C(MADV_DONTFORK), C(MADV_DOFORK),
		C(MADV_HUGEPAGE), C(MADV_NOHUGEPAGE), C(MADV_DONTDUMP), C(MADV_DODUMP)),
	CHOICES("posix_advice", C(POSIX_MADV_NORMAL), C(POSIX_MADV_RANDOM), C(POSIX_MADV_SEQUENTIAL),
		C(POSIX_MADV_WILLNEED), C(POSIX_MADV_DONTNEED)),
	CHOICES("file_advice", C(POSIX_FADV_NORMAL), C(POSIX_FADV_RANDOM), C(POSIX_FADV_SEQUENTIAL),
		C(POSIX_FADV_WILLNEED), C(POSIX_FADV_DONTNEED), C(POSIX_FADV_NOREUSE)),
	CHOICES("clock", C(CLOCK_REALTIME), C(CLOCK_MONOTONIC), C(CLOCK_PROCESS_CPUTIME_ID),
		C(CLOCK_THREAD_CPUTIME_ID), C(CLOCK_MONOTONIC_RAW), C(CLOCK_REALTIME_COARSE),
		C(CLOCK_MONOTONIC_COARSE), C(CLOCK_BOOTTIME), C(CLOCK_TAI)),
	CHOICES("locale_category", C(LC_CTYPE), C(LC_NUMERIC), C(LC_TIME), C(LC_COLLATE),
		C(LC_MONETARY), C(LC_MESSAGES), C(LC_ALL)),
	CHOICES("resource", C(RLIMIT_CPU), C(RLIMIT_FSIZE), C(RLIMIT_DATA), C(RLIMIT_STACK),
		C(RLIMIT_CORE), C(RLIMIT_NPROC), C(RLIMIT_NOFILE), C(RLIMIT_MEMLOCK), C(RLIMIT_AS)),
	CHOICES("prctl_option", C(PR_SET_PDEATHSIG), C(PR_GET_PDEATHSIG), C(PR_GET_DUMPABLE),
		C(PR_SET_DUMPABLE), C(PR_SET_NAME), C(PR_GET_NAME), C(PR_GET_SECCOMP),
		C(PR_SET_SECCOMP), C(PR_SET_CHILD_SUBREAPER), C(PR_SET_NO_NEW_PRIVS)),
};
// clang-format on

const struct data_type *library_find_enum(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(enums); i++) {
		if (text_equal(enums[i].name, name))
			return &enums[i];
	}
	return NULL;
}
