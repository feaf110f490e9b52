// Compiled with Tcl's private headers, and kept apart from ours, whose names would clash.
#include "probe/languages/layouts.h"

#ifdef HAVE_TCL_HEADERS

#include <stddef.h>
#include <tclInt.h>

const struct tcl_build tcl_build = {
	.major = TCL_MAJOR_VERSION,
	.minor = TCL_MINOR_VERSION,
	.layout = {
		.frame = offsetof(Interp, framePtr),
		.environment = offsetof(Interp, execEnvPtr),
		.coroutine = offsetof(ExecEnv, corPtr),
		.frame_flags = offsetof(CallFrame, isProcCallFrame),
		.frame_words = offsetof(CallFrame, objv),
		.frame_is_proc = FRAME_IS_PROC,
		.frame_skips_word = FRAME_IS_LAMBDA | FRAME_IS_METHOD,
		.frame_proc = offsetof(CallFrame, procPtr),
		.proc_command = offsetof(Proc, cmdPtr),
		.command_entry = offsetof(Command, hPtr),
		.command_namespace = offsetof(Command, nsPtr),
		.entry_name = offsetof(Tcl_HashEntry, key.string),
		.namespace_name = offsetof(Namespace, fullName),
		.object_text = offsetof(Tcl_Obj, bytes),
	},
};

#else

const struct tcl_build tcl_build;

#endif
