#!/bin/sh
export XDG_DATA_HOME=/tmp/probed
unit-probe >unit.txt 2>&1
echo $? >unit-status
perfset probe --only flops,nodes,core-to-core --max-memory 24M -o probe.json -o probe.txt
perfset topo -o topo.json -o topo.txt
perfset numa -r 1 -w 0 -o numa.txt -- true
XDG_DATA_HOME=/tmp/narrow taskset -c 2,3 perfset probe --only nodes --max-memory 24M --real-nodes -o narrow.json
