#include "record/attach/java_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "probe/languages/hotspot.h"
#include "record/procfs.h"

enum { MOST_WAITS = 2000, WAIT_US = 5000 };

// A container's /tmp may be a link, which must not lead out of the container.
struct error *java_open_tmp(const struct target *target, int *ret)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/root", target->pid);
	_cleanup_close_ int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct open_how how = { O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	*ret = root < 0 ? -1 : (int)syscall(SYS_openat2, root, "tmp", &how, sizeof(how));
	if (*ret < 0 && root >= 0 && errno == ENOSYS)
		*ret = openat(root, "tmp", (int)how.flags | O_NOFOLLOW);
	if (*ret < 0)
		return error_hint(error_errno("cannot open /tmp of %s", target->name),
				  "a JVM takes agents through a socket there");
	return NULL;
}

// With the pid that the JVM knows, which is the last of those that it has.
static char *file_name(const struct target *target, const char *prefix)
{
	_cleanup_free_ char *pids = process_status(target->pid, "NSpid");
	const char *last = pids ? strrchr(pids, '\t') : NULL;

	return last ? xasprintf("%s%s", prefix, last + 1) : xasprintf("%s%d", prefix, target->pid);
}

// In a user namespace of its own, the JVM would not know our root for root.
static bool connect_as_its_user(int fd, const struct sockaddr_un *address, pid_t pid)
{
	gid_t own_group = getegid();
	bool changes = geteuid() == 0 && setegid(process_group(pid)) == 0;

	if (changes && seteuid(process_user(pid)) < 0)
		errno = 0;

	bool is_connected = connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;

	if (changes && (seteuid(0) < 0 || setegid(own_group) < 0))
		return false;
	return is_connected;
}

// -1 unless that very process listens.
static int connect_to(const struct target *target, int tmp)
{
	_cleanup_free_ char *name = file_name(target, ".java_pid");
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	struct ucred peer = {};
	socklen_t size = sizeof(peer);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", tmp, name);
	if (fd >= 0 && connect_as_its_user(fd, &address, target->pid))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	if (peer.pid == target->pid)
		return fd;
	close_pointer(&fd);
	return -1;
}

static bool has_thread_named(pid_t pid, const char *name)
{
	struct thread_ids ids = {};
	bool found = false;

	list_threads(pid, &ids);
	for (size_t i = 0; i < ids.count && !found; i++) {
		_cleanup_free_ char *each = thread_name(pid, ids.items[i]);

		found = each && text_starts_with(each, name);
	}
	array_free(&ids);
	return found;
}

// Without its handler, SIGQUIT kills the process. Without the thread, it is lost or makes a dump.
static struct error *check_signal(const struct target *target)
{
	_cleanup_free_ char *caught = process_status(target->pid, "SigCgt");

	if (caught && (strtoull(caught, NULL, 16) >> (SIGQUIT - 1) & 1) &&
	    has_thread_named(target->pid, "Signal Dispatch"))
		return NULL;
	return error_hint(
		error_new(
			"%s has no socket for agents, and no handler for the signal that makes one",
			target->name),
		"if it is still starting, try again; with -Xrs, it made the socket only at its start");
}

// `option` is as "-XX:+Name". Yama may keep us from its memory, which has the last word.
static bool runs_with(struct hotspot *machine, const char *option)
{
	pid_t pid = machine->target->pid;
	bool sets = option[strlen("-XX:")] == '+';
	bool value = sets == (process_file_mentions(pid, "cmdline", option) ||
			      process_file_mentions(pid, "environ", option));

	hotspot_read_flag(machine, option + strlen("-XX:+"), &value, sizeof(value));
	return value == sets;
}

struct error *java_socket_check(struct target *target, struct target_file *machine)
{
	_cleanup_hotspot_ struct hotspot hotspot = { target, machine };
	_cleanup_free_ char *state = process_status(target->pid, "State");
	_cleanup_close_ int tmp = -1;
	static const char *const refusals[] = { "-XX:+DisableAttachMechanism",
						"-XX:-EnableDynamicAgentLoading" };

