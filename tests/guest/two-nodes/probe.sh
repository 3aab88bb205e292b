#!/bin/sh
export XDG_DATA_HOME=/tmp/probed
# QEMU states no caches, and the CPU file's would take minutes to overflow.
mkdir small
sed 's/^l3 *=.*/l3 = 2 MiB, 16 ways/' /job/share/perfset/neoverse-n1.cpu >small/neoverse-n1.cpu
export PERFSET_PATH="$PWD/small"
unit-probe >unit.txt 2>&1
echo $? >unit-status
perfset probe --only flops,nodes,core-to-core --max-memory 16M -o probe.json -o probe.txt
perfset topo -o topo.json -o topo.txt
perfset numa -r 1 -w 0 -o numa.txt -- true
XDG_DATA_HOME=/tmp/narrow taskset -c 2,3 perfset probe --only nodes --max-memory 16M --real-nodes -o narrow.json
