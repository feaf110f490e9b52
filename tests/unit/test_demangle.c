#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/array.h"
#include "symbols/demangle.h"

#define HASH "17h0123456789abcdefE"

struct example {
	const char *mangled;
	const char *expected;
};

static const struct example as_uftrace[] = {
	{ "_Z3fooi", "foo" },
	{ "_ZL2sti", "st" },
	{ "_ZN2ns1AC2Ev", "ns::A::A" },
	{ "_ZN2ns1AD0Ev", "ns::A::~A" },
	{ "_ZN1DCI12B1Ei", "D::D" },
	{ "_ZNO2ns1A1rEv", "ns::A::r" },
	{ "_ZN2ns1AclEv", "ns::A::operator()" },
	{ "_ZN2ns1AcviEv", "ns::A::operator(cast)" },
	{ "_ZN2ns1AcvPT_IcEEv", "ns::A::operator(cast)" },
	{ "_ZN1AlSEi", "A::operator<<=" },
	{ "_Znam", "operator new[]" },
	{ "_ZdlPvm", "operator delete" },
	{ "_Zli3_kmy", "operator\"\"" },
	{ "_ZN2ns12_GLOBAL__N_14anonEv", "ns::_GLOBAL__N_1::anon" },
	{ "_ZZ4mainENKUlvE_clEv", "main::$_0::operator()" },
	{ "_ZZ4mainENK3$_2clEi", "main::$_2::operator()" },
	{ "_ZZ1fvENKUlvE10_clEv", "f::$_11::operator()" },
	{ "_ZZ1fvENUlvE_D1Ev", "f::$_0::~$_0" },
	{ "_ZZN1M1dEiEd_NKUlvE_clEv", "M::d::$_0::operator()" },
	{ "_ZNK1M1xMUlvE_clEv", "M::x::$_0::operator()" },
	{ "_ZN1AUt_1fEv", "A::f" },
	{ "_Z3tagB5cxx11v", "tag::cxx11" },
	{ "_GLOBAL__sub_I__Z3tagB5cxx11v", "_GLOBAL__sub_I_tag::cxx11" },
	{ "_ZNSaIcEC1Ev", "std::allocator::allocator" },
	{ "_ZNSs4sizeEv", "std::basic_string<>::size" },
	{ "_ZNSsC1Ev", "std::basic_string<>::basic_string<>" },
	{ "_ZNSbIwE4sizeEv", "std::basic_string::size" },
	{ "_ZNSdD0Ev", "std::basic_iostream::~basic_iostream" },
	{ "_ZNSolsEi", "std::basic_ostream::operator<<" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
	{ "_ZThn8_N5clang9ASTWriterD1Ev", "clang::ASTWriter::~ASTWriter" },
	{ "_ZTv0_n32_N1DD0Ev", "D::~D" },
	{ "_ZTch0_v0_n24_N1D1gEv", "D::g" },
	{ "_ZGTt1fv", "f" },
	{ "_ZN2ns1A1fEv.isra.0", "ns::A::f" },
	{ "_Z1fv.part.0", "f" },
	{ "_Z1fv.cold", "f" },
	{ "_ZTHN2ns1xE", "TLS_init::ns::x" },
	{ "_ZTW1x", "TLS_wrap::x" },
	{ "_ZTV1A", "__vtable__A" },
	{ "_ZTCN2ns1AE0_NS_1BE", "__construction_vtable__ns::A" },
	{ "_ZGVZ4mainE1x", "__guard_variable__main::x" },
	{ "_ZN3foo3bar" HASH, "foo::bar" },
	{ "_ZN3foo3bar" HASH ".llvm.123", "foo::bar" },
	{ "_ZN1r4main28_$u7b$$u7b$closure$u7d$$u7d$" HASH, "r::main::_{{closure}}" },
	{ "_ZN4core3ptr8non_null16NonNull$LT$T$GT$4cast" HASH,
	  "core::ptr::non_null::NonNull<T>::cast" },
	{ "_ZN50_$LT$u16$u20$as$u20$core..num..bignum..FullOps$GT$12full_mul_add" HASH,
	  "_<u16 as core..num..bignum..FullOps>::full_mul_add" },
};

// uftrace 0.13 leaves these mangled, or gets them wrong.
static const struct example beyond_uftrace[] = {
	{ "_ZN1AssERKS_", "A::operator<=>" },
	{ "_ZN1AawEv", "A::operator co_await" },
	{ "_ZW3mod1fv", "f" },
	{ "_ZN1TB2v1B2v21fEv", "T::v1::v2::f" },
	{ "_ZNSt8ios_base7failureB5cxx11D1Ev", "std::ios_base::failure::cxx11::~failure" },
	{ "_ZSt12construct_atIcJcEEDTgsnwcvPvLi0E_T_pispcl7declvalIT0_EEEEPS1_DpOS2_",
	  "std::construct_at" },
	{ "_GLOBAL__sub_D__Z1fv", "_GLOBAL__sub_D_f" },
	{ "_ZTI1A", "__typeinfo__A" },
	{ "_ZTS1A", "__typeinfo_name__A" },
	{ "_ZN1r13gr$uf6$$udf$e" HASH, "r::größe" },
	{ "_ZN1r14f$LT$$u21$$GT$" HASH, "r::f<!>" },
	{ "_RNvCs1234_5crate4main", "crate::main" },
	{ "_RNvCs1234_5crate4main.llvm.123", "crate::main" },
	{ "_RINvNtC4core3mem4swapmE", "core::mem::swap" },
	{ "_RINvC1a1fFEmKc3e_E", "a::f" },
	{ "_RNCINvC1a1fmE0", "a::f::{closure#0}" },
	{ "_RNvMC1aINtC1a3VecmE4push", "a::Vec::push" },
	{ "_RNvMC1aSh3len", "<[u8]>::len" },
	{ "_RNvXC1aRINtC1a3VecmEINtC1a4FromhE4from", "<&a::Vec as a::From>::from" },
	{ "_RNvC1a11CFGuard_new", "a::CFGuard_new" },
};

static const struct example full[] = {
	{ "_ZNK2ns1A1fEPKci", "ns::A::f(char const*, int) const" },
	{ "_Z3maxIiET_S0_S0_", "int max<int>(int, int)" },
	{ "_Z1fv.part.0", "f() [clone .part.0]" },
	{ "_ZThn8_N1D1gEv", "non-virtual thunk to D::g()" },
	{ "_GLOBAL__sub_I__Z1fv", "_GLOBAL__sub_I_f()" },
	// The new and the old mangling of a dependent name.
	{ "_Z1fIiEDTsr1AE1xET_", "decltype (A::x) f<int>(int)" },
	{ "_Z1fIiEDTsr1A1xET_", "decltype (A::x) f<int>(int)" },
	{ "_ZN3foo3bar" HASH, "foo::bar::h0123456789abcdef" },
	{ "_RINvNtC4core3mem4swapmE", "core::mem::swap::<u32>" },
};

static void check(const char *mangled, enum demangle_style style, const char *expected)
{
	_cleanup_free_ char *text = demangle(mangled, style);

	assert_string_equal(text, expected);
}

static void simple_names_are_those_of_uftrace(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(as_uftrace); i++)
		check(as_uftrace[i].mangled, DEMANGLE_SIMPLE, as_uftrace[i].expected);
}

