# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
# What the host-side scripts share: the cache, its locks, and apt.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C.UTF-8
# A make that started us has its own jobs, variables and directory.
unset MAKEFLAGS MAKELEVEL MFLAGS

VM=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
TOP=$(readlink -f "$VM/../..")
CACHE=$(realpath -m "${GPMU_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpmu}")
JOBS=$(nproc)
NATIVE=x86
[ "$(uname -m)" != aarch64 ] || NATIVE=arm64

declare -A DEB_ARCH=([x86]=amd64 [arm64]=arm64)
declare -A MACHINE=([x86]=x86_64 [arm64]=aarch64)
DEV_PACKAGES=(libnl-genl-3-dev libjansson-dev libyaml-dev libncurses-dev libmicrohttpd-dev
	libdw-dev zlib1g-dev collectd-dev)

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 125; }

# digest: a short digest of standard input, to name what is made from it.
digest() { sha256sum | cut -c-12; }

# lock FILE: wait for FILE's lock, and hold it until this (sub)shell ends.
lock() {
	local fd
	mkdir -p "${1%/*}"
	exec {fd}>"$1"
	flock "$fd"
}

# quietly LOG COMMAND...: run COMMAND, and show the end of its output only if it fails.
quietly() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 || {
		tail -n 60 "$log" >&2
		die "$1 failed; its output is in $(realpath "$log")"
	}
}

# cached DIR FUNCTION ARG...: unless DIR is complete, have FUNCTION fill it, starting in it.
cached() {
	local dir=$1
	shift
	[ ! -e "$dir/.done" ] || return 0
	(
		lock "$dir.lock"
		[ ! -e "$dir/.done" ] || exit 0
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		"$@" >&2
		touch "$dir/.done"
	)
}

need_debian() {
	# shellcheck disable=SC1091
	[ "$(. /etc/os-release && echo "$ID $VERSION_ID $(uname -m)")" = "debian 12 x86_64" ] ||
		die "the emulated guests need Debian 12 on x86-64 (a container will do);" \
			"'make' and 'make install' work here"
}

# need PACKAGE...: install on the host those that are missing. Nothing else here needs root.
need() {
	local missing sudo=() apt=(apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0)
	mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) <(
		dpkg-query -Wf '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null |
			sed -n 's/^installed //p' | sort -u))
	[ ${#missing[@]} -gt 0 ] || return 0
	need_debian
	[ "$EUID" = 0 ] || sudo=(sudo)
	say "installing ${missing[*]}"
	(
		lock "$CACHE/install.lock"
		# One unreachable third-party source must not stop an installation from Debian's.
		"${sudo[@]}" "${apt[@]}" update >"$CACHE/install.log" 2>&1 || :
		quietly "$CACHE/install.log" "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
			"${apt[@]}" install -y --no-install-recommends "${missing[@]}"
	)
}

# The mirror that serves this machine its own release.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
		awk '$2 == "bookworm" && $3 == "main" && !n++ { print $1 }'
}

# use_apt SUITE ARCH [deb-src]: point $APT at a private apt state for SUITE and its backports.
# The host's own apt and dpkg state is left alone.
use_apt() {
	local type=${3:-deb} dir=$CACHE/apt/$1-$2${3:+-src}
	APT=(-o "Dir::Etc::SourceList=$dir/list" -o Dir::Etc::SourceParts=/nonexistent
		-o "Dir::State::Lists=$dir/lists" -o Dir::State::status=/dev/null
		-o "Dir::Cache=$dir/cache" -o Dir::Cache::pkgcache=pkgcache.bin
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o Acquire::Languages=none
		-o APT::Install-Recommends=false -o "APT::Sandbox::User=$(id -un)"
		-o Acquire::Retries=3 -o Acquire::GzipIndexes=false)
	(
		lock "$dir.lock"
		[ -z "$(find "$dir/fresh" -mtime -1 2>/dev/null)" ] || exit 0
		need debian-archive-keyring
		uri=$(mirror)
		[ -n "$uri" ] || die "apt has no mirror of Debian bookworm; add one to its sources"
		mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial"
		for suite in "$1" "$1-backports"; do
			[ "$suite" = bullseye-backports ] || echo "$type" \
				"[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main"
		done >"$dir/list"
		apt-get "${APT[@]}" -qq --error-on=any update
		apt-cache "${APT[@]}" gencaches >/dev/null
		touch "$dir/fresh"
	)
}

# closure PACKAGE...: those packages and all that they depend on.
closure() { apt-get "${APT[@]}" -s install "$@" | awk '$1 == "Inst" { print $2 }' | sort; }

# unpack DIR PACKAGE...: their files, in a merged /usr. No maintainer script runs.
unpack() {
	local to=$1 debs name
	shift
	for name in bin sbin lib lib64; do
		mkdir -p "$to/usr/$name"
		ln -sfn "usr/$name" "$to/$name"
	done
	debs=$(mktemp -d "$CACHE/apt/debs.XXXXXX")
	(cd "$debs" && apt-get "${APT[@]}" -qq download "$@")
	for name in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$name" | tar -C "$to" -x --keep-directory-symlink \
			--exclude=./usr/share/{doc,man,info,locale,lintian}
	done
	rm -r "$debs"
}

# confine ROOT [DIR]: make the absolute symbolic links under DIR point into ROOT.
confine() {
	local link
	find "${2:-$1}" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# kernel_dir ARCH KERNEL: the directory of a Debian kernel series, or of "debug".
kernel_dir() {
	if [ "$2" = debug ]; then "$VM/get-debug-kernel" "$1"; else "$VM/get-kernel" "$1" "$2"; fi
}

# sources PATH...: the checkout's files there, without build products, relative to its top.
sources() (
	cd "$TOP"
	if [ -e .git ]; then
		git -c safe.directory="$TOP" ls-files -co --exclude-standard -- "$@"
	else
		find "$@" -type f ! -name '.*.cmd' ! -name '*.o' ! -name '*.ko' ! -name '*.mod*' \
			! -name Module.symvers ! -name modules.order \
			! -path '*kmod/features.h' ! -path '*kmod/tables.h'
	fi | sort -u | while read -r file; do [ ! -e "$file" ] || echo "$file"; done
)

# together 'SCRIPT ARG...'...: run this folder's scripts side by side, and fail if one of them does.
together() {
	local command pid pids=() status=0
	for command; do
		# shellcheck disable=SC2086
		env --default-signal=INT "$VM"/$command >/dev/null &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || status=125; done
	return $status
}
