#include <limits.h>

#include "base/util.h"
#include "proto/cpus.h"
#include "support/scratch.h"
#include "support/suite.h"

typedef struct Machine {
    const char *membership;
    const char *files[3][2];
    int cpus;
} Machine;

static const Machine machines[] = {
    {"", {{NULL}}, INT_MAX},
    {"0::/a\n", {{"a/cpu.max", "max 100000\n"}}, INT_MAX},
    {"0::/a\n", {{"a/cpu.max", "250000 100000\n"}}, 2},
    {"0::/a\n", {{"a/cpu.max", "1000 100000\n"}}, 1},
    {"0::/a\n", {{"a/cpu.max", "1000 0\n"}}, INT_MAX},
    {"0::/a/b:c\n", {{"a/b:c/cpu.max", "8 1"}, {"a/cpu.max", "3 1"}, {"z/cpu.max", "1 1"}}, 3},
    {"0::/\n", {{"cpu.max", "400000 100000\n"}}, 4},
    {"3:memory:/m\n2:cpu,cpuacct:/as/the/host/sees/it\n0::/\n",
     {{"cpu,cpuacct/cpu.cfs_quota_us", "500000\n"}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}},
     5},
    {"2:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "1\n"}}, INT_MAX},
    {"nonsense\n:\n", {{"cpu.max", "1 1"}}, INT_MAX},
};

START_TEST(the_least_quota_of_a_group_and_its_parents_counts) {
    const Machine *machine = &machines[_i];
    for (size_t i = 0; i < COUNT_OF(machine->files) && machine->files[i][0]; i++)
        scratch_write(machine->files[i][0], machine->files[i][1], strlen(machine->files[i][1]));
    const char *path = scratch_write("cgroup", machine->membership, strlen(machine->membership));
    ck_assert_int_eq(cpus_in_quota(path, scratch_dir()), machine->cpus);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpus");
    TCase *quotas = tcase_create("quotas");
    tcase_add_checked_fixture(quotas, NULL, scratch_remove);
    tcase_add_loop_test(quotas, the_least_quota_of_a_group_and_its_parents_counts, 0,
                        COUNT_OF(machines));
    suite_add_tcase(suite, quotas);
    return suite;
}
