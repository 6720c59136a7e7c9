// SPDX-License-Identifier: GPL-2.0
#include "lnet/compat/numbers.h"

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

namespace {

// Two nodes of two cores; CPUs 4 to 7 are the second threads of 0 to 3. CPU 8 is offline.
// The result has each CPU's partition, or '-'; or else the reason for a refusal.
std::string plan(const std::string &pattern, uint32_t wanted = 0)
{
    std::array<lnet_cpu, 9> cpus = {};
    lnet_text_error error = {};
    std::string result;

    for (int32_t i = 0; i < 9; i++)
        cpus.at(size_t(i)) = {i == 8 ? -1 : i % 4 / 2, i % 4, 0};
    if (lnet_partitions_plan(cpus.data(), 9, wanted, pattern.data(), pattern.size(), &error) < 0)
        return error.reason;
    for (const lnet_cpu &cpu : cpus)
        result += cpu.partition < 0 ? '-' : char('0' + cpu.partition);
    return result;
}

// Empty for a refusal.
std::vector<uint32_t> expand(const std::string &text, uint32_t min = 0, uint32_t max = 9)
{
    std::vector<uint32_t> values(16);
    const int64_t count =
        lnet_numbers_expand(text.data(), text.size(), min, max, values.data(), 16);

    values.resize(count < 0 ? 0 : size_t(count));
    return values;
}

TEST(Partitions, FollowNodesUnlessCounted)
{
    EXPECT_EQ(plan("N"), "00110011-");
    EXPECT_EQ(plan("N", 1), "00000000-");
    EXPECT_EQ(plan("N", 4), "01230123-");
    EXPECT_EQ(plan(""), "00110011-");
    EXPECT_EQ(plan("", 3), "00120112-");
}

TEST(Partitions, TakeListsOfCpusOrNodes)
{
    EXPECT_EQ(plan("0[0-6/2] 1[1, 3]"), "01010-0--");
    EXPECT_EQ(plan("n 1[0] 0[1]"), "11001100-");
    EXPECT_EQ(plan("0[0-8]", 4), "00000000-");
}

TEST(Partitions, LeaveOutCpusOrCores)
{
    EXPECT_EQ(plan("N X[0,7]"), "-011001--");
    EXPECT_EQ(plan("N C[0]"), "-0-1-0-1-");
    EXPECT_EQ(plan("C[0,2]", 1), "-0-0-0-0-");
}

TEST(Partitions, RefuseWhatCannotWork)
{
    EXPECT_EQ(plan("N", 9), "cpu_npartitions is above the number of CPUs");
    EXPECT_EQ(plan("0[0] 2[1]"), "a partition is left with no CPU");
    EXPECT_EQ(plan("0[8]"), "a partition is left with no CPU");
    EXPECT_EQ(plan("N C[0-1]"), "a partition is left with no CPU");
    EXPECT_EQ(plan("0[0-3] 1[3]"), "a CPU is in two partitions");
    EXPECT_EQ(plan("0[9]"), "the number is too large");
    EXPECT_EQ(plan("0[1"), "expected ',' or ']'");
    EXPECT_EQ(plan("X[1] 0[2]"), "unexpected character");
}

TEST(NumberLists, ExpandInOrder)
{
    EXPECT_EQ(expand("[7,2-6/2]"), (std::vector<uint32_t>{7, 2, 4, 6}));
    EXPECT_EQ(expand("3"), std::vector<uint32_t>{3});
    EXPECT_EQ(expand("*", 1, 3), (std::vector<uint32_t>{1, 2, 3}));
    EXPECT_EQ(lnet_numbers_expand("*", 1, 0, UINT32_MAX, nullptr, 0), int64_t(1) << 32);
    for (const char *bad : {"", "[]", "[1,]", "[0]", "[10]", "[3-2]", "[1-5/0]", "1-2", "[1]x"})
        EXPECT_TRUE(expand(bad, 1).empty()) << bad;
}

} // namespace
