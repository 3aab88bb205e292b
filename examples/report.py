"""Lists a recording's regions and findings. pandas.DataFrame takes each table as it is.

    python3 report.py perfset.pset
"""

import sys

import perfset

report = perfset.report(sys.argv[1])
for row in report["regions"]:
    if row["calls"]:
        print(f"{row['path']}: {row['calls']:.0f} calls in {row['real_s']:.4f} s")
for finding in report.findings:
    print(finding["text"])