	if (geteuid() != 0 && process_user(target->pid) != geteuid())
		return error_hint(error_new("%s is user %u's", target->name,
					    process_user(target->pid)),
				  "run this as that user, or as root with sudo");
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		if (runs_with(&hotspot, refusals[i]))
			return error_hint(
				error_new("%s takes no agents: it runs with %s", target->name,
					  refusals[i]),
				"start it without that option, or under `callsight record`");
	}
	if (state && (*state == 'T' || *state == 't'))
		return error_hint(error_new("%s is stopped", target->name), "let it go on first");
	TRY(java_open_tmp(target, &tmp));

	_cleanup_close_ int connection = connect_to(target, tmp);

	return connection >= 0 ? NULL : check_signal(target);
}

// A file that an interrupted tool has left will do as well as ours.
static struct error *make_trigger(const struct target *target, int tmp, const char *name)
{
	_cleanup_close_ int fd = openat(tmp, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	uid_t user = process_user(target->pid);
	struct stat status;

	if (fd >= 0 && (geteuid() == user || fchown(fd, user, -1) == 0))
		return NULL;
	if (fd < 0 && errno == EEXIST && fstatat(tmp, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_uid == user)
		return NULL;
	return error_hint(error_errno("cannot make /tmp/%s for %s", name, target->name),
			  "a JVM takes agents only if its /tmp can be written");
}

// In a sticky /tmp, the JVM cannot replace what another user's killed JVM of the same pid has left.
static struct error *explain_silence(const struct target *target, int tmp)
{
	_cleanup_free_ char *name = file_name(target, ".java_pid");
	struct error *err = error_new("%s did not open its socket for agents", target->name);
	struct stat status;

	if (fstatat(tmp, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_uid != process_user(target->pid))
		return error_hint(err, "another user's /tmp/%s is in its way: remove that", name);
	return error_hint(err, "it may be hung, or unable to write in its /tmp");
}

static struct error *open_connection(const struct target *target, int *ret)
{
	_cleanup_free_ char *trigger = file_name(target, ".attach_pid");
	_cleanup_close_ int tmp = -1;

	TRY(java_open_tmp(target, &tmp));
	*ret = connect_to(target, tmp);
	if (*ret >= 0)
		return NULL;
	TRY(check_signal(target));
	TRY(make_trigger(target, tmp, trigger));
	if (syscall(SYS_pidfd_send_signal, target->pidfd, SIGQUIT, NULL, 0) == 0) {
		for (int i = 0; i < MOST_WAITS && *ret < 0 && !target_has_ended(target); i++) {
			usleep(WAIT_US);
			*ret = connect_to(target, tmp);
		}
	}
	unlinkat(tmp, trigger, 0);
	return *ret < 0 ? explain_silence(target, tmp) : NULL;
}

// A line with the status of the request, and then the command's own output.
static void parse_answer(const char *text, struct java_answer *answer)
{
	const char *prefix = "0\nreturn code: ", *rest = strchrnul(text, '\n');

	*answer = (struct java_answer){ .is_loaded = text_starts_with(text, prefix) };
	if (answer->is_loaded)
		answer->status = (int)strtol(text + strlen(prefix), NULL, 10);
	snprintf(answer->text, sizeof(answer->text), "%s", *rest && rest[1] ? rest + 1 : text);
	for (char *end = answer->text; (end = strchr(end, '\n'));)
		*end = end[1] ? ' ' : 0;
}

struct error *java_load_agent(const struct target *target, const char *path, const char *options,
			      struct java_answer *answer)
{
	// The protocol's version, the command, and always three arguments.
	const char *const words[] = { "1", "load", path, "true", options };
	_cleanup_buffer_ struct buffer reply = {};
	_cleanup_close_ int connection = -1;

	TRY(open_connection(target, &connection));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (send(connection, words[i], strlen(words[i]) + 1, MSG_NOSIGNAL) < 0)
			return error_errno("%s would not talk to us", target->name);
	}
	if (!read_descriptor(connection, 1 << 20, &reply) || !*reply.items)
		return error_new("%s hung up while it loaded the agent", target->name);
	parse_answer((char *)reply.items, answer);
	return NULL;
}
