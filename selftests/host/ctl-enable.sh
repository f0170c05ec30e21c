#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# host-packages: jq
# gpmu-ctl enable: what it prints, and what it refuses. gcloud here is a script that takes notes.
. ./lib.sh

# follow ARGUMENT...: runs what `enable` prints. $OUT gets a line for each gcloud, with | after each word.
follow() {
	cat >"$TMP/gcloud" <<-END
		#!/bin/sh
		printf '%s|' "\$@"
		echo
		[ "\$3" != export ] || cp "$TOP/selftests/data/instance.yaml" .
	END
	chmod +x "$TMP/gcloud"
	gpmu-ctl enable "$@" >"$TMP/script"
	cd "$TMP"
	run env PATH="$TMP:$PATH" sh script
}

# The JSON body of the one request that was printed.
body() { printf '%s\n' "$OUT" | sed -n '/^{/,/^}/p' | jq -c "$1"; }

test_four_ways() {
	follow --tier standard --name n --zone us-east1-b --machine-type c4-standard-8 --count 3 \
		--name-pattern 'n-#'
	assert_status 0
	assert_eq "$OUT" "\
compute|instances|export|n|--destination=instance.yaml|--zone=us-east1-b|
compute|instances|update-from-file|n|--most-disruptive-allowed-action=RESTART|--source=instance.yaml|--zone=us-east1-b|
compute|instances|create|n|--machine-type=c4-standard-8|--performance-monitoring-unit=standard|--zone=us-east1-b|
compute|instances|bulk|create|--count=3|--name-pattern=n-#|--machine-type=c4-standard-8|--performance-monitoring-unit=standard|--zone=us-east1-b|
compute|instance-templates|create|n|--instance-template-region=us-east1|--machine-type=c4-standard-8|--performance-monitoring-unit=standard|"
	assert_match "$(cat instance.yaml)" '^  performanceMonitoringUnit: STANDARD$'
	assert_contains "$(cat script)" roles/compute.instanceAdmin.v1
	assert_match "$(cat script)" '^#.*restarts'
}

test_a_node_pool() {
	follow --tier Standard --gke
	assert_eq "$OUT" 'container|node-pools|create|POOL_NAME|--cluster=CLUSTER_NAME|--location=LOCATION|--machine-type=MACHINE_TYPE|--performance-monitoring-unit=standard|'
	follow --gke --tier architectural --name 'a b' --cluster "it's; x" --region US-East1 \
		--machine-type c4a-standard-8 --count 2 --project p
	assert_eq "$OUT" "container|node-pools|create|a b|--cluster=it's; x|--location=us-east1|--machine-type=c4a-standard-8|--performance-monitoring-unit=architectural|--num-nodes=2|--project=p|"
	for case in '--gke --machine-type n2-standard-8|n2' '--gke --rest|takes only' \
		'--gke --bulk|takes only' '--gke --zone a-b-c --region a-b|takes only' '--cluster c|for --gke'; do
		# shellcheck disable=SC2086
		run_status 125 gpmu-ctl enable --tier standard ${case%|*}
		assert_contains "$ERR" "${case#*|}"
	done
}

test_arm_machines_get_an_arm_image() {
	for type in c4a-standard-16 A4X-highgpu-4g; do
		follow --tier standard --new --bulk --template --machine-type $type
		assert_eq "$(grep -c '|--image-family=debian-12-arm64|--image-project=debian-cloud|' "$TMP/out")" 3
	done
	follow --tier standard --machine-type c4a-standard-16 --image mine
	assert_lacks "$OUT" image-family
	run_ok gpmu-ctl enable --tier standard --rest --new --machine-type c4a-standard-16
	assert_eq "$(body '.disks[0].initializeParams.sourceImage')" \
		'"projects/debian-cloud/global/images/family/debian-12-arm64"'
}

test_a_refused_edit_restarts_nothing() {
	follow --tier enhanced --existing
	assert_status 125
	assert_contains "$OUT" 'export|INSTANCE_NAME|'
	assert_lacks "$OUT" update-from-file
}

test_names_stay_text() {
	# shellcheck disable=SC2016,SC1003
	name='a b'\''; touch x; $(touch y) `touch z` "*\'
	follow --tier standard --template --region global --name "$name" --project "$name"
	assert_eq "$OUT" "compute|instance-templates|create|$name|--machine-type=MACHINE_TYPE|--performance-monitoring-unit=standard|--project=$name|"
	run_ok gpmu-ctl enable --tier standard --rest --new --name "$name" --project 'a/b?c d'
	assert_eq "$(body .name | jq -r .)" "$name"
	assert_contains "$OUT" /projects/a%2Fb%3Fc%20d/zones/
	run_status 125 gpmu-ctl enable --tier standard --name "$(printf 'a\nreboot\033')"
	assert_contains "$ERR" 'printable ASCII'
	run_status 125 gpmu-ctl enable --tier standard --name --quiet
}

