#!/bin/sh
pmu=$(basename /sys/bus/event_source/devices/armv8*)
n=30000000
access=/proc/sys/kernel/perf_user_access
meters loop instructions:u $n >kernel.json
meters loop PAPI_TOT_INS:u $n process by-thread >rows.json
meters loop "$(for i in $(seq 12); do printf '%s,' "$pmu/event=8,config2=$i/u"; done)cycles" 200000000 >twelve.json
meters cpus page-faults by-cpu >cpus.json
meter-papi >papi.json
echo 1 >$access
mkdir -p /etc && echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
su nobody -c "/job/workloads/meters loop instructions,cpi $n" >user.json
# The guest's clock ticks once for each instruction.
meter-cost perfset instructions:u cycles:u >cost
meter-cost papi PAPI_TOT_INS PAPI_TOT_CYC >>cost
echo 0 >$access
