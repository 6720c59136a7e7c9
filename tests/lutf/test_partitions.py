# SPDX-License-Identifier: GPL-2.0
"""The module parameters that divide the CPUs for Lustre."""

TABLE = "/sys/kernel/debug/lnet/cpu_partition_table"


def test_parameters_divide_the_cpus(lab):
    guest = lab.guest
    assert guest.read(TABLE) == "0\t: 0 1\n"
    guest.unload()
    try:
        assert guest.attempt(["modprobe", "lnet", 'cpu_pattern="0[0] 1[0]"']).status
        assert "cpu_pattern: a CPU is in two partitions" in guest.console()
        guest.run(["modprobe", "lnet", 'cpu_pattern="0[1] 1[0]"'])
        assert guest.read(TABLE) == "0\t: 1\n1\t: 0\n"
    finally:
        guest.unload()
        guest.load()
