# SPDX-License-Identifier: LGPL-2.1-or-later
"""The package's exceptions."""

from __future__ import annotations


class Error(Exception):
    """A failure of libgpmu. The message says what is wrong, and what to do."""

    kind: str = "invalid"
    """A name from gpmu/error.h, such as "unknown", "tier" or "permission"."""


class LibraryError(Error):
    """libgpmu is missing, or is not of a release that this package can use."""

    kind = "library"


class RefusedError(Error):
    """This machine does not count an event or a metric."""

    event: str | None = None
    """The event's or the metric's name."""
    tier_needed: str | None = None
    """The lowest tier that counts it, such as "enhanced"; None if no tier does."""
    tier: str | None = None
    """This machine's tier: "off", "architectural", "standard" or "enhanced"."""
