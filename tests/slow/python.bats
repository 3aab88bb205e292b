#!/usr/bin/env bats
# The Python module, as pip installs it.

load ../cli/installed

@test "pip installs it from the checkout without a network, and it finds the libraries beside perfset" {
    /usr/bin/python3 -c 'import pip' || skip "this machine lacks pip"
    /usr/bin/python3 -m pip install --quiet --no-index --no-cache-dir --no-compile --target site "$SOURCE_DIR"
    diff -r site/perfset "$PYTHONPATH/perfset"
    PYTHONPATH=site LD_LIBRARY_PATH='' run -0 python "$EXAMPLES/meter.py"
    printed page_faults 1000 1005
}
