// How `callsight snapshot PID` reaches a recorder. Connecting is the request, and the answer is the
// snapshot's path or an error. Only the recorder's own user and root are heard.
#pragma once

#include "base/error.h"

// A socket that does not block, and has no file. -1 with errno on failure.
int snapshot_line_listen(pid_t pid);
// -1 if nobody is waiting.
int snapshot_line_accept(int listener);
// `path` counts if `err` is NULL.
void snapshot_line_answer(int fd, const char *path, const struct error *err);

// From another process. `pid` is the recorder, the program, or a descendant of either. Returns when
// the snapshot is whole. The caller frees the path.
struct error *snapshot_request(pid_t pid, char **path);
