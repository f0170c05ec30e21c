# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# Made-up saved runs, written from gpmu-saved(5) and not by the library.

SAMPLES=$TOP/selftests/data/saved

# made_up RANK RANKS 'MILLISECONDS:INSTRUCTIONS:CYCLES[:FLAG]...': prints a file with a run for each
# word. A rank of -1 is none. $PLATFORM, $TIER and $TITLE may replace the defaults.
made_up() {
	local run number=0 event='"unit":"","scale":1,"source":"core","kind":"count","flags":["user"]'
	event=$event',"tier":"architectural"'
	printf '{"format":"gpmu","version":1,"kind":"counts","started":"2030-01-31T12:00:00Z",'
	printf '"host":"node%d","rank":%d,"ranks":%d,"title":"%s","target":"-- ./solver",' \
		$(($1 / 2)) "$1" "$2" "${TITLE:-solver}"
	printf '"interval_ns":0,"repeat":1,"machine":{"platform":"%s","processor":"%s","arch":"x86",' \
		"${PLATFORM:-emeraldrapids}" "${PLATFORM:-emeraldrapids}"
	printf '"tier":"%s","tier_source":"module","counters":255,"cpus":8,"threads_per_core":2,' \
		"${TIER:-standard}"
	printf '"tsc_hz":2000000000,"kernel":"6.1"},"named":2,"events":['
	printf '{"name":"instructions:u","config":192,%s},{"name":"cycles:u","config":60,%s}]}\n' \
		"$event" "$event"
	for run in $3; do
		IFS=: read -r ms instructions cycles flag <<-END
			$run
		END
		printf '{"type":"run","run":%d,"elapsed_ns":%d000000,"parts":[{"backend":"gpmu",' \
			$((number += 1)) "$ms"
		printf '"span_ns":%d000000,"events":[0,1],"targets":[{"kind":"process","id":7,' "$ms"
		printf '"name":"","label":"","key":0}],"rows":[{"target":0,"cpus":0,"values":['
		printf '{"count":%s,"raw":%s,"enabled_ns":9,"running_ns":9,"flags":[%s]},' \
			"$instructions" "$instructions" "${flag:+\"$flag\"}"
		printf '{"count":%s,"raw":%s,"enabled_ns":9,"running_ns":9}]}]}]}\n' "$cycles" "$cycles"
	done
	printf '{"type":"end","runs":%d}\n' "$number"
}

# made_up_items KIND RANK RANKS 'NAME:OBJECT:MILLISECONDS:INSTRUCTIONS:CYCLES[:THREAD[:FLAG]]...':
# prints a run of 10 s with an item for each word. A profile has a sample for each 1,000 events.
made_up_items() {
	made_up "$2" "$3" 10000:0:0 | jq -c --arg kind "$1" --arg items "$4" '
		[$items | splits("\\s+") | split(":") | . as $word | {
			type: "item", run: 1, name: .[0], object: .[1], thread: (.[5] // -1 | tonumber),
			values: [.[3, 4] | tonumber | {count: ., flags: $word[6:]} +
				if $kind == "profile" then {samples: (. / 1000 | floor)} else {} end]
		} + if $kind == "profile" then {} else
			{calls: 3, depth: (.[0] | split("/") | length - 1), elapsed_ns: (.[2] | tonumber * 1e6)}
		end] as $all |
		if .format then .kind = $kind
		elif .type != "run" then .
		else $all[], (.items = ($all | length) |
			if $kind == "regions" then .parts = [] else .parts[0].rows[0].values |=
				[range(2) as $i | .[$i] | (.count, .raw) = ([$all[].values[$i].count] | add)]
			end)
		end'
}

# made_up_job DIRECTORY RANKS SLOW: each rank takes about a second, but for one that takes two.
made_up_job() {
	mkdir "$1"
	made_up 77770 "$2" 88880:4000000:99990 | awk -v dir="$1" -v ranks="$2" -v slow="$3" '
		function put(old, new,  at, rest) {
			for (rest = ""; (at = index(text, old)); text = substr(text, at + length(old)))
				rest = rest substr(text, 1, at - 1) new
			text = rest text
		}
		{ model = model $0 "\n" }
		END {
			for (rank = 0; rank < ranks; rank++) {
				ms = rank == slow ? 2000 : 950 + rank * 37 % 100
				text = model
				put("88880", ms); put("99990", ms * 2000)
				put("77770", rank); put("node38885", "node" int(rank / 2))
				printf "%s", text >(dir "/" rank ".gpmu")
				close(dir "/" rank ".gpmu")
			}
		}'
}

# field NAME KEY [ITEM]: from the JSON that the last `run` printed.
field() {
	jq -c --arg name "$1" --arg item "${3:-}" \
		"select(.name == \$name and (.item // \"\") == \$item) | $2" "$TMP/out"
}
