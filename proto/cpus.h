// How many CPUs the process can keep busy, which decides its threads and whether lanes spin.
#pragma once

// The least of its affinity and its cgroups' quotas, as of the first call. That one reads files.
int cpus_available(void);

// The whole CPUs, at least 1, that the quotas allow; INT_MAX if there is none. `membership` is a
// file like /proc/self/cgroup, and `mounts` a directory like /sys/fs/cgroup.
int cpus_in_quota(const char *membership, const char *mounts);