test_rest() {
	api=https://compute.googleapis.com/compute/v1/projects/p
	set -- gpmu-ctl enable --rest --tier ENHANCED --machine-type c4-highmem-288 --project p \
		--zone us-east1-b --name n --count 3 --image i
	pmu=.advancedMachineFeatures.performanceMonitoringUnit
	run_ok "$@" --existing
	assert_match "$OUT" "^GET $api/zones/us-east1-b/instances/n$"
	assert_match "$OUT" "^PUT $api/zones/us-east1-b/instances/n\?mostDisruptiveAllowedAction=RESTART$"
	run_ok "$@" --new
	assert_match "$OUT" "^POST $api/zones/us-east1-b/instances$"
	assert_eq "$(body "[.name, .machineType, $pmu, .disks[0].initializeParams.sourceImage]")" \
		'["n","zones/us-east1-b/machineTypes/c4-highmem-288","ENHANCED","i"]'
	run_ok "$@" --bulk
	assert_match "$OUT" "^POST $api/zones/us-east1-b/instances/bulkInsert$"
	assert_eq "$(body "[.count, (.instanceProperties | .machineType, $pmu)]")" \
		'[3,"c4-highmem-288","ENHANCED"]'
	run_ok "$@" --template
	assert_match "$OUT" "^POST $api/regions/us-east1/instanceTemplates$"
	assert_eq "$(body ".properties$pmu")" '"ENHANCED"'
	run_ok "$@" --template --region global
	assert_match "$OUT" "^POST $api/global/instanceTemplates$"
}

test_terraform() {
	run_ok gpmu-ctl enable --tier ' Architectural ' --terraform
	assert_eq "$(grep -v '^#' "$TMP/out")" 'advanced_machine_features {
  performance_monitoring_unit = "ARCHITECTURAL"
}'
	assert_lacks "$OUT" 'two steps'
	run_ok gpmu-ctl enable --tier standard --terraform
	assert_match "$OUT" '^# +1\. Apply .*"ARCHITECTURAL"'
	assert_match "$OUT" '^  performance_monitoring_unit = "STANDARD"$'
}

test_machine_types_that_offer_the_tier() {
	for type in c4-standard-144 C4-HighCPU-288 c4-standard-288-lssd m4-megamem-112 m4-megamem-224 \
		m4-ultramem-56 m4-ultramem-112 zones/z/machineTypes/m4-ultramem-224; do
		run_ok gpmu-ctl enable --tier enhanced --machine-type $type
	done
	for type in c4-standard-2 m4-megamem-28 c4a-standard-72 a4x-highgpu-4g tpu7x-standard-4t; do
		run_ok gpmu-ctl enable --tier architectural --machine-type $type
		run_ok gpmu-ctl enable --tier standard --machine-type $type
	done
}

test_machine_types_that_do_not() {
	for type in c4-standard-192 c4-standard-1440 m4-megamem-56 c4a-standard-144 a4x-highgpu-4g; do
		run_status 125 gpmu-ctl enable --tier enhanced --machine-type $type
		assert_match "$ERR" "$type does not offer the enhanced tier; choose standard, .*c4-\*-144.*m4-ultramem-56"
		assert_eq "$OUT" ''
	done
	for type in n2-standard-8 c4d-standard-8 c3-standard-4; do
		run_status 125 gpmu-ctl enable --tier standard --terraform --machine-type $type
		assert_match "$ERR" "$type offers no PMU.*c4-\*, c4a-\*"
	done
	run_status 125 gpmu-ctl enable --tier standard --machine-type c4
	assert_contains "$ERR" 'not a whole machine type'
}

test_bad_usage() {
	for arguments in '' frobnicate enable 'enable --tier off' 'enable --tier standard extra' \
		'enable --tier standard --rest --terraform' 'enable --tier standard --count 0' \
		'enable --tier standard --new --edit -' 'status extra' 'check nonsense' 'regs -C x'; do
		# shellcheck disable=SC2086
		run_status 125 gpmu-ctl $arguments
		assert_match "$ERR" '^gpmu-ctl: .'
		assert_eq "$OUT" ''
	done
	run_status 125 sh -c 'gpmu-ctl enable --tier standard >/dev/full'
}

test_every_option_is_in_the_manual_and_completes() {
	for command in status check pause enable regs; do
		run_ok gpmu-ctl $command --help
		# shellcheck disable=SC2013
		for option in $(grep -o -- ' --[a-z][a-z-]*' "$TMP/out"); do
			assert_contains "$(sed 's/\\-/-/g' "$TOP/user/man/gpmu-ctl.1")" "$option"
			assert grep -q -- "$option" "$TOP/user/dist/completions/gpmu-ctl"
		done
	done
}

run_tests "$@"
