"""python_folder.py PREFIX: prints the folder for modules under that prefix."""

import os
import site
import sys

prefix = os.path.normpath(sys.argv[1])
searched = [folder for folder in (*site.getsitepackages(), site.getusersitepackages())
            if os.path.relpath(folder, prefix).split("/")[0] in ("lib", "lib64")]
print(searched[0] if searched else f"{prefix}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages")
