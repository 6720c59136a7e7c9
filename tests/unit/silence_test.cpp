// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <lnet/logic/silence.h>

namespace {

struct Silence : testing::Test {
    lnet_liveness step() { return lnet_silence_step(&silence, &sample, now); }

    // Samples when the clock asks, and returns how long the verdict took.
    uint64_t run_until_silent()
    {
        const uint64_t start = now;

        for (lnet_liveness liveness; (liveness = step()) != LNET_HOP_SILENT;) {
            questions += liveness == LNET_HOP_QUIET;
            now = silence.next_ms;
        }
        return now - start;
    }

    lnet_silence silence = {};
    lnet_silence_sample sample = {
        .rtt_us = 100, .limit_ms = 150, .tick_ms = 50, .outstanding = true};
    uint64_t now = 1'000'000;
    int questions = 0;
};

} // namespace

TEST_F(Silence, AsksSeveralTimesBeforeItTells)
{
    EXPECT_EQ(run_until_silent(), 150U);
    EXPECT_EQ(questions, 4);
    EXPECT_EQ(silence.since_ms, now - 150);
    EXPECT_EQ(silence.next_ms, now + 50);
}

TEST_F(Silence, AllowsFourRoundTrips)
{
    sample.rtt_us = 200'000;
    EXPECT_EQ(run_until_silent(), 950U);
    silence.since_ms = 0;
    sample.rtt_us = 0;
    EXPECT_EQ(run_until_silent(), 950U) << "remembered while there is no connection";
    silence = {};
    EXPECT_EQ(run_until_silent(), 550U) << "never measured";
}

TEST_F(Silence, StartsOverAtAnySign)
{
    run_until_silent();
    sample.sign_ms = now - 1;
    EXPECT_EQ(run_until_silent(), 150U);
    sample.outstanding = false;
    EXPECT_EQ(step(), LNET_HOP_IDLE);
    now += 60'000;
    sample.outstanding = true;
    EXPECT_EQ(run_until_silent(), 150U);
}

TEST_F(Silence, DoesNotCountItsOwnAbsence)
{
    step();
    now += 2000;
    EXPECT_EQ(run_until_silent(), 100U);
    EXPECT_EQ(questions, 4);
}

TEST_F(Silence, EasesOffWhileItsSamplesKeepComingLate)
{
    for (int i = 0; i < 3; i++) {
        sample.sign_ms = now;
        step();
        now = silence.next_ms + 30;
    }
    EXPECT_GT(silence.next_ms - silence.sampled_ms, 300U);
    now = silence.next_ms;
    step();
    EXPECT_LE(silence.next_ms - now, 50U);
}

TEST_F(Silence, IsNotHurriedByEarlySamples)
{
    for (const uint64_t end = now + 50; now < end; now++)
        ASSERT_EQ(step(), LNET_HOP_ALIVE);
    EXPECT_EQ(run_until_silent(), 100U);
}
