# SPDX-License-Identifier: LGPL-2.1-or-later
"""Hardware performance counters for Compute Engine VMs, through libgpmu.

    with gpmu.count("instructions:u,cycles:u", metrics="ipc") as counts:
        model(batch)
    print(counts)

Importing the package does not load the library; the first use does.
"""

from ._alerts import Alert, Alerts, alerts, listen
from ._count import Counter, count
from ._counts import Counts
from ._errors import Error, LibraryError, RefusedError
from ._regions import RegionCounts, Regions, configure_regions, flush_regions, region, regions
from ._saved import SavedRun, load
from ._version import VERSION

__version__ = VERSION
__all__ = [
    "Alert", "Alerts", "Counter", "Counts", "Error", "LibraryError", "RefusedError",
    "RegionCounts", "Regions", "SavedRun", "alerts", "configure_regions", "count",
    "flush_regions", "listen", "load", "region", "regions",
]
