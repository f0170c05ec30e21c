#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# host-packages: debhelper
# What the packages' scripts do to the services and to the loaded module. They run on a made-up
# system under $TMP, where systemctl and the module commands are scripts that keep state in files.
. ./lib.sh

GENERATED=$PWD/generated
EXPORTER=gpmu-export.service
WATCH='gpmu-watch@a\x2db.service'

mock() {
	printf '#!/bin/sh\ncd "%s"\n%s\n' "$TMP" "$2" >"$TMP/bin/$1"
	chmod +x "$TMP/bin/$1"
}

# A running unit is a file in units/, which holds the version of the module that it started on.
mock_commands() {
	mock systemctl '
		while [ "${1#-}" != "$1" ]; do shift; done
		verb=$1 status=0
		shift
		for name; do
			[ "${name#-}" = "$name" ] || continue
			case $name in *\**) set -- units/$name ;; *) set -- "units/$name" ;; esac
			for unit; do
				case $verb-$(test -e "$unit" && echo running) in
				list-units-running) printf "%s loaded active running\n" "${unit#*/}" ;;
				is-enabled-*) echo disabled ;;
				is-active-) status=3 ;;
				stop-*) rm -f "$unit" ;;
				start- | restart-* | try-restart-running)
					cat sys/module/gpmu/version >"$unit" 2>/dev/null || echo none >"$unit"
					[ ! -e udev-is-busy ] || echo none >"$unit"
					printf "%s\n" "${unit#*/}" >>started ;;
				esac
			done
		done
		exit $status'
	mock modinfo 'cat installed'
	mock rmmod '[ ! -e in-use ] && ! grep -qsv none units/* && rm -r sys/module/gpmu'
	mock modprobe '[ ! -e no-pmu ] && mkdir sys/module/gpmu && : >udev-is-busy &&
		tee sys/module/gpmu/version <installed >sys/module/gpmu/srcversion'
	mock udevadm '[ "$1" != settle ] || rm -f udev-is-busy'
	for name in deb-systemd-helper getent; do mock $name :; done
	for name in cat cut grep mkdir rm tee; do ln -s "$(command -v $name)" "$TMP/bin"; done
	relocate "$(command -v deb-systemd-invoke)" "$TMP/bin/deb-systemd-invoke"
}

relocate() {
	sed -E "s,(/sys/module|/run/systemd|/usr/libexec/gpmu|/usr/sbin/policy-rc),$TMP&,g" "$1" >"$2"
	chmod +x "$2"
}

# The scripts as debhelper completes them. It is slow, so the cases share its work.
generate_scripts() (
	mkdir "$GENERATED"
	cd "$GENERATED"
	cp -R "$TOP/debian" .
	install -D -m 644 -t debian/gpmu-tools/lib/systemd/system "$TOP"/user/dist/*.service
	sed -i /dh-sequence-dkms/d debian/control
	assert make -s -f debian/rules override_dh_installsystemd
	assert dh_installdeb -p gpmu-tools -p gpmu-dkms
)

# A system with version 1 of the module loaded and installed.
make_system() {
	local script
	[ -d "$GENERATED" ] || generate_scripts
	cd "$TMP"
	mkdir -p bin units run/systemd/system sys/module usr/libexec/gpmu
	cp -R "$GENERATED/debian" .
	for script in debian/gpmu-*/DEBIAN/p*; do relocate "$script" "$script.here"; done
	relocate debian/load-module usr/libexec/gpmu/load-module
	mock_commands
	echo 1 >installed
	bin/modprobe gpmu
	bin/udevadm settle
}

# script PACKAGE NAME ARGUMENT...: as dpkg runs it. PATH has nothing that could touch this machine.
script() {
	local file="debian/$1/DEBIAN/$2.here"
	shift 2
	[ ! -e "$file" ] || run_ok env PATH="$TMP/bin" "$file" "$@"
}

# upgrade PACKAGE...: to version 2, configured in that order.
upgrade() {
	for package; do
		script "$package" prerm upgrade 2
		script "$package" preinst upgrade 1
		script "$package" postrm upgrade 2
	done
	for package; do
		[ "$package" != gpmu-dkms ] || echo 2 >installed
		script "$package" postinst configure 1
	done
}

start_services() {
	bin/systemctl start "$EXPORTER" "$WATCH"
	rm started
}

# The module's version for the exporter, and for the watch.
services_use() { assert_eq "$(cat "units/$EXPORTER" "units/$WATCH" | xargs)" "$1 $1"; }

test_installing_starts_no_service() {
	make_system
	bin/rmmod gpmu
	script gpmu-dkms postinst configure ''
	script gpmu-tools postinst configure ''
	assert_eq "$(cat sys/module/gpmu/version)" 1
	upgrade gpmu-dkms gpmu-tools
	assert_eq "$(ls units)" ''
}

test_upgrade_leaves_the_services_on_the_new_module() {
	make_system
	start_services
	upgrade gpmu-dkms gpmu-tools
	services_use 2

	echo 1 | tee installed sys/module/gpmu/* units/* >/dev/null
	upgrade gpmu-tools gpmu-dkms
	services_use 2
}

test_upgrade_of_the_tools_alone_restarts_the_services() {
	make_system
	start_services
	upgrade gpmu-tools
	assert_eq "$(cat started)" "$EXPORTER
$WATCH"
}

test_upgrade_says_how_to_replace_a_module_in_use() {
	make_system
	start_services
	touch in-use
	upgrade gpmu-dkms
	assert_contains "$ERR" "run '$TMP/usr/libexec/gpmu/load-module'"
	services_use 1
	rm in-use
	run_ok env PATH="$TMP/bin" usr/libexec/gpmu/load-module
	services_use 2
}

test_a_module_that_does_not_load_fails_no_upgrade() {
	make_system
	start_services
	touch no-pmu
	upgrade gpmu-dkms
	assert_contains "$ERR" "did not load; 'gpmu-ctl status' says why"
	services_use none
}

test_removal() {
	make_system
	start_services
	rm installed
	script gpmu-dkms prerm remove
	services_use none
	script gpmu-tools prerm remove
	assert_eq "$(ls units)" ''
}

run_tests "$@"
