"""Regions, meters and recordings of perfset, a toolkit for performance counters.

    with perfset.meter("tlb") as meter:
        with perfset.region("load"):
            work()
    print(meter["page_faults"].value, meter["page_faults"].quality)
"""

from ._installation import Error
from ._meter import Meter, Metric, Quality, Results, meter
from ._region import Region, region, region_items, region_read, region_reset
from ._report import Report, Row, report

__all__ = ["Error", "Meter", "Metric", "Quality", "Region", "Report", "Results", "Row", "meter", "region",
           "region_items", "region_read", "region_reset", "report"]
