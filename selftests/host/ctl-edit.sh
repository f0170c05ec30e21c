#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# host-packages: jq
# gpmu-ctl enable --edit: one field changes, or nothing does.
. ./lib.sh

YAML=$TOP/selftests/data/instance.yaml
JSON=$TOP/selftests/data/instance.json
F=advancedMachineFeatures
P=performanceMonitoringUnit
M='machineType: c4-standard-8'

edit() { run gpmu-ctl enable --tier standard --edit "$TMP/file"; }

# becomes BEFORE AFTER, with printf's escapes.
becomes() {
	printf '%b' "$1" >"$TMP/file"
	edit
	assert_status 0
	printf '%b' "$2" | cmp - "$TMP/file" || fail "got: $(cat "$TMP/file")"
}

# refused TEXT MESSAGE
refused() {
	printf '%b' "$1" >"$TMP/file"
	edit
	assert_status 125
	assert_contains "$ERR" "$2"
	printf '%b' "$1" | assert cmp - "$TMP/file"
}

test_yaml_keeps_every_other_byte() {
	cp "$YAML" "$TMP/file"
	edit
	assert_status 0
	assert_eq "$(diff "$YAML" "$TMP/file")" "1a2,3
> $F:
>   $P: STANDARD"
	cp "$TMP/file" "$TMP/once"
	edit
	assert_contains "$ERR" already
	assert cmp "$TMP/once" "$TMP/file"
}

test_yaml_forms() {
	becomes "é: 日本\n$F:\n    a: 1\n$M" "é: 日本\n$F:\n    $P: STANDARD\n    a: 1\n$M"
	becomes "$M\n$F:\n  '$P': \"ENHANCED\" # why\n" "$M\n$F:\n  $P: STANDARD # why\n"
	becomes "$M\n$F:\n  $P:\n  a: 1\n" "$M\n$F:\n  $P: STANDARD\n  a: 1\n"
	becomes "$M\n$F: {}\n" "$M\n$F: {$P: STANDARD}\n"
	becomes "$M\n$F: {a: 1}\n" "$M\n$F: {$P: STANDARD, a: 1}\n"
	becomes "$F:\n$M\n" "$F:\n  $P: STANDARD\n$M\n"
	becomes "---\n $F: null\n $M\n...\n" "---\n $F:\n   $P: STANDARD\n $M\n...\n"
	becomes "a: &x [1]\nb: *x\n$M\n" "$F:\n  $P: STANDARD\na: &x [1]\nb: *x\n$M\n"
	becomes "kind: compute#instance\n$M\n" "$F:\n  $P: STANDARD\nkind: compute#instance\n$M\n"
}

test_crlf_and_bom() {
	local type='"machineType": "c4-standard-8"'
	becomes "\0357\0273\0277a: é\r\n$M\r\n$F:\r\n  c: 2\r\n" \
		"a: é\r\n$M\r\n$F:\r\n  $P: STANDARD\r\n  c: 2\r\n"
	becomes "\0357\0273\0277{\r\n$type}" \
		"{\r\n  $type,\r\n  \"$F\": {\r\n    \"$P\": \"STANDARD\"\r\n  }\r\n}\r\n"
}

test_json_keeps_every_other_field() {
	cp "$JSON" "$TMP/file"
	edit
	assert_status 0
	jq ".$F.$P = \"STANDARD\"" "$JSON" | assert cmp - "$TMP/file"
	gpmu-ctl enable --tier standard --edit - <"$JSON" | assert cmp - "$TMP/file"
}

test_bad_files_are_left_alone() {
	refused '' empty
	refused 'a: 1\nb: [\n' 'line 3'
	refused '{\n"a": 1,\n}' 'line 3'
	refused '{"a": 1, "a": 2}' duplicate
	refused '{"error": {"code": 404}}' 'error from the API'
	refused "{\"$F\": []}" 'not an object'
	refused "$F: 3\n" 'not a mapping'
	refused "$F: {}\n$F: {}\n" 'line 2: this key appears twice'
	refused "$F:\n$P: ENHANCED\n" 'belongs under'
	refused "$F: &x {a: 1}\nb: *x\n" anchor
	refused "a: &x {$F: {b: 1}}\n<<: *x\n" 'merge key'
	refused "$F:\n  $P: |\n    ENHANCED\nb: 1\n" 'too unusual'
	refused 'a: 1\n---\nb: 2\n' 'second document'
	refused '- a\n' 'not an exported instance'
	refused 'properties:\n  machineType: c4-standard-8\n' template
	refused 'machineType: zones/z/machineTypes/n2-standard-8\n' 'n2-standard-8 offers no PMU'
	refused '\0377\0376a\0:\0' 'UTF-8'
	refused 'a: caf\0351 x\n' 'UTF-8'
	refused "a: $(printf '%0100000d' 0 | tr 0 '[')" 'nested'
}

test_other_resources_are_left_alone() {
	refused '{"kind": "compute#instanceList", "items": [{"machineType": "c4-standard-8"}]}' \
		"its kind is 'compute#instanceList'"
	refused 'apiVersion: v1\nkind: Pod\n' "its kind is 'Pod'"
	refused "kind: NodePool\n$M\n" "its kind is 'NodePool'"
	refused '{"kind": "compute#instanceTemplate", "properties": {}}' template
	refused '{"items": []}' 'no machineType'
	refused 'name: node-1\n' 'no machineType'
	refused 'machineType: [c4-standard-8]\n' 'no machineType'
}

test_limits_and_odd_files() {
	truncate -s 17M "$TMP/file"
	edit
	assert_contains "$ERR" '16 MiB'
	rm "$TMP/file"
	edit
	assert_contains "$ERR" 'No such file'
	mkfifo "$TMP/file"
	edit
	assert_contains "$ERR" 'not a regular file'
}

test_mode_and_symlink_stay() {
	install -m 640 "$YAML" "$TMP/real"
	ln -s real "$TMP/file"
	edit
	assert test -L "$TMP/file"
	assert_eq "$(stat -c %a "$TMP/real")" 640
	assert grep -q "^  $P: STANDARD" "$TMP/real"
}

test_a_failed_write_leaves_the_file_whole() {
	mkdir "$TMP/dir"
	{ cat "$YAML" && seq -f 'key%g: value' 1000; } | tee "$TMP/before" >"$TMP/dir/file"
	# shellcheck disable=SC2016
	run_status 125 sh -c 'ulimit -f 2; gpmu-ctl enable --tier standard --edit "$0"' "$TMP/dir/file"
	assert_contains "$ERR" 'it is unchanged'
	assert cmp "$TMP/before" "$TMP/dir/file"
	assert_eq "$(ls -A "$TMP/dir")" file
}

run_tests "$@"
