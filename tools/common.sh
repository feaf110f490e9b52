# shellcheck shell=bash
# What every command of ./dev uses.

python=/usr/bin/python3

say() {
	echo "dev: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# no_arguments COMMAND [ARGUMENT...]
no_arguments() {
	[[ $# -eq 1 ]] || die "$1 takes no arguments, but was given '$2'"
}

# Resolves a path as the user meant it, before ./dev changed directory.
caller_path() {
	(cd "$caller_directory" && realpath -m -- "$1")
}
