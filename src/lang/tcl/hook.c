// Tcl, through the functions that start a command and a procedure. A trace would make Tcl build the
// text of every command, and these do not.
//
// Tcl's engine keeps what is left to do on a stack of callbacks, one for each coroutine. A call is
// ended by a callback of ours, which runs however the call ends, and before its tailcall.
#include "lang/hooks.h"
#include "lang/own_code.h"
#include "lang/scripts.h"
#include "lang/simple_values.h"
#include "lang/tcl/library.h"
#include "lang/tcl/names.h"
#include "lang/tcl/objects.h"
#include "lang/tcl/values.h"

static struct {
	typeof(TclCreateProc) *create_procedure;
	typeof(TclNRInterpProcCore) *run_procedure;
	typeof(TclNREvalObjv) *schedule_command;
	typeof(Tcl_FSEvalFileEx) *run_file;
	typeof(Tcl_SourceRCFile) *read_settings;
	Tcl_NRPostProc *resolve_command;
} real;

static bool has_values, has_allocations, has_begun;

// An interpreter that is in no coroutine goes on with the fiber of the one that called it.
static HOOK_THREAD_LOCAL uintptr_t current_fiber;

static inline void switch_to(uintptr_t fiber)
{
	if (has_allocations)
		tcl_objects_flush();
	if (fiber != current_fiber) {
		current_fiber = fiber;
		methods_switch_fiber(fiber);
	}
}

static inline void follow_coroutine(const Interp *interp)
{
	switch_to((uintptr_t)interp->execEnvPtr->corPtr ?: current_fiber);
}

static int come_back(ClientData data[], Tcl_Interp *interp, int result)
{
	switch_to((uintptr_t)data[0]);
	return result;
}

static int end_call(ClientData data[], Tcl_Interp *interp, int result)
{
	switch_to((uintptr_t)data[0]);
	if (has_values && (result == TCL_OK || result == TCL_RETURN)) {
		struct simple_value value = values_read(((Interp *)interp)->objResultPtr);

		method_leave_with((uintptr_t)data, &value);
	} else {
		method_leave((uintptr_t)data);
	}
	return result;
}

// Gives the key of the call that it will end.
static inline uintptr_t add_callback(Tcl_Interp *interp, Tcl_NRPostProc *callback)
{
	Tcl_NRAddCallback(interp, callback, (ClientData)current_fiber, NULL, NULL, NULL);
	return (uintptr_t)TOP_CB(interp)->data;
}

static void enter_with_words(struct method *method, uintptr_t key, Tcl_Obj *const words[])
{
	struct simple_value values[MOST_PARAMETERS];

	for (uint32_t left = method_wanted_values(method) & ~WANTS_RESULT; left; left &= left - 1)
		values[__builtin_ctz(left)] = values_read(words[__builtin_ctz(left)]);
	method_enter_with(method, key, values);
}

// The variables are not set yet, so defaults and `args` are worked out here.
static __attribute__((noinline)) void enter_with_parameters(struct method *method, uintptr_t key,
							    const CallFrame *frame, int skipped)
{
	const CompiledLocal *local = frame->procPtr->firstLocalPtr;
	struct simple_value values[MOST_PARAMETERS];

	for (int i = 0; i < frame->procPtr->numArgs && i < MOST_PARAMETERS; i++) {
		const Tcl_Obj *value = skipped + i < frame->objc ? frame->objv[skipped + i] :
								   local->defValuePtr;

		if (local->flags & VAR_IS_ARGS)
			values[i] = simple_type("list");
		else
			values[i] = value ? values_read(value) : (struct simple_value){};
		local = local->nextPtr;
	}
	method_enter_with(method, key, values);
}

