# shellcheck shell=bash
# What the by-pid commands are tested with and Debian does not ship ready to run. Each is made once,
# under build/runtimes.

runtimes=$PWD/build/runtimes

# fetch_source PACKAGE DIRECTORY
# From the mirrors that apt already uses, with lists of its own so that the system's stay as they are.
# It is the release's version, as mirrors may lack the source of security updates.
fetch_source() {
	local apt=$runtimes/apt file release
	release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
		-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o APT::Sandbox::User=root)

	if [[ ! -f $apt/ready ]]; then
		mkdir -p "$apt/parts" "$apt/lists/partial" "$apt/cache"
		cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null |
			sed -n 's/^deb /deb-src /p' >"$apt/sources.list" || true
		for file in /etc/apt/sources.list.d/*.sources; do
			[[ ! -f $file ]] || sed 's/^Types:.*/Types: deb-src/' "$file" >"$apt/parts/${file##*/}"
		done
		apt-get "${options[@]}" update
		touch "$apt/ready"
	fi
	rm -rf "$2" "$2.download"
	mkdir -p "$2.download"
	(cd "$2.download" && apt-get "${options[@]}" source --download-only "$1/$release" &&
		dpkg-source --no-check -x ./*.dsc "$2") >/dev/null
	rm -rf "$2.download"
}

make_tcl_with_probes() {
	fetch_source tcl8.6 "$1"
	cd "$1/unix" || return
	./configure --enable-dtrace --disable-shared CFLAGS=-O1
	make -j"$(nproc)" CFLAGS_OPTIMIZE=-O1 tclsh
}

make_perl_with_probes() {
	fetch_source perl "$1"
	cd "$1" || return
	./Configure -des -Dusedtrace -Doptimize=-O0
	make -j"$(nproc)" miniperl
}

# bcc compiles against kernel headers each time that it starts. Debian's serve for any kernel.
make_kernel_headers() {
	local own
	own=$(apt-cache depends linux-headers-amd64 | grep -o 'linux-headers-[0-9].*-amd64')

	mkdir -p "$1/packages"
	cd "$1/packages" || return
	apt-get -qq -o APT::Sandbox::User=root download "$own" "${own%-amd64}-common"
	for package in ./*.deb; do
		dpkg -x "$package" .
	done
	for tree in usr/src/*; do
		cp -a "$tree/arch" "$tree/include" ..
	done
	cd .. && rm -rf packages
}

# prepare_runtimes NAME...
prepare_runtimes() {
	local name

	install_packages "${source_packages[@]}"
	mkdir -p "$runtimes"
	for name; do
		[[ ! -f $runtimes/$name/ready ]] || continue
		say "making build/runtimes/$name"
		(
			set -e
			"make_$name" "$runtimes/$name"
			touch "$runtimes/$name/ready"
		) >"$runtimes/$name.log" 2>&1 &
		wait $! || die "that failed; see $runtimes/$name.log"
	done
}