static void simple_names_go_beyond_uftrace(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(beyond_uftrace); i++)
		check(beyond_uftrace[i].mangled, DEMANGLE_SIMPLE, beyond_uftrace[i].expected);
}

static void full_names_are_whole(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(full); i++)
		check(full[i].mangled, DEMANGLE_FULL, full[i].expected);
}

static void check_unchanged(const char *name)
{
	check(name, DEMANGLE_SIMPLE, name);
	check(name, DEMANGLE_FULL, name);
}

static void other_names_are_copied(void **state)
{
	check("_Z3fooi", DEMANGLE_NONE, "_Z3fooi");
	check_unchanged("");
	check_unchanged("i");
	check_unchanged("foo.part.0");
	check_unchanged("_GLOBAL__sub_I_main");
	check_unchanged("_Z");
	check_unchanged("_ZN3foo");
	check_unchanged("_ZN99999999999999999999999foo" HASH);
	check_unchanged("_ZGVdN4v_sin");
	check_unchanged("_R");
	check_unchanged("_Reset");
}

static void append(char **name, const char *text, int times)
{
	size_t length = *name ? strlen(*name) : 0;

	*name = xreallocarray(*name, length + times * strlen(text) + 1, 1);
	for (char *end = *name + length; times--;)
		end = stpcpy(end, text);
}

