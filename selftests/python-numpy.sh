#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The Python package with a PMU, NumPy on OpenBLAS, and the examples of docs/languages.md.
# The host compiles the modules that the guest will import, which saves most of the time.
#
# suite: slow
# guest: emeraldrapids
# packages: python3-numpy libopenblas0-pthread python3-pytest
# host-packages: python3-numpy python3-pytest
# files: user/python/gpmu selftests/python/guest.py docs/languages.md
# setup: PYTHONDONTWRITEBYTECODE= /usr/bin/python3 -X pycache_prefix=compiled -c 'import asyncio, ctypes, html, numpy, pdb, pytest, runpy, concurrent.futures.thread; pytest.main(["-qq", "--version", "--version"])' >/dev/null
# timeout: 900
. ./lib.sh
. ./data/examples.sh

test_python() {
	top=$PWD lib=/usr/lib/x86_64-linux-gnu
	cd "$TMP"
	extract_examples "$top/docs/languages.md"
	cp "$top/selftests/python/guest.py" .
	env LD_LIBRARY_PATH=$lib/openblas-pthread OPENBLAS_THREAD_TIMEOUT=4 PYTHONPATH="$top/user/python" \
		PYTHONPYCACHEPREFIX="$top/compiled" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		python3 -m pytest -q -rP --assert=plain -p gpmu.pytest_plugin --gpmu-strict guest.py test_budget.py
}

run_tests "$@"
