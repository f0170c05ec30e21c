#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Installs gpmu as a user would, in a Debian system of its own. DKMS builds in a chroot, always
# for a kernel that is not running, and the result is booted. The cases build on one another.
#
# host-packages: build-essential debhelper dh-dkms dh-python lintian e2fsprogs git
# files: selftests/install/booted.sh
# timeout: 5400
. ./lib.sh

[ "$(id -u)" = 0 ] || { echo 'Bail out! these tests use chroot: run them as root'; exit 1; }
unset LD_LIBRARY_PATH
ROOT=$PWD/root
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
PACKAGES='gpmu-dkms gpmu-tools gpmu-collectd libgpmu1 libgpmu-dev'
RELEASE_1_1_0=cf0e358
pristine=$("$TOP/selftests/vm/get-root") && cp -a "$pristine" "$ROOT" || exit
OLD=$(ls "$ROOT/lib/modules")
printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d"
chmod +x "$ROOT/usr/sbin/policy-rc.d"
mkdir guest
cp -R lib.sh kselftest helpers/loop selftests/install/booted.sh guest

# inside 'SHELL COMMAND': in the chroot, with no network, and mounts that end with it.
inside() {
	# shellcheck disable=SC2016
	unshare --mount --net --pid --fork --mount-proc="$ROOT/proc" \
		env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LC_ALL=C.UTF-8 \
		DEBIAN_FRONTEND=noninteractive chroot "$ROOT" sh -ec "$1"
}

# boot RELEASE KERNEL_ARGS CASE...: cases of booted.sh.
boot() {
	local release="$1" append="$2"
	shift 2
	"$TOP/selftests/vm/run-root" "$ROOT" "$release" "$append" guest "sh booted.sh $*"
}

# Whatever in the system has our name in its path, apart from what the tests put there.
traces() {
	(cd "$ROOT" && find . \( -path ./debs -o -path ./root \) -prune -o \
		\( -path '*gpmu*' -o -name 'intel_pmu*' \) -print)
}

has_module() { ls "$ROOT/lib/modules/$1"/updates/dkms/gpmu.ko* >/dev/null 2>&1; }

dkms_cycle() {
	run_ok inside "dkms add $1; dkms build gpmu/$VERSION -k $OLD; dkms install gpmu/$VERSION -k $OLD"
	assert has_module "$OLD"
	run_ok inside "dkms remove gpmu/$VERSION --all; rm -r /usr/src/gpmu-$VERSION"
	assert_eq "$(traces)" ''
}

test_dkms_from_a_checkout() {
	mkdir "$ROOT/root/checkout"
	(cd "$TOP" && cp -R Makefile dkms.conf .gitignore kmod tables user "$ROOT/root/checkout")
	dkms_cycle /root/checkout
}

test_dkms_from_a_clone() {
	run_ok inside 'cd /root/checkout; git init -q; git add .
		git -c user.name=test -c user.email=test@example.org commit -qm test
		git clone -q file:///root/checkout /root/clone'
	dkms_cycle /root/clone
}

test_make_install_and_uninstall() {
	defer 'inside "groupdel gpmu"'
	run_ok make -C "$TOP" -j2 install DESTDIR="$ROOT"
	run_ok inside "ldconfig; systemd-sysusers; dkms install gpmu/$VERSION -k $OLD"
	boot "$OLD" '' loaded_at_boot counts group_may_count
	run_ok inside "dkms remove gpmu/$VERSION --all"
	run_ok make -C "$TOP" uninstall DESTDIR="$ROOT"
	assert_eq "$(traces)" ''
}

