# shellcheck shell=bash
# Checks that read the code without running it.

# Prints the C and C++ files, each followed by a zero byte.
formatted_files() {
	find src tests bench -type f \( -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' \) \
		-not -path 'tests/fuzz/corpus/*' -print0
}

# clang-tidy counts the warnings that it hides in the system's headers.
without_counts() {
	sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_format() {
	formatted_files | xargs -0 clang-format-14 --dry-run --Werror
}

lint_layers() {
	"$python" tools/check_layers.py src
}

lint_shell() {
	shellcheck --external-sources --check-sourced dev .ci/run
}

lint_python() {
	"$python" -m flake8
}

lint_types() {
	"$python" -m mypy --strict --cache-dir build/mypy --exclude '^(tests|build[^/]*)/' .
}

# A node that is not Debian's does not look in Debian's directory of modules by itself.
lint_page() {
	tsc --project src/view/page && tsc --project src/view/dump &&
		NODE_PATH=/usr/share/nodejs eslint --format unix --config src/view/page/.eslintrc.json \
			src/view/page src/view/dump
}

lint_lua() {
	luacheck --quiet --std luajit --allow-defined-top --ignore 131 -- scripts
}

# javac's own warnings are errors in lint_warnings.
lint_java() {
	checkstyle -c tools/checkstyle.xml src/lang/java
}

lint_warnings() {
	build build/lint -Dwerror=true -Dunit_tests=enabled
}

# Only this build has the files that stand in for the optional parts.
lint_featureless() {
	build build/featureless -Dwerror=true -Dauto_features=disabled || return
	find src -name '*_absent.c' -print0 |
		xargs -0 -I FILE clang-tidy-14 --quiet FILE -- -std=gnu11 -D_GNU_SOURCE -Isrc 2>&1 | without_counts
}

# The fuzzers' build is the one whose flags are meant for clang, and that has every feature.
lint_tidy() {
	configure_fuzzers
	ninja -C build/fuzz build.ninja >/dev/null || return
	find src tests -name '*.c' \( -path 'src/*' -o -path 'tests/unit/*' -o -path 'tests/fuzz/*' \) \
		-not -path 'tests/fuzz/corpus/*' -not -name '*.bpf.c' -not -path '*aarch64*' \
		-not -name '*_absent.c' -print0 |
		xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 --quiet -p build/fuzz 2>&1 | without_counts
}

# The runtime and the code under arch/ need only the cross compiler's own headers.
lint_aarch64() {
	local file failed=0 flags=(-std=gnu11 -D_GNU_SOURCE -Isrc -idirafter /usr/include)

	install_packages "${cross_packages[@]}"
	for file in src/runtime/*.c src/{runtime,symbols}/arch/aarch64/*.[cS]; do
		[[ $file != */injected.c && $file != */pause.c ]] || continue
		aarch64-linux-gnu-gcc "${flags[@]}" -O2 -Wall -Wextra -Wshadow -Werror -Wno-unused-parameter \
			-Wno-missing-field-initializers -c "$file" -o /dev/null || failed=1
	done
	clang-tidy-14 --quiet src/{runtime,symbols}/arch/aarch64/*.c -- --target=aarch64-linux-gnu \
		"${flags[@]}" 2>&1 | without_counts && return $failed
}

lint_bpf() {
	clang-tidy-14 --quiet src/probe/bpf/probes.bpf.c -- -target bpf -mcpu=v3 -O2 -Isrc \
		-idirafter "/usr/include/$(gcc -print-multiarch)" 2>&1 | without_counts
}

command_lint() {
	no_arguments lint "$@"
	install_packages "${build_packages[@]}" "${format_packages[@]}" "${lint_packages[@]}"

	local check failed=()
	for check in format layers shell python types page lua java warnings featureless tidy aarch64 bpf; do
		say "lint: $check"
		("lint_$check") || failed+=("$check")
	done
	[[ ${#failed[@]} -eq 0 ]] || die "lint failed: ${failed[*]}"
}

command_format() {
	install_packages "${format_packages[@]}"
	if [[ $# -eq 0 ]]; then
		formatted_files | xargs -0 clang-format-14 -i
	else
		(cd "$caller_directory" && clang-format-14 -i "$@")
	fi
}
