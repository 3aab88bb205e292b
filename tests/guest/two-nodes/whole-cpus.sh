#!/bin/sh
# Under emulation, perfset cannot keep up with four CPUs at the usual rate.
service 600 rate 50 &
server=$!
perfset record -F 249 -a -o all.pset -o all.json -- \
    sh -c 'profiled-O2 ten 300; for _ in 1 2 3; do profiled-O2 shares 100; done'
perfset record -F 249 -C 1 -o one.pset -o one.json -- \
    sh -c 'taskset 2 profiled-O2 ten 300; taskset 4 profiled-O2 shares 300'
kill $server

mkdir -p /cgroups && mount -t cgroup -o perf_event none /cgroups && mkdir /cgroups/job
perfset record -F 249 -G job -s cpi -o cgroup.pset -o cgroup.json -- \
    sh -c 'profiled-O2 shares 100; echo $$ >/cgroups/job/cgroup.procs; exec profiled-O2 ten 300'
rmdir /cgroups/job && umount /cgroups

mkdir -p /etc && echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
su nobody -c '/job/bin/perfset record -a -o nobody.pset -- true' 2>refused
echo $? >>refused