static char *nested(const char *start, const char *open, int depth, const char *inside,
		    const char *close, const char *end)
{
	char *name = NULL;

	append(&name, start, 1);
	append(&name, open, depth);
	append(&name, inside, 1);
	append(&name, close, depth);
	append(&name, end, 1);
	return name;
}

static void deep_names_keep_to_the_stack(void **state)
{
	_cleanup_free_ char *pointers = nested("_Z1fI", "P", 16000, "i", "", "Evv");
	_cleanup_free_ char *too_long = nested("_Z1fI", "P", 1000000, "i", "", "Evv");
	_cleanup_free_ char *scopes = nested("_ZN", "1a", 8000, "", "", "Ev");
	_cleanup_free_ char *references = nested("_RINvC1a1f", "R", 16000, "u", "", "E");
	_cleanup_free_ char *table = nested("_Z1fIiEvFv", "1AIRT_E", 2000, "", "", "E");

	check(pointers, DEMANGLE_SIMPLE, "f");
	check(pointers, DEMANGLE_FULL, pointers);
	check_unchanged(too_long);
	check_unchanged(scopes);
	check_unchanged(references);
	check(table, DEMANGLE_FULL, table);
}

static void cxx_names_that_double_are_refused(void **state)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	_cleanup_free_ char *name = xstrdup("_Z1fDpFv1AIiiE");

	// Each type holds the one before it twice.
	for (const char *digit = digits; *digit; digit++) {
		_cleanup_free_ char *type = xasprintf("S_IS%c_S%c_E", *digit, *digit);

		append(&name, type, 1);
	}
	append(&name, "E", 1);
	check(name, DEMANGLE_SIMPLE, "f");
	check(name, DEMANGLE_FULL, name);

	_cleanup_free_ char *backtracking = nested("_ZN1Acv", "T_I", 60, "i", "E", "Ev");

	check_unchanged(backtracking);
}

static void rust_names_that_never_end_are_refused(void **state)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	_cleanup_free_ char *name = xstrdup("_RINvC1a1fTuuE");
	size_t previous = strlen("INvC1a1f");

	// Each tuple holds the one before it twice.
	for (int i = 0; i < 60; i++) {
		char high = digits[(previous - 1) / 62], low = digits[(previous - 1) % 62];
		_cleanup_free_ char *tuple = xasprintf("TB%c%c_B%c%c_E", high, low, high, low);

		previous = strlen(name) - strlen("_R");
		append(&name, tuple, 1);
	}
	append(&name, "E", 1);
	check_unchanged(name);

	// A binder of 62^10 lifetimes, in a path that is not printed.
	check_unchanged("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simple_names_are_those_of_uftrace),
		cmocka_unit_test(simple_names_go_beyond_uftrace),
		cmocka_unit_test(full_names_are_whole),
		cmocka_unit_test(other_names_are_copied),
		cmocka_unit_test(deep_names_keep_to_the_stack),
		cmocka_unit_test(cxx_names_that_double_are_refused),
		cmocka_unit_test(rust_names_that_never_end_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
