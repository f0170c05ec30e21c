# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154
# The emulated machine: from a platform and a tier to QEMU's command line, and running that.

# What the kernel prints when something is wrong with it.
COMPLAINT='\] (WARNING:|BUG:|Oops|Internal error|UBSAN:|ODEBUG:|Kernel panic|kernel BUG'
COMPLAINT+='|rcu: INFO:|INFO: task .* blocked|INFO: trying to register|watchdog: BUG'
COMPLAINT+='|Uhhuh\. NMI|kmemleak: .* suspected|irq [0-9]+: nobody cared'
# Where CPUID overstates, perf's own driver trips over the missing counter while the kernel boots.
[ -n "${VPMU_CPUID_FIXED:-}" ] || COMPLAINT+='|unchecked MSR access'
COMPLAINT+=')'

# choose_platform PLATFORM: sets $arch, $core, $cpu and, on Arm, $counters.
choose_platform() {
	# What is turned off is slow to emulate, and has no bearing on the PMU.
	local intel=max,vendor=GenuineIntel,family=6,stepping=2,la57=off,svm=off
	intel+=,erms=off,xsave=off,avx=off,avx2=off,pku=off
	local arm=max,pauth=off,sve=off,sme=off,lpa2=off
	counters=''
	case $1 in
	emeraldrapids) arch=x86 core=$1 cpu=$intel,model=$((0xcf)) ;;
	graniterapids) arch=x86 core=$1 cpu=$intel,model=$((0xad)) ;;
	axion) arch=arm64 core=neoverse-v2 cpu=$arm,midr=0x410fd4f1 counters=5 ;;
	grace) arch=arm64 core=neoverse-v2 cpu=$arm,midr=0x410fd4f0 counters=6 ;;
	*) die "unknown platform '$1'; try emeraldrapids, graniterapids, axion or grace" ;;
	esac
}

# choose_tier TIER: hands the model its filter, and each tier's events for a test that changes it.
choose_tier() {
	local tier
	local -A number=([architectural]=0 [standard]=1 [enhanced]=2 [unfiltered]=3 [off]=1)
	[ -n "${number[${1:-?}]:-}" ] ||
		die "unknown tier '$1'; try off, architectural, standard or enhanced"
	case $arch-$1 in
	x86-off) export VPMU_VERSION=0 ;;
	arm64-off) cpu+=,pmu=off ;;
	arm64-enhanced) die "Arm has no enhanced tier; try standard" ;;
	esac
	VPMU_TIER=${number[$1]} VPMU_TIER_EVENTS=''
	for tier in architectural standard enhanced; do
		VPMU_TIER_EVENTS+="$(sed -n "s/^$core $tier //p" "$VM/model/tiers.txt");"
	done
	export VPMU_TIER VPMU_TIER_EVENTS
	[ -z "$counters" ] || export VPMU_GP=${VPMU_GP:-$counters}
}

# describe_machine CONSOLE_FILE: sets $machine, $kernel_args and $ports. The caller defines two
# character devices, "output" and "results", which the guest knows as $ports.
describe_machine() {
	local program
	program=$("$VM/get-qemu" "$arch")
	machine=("$program" -nodefaults -nic none -display none -no-reboot -cpu "$cpu"
		-serial "file:$1")
	kernel_args='panic=-1 oops=panic cryptomgr.notests printk.devkmsg=on'
	kernel_args+=' mitigations=off init_on_alloc=0'
	if [ "$arch" = x86 ]; then
		machine+=(-machine pc -L /usr/share/seabios -L /usr/share/qemu
			-accel "tcg,thread=${threads:-single}"
			-serial chardev:output -serial chardev:results)
		kernel_args+=' console=ttyS0 nmi_watchdog=0 no_timer_check tsc=reliable'
		kernel_args+=' no_console_suspend'
		ports=ttyS1,ttyS2
	else
		# An instruction takes a nanosecond, and idle time is skipped unless somebody watches.
		machine+=(-machine 'virt,gic-version=3' -accel 'tcg,thread=single'
			-icount "shift=0,sleep=${interactive:-off}" -rtc clock=vm
			-device 'pci-serial,chardev=output' -device 'pci-serial,chardev=results')
		kernel_args+=' console=ttyAMA0 nokaslr'
		ports=ttyS0,ttyS1
	fi
}

# Wait in line for one of the host's CPUs, and hold it until this shell ends.
take_slot() {
	local queue slot i
	mkdir -p "$CACHE/slots"
	exec {queue}>"$CACHE/slots/queue"
	flock "$queue"
	for ((i = 0; ; i = (i + 1) % JOBS)); do
		exec {slot}>"$CACHE/slots/$i"
		! flock -w 0.1 "$slot" || break
		exec {slot}>&-
	done
	exec {queue}>&-
}

# boot DIR SECONDS QEMU_ARG...: run $machine, print its output and return its command's status.
# DIR/console must be the console; the guest reports its status there.
boot() {
	local dir=$1 limit=$2 status=0
	shift 2
	: >"$dir/output"
	set -- "${machine[@]}" "$@" -chardev "file,id=results,path=$dir/results"
	if [ -n "${interactive:-}" ]; then
		"$@" -chardev stdio,id=output,signal=off || status=$?
	else
		take_slot
		# Through a file, because QEMU drops what a slow pipe does not take.
		timeout --foreground -k 5 "$limit" "$@" -chardev "file,id=output,path=$dir/output" \
			</dev/null &
		guest=$!
		tail -c +1 -f -s 0.1 --pid "$guest" "$dir/output" &
		wait "$guest" || status=$?
		guest=
		wait $! || :
	fi
	if grep -aE -m 3 -A 60 "$COMPLAINT" "$dir/console" >&2; then
		say "the guest's kernel complained"
		return 125
	fi
	if [[ $status =~ ^(124|137)$ ]]; then
		tail -n 20 "$dir/console" >&2
		say "timed out after $limit seconds"
		return 124
	fi
	status=$(sed -n 's/.*gpmu-vm: exit status \([0-9]*\).*/\1/p' "$dir/console")
	[ -z "$status" ] || return "$status"
	tail -n 40 "$dir/console" >&2
	say "the guest stopped before its command ended"
	return 125
}

# Sets $tmp to a directory that goes, with the guest, when this shell ends.
make_tmp() {
	tmp=$(mktemp -d -t gpmu-vm.XXXXXX)
	trap '[ -z "${guest:-}" ] || kill "$guest"; rm -rf "$tmp"' EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
}
