#include "record/launch_static.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "inject/orders.h"

// It may hold no descriptor that somebody waits to see closed.
static _Noreturn void inject_into(pid_t pid, const char *path, int pool_id, int go)
{
	_Atomic uint32_t unused;
	struct image image;
	struct injection injection = { &image, pool_id, &unused, .pool_file = -1 };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	go = dup2(go, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);

	struct error *err = image_init(&image, path) ?: inject_at_start(&injection, pid, go);

	if (err)
		log_as_warning(err);
	_exit(0);
}

// The injector is a grandchild that has lost its parent, so that the program never meets it in
// wait(). Where Yama lets only ancestors trace, it has to be given leave first.
void inject_after_exec(const char *path, int pool_id)
{
	pid_t program = getpid();
	int go[2], allowed[2];
	pid_t injector = 0;
	char byte;

	if (pipe2(go, O_CLOEXEC) < 0 || pipe2(allowed, O_CLOEXEC) < 0)
		return;

	pid_t between = fork();

	if (between == 0) {
		injector = fork();
		close(allowed[1]);
		if (injector == 0 && read(allowed[0], &byte, 1) == 0)
			inject_into(program, path, pool_id, go[1]);
		write_all(go[1], &injector, sizeof(injector));
		_exit(0);
	}
	close(go[1]);
	waitpid(between, NULL, 0);
	if (read(go[0], &injector, sizeof(injector)) > 0)
		prctl(PR_SET_PTRACER, injector);
	close(allowed[1]);
	if (read(go[0], &byte, 1) < 0)
		log_warning("the runtime may come too late");
}
