# shellcheck shell=bash
# What the tests need and Debian does not ship ready for them to run. Each is made once,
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

# make_guest DIRECTORY PACKAGE [BUSYBOX APT_RUNNER]
# One of Debian's kernels, and what it needs to run a guest from this machine's files.
make_guest() {
	local module modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
		netfs fscache 9pnet 9pnet_virtio 9p)

	mkdir -p "$1/package" "$1"/root/{bin,dev,modules,proc,sys,tmp,usr,etc,shared}
	cd "$1" || return
	"${4-command}" apt-get -qq -o APT::Sandbox::User=root download \
		"$("${4-command}" apt-cache depends "$2" | sed -n 's/^ *Depends: //p')"
	dpkg -x ./*.deb package
	cp package/boot/vmlinuz-* vmlinuz
	for module in "${modules[@]}"; do
		find package -name "$module.ko*" -exec cp {} root/modules ';'
	done
	find root/modules -name '*.xz' -exec unxz {} +
	cp "${3-/bin/busybox}" root/bin
	ln -sf usr/lib usr/lib64 root
	cat >root/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
for module in ${modules[*]}; do insmod /modules/\$module.ko; done
for folder in usr etc shared; do
	mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=512000 \$folder /\$folder
done
cd /shared && sh ./run
sync; poweroff -f
END
	chmod +x root/init
	(cd root && find . | cpio --quiet -o -H newc) >initrd
	rm -rf package root ./*.deb
}

make_older_kernel() {
	make_guest "$1" linux-image-amd64
}

# From Linux 6.10 on, an instance of ftrace can run function_graph.
make_newer_kernel() {
	make_guest "$1" linux-image-6.12-amd64
}

# unpack_package DIRECTORY PACKAGE
unpack_package() {
	mkdir -p "$1"
	cd "$1" || return
	apt-get -qq -o APT::Sandbox::User=root download "$2"
	dpkg -x ./*.deb .
	rm ./*.deb
}

# Installing it would start a server. clickhouse-client brings its libraries.
make_clickhouse() {
	unpack_package "$1" clickhouse-server
}

# Installing it would turn it on for every PHP on the machine.
make_xdebug() {
	unpack_package "$1" "$(apt-cache depends php-xdebug | grep -o 'php[0-9.]*-xdebug' | tail -n 1)"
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
