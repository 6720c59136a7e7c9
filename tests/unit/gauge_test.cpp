// SPDX-License-Identifier: GPL-2.0
// What probes show of a path's round trip.
#include <gtest/gtest.h>
#include <lnet/logic/path.h>

namespace {

struct Gauge : lnet_gauge {
    lnet_load load = {};
    uint64_t now = 1;

    Gauge() : lnet_gauge{} {}

    void carry(lnet_passage_end end, uint64_t us)
    {
        lnet_passage passage;

        lnet_passage_begin(&passage, this, &load, 16384, 0, now);
        now += us;
        lnet_load_end(&load, &passage, end, now);
        lnet_gauge_end(this, &passage, end, now);
    }

    void probe(uint64_t us, int times = 1)
    {
        for (; times--; now += us)
            lnet_gauge_probed(this, &load, now, true, now + us);
    }
};

TEST(Gauge, ALateFirstProbeIsNotTheRoundTripOfAPathThatHasBeenQuicker)
{
    Gauge used, untried;

    used.carry(LNET_PASSAGE_ARRIVED, 700);
    used.probe(600'000);
    EXPECT_EQ(used.delay_us.value, 700U);
    untried.probe(600'000);
    EXPECT_EQ(untried.delay_us.value, 600'000U);
}

TEST(Gauge, ProbesGoOnTimingOnlyAPathWhoseMessagesNobodyConfirms)
{
    Gauge confirmed, handed_on;

    confirmed.carry(LNET_PASSAGE_ARRIVED, 700);
    handed_on.carry(LNET_PASSAGE_HANDED_ON, 700);
    for (Gauge *gauge : {&confirmed, &handed_on}) {
        gauge->probe(400, LNET_ESTIMATE_SAMPLES);
        gauge->probe(100'000, 4);
    }
    EXPECT_EQ(confirmed.delay_us.value, 400U);
    EXPECT_GT(handed_on.delay_us.value, 4 * 400U);
}

TEST(Gauge, ASmallProbeSpeaksForLargeMessagesOnlyWhileTheyAreHandedOn)
{
    for (const bool moving : {false, true}) {
        Gauge gauge;
        lnet_passage waiting;

        gauge.carry(LNET_PASSAGE_HANDED_ON, 700);

        const uint64_t began = ++gauge.now;

        lnet_passage_begin(&waiting, &gauge, &gauge.load, 16384, 0, began);
        if (moving)
            gauge.carry(LNET_PASSAGE_HANDED_ON, 700);
        lnet_gauge_probed(&gauge, &gauge.load, began, false, began + 1000);
        EXPECT_EQ(gauge.heard_at, moving ? began + 1000 : 0);
    }
}

} // namespace
