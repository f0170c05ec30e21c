# SPDX-License-Identifier: LGPL-2.1-or-later
"""The release, which is also in dkms.conf."""

VERSION = "1.2.0"
