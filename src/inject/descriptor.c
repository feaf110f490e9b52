// The process makes a pair of sockets. We take a copy of one, and send the descriptor through it.
#include "inject/descriptor.h"

#include <sys/socket.h>
#include <sys/syscall.h>

struct parcel {
	struct msghdr header;
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
};

// For a parcel that will lie at `address`.
static struct parcel empty_parcel(uintptr_t address)
{
	return (struct parcel){ { .msg_control =
					  (void *)(address + offsetof(struct parcel, control)),
				  .msg_controllen = CMSG_SPACE(sizeof(int)) } };
}

static bool send_through(pid_t pid, int their_socket, int fd)
{
	_cleanup_close_ int process = (int)syscall(SYS_pidfd_open, pid, 0);
	_cleanup_close_ int end =
		process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, their_socket, 0);
	struct parcel parcel;

	parcel = empty_parcel((uintptr_t)&parcel);
	*(struct cmsghdr *)parcel.control =
		(struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(parcel.control + CMSG_LEN(0), &fd, sizeof(fd));
	return end >= 0 && sendmsg(end, &parcel.header, 0) == 0;
}

static struct error *receive(struct pause *pause, uint64_t instruction, uint64_t scratch,
			     int their_socket, int *theirs)
{
	struct parcel parcel = empty_parcel(scratch);
	long result;

	memory_write(pause->pid, scratch, &parcel, sizeof(parcel));
	TRY(pause_system_call(pause, instruction, SYS_recvmsg,
			      ARGUMENTS(their_socket, scratch, MSG_DONTWAIT | MSG_CMSG_CLOEXEC),
			      &result));
	if (result < 0 || !memory_read(pause->pid, scratch, &parcel, sizeof(parcel)) ||
	    parcel.header.msg_controllen < CMSG_LEN(sizeof(*theirs)))
		return error_hint(error_new("process %d cannot take a descriptor", pause->pid),
				  "it may have reached `ulimit -n`");
	memcpy(theirs, parcel.control + CMSG_LEN(0), sizeof(*theirs));
	return NULL;
}

struct error *pause_give_descriptor(struct pause *pause, uint64_t instruction, uint64_t scratch,
				    int fd, int *theirs)
{
	int ends[2];
	long result;

	TRY(pause_system_call(pause, instruction, SYS_socketpair,
			      ARGUMENTS(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, scratch), &result));
	if (result < 0 || !memory_read(pause->pid, scratch, ends, sizeof(ends)))
		return error_new("process %d cannot make a socket: %s", pause->pid,
				 strerror((int)-result));

	struct error *err =
		send_through(pause->pid, ends[0], fd) ?
			receive(pause, instruction, scratch, ends[1], theirs) :
			error_hint(
				error_errno(
					"cannot share memory with process %d, in another IPC namespace",
					pause->pid),
				"that takes root, or Linux 5.6");

	pause_close_descriptor(pause, instruction, ends[0]);
	pause_close_descriptor(pause, instruction, ends[1]);
	return err;
}

void pause_close_descriptor(struct pause *pause, uint64_t instruction, int theirs)
{
	long result;

	error_free(pause_system_call(pause, instruction, SYS_close, ARGUMENTS(theirs), &result));
}
