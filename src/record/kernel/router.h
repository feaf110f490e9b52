// Hands each of the kernel's records to the weaver of its thread, and leaves out what the kernel
// did for our own runtime.
#pragma once

#include "trace/kernel/weaver.h"

// One thread in one image, which is what a stream is of.
struct kernel_thread {
	struct weaver weaver;
	struct stream about; // as far as the kernel has said
	bool is_renamed;
	bool is_traced; // it is of the program, or of a process that descends from it
	void *guest; // for the drain, while no stream has claimed it
	uint64_t last_time; // of its records

	struct kernel_thread *earlier; // of the same tid
	bool is_claimed, has_ended;
	enum { FOR_PROGRAM, IN_RUNTIME_SYSCALL, IN_RUNTIME_FAULT } errand;
};

enum { RUNTIME_RANGES = 4, MOST_BREAKPOINTS = 4 };

// What a forked child starts with too.
struct kernel_process {
	struct {
		uint64_t start, size;
	} runtime[RUNTIME_RANGES];
	struct {
		uint64_t address;
		uint16_t format;
	} breakpoints[MOST_BREAKPOINTS];
	bool is_traced;
	int32_t parent;
	uint32_t living; // of its threads; 0 if it was there before the recording
	uint32_t image;
	char name[16];
	uint64_t probed_files; // a bit for each whose probes are open for it
};

// Zero it, and set the first group of fields.
struct router {
	struct kernel_names *names;
	uint32_t kinds; // a bit for each enum kernel_record_kind that the trace is to have
	bool no_preemption;
	bool has_estimates;
	int32_t program;
	bool wants_every_thread; // also those that make no traced call

	struct map threads; // by tid, the latest
	struct map processes;
	struct kernel_thread *last; // that a record was for
};

void router_deinit(struct router *router);

// Takes over the record. Records come in time order.
void router_add(struct router *router, const struct kernel_record *record);

struct kernel_process *router_process(struct router *router, int32_t pid);

// For a stream that began at `start`, when the records up to then have been added.
struct kernel_thread *router_claim(struct router *router, int32_t tid, uint64_t start);
void router_release(struct router *router, struct kernel_thread *thread);

struct kernel_threads {
	ARRAY_FIELDS(struct kernel_thread *);
};

// Appends those that began before `time`, oldest first.
void router_list_unclaimed(const struct router *router, uint64_t time, struct kernel_threads *list);
