# shellcheck shell=bash
# A first look at callsight, on a real program.

# show LINES COMMAND...
show() {
	printf '\n$ %s\n' "${*:2}"
	"${@:2}" | sed -n "1,$1p; $(($1 + 1))s/.*/  .../p"
}

command_demo() {
	no_arguments demo "$@"
	install_packages "${build_packages[@]}" "${demo_packages[@]}"
	build build

	local program trace=build/demo.data
	program=$("$python" -m bench.workloads duktape-pg)
	rm -rf "$trace"

	show 10 build/callsight record -d "$trace" "$program"
	show 45 build/callsight replay -d "$trace" --no-pager \
		-F duk_bi_json_object_parse -t 100ns -D 5
	show 17 build/callsight report -d "$trace" --no-pager -s self
	printf '\nThe trace (%s) stays in %s.\n' "$(du -sh "$trace" | cut -f 1)" "$trace"
}
