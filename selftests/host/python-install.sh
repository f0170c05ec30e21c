#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# pip installs the Python package from a wheel and from git, with no network.
#
# suite: slow
# host-packages: git python3-pip python3-venv python3-setuptools-whl python3-wheel-whl
. ./lib.sh

export PIP_NO_INDEX=1 PIP_FIND_LINKS=/usr/share/python-wheels PIP_NO_CACHE_DIR=1
export PIP_CONFIG_FILE=/dev/null

prepare() {
	cd "$TMP"
	mkdir -p gpmu/user
	cp -R "$TOP/user/python" gpmu/user
	/usr/bin/python3 -m venv --without-pip venv
}

installs() {
	run_ok /usr/bin/python3 -m pip --python venv/bin/python install "$1"
	run_ok venv/bin/python -I -c 'import gpmu, importlib.metadata as m
with gpmu.count("task-clock") as counts: pass
assert counts["task-clock"] > 0 and m.version("gpmu") == gpmu.__version__
print(*m.files("gpmu"), *m.distribution("gpmu").entry_points)'
	assert_contains "$OUT" gpmu/py.typed
	assert_contains "$OUT" "value='gpmu.pytest_plugin', group='pytest11'"
}

test_from_a_wheel() {
	prepare
	run_ok /usr/bin/python3 -m pip wheel --no-build-isolation ./gpmu/user/python
	installs gpmu-*-py3-none-any.whl
}

test_from_git() {
	prepare
	git init -q gpmu
	git -C gpmu add .
	git -C gpmu -c user.name=test -c user.email=test@example.org commit -qm test
	installs "git+file://$TMP/gpmu#subdirectory=user/python"
}

run_tests "$@"
