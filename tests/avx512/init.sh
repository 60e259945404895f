#!/bin/sh
# The guest's first process: runs each line of /commands, and switches off.
export PATH=/usr/bin CK_EXCLUDE_TAGS=heavy
# In Bochs, the XSAVEC of lazy binding loses all but 128 bits of a vector argument.
export LD_BIND_NOW=1
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
read -r directory </directory
cd "$directory" || exit

verdict=Passed
grep -q avx512dq /proc/cpuinfo || { echo 'The kernel has not enabled AVX-512'; verdict=Failed; }
while read -r command; do
    echo "$command"
    sh -c "$command" </dev/null || verdict=Failed
done </commands
echo $verdict

sleep 1 # for the serial port to drain
echo o >/proc/sysrq-trigger
sleep 60
