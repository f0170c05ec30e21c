# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2004,SC2154
# Times the tests for selftests/run, and uses the times of earlier runs to keep every CPU busy to
# the end. $CACHE/times has a line "KEY|FILE<tab>SECONDS" for each test in each guest.

SHORTEST_PART=100 # below this, a boot costs more than splitting a batch gains

# guess_time KEY FILE [TIMEOUT]: for want of an earlier run. Only long tests state a timeout.
guess_time() {
	local seconds=$((${3:-40} / 4))
	[[ $1 != *' debug '* ]] || seconds=$((seconds * 5))
	weights[$1|$2]=$seconds
}

load_times() {
	local name seconds
	[ -e "$CACHE/times" ] || return 0
	while IFS=$'\t' read -r name seconds; do weights[$name]=$seconds; done <"$CACHE/times"
}

# time_programs KEY: copies that batch's output, and adds each program's time to its result.
# The guest cannot do that, because its clock may not be the host's.
time_programs() {
	local line file files since=$SECONDS result='^(not )?ok ([1-9][0-9]*) selftests: '
	read -ra files <<<"${batches[$1]}"
	while IFS= read -r line || [ -n "$line" ]; do
		[[ $line != 1..* ]] || since=$SECONDS
		if [[ $line =~ $result ]]; then
			line+=" # $((SECONDS - since)) s" file=${files[BASH_REMATCH[2] - 1]}
			[[ -n ${cases[$file]:-} || $line = not* ]] ||
				printf '%s|%s\t%d\n' "${1% part=*}" "$file" $((SECONDS - since)) >>"$tmp/times"
			since=$SECONDS
		fi
		printf '%s\n' "$line"
	done
}

save_times() (
	lock "$CACHE/times.lock"
	touch "$tmp/times" "$CACHE/times"
	awk -F'\t' '!seen[$1]++' "$tmp/times" "$CACHE/times" >"$CACHE/times.new"
	mv "$CACHE/times.new" "$CACHE/times"
)

# weigh KEY: sets $weight to the seconds that the batch's tests should take.
weigh() {
	local file
	weight=0
	for file in ${batches[$1]}; do weight=$((weight + ${weights[${1% part=*}|$file]})); done
}

# split_batch KEY PARTS: each test, longest first, joins the part that is shortest so far.
split_batch() {
	local file seconds part i loads=()
	while read -r seconds file; do
		part=1
		for ((i = 2; i <= $2; i++)); do ((${loads[i]:-0} >= ${loads[part]:-0})) || part=$i; done
		[ -n "${loads[part]:-}" ] || keys+=("$1 part=$part")
		loads[part]=$((${loads[part]:-0} + seconds))
		batches[$1 part=$part]+="$file "
	done < <(for file in ${batches[$1]}; do echo "${weights[$1|$file]} $file"; done | sort -rns)
}

# No batch is to take much more than a third of one CPU's share of the work.
split_batches() {
	local key weight limit=0 whole=("${keys[@]}")
	for key in "${whole[@]}"; do weigh "$key" && limit=$((limit + weight)); done
	limit=$((limit / JOBS / 3 > SHORTEST_PART ? limit / JOBS / 3 : SHORTEST_PART))
	keys=()
	for key in "${whole[@]}"; do
		weigh "$key"
		if [[ $weight -gt $limit && ${batches[$key]} = *' '?* && $key != *' host '* ]]; then
			split_batch "$key" $(((weight + limit - 1) / limit))
		else
			keys+=("$key")
		fi
	done
}

longest_first() {
	local key weight
	mapfile -t keys < <(
		for key in "${keys[@]}"; do weigh "$key" && echo "$weight $key"; done |
			sort -rns | cut -d' ' -f2-)
}
