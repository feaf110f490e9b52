// Into a running JVM, which loads the agent itself.
#pragma once

#include "probe/target.h"

#define JAVA_MEANS "the Java agent"

extern const struct way_in java_way;

// Whether it could be taken. This changes nothing.
struct error *java_way_check(struct target *target);
