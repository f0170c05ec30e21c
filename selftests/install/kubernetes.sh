#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The manifests on a real API server, which listens on the loopback and has no node. Unless etcd,
# kube-apiserver and kubectl are installed, micromamba fetches conda-forge's into the cache.
# host-packages: jq openssl
# timeout: 1200
. ./lib.sh

MANIFESTS=$TOP/user/dist/kubernetes
PREFIX=${GPMU_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpmu}/kubernetes
PATH=$PATH:$PREFIX/bin
STORE=http://127.0.0.1:23790 PEER=http://127.0.0.1:23800 PORT=26443

command -v kube-apiserver >/dev/null ||
	micromamba create -qy -p "$PREFIX" -c conda-forge etcd kubernetes-server kubernetes-client ||
	{ echo 'Bail out! install micromamba, or etcd, kube-apiserver and kubectl'; exit 1; }

# Nothing of the user's own configuration is read.
kube() {
	kubectl --kubeconfig /dev/null --cache-dir "$TMP/cache" --server https://127.0.0.1:$PORT \
		--certificate-authority "$TMP/certs/apiserver.crt" --token "$TOKEN" "$@"
}

is_ready() {
	kill -0 "$SERVER" || fail "$(tail "$TMP/etcd.log" "$TMP/server.log")"
	sleep 1
	kube get --raw /readyz >/dev/null 2>&1
}

start_server() {
	export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
	TOKEN=$(openssl rand -hex 16)
	echo "$TOKEN,admin,1,system:masters" >"$TMP/tokens"
	openssl genrsa -out "$TMP/key" 2048
	etcd --data-dir "$TMP/etcd" --listen-client-urls $STORE --advertise-client-urls $STORE \
		--listen-peer-urls $PEER --initial-advertise-peer-urls $PEER \
		--initial-cluster default=$PEER 2>"$TMP/etcd.log" &
	defer "kill -9 $!; wait $!"
	# Clusters allow privileged pods as a rule, but the server alone does not.
	kube-apiserver --etcd-servers $STORE --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
		--secure-port $PORT --endpoint-reconciler-type none --cert-dir "$TMP/certs" \
		--token-auth-file "$TMP/tokens" --authorization-mode RBAC --allow-privileged \
		--service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://issuer.invalid \
		--service-account-key-file "$TMP/key" --service-account-signing-key-file "$TMP/key" \
		2>"$TMP/server.log" &
	SERVER=$!
	defer "kill -9 $SERVER; wait $SERVER"
	wait_for is_ready
}

# admit_pod: the pod that the DaemonSet's controller would create.
admit_pod() {
	kube -n gpmu get daemonset gpmu-export -o json |
		jq '.spec.template | .apiVersion = "v1" | .kind = "Pod" | .metadata.name = "pod"' |
		kube -n gpmu create --dry-run=server -o json -f -
}

test_the_server_takes_the_daemonset_its_patch_and_their_pods() {
	start_server
	run_ok kube apply --validate=strict --warnings-as-errors -f "$MANIFESTS/gpmu.yaml"
	run_ok kube -n gpmu create serviceaccount default
	run_ok admit_pod
	assert_eq "$(jq -c '.spec | [.volumes[].name, .hostPID, .hostNetwork]' "$TMP/out")" \
		'["cgroups","names",null,null]'

	run_ok kube -n gpmu patch daemonset gpmu-export --warnings-as-errors \
		--patch-file "$MANIFESTS/unprivileged.yaml"
	run_ok admit_pod
	assert_eq "$(jq -c '.spec.containers[] | [.command, .args[0], .securityContext.privileged]' "$TMP/out")" \
		'[["gpmu-export"],"--containers",false]'

	# The server does look: at the fields, and at the namespace's label.
	sed s/readOnly:/readonly:/ "$MANIFESTS/gpmu.yaml" >"$TMP/misspelt.yaml"
	run_status 1 kube apply --validate=strict --dry-run=server -f "$TMP/misspelt.yaml"
	assert_contains "$ERR" 'unknown field'
	run_ok kube label namespace gpmu --overwrite pod-security.kubernetes.io/enforce=baseline
	sleep 1
	run_status 1 admit_pod
	assert_contains "$ERR" 'violates PodSecurity'
}

run_tests "$@"
