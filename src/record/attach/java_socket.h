// HotSpot's attach mechanism, as jcmd uses it. The JVM listens on /tmp/.java_pidPID once a SIGQUIT
// has come while the file /tmp/.attach_pidPID was there. It serves only its own user and root.
#pragma once

#include "probe/target.h"

// Fails for a JVM that could not be asked without harm. It sends nothing.
struct error *java_socket_check(struct target *target, struct target_file *machine);

// The process's /tmp, as a descriptor for the *at() calls.
struct error *java_open_tmp(const struct target *target, int *ret);

struct java_answer {
	bool is_loaded;
	int status; // of Agent_OnAttach(), if so
	char text[512]; // why not, otherwise
};

// Has the JVM call Agent_OnAttach() in a library, by the path that the JVM knows it by.
struct error *java_load_agent(const struct target *target, const char *path, const char *options,
			      struct java_answer *answer);
