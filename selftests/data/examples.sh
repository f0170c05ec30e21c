# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash

# extract_examples PAGE: writes each block of code to the file that its first line names.
extract_examples() {
	awk '/^```/ { inside = !inside; file = ""; next } inside { if (!file) file = $2; print >file }' "$1"
}