test_packages_are_lintian_clean() {
	run_ok make -C "$TOP" deb
	cp "$TOP"/build/deb/*.deb "$ROOT/debs"
	run_ok lintian --fail-on error,warning "$TOP"/build/deb/*.changes
	run_ok dpkg-deb -c "$TOP"/build/deb/python3-gpmu_*.deb
	assert_contains "$OUT" usr/lib/python3/dist-packages/gpmu/py.typed
	assert_match "$OUT" 'dist-info/entry_points.txt$'
}

# The packages of 1.1.0 are built from the history. DKMS builds the new module in the booted system.
test_upgrade_from_1_1_0_and_removal() {
	git -c safe.directory="$TOP" -C "$TOP" cat-file -e "$RELEASE_1_1_0" || skip 'this checkout has no history'
	git -c safe.directory="$TOP" -C "$TOP" archive "$RELEASE_1_1_0" | tar -x -C "$TMP"
	run_ok make -C "$TMP" deb
	mkdir "$ROOT/debs/1.1.0"
	cp "$TMP"/build/deb/*.deb "$ROOT/debs/1.1.0"
	defer "inside 'dpkg --purge $PACKAGES'"
	run_ok inside 'cd /debs/1.1.0; dpkg -i gpmu-dkms_*.deb gpmu-tools_*.deb libgpmu1_*.deb'
	boot "$OLD" '' upgrade removal
}

test_packages_install() {
	run_ok inside "cd /debs; dpkg -i $(for name in $PACKAGES; do printf '%s_*.deb ' "$name"; done)"
	assert has_module "$OLD"
	for tool in "$ROOT"/usr/bin/gpmu-*; do
		run_ok inside "${tool##*/} --version; man -w ${tool##*/}"
		assert_contains "$OUT" "$VERSION"
		assert [ -s "$ROOT/usr/share/bash-completion/completions/${tool##*/}" ]
	done
	assert_eq "$(dpkg-parsechangelog -l "$TOP/debian/changelog" -S Version)" "$VERSION"
}

test_examples_build_against_the_packages() {
	# shellcheck disable=SC2016
	run_ok inside 'for example in /usr/share/doc/libgpmu-dev/examples/*.c; do
		gcc -o /root/example $example $(pkg-config --cflags --libs libgpmu libnl-genl-3.0)
	done'
}

test_enforced_signatures() {
	boot "$OLD" module.sig_enforce=1 status_blames_the_signature perf_stands_in
}

test_kernel_upgrade() {
	run_ok inside 'dpkg -i /debs/upgrade/*.deb'
	new=$(basename "$ROOT"/lib/modules/6.12.*)
	assert has_module "$new"
	boot "$new" '' loaded_at_boot counts refuses alerts group_may_count exporter \
		watch_service collectd
}

test_unsupported_kernel_is_skipped() {
	run_ok inside 'dpkg -i /debs/realtime/*.deb'
	assert_match "$OUT$ERR" 'gpmu: skipping Linux .*-rt-'
	assert_not has_module "$(basename "$ROOT"/lib/modules/*-rt-*)"

	defer "rm -r '$ROOT/lib/modules/99.0.0'"
	run_ok inside "mkdir /lib/modules/99.0.0; ln -s /usr/src/linux-headers-$OLD /lib/modules/99.0.0/build
		/etc/kernel/header_postinst.d/dkms 99.0.0"
	assert_contains "$OUT$ERR" 'gpmu: skipping Linux 99.0.0'
	assert has_module "$OLD"

	defer "rm '$ROOT/etc/dkms/gpmu.conf'"
	run_ok inside "echo BUILD_EXCLUSIVE_KERNEL=. >/etc/dkms/gpmu.conf; dkms autoinstall -k 99.0.0"
	assert_lacks "$OUT$ERR" skipping
	assert has_module 99.0.0
	run_ok inside "dkms remove gpmu/$VERSION -k 99.0.0"
}

test_purge_leaves_nothing() {
	assert [ -n "$(traces)" ]
	run_ok inside "dpkg --purge $PACKAGES"
	assert_eq "$(traces)" ''
	assert_not grep gpmu "$ROOT/etc/group" "$ROOT"/lib/modules/*/modules.dep
}

run_tests "$@"
