// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <lnet/logic/forward.h>

namespace {

lnet_steering steer(lnet_mr_forwarding mode, lnet_rails origin, lnet_rails destination,
                    bool healthy)
{
    const lnet_steering_facts facts{uint8_t(mode), uint8_t(origin), uint8_t(destination), healthy};
    return lnet_forward_steering(&facts);
}

} // namespace

TEST(Forward, ReplacesAnInterfaceOnlyBetweenMultiRailNodes)
{
    constexpr lnet_rails multi = LNET_RAILS_MULTI;
    EXPECT_EQ(steer(LNET_MR_OFF, multi, multi, false), LNET_STEER_KEEP);
    EXPECT_EQ(steer(LNET_MR_PARTIAL, multi, multi, true), LNET_STEER_IF_UNHEALTHY);
    EXPECT_EQ(steer(LNET_MR_FULL, multi, multi, true), LNET_STEER_FREELY);
    for (const lnet_rails other : {LNET_RAILS_SINGLE, LNET_RAILS_UNKNOWN}) {
        EXPECT_EQ(steer(LNET_MR_FULL, other, multi, false), LNET_STEER_KEEP);
        EXPECT_EQ(steer(LNET_MR_FULL, LNET_RAILS_ASKING, other, false), LNET_STEER_KEEP);
    }
}

TEST(Forward, HoldsOnlyIfTheAnswerCouldMatter)
{
    EXPECT_EQ(steer(LNET_MR_PARTIAL, LNET_RAILS_ASKING, LNET_RAILS_MULTI, true), LNET_STEER_KEEP);
    EXPECT_EQ(steer(LNET_MR_PARTIAL, LNET_RAILS_ASKING, LNET_RAILS_MULTI, false), LNET_STEER_HOLD);
    EXPECT_EQ(steer(LNET_MR_FULL, LNET_RAILS_MULTI, LNET_RAILS_ASKING, true), LNET_STEER_HOLD);
}

TEST(Forward, EveryLoopingMessageIsDroppedEvenIfTheyShareEntries)
{
    const auto table = std::make_unique<lnet_loop_table>();
    std::vector<lnet_hdr> looping(2 * LNET_LOOP_ENTRIES);
    for (size_t i = 0; i < looping.size(); i++)
        looping[i].match_bits = i;

    for (uint64_t lap = 1; lap <= 10 * LNET_LOOP_LAPS; lap++) {
        const size_t dropped = std::erase_if(
            looping, [&](const lnet_hdr &hdr) { return lnet_loop_lap(table.get(), &hdr, lap); });
        EXPECT_TRUE(lap >= LNET_LOOP_LAPS || dropped == 0);
    }
    EXPECT_TRUE(looping.empty());
}

TEST(Forward, DistinctOrRareMessagesAreNoLoop)
{
    const auto table = std::make_unique<lnet_loop_table>();
    lnet_hdr hdr{};
    for (; hdr.handle.word[1] < 20000; hdr.handle.word[1]++)
        ASSERT_FALSE(lnet_loop_lap(table.get(), &hdr, 1));
    for (uint64_t now = 10000; now < 1000000; now += 10000)
        ASSERT_FALSE(lnet_loop_lap(table.get(), &hdr, now));
}

TEST(Forward, DrainingEndsWhenIdleOrAfterThreePeriods)
{
    EXPECT_FALSE(lnet_router_drained(109, 110, true));
    EXPECT_TRUE(lnet_router_drained(110, 110, true));
    EXPECT_FALSE(lnet_router_drained(329, 110, false));
    EXPECT_TRUE(lnet_router_drained(330, 110, false));
}
