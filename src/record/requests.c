#include "record/requests.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "record/pool.h"
#include "record/procfs.h"
#include "record/tasks.h"

#define JOIN_TIME (3 * NS_PER_SECOND)

// A copy of the question, which the asker cannot change under us.
struct request {
	pid_t pid; // 0 if it is in another pid namespace
	pid_t own_pid; // as it knows itself
	uint32_t image, module, detail;
	uint64_t address, bias;
	char path[sizeof(((struct mailbox *)0)->path)];
};

void requests_deinit(struct requests *requests)
{
	array_free(&requests->expected);
	map_deinit(&requests->warned);
	methods_deinit(&requests->methods);
}

static void stop_expecting(struct requests *requests, pid_t pid)
{
	for (size_t i = requests->expected.count; i--;) {
		if (requests->expected.items[i].pid == pid)
			requests->expected.items[i] =
				requests->expected.items[--requests->expected.count];
	}
}

static void expect(struct requests *requests, pid_t pid)
{
	stop_expecting(requests, pid);
	if (pid > 0)
		array_push(&requests->expected,
			   (struct expected_process){ pid,
						      clock_now(CLOCK_MONOTONIC) + JOIN_TIME });
}

// Where the file that the process calls `name` may be found, likeliest first.
static void list_locations(const struct request *request, const char *name,
			   struct strings *locations)
{
	if (request->pid && text_starts_with(name, "/proc/self/"))
		array_push(locations,
			   xasprintf("/proc/%d/%s", request->pid, name + strlen("/proc/self/")));
	if (request->pid && *name)
		array_push(locations, xasprintf("/proc/%d/%s/%s", request->pid,
						*name == '/' ? "root" : "cwd", name));
	if (*name)
		array_push(locations, xstrdup(name));
	if (request->pid && request->detail == MODULE_PROGRAM)
		array_push(locations, xasprintf("/proc/%d/exe", request->pid));
}

void requests_plan_ahead(struct requests *requests, struct target_file *file)
{
	struct error *err = target_open_file(requests->attached, file);
	_cleanup_free_ char *location = descriptor_path(file->fd);
	uint32_t module;

	// The runtime will ask for it, and a failure is told then.
	error_free(err	 ?:
			   planner_add_module(requests->planner, location, file->path,
					      file->is_program, file->elf->dynamic, &module));
}

static const struct target_file *find_attached_file(const struct requests *requests,
						    const struct request *request)
{
	if (!requests->attached)
		return NULL;
	array_for_each(file, &requests->attached->files) {
		if (file->elf && file->bias == request->bias && request->detail != MODULE_OPENED &&
		    file->bias + file->elf->dynamic == request->address)
			return file;
	}
	return NULL;
}

static uint32_t find_module(struct requests *requests, const struct request *request,
			    const char *name)
{
	_cleanup_strings_ struct strings locations = {};
	struct error *failure = NULL;
	uint32_t module = 0;

	const struct target_file *file = find_attached_file(requests, request);
	struct request seen = *request;

	if (file)
		array_push(&locations, descriptor_path(file->fd));
	// Its children are likely to share its view of the files.
	if (!seen.pid && requests->attached)
		seen.pid = requests->attached->pid;
	list_locations(&seen, name, &locations);
	for (size_t i = 0; i < locations.count && !module; i++) {
		failure = error_first(
			failure, planner_add_module(requests->planner, locations.items[i], name,
						    request->detail == MODULE_PROGRAM,
						    request->address - request->bias, &module));
		if (module && requests->kernel)
			kernel_feed_add_module(requests->kernel,
					       (struct loaded_file){ request->pid,
								     locations.items[i],
								     request->bias },
					       request->image, module);
	}
	if (!module && !map_get(&requests->warned, 0)) {
		log_warning("%s", failure ? failure->message :
					    "a file changed while it was being loaded");
		log_detail(
			"the functions of %s will have no names, and its library calls are not traced",
			name);
		map_set(&requests->warned, 0, true);
	}
	error_free(failure);
	return module;
}

static void serve_module(struct requests *requests, const struct request *request,
			 struct mailbox *mailbox)
{
	bool is_program = request->detail == MODULE_PROGRAM;
	// The loader has no name for the program, and calls the vDSO by one that is no path.
	_cleanup_free_ char *mapped =
		is_program && request->pid ? mapped_file(request->pid, request->address) : NULL;
	const struct target_file *file = find_attached_file(requests, request);
	const char *name = file ? file->path : mapped ?: request->path;
	uint32_t module = strchr(name, '/') ? find_module(requests, request, name) : 0;
	uint64_t now = timeline_now(requests->timeline);