// For procedures, methods and lambdas, once their frame is pushed.
static int run_procedure(Tcl_Interp *interp, Tcl_Obj *name, int skipped, ProcErrorProc *on_error)
{
	if (!methods_want(LANGUAGE_TCL))
		return real.run_procedure(interp, name, skipped, on_error);

	const CallFrame *frame = ((Interp *)interp)->varFramePtr;
	struct method *method = names_of_frame(frame);

	follow_coroutine((Interp *)interp);

	uintptr_t key = add_callback(interp, end_call);

	if (has_values)
		enter_with_parameters(method, key, frame, skipped);
	else
		method_enter(method, key);
	return real.run_procedure(interp, name, skipped, on_error);
}

// The fields of the callback that calls a command's function.
enum { DISPATCH_FUNCTION, DISPATCH_DATA, DISPATCH_COUNT, DISPATCH_WORDS };

static bool is_dispatch_of(const NRE_callback *dispatch, const Command *command)
{
	return command && dispatch->data[DISPATCH_DATA] == command->objClientData &&
	       dispatch->data[DISPATCH_FUNCTION] == (command->nreProc ?: command->objProc);
}

// Tcl has just looked it up, and has left the answer in the first word.
static const Command *command_of(const NRE_callback *dispatch, Tcl_Interp *interp, Tcl_Obj *word)
{
	bool is_resolved = word->typePtr && strcmp(word->typePtr->name, "cmdName") == 0;
	Command *const *resolved = is_resolved ? word->internalRep.twoPtrValue.ptr1 : NULL;

	if (resolved && is_dispatch_of(dispatch, *resolved))
		return *resolved;

	const Command *found =
		word->bytes ? (Command *)Tcl_FindCommand(interp, word->bytes, NULL, 0) : NULL;

	return is_dispatch_of(dispatch, found) ? found : NULL;
}

// Only coroutines and a few commands with no data lack an objProc.
static const CoroutineData *coroutine_resumed_by(const Command *command)
{
	const CoroutineData *coroutine = command->objClientData;

	if (command->objProc || !coroutine || !library_holds(command->nreProc))
		return NULL;
	return coroutine->cmdPtr == command && !coroutine->stackLevel ? coroutine : NULL;
}

// Any command may run a coroutine, if only by deleting it, so each is followed by a callback.
static __attribute__((noinline)) void begin_command(Tcl_Interp *interp, const Command *given)
{
	NRE_callback *dispatch = TOP_CB(interp);
	int count = (int)(intptr_t)dispatch->data[DISPATCH_COUNT];
	Tcl_Obj *const *words = dispatch->data[DISPATCH_WORDS];
	const Command *command =
		is_dispatch_of(dispatch, given) ? given : command_of(dispatch, interp, *words);
	size_t arity = !has_values ? 0 : count > MOST_PARAMETERS ? MOST_PARAMETERS : count - 1;
	struct method *method = command ? names_of_command(command, count, words, arity) : NULL;

	follow_coroutine((Interp *)interp);
	TOP_CB(interp) = dispatch->nextPtr;

	uintptr_t key = add_callback(interp, method ? end_call : come_back);

	dispatch->nextPtr = TOP_CB(interp);
	TOP_CB(interp) = dispatch;
	if (method && has_values)
		enter_with_words(method, key, words + 1);
	else if (method)
		method_enter(method, key);
	else if (command && coroutine_resumed_by(command))
		switch_to((uintptr_t)coroutine_resumed_by(command));
}

// Its data are the command if that is known, the flags, and the words as in the dispatch.
static int resolve_command(ClientData data[], Tcl_Interp *interp, int result)
{
	result = real.resolve_command(data, interp, result);

	const NRE_callback *next = TOP_CB(interp);

	// With no such command, `unknown` is scheduled instead, with other words.
	if (result == TCL_OK && next->data[DISPATCH_FUNCTION] != TclNRInterpProc &&
	    data[DISPATCH_COUNT] && next->data[DISPATCH_COUNT] == data[DISPATCH_COUNT] &&
	    next->data[DISPATCH_WORDS] == data[DISPATCH_WORDS] && methods_want(LANGUAGE_TCL))
		begin_command(interp, data[0]);
	return result;
}

