"""--demangle, and how filters name C++ and Rust functions."""
import re

import pytest

from harness import callsight, counts, rust_hooks


@pytest.fixture
def cxx_trace(build):
    callsight("record", "--no-libcall", build("mangled.cpp", "-pg"))


def test_cxx_styles(cxx_trace):
    assert counts() == {
        "main": 1, "shop::Till::Till": 1, "shop::Till::~Till": 1, "shop::Till::ring": 2,
        "shop::Till::operator()": 1, "shop::Till::operator[]": 1, "shop::wrap": 1}
    assert counts("--demangle=full").keys() >= {
        "shop::Till::ring(int)", "shop::Till::ring(char const*, double)",
        "void shop::wrap<char>(char)"}
    assert counts("--demangle=no").keys() >= {"_ZN4shop4Till4ringEi", "_ZN4shop4wrapIcEEvT_"}


@pytest.mark.parametrize("style, pattern, expected", [
    ("simple", "shop::Till::ring", {"shop::Till::ring": 2}),
    ("simple", "_ZN4shop4Till4ringEi", {"shop::Till::ring": 2}),
    ("simple", "shop::Till::operator[]", {"shop::Till::operator[]": 1}),
    ("simple", "shop::Till::operator()", {"shop::Till::operator()": 1}),
    ("simple", "^shop::w", {"shop::wrap": 1}),
    ("full", "shop::Till::ring(char const*, double)", {"shop::Till::ring(char const*, double)": 1}),
    ("no", "_ZN4shop4Till4ringEi", {"_ZN4shop4Till4ringEi": 1}),
])
def test_filters_use_the_chosen_style(build, cxx_trace, style, pattern, expected):
    assert counts(f"--demangle={style}", "-F", pattern) == expected
    callsight("record", f"--demangle={style}", "-F", pattern, build("mangled.cpp", "-pg"))
    assert counts(f"--demangle={style}") == expected


@pytest.mark.parametrize("pattern, near", [
    ("ring", "shop::Till::ring"),
    ("shop::Till::ring(int)", "shop::Till::ring"),
    ("shop::wrap<char>", "shop::wrap"),
])
def test_another_spelling_gets_the_name_suggested(cxx_trace, pattern, near):
    assert f"did you mean {near}" in callsight("report", "-F", pattern).stderr


def test_rust_styles(build):
    program = build("mangled_rust.rs", *rust_hooks(), "-Cforce-frame-pointers=yes")
    callsight("record", "-F", "mangled_rust::main", program)
    assert counts() == {"mangled_rust::main": 1, "mangled_rust::shop::Till::ring": 1,
                        "mangled_rust::shop::wrap": 1}
    assert [bool(re.match("_R|_ZN", name)) for name in counts("--demangle=no")] == [True] * 3
    full = counts("--demangle=full")
    assert len(full) == 3 and all("mangled_rust::" in name for name in full)
    assert full != counts()
