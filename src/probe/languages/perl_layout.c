// Compiled with Perl's own flags, and kept apart from our headers, whose names would clash.
#include "probe/languages/layouts.h"

#ifdef HAVE_PERL_HEADERS
#include <EXTERN.h>
#include <perl.h>
#endif

// Without threads the interpreter is no argument, and before 5.32 it does not note its innermost sub.
#if defined(HAVE_PERL_HEADERS) && defined(USE_ITHREADS) && PERL_VERSION >= 32

const struct perl_build perl_build = {
	.version = PERL_VERSION,
	.interpreter_size = sizeof(PerlInterpreter),
	.layout = {
		.stack_pointer = offsetof(PerlInterpreter, Istack_sp),
		.op = offsetof(PerlInterpreter, Iop),
		.stack_info = offsetof(PerlInterpreter, Icurstackinfo),
		.op_flags = offsetof(OP, op_flags),
		.op_stacked = OPf_STACKED,
		.contexts = offsetof(PERL_SI, si_cxstack),
		.innermost_context = offsetof(PERL_SI, si_cxix),
		.innermost_sub = offsetof(PERL_SI, si_cxsubix),
		.context_size = sizeof(PERL_CONTEXT),
		.context_type = offsetof(PERL_CONTEXT, cx_type),
		.context_multicall = CXp_MULTICALL,
		.context_sub = offsetof(PERL_CONTEXT, blk_sub.cv),
		.flags = offsetof(SV, sv_flags),
		.pointer = offsetof(SV, sv_u),
		.stash = offsetof(XPVMG, xmg_stash),
		.type_mask = SVTYPEMASK,
		.type_code = SVt_PVCV,
		.type_glob = SVt_PVGV,
		.is_reference = SVf_ROK,
		.is_object = SVs_OBJECT,
		.is_overloaded = SVf_AMAGIC,
		.code_root = offsetof(XPVCV, xcv_root_u),
		.code_name = offsetof(XPVCV, xcv_gv_u),
		.code_file = offsetof(XPVCV, xcv_file),
		.code_flags = offsetof(XPVCV, xcv_flags),
		.code_is_xs = CVf_ISXSUB,
		.code_is_named = CVf_NAMED,
		.glob_name = offsetof(XPVGV, xiv_u.xivu_namehek),
		.glob_code = offsetof(GP, gp_cv),
		.glob_effective = offsetof(GP, gp_egv),
		.key_text = offsetof(HEK, hek_key),
	},
};

#else

const struct perl_build perl_build;

#endif
