# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Builds profile-self.c, once for a test, and libraries for it to load.

SELF=$PWD/profile-self

# shellcheck disable=SC2046
build_self() {
	local objects="$BUILD/user/obj"
	[ -e "$SELF" ] || gcc -g -D_GNU_SOURCE -o "$SELF" data/profile-self.c -I"$TOP/user/include" -I"$TOP/kmod/uapi" \
		-I"$TOP/user/tools" -I"$TOP/user/tools/common" -I"$TOP/user/tools/gpmu-profile" \
		$(printf '%s\n' "$objects"/tools/gpmu-profile/*.o "$objects"/tools/symbols/*.o | grep -v /main.o) \
		"$objects/print.a" "$objects/common.a" "$BUILD/user/lib/libgpmu.a" \
		$(pkg-config --libs libdw zlib jansson libnl-genl-3.0) -l:libstdc++.so.6 -lm
	cd "$TMP" || return
}

# library NAME [FLAG...]: NAME.so has NAME() on line 3, and to_hidden points to a static function.
library() {
	local name="$1"
	shift
	printf '%s\n' 'static int hidden(int x) { return 3 * x; }' 'int (*to_hidden)(int) = hidden;' \
		"int $name(int x) { return x + 1; }" >"$name.c"
	gcc -shared -fPIC "$@" -o "$name.so" "$name.c"
}

# held LIBRARY OPTIONS STEP...: the steps, while the library is known to be loaded.
held() {
	local file="$1" options="$2"
	shift 2
	# shellcheck disable=SC2086
	run_ok "$SELF" $options -- open "$TMP/$file" look 10 "$@"
}
