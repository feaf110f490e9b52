// Carries out the orders that the agent receives. With -g the runtime leaves every filter to the
// recorder's sieve, and looks in the cookbook for recipes that were replaced. So no code in the
// program has to change.
#pragma once

#include "record/agent.h"
#include "record/requests.h"

struct steering {
	struct requests *requests;
	struct sieve_rules *rules;
};

// An order_taker, for a struct steering.
struct error *steering_take_orders(void *context, const struct orders *orders,
				   struct strings *warnings);
