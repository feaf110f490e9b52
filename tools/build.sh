# shellcheck shell=bash
# The build directories.

# configure DIRECTORY [MESON OPTION...]
# Options are applied again only when they change, as that makes Meson redo its checks. With none,
# the directory keeps those that it has.
configure() {
	local directory=$1 stamp=$1/dev-options output
	shift

	local setup=(meson setup "$directory" "$@")
	if [[ -f $directory/build.ninja ]]; then
		[[ $# -eq 0 || (-f $stamp && $(<"$stamp") == "$*") ]] && return
		setup+=(--reconfigure)
	fi
	say "configuring $directory"
	output=$("${setup[@]}" 2>&1) || die "$output"
	echo "$*" >"$stamp"
}

# build DIRECTORY [MESON OPTION...]
build() {
	configure "$@"
	ninja -C "$1"
}

configure_fuzzers() {
	CC=clang CXX=clang++ configure build/fuzz -Dfuzz=true -Dunit_tests=enabled
}

command_build() {
	no_arguments build "$@"
	install_packages "${build_packages[@]}"
	build build
}