static void begin_script(Tcl_Obj *path)
{
	has_begun = true;
	own_code_start(path ? Tcl_GetString(path) : NULL);
	script_begin(path ? names_source(path) : script_text(LANGUAGE_TCL, METHOD_OWN));
	if (!methods_settings()->allocations)
		return;
	has_allocations = tcl_objects_start();
	if (!has_allocations)
		hook_tell(
			LANGUAGE_TCL, HOOK_WARNS,
			"this Tcl's allocations cannot be seen\nuse a Tcl that was built with threads");
}

// Tcl's shells have a startup script. In another program it is the first file that C code runs.
static bool is_script(const Interp *interp, const Tcl_Obj *path)
{
	return !has_begun && !interp->numLevels && path &&
	       path == (Tcl_GetStartupScript(NULL) ?: path);
}

// The callback that this leaves on top will find the command, and schedule the dispatch.
static int schedule_command(Tcl_Interp *interp, int count, Tcl_Obj *const words[], int flags,
			    Command *command)
{
	// wish runs its script through Tcl's stubs table, and so not through run_file().
	if (is_script((Interp *)interp, ((Interp *)interp)->scriptFile))
		begin_script(((Interp *)interp)->scriptFile);

	int result = real.schedule_command(interp, count, words, flags, command);
	NRE_callback *scheduled = TOP_CB(interp);

	if (!real.resolve_command)
		real.resolve_command = scheduled->procPtr;
	if (scheduled->procPtr == real.resolve_command)
		scheduled->procPtr = resolve_command;
	return result;
}

static int create_procedure(Tcl_Interp *interp, Namespace *space, const char *name,
			    Tcl_Obj *parameters, Tcl_Obj *body, Proc **ret)
{
	int result = real.create_procedure(interp, space, name, parameters, body, ret);

	if (result == TCL_OK)
		names_note_declaration((Interp *)interp, *ret);
	return result;
}

// Files that `source` reads do not come this way.
static int run_file(Tcl_Interp *interp, Tcl_Obj *path, const char *encoding)
{
	if (!is_script((Interp *)interp, path))
		return real.run_file(interp, path, encoding);
	begin_script(path);

	int result = real.run_file(interp, path, encoding);

	switch_to(0);
	script_end();
	return result;
}

// Tcl does this when it has no script, before it reads commands from its input.
static void read_settings(Tcl_Interp *interp)
{
	if (!has_begun)
		begin_script(NULL);
	real.read_settings(interp);
}

static void start(void)
{
	static const struct redirection table[] = {
		{ "TclNRInterpProcCore", run_procedure, &real.run_procedure },
		{ "TclNREvalObjv", schedule_command, &real.schedule_command },
		{ "TclCreateProc", create_procedure, &real.create_procedure },
		{ "Tcl_FSEvalFileEx", run_file, &real.run_file },
		{ "Tcl_SourceRCFile", read_settings, &real.read_settings },
		{},
	};
	int major = 0, minor = 0;

	if (!Tcl_GetVersion)
		return;
	Tcl_GetVersion(&major, &minor, NULL, NULL);
	has_values = methods_settings()->has_values;
	if (major != TCL_MAJOR_VERSION || minor != TCL_MINOR_VERSION)
		hook_tell(LANGUAGE_TCL, HOOK_REFUSES,
			  "this is Tcl %d.%d, and callsight serves Tcl " TCL_VERSION
			  "\nrun the script with tclsh" TCL_VERSION,
			  major, minor);
	else if (!library_find(loader_find("TclNREvalObjv")) || library_redirect(table))
		hook_tell(
			LANGUAGE_TCL, HOOK_REFUSES,
			"this Tcl " TCL_VERSION " is linked statically or with -Bsymbolic, "
			"so its calls cannot be followed\nuse a Tcl with an ordinary shared library");
	else
		hook_tell(LANGUAGE_TCL, HOOK_STARTED, "Tcl " TCL_VERSION);
}

const struct language_hook tcl_hook = { LANGUAGE_TCL, start };
