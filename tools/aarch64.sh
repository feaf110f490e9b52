# shellcheck shell=bash
# Building for AArch64 on x86-64, and the guest that runs the result.

cross_packages=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu)
emulator_packages=(qemu-system-arm cpio)
sysroot_packages=(
	libc6-dev libstdc++6 libbpf-dev libperl-dev tcl-dev tcl perl php-cli ruby python3
	libdw-dev libelf-dev libiberty-dev liblzma-dev libxxhash-dev libzstd-dev
	zlib1g-dev libluajit-5.1-dev libncurses-dev libpython3-dev libssl-dev libtraceevent-dev
	libtracefs-dev libcmocka-dev
	busybox-static dash coreutils grep sed libasan8 systemtap-sdt-dev
	ncurses-base openjdk-17-jre-headless
)

# arm64_apt COMMAND [ARGUMENT...]
# With lists of its own and nothing installed, so that the system's dpkg never hears of arm64.
arm64_apt() {
	local apt=$runtimes/apt_arm64
	local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64
		-o "Dir::State::Lists=$apt/lists" -o "Dir::State::status=$apt/status"
		-o "Dir::Cache=$apt/cache" -o Debug::NoLocking=true -o APT::Sandbox::User=root)

	if [[ ! -f $apt/ready ]]; then
		mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial"
		: >"$apt/status"
		apt-get "${options[@]}" update
		touch "$apt/ready"
	fi
	"$1" "${options[@]}" "${@:2}"
}

# Debian's packages for arm64, unpacked: libraries to build with, and the guest's /usr.
make_aarch64_root() {
	local package archives=$runtimes/apt_arm64/cache/archives

	arm64_apt apt-get install -y --download-only --no-install-recommends "${sysroot_packages[@]}"
	# Its dependencies would bring a whole compiler.
	(cd "$archives" && arm64_apt apt-get download php8.2-dev)
	mkdir -p "$1"/usr/{bin,sbin,lib}
	ln -sf usr/bin usr/sbin usr/lib "$1"
	for package in "$archives"/*.deb; do
		dpkg --fsys-tarfile "$package" |
			tar -x -C "$1" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
	done
	rm "$archives"/*.deb
	# A link that starts at / would lead the linker to this machine's libraries.
	find "$1/usr" -type l -lname '/*' -print0 | while read -rd '' link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# make_aarch64_guest DIRECTORY PACKAGE
make_aarch64_guest() {
	make_guest "$1" "$2" "$runtimes/aarch64_root/bin/busybox" arm64_apt
}

make_aarch64_4k() {
	make_aarch64_guest "$1" linux-image-arm64
}

make_aarch64_16k() {
	make_aarch64_guest "$1" linux-image-6.12-arm64-16k
}

build_aarch64() {
	local compiler="'aarch64-linux-gnu-gcc'"

	install_packages "${build_packages[@]}" "${cross_packages[@]}"
	prepare_runtimes aarch64_root
	! command -v ccache >/dev/null || compiler="['ccache', $compiler]"
	[[ -f build/aarch64.ini ]] || printf "[constants]\nroot = '%s'\ncompiler = %s\n" \
		"$runtimes/aarch64_root" "$compiler" >build/aarch64.ini
	configure build/aarch64 --cross-file build/aarch64.ini --cross-file tools/aarch64.ini \
		-Dwerror=true -Dunit_tests=enabled
	ninja -C build/aarch64
}
