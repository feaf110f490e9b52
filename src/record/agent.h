// -g and -p: changing the filters of a recording while it runs.
//
// The recorder listens, so the program gets no thread and no descriptor. The socket is where
// uftrace has its own, since scripts wait for it to appear. Only its owner and root are heard.
#pragma once

#include "base/bytes.h"
#include "filter/filters.h"

// What is to change. The rules add to those in force.
struct orders {
	struct filter_options filters; // its rules, `match`, and what the flags below name
	bool sets_threshold, sets_trace;
};

struct agent {
	int listener;
	char *path; // NULL unless it listens
};

// Before the program starts: makes the directory for the socket.
struct error *agent_prepare(void);
struct error *agent_listen(struct agent *agent, pid_t program);
void agent_deinit(struct agent *agent);

// Carries out orders. It may add lines to `warnings`, for whoever sent them.
typedef struct error *order_taker(void *context, const struct orders *orders,
				  struct strings *warnings);

// Answers those who are waiting.
void agent_serve(struct agent *agent, order_taker *take, void *context);

// From another process. Returns when later calls follow the orders.
struct error *agent_send(pid_t program, const struct orders *orders);
