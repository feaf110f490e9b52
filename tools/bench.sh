# shellcheck shell=bash
# Starts the benchmarks, which live in bench/.

command_bench() {
	install_packages "${build_packages[@]}" "${bench_packages[@]}"
	case " $* " in
	*" --callsight"* | *" --help "* | *" -h "*) ;;
	*) build build ;;
	esac

	local root=$PWD
	(cd "$caller_directory" && PYTHONPATH=$root "$python" -P -m bench "$@")
}