	if (is_program)
		tasks_add_image(requests->writer, now, request->own_pid, request->image, name);
	if (request->detail == MODULE_OPENED) {
		tasks_add_library(requests->writer, now, request->own_pid, request->image,
				  request->bias, name);
		methods_note_opened(&requests->methods, name);
	}
	if (module) {
		trace_writer_add_mapping(requests->writer, request->image, module, request->bias);
		captures_add_mapping(requests->captures, request->image, module, request->bias,
				     request->detail != MODULE_OPENED);
	}
	mailbox->module = module;
	planner_plan(requests->planner, module, request->image, UINT32_MAX, mailbox);
}

static void serve_patch_failure(struct requests *requests, const struct request *request,
				enum request_kind kind)
{
	const struct catalog *catalog = trace_writer_catalog(requests->writer);

	if (request->module >= catalog->modules.count ||
	    map_get(&requests->warned, request->module))
		return;
	map_set(&requests->warned, request->module, true);

	const char *path = catalog->modules.items[request->module].path;

	if (kind == REQUEST_CODE_CHANGED) {
		log_warning("skipped %" PRIu32 " more functions in %s", request->detail, path);
		log_detail(
			"its code is not as in its file; a breakpoint or a uprobe may be set there");
		return;
	}
	log_warning("cannot patch the code of %s: %s", path, strerror((int)request->detail));
	log_detail("its library calls are not traced, -P has no effect, and its hooks cost more");
}

static void serve(struct requests *requests, struct mailbox *mailbox)
{
	int32_t owner = mailbox->owner;
	struct request request = {
		.pid = MAX(owner, 0),
		.own_pid = (pid_t)(llabs(owner) & INT32_MAX),
		.image = mailbox->image,
		.module = mailbox->module,
		.detail = mailbox->detail,
		.address = mailbox->address,
		.bias = mailbox->bias,
	};

	memcpy(request.path, mailbox->path, sizeof(request.path) - 1);
	switch (mailbox->kind) {
	case REQUEST_JOIN:
		log_debug(LOG_RUNTIME, 1, "process %d joined", request.own_pid);
		stop_expecting(requests, request.pid);
		drain_note_image(requests->drain, request.pid);
		mailbox->image = ++requests->images;
		break;
	case REQUEST_MODULE:
		serve_module(requests, &request, mailbox);
		break;
	case REQUEST_PLAN:
		planner_plan(requests->planner, request.module, request.image, request.detail,
			     mailbox);
		break;
	case REQUEST_MOVED_CODE:
		planner_give_moved_code(requests->planner, request.module, request.detail, mailbox);
		break;
	case REQUEST_MOVED_PLACE:
		mailbox->detail =
			planner_moved_place(requests->planner, request.module, request.address);
		break;
	case REQUEST_FUNCTION:
		mailbox->sites[0] =
			planner_identify(requests->planner, request.module, request.address);
		break;
	case REQUEST_METHOD:
		methods_serve_question(&requests->methods, mailbox);
		break;
	case REQUEST_HOOK_NEWS:
		methods_serve_news(&requests->methods, request.pid, mailbox);
		break;
	case REQUEST_EXEC:
		expect(requests, request.pid);
		drain_note_leaving(requests->drain, request.pid, LEAVING_BY_EXEC);
		break;
	case REQUEST_SPAWNED:
		expect(requests, request.pid ? (pid_t)request.detail : 0);
		break;
	case REQUEST_EXIT:
		drain_note_leaving(requests->drain, request.pid, LEAVING_BY_EXIT);
		break;
	case REQUEST_PATCH_FAILED:
	case REQUEST_CODE_CHANGED:
		serve_patch_failure(requests, &request, mailbox->kind);
		break;
	default:
		break;
	}
}

bool requests_serve(struct requests *requests)
{
	bool served = false;

	for (struct mailbox *mailbox = requests->pool->mailboxes;
	     mailbox < requests->pool->mailboxes + MAILBOXES; mailbox++) {
		if (mailbox->state != MAILBOX_ASKED)
			continue;
		serve(requests, mailbox);
		mailbox->state = MAILBOX_ANSWERED;
		pool_wake_guests(&mailbox->state);
		served = true;
	}
	return served;
}

void requests_tidy(struct requests *requests)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	for (size_t i = requests->expected.count; i--;) {
		struct expected_process process = requests->expected.items[i];

		if (now > process.deadline || process_has_ended(process.pid))
			stop_expecting(requests, process.pid);
	}
	for (struct mailbox *mailbox = requests->pool->mailboxes;
	     mailbox < requests->pool->mailboxes + MAILBOXES; mailbox++) {
		int32_t owner = mailbox->owner;

		if (owner > 0 && mailbox->state != MAILBOX_ASKED && process_has_ended(owner))
			atomic_compare_exchange_strong(&mailbox->owner, &owner, 0);
	}
}
