// SPDX-License-Identifier: GPL-2.0
#include <array>
#include <gtest/gtest.h>

#include "klnds/socklnd/logic/link.h"
#include "klnds/socklnd/logic/trial.h"

namespace {

// Control, bulk in, bulk out.
using Counts = std::array<int, 3>;

struct SocklndLink : testing::Test {
    Counts plan()
    {
        uint16_t dials[SOCKLND_TYPES];

        socklnd_link_plan(&link, &demand, now, dials);
        for (int type = 0; type < SOCKLND_TYPES; type++)
            demand.dialling[type] += dials[type];
        return {dials[SOCKLND_CONTROL], dials[SOCKLND_BULK_IN], dials[SOCKLND_BULK_OUT]};
    }

    void answered(socklnd_type type)
    {
        demand.dialling[type]--;
        socklnd_link_opened(&link, type, &hello, true, now);
    }

    void refused(socklnd_type type)
    {
        demand.dialling[type]--;
        socklnd_link_refused(&link, type, now);
    }

    void accepted(socklnd_type type) { socklnd_link_opened(&link, type, &hello, false, now); }

    socklnd_admission admit(socklnd_type type)
    {
        arrival.type = type;
        return socklnd_link_admit(&link, &arrival, now);
    }

    socklnd_link link = {};
    socklnd_demand demand = {.conns_per_peer = 2, .waiting = true};
    socklnd_hello hello = {.incarnation = 5, .version = 3};
    socklnd_arrival arrival = {.incarnation = 5, .version = 3};
    uint64_t now = 1'000'000;
};

} // namespace

TEST_F(SocklndLink, DialsControlOnDemandAndThenBulk)
{
    demand.waiting = false;
    EXPECT_EQ(plan(), (Counts{0, 0, 0}));
    demand.waiting = true;
    EXPECT_EQ(plan(), (Counts{1, 0, 0}));
    EXPECT_EQ(plan(), (Counts{0, 0, 0}));
    answered(SOCKLND_CONTROL);
    EXPECT_EQ(plan(), (Counts{0, 2, 2}));
    EXPECT_TRUE(socklnd_link_expects_bulk(&link, now));
    EXPECT_FALSE(socklnd_link_expects_bulk(&link, now + 5000));
    answered(SOCKLND_BULK_OUT);
    EXPECT_FALSE(socklnd_link_expects_bulk(&link, now));
    demand.conns_per_peer = 100;
    EXPECT_EQ(plan(), (Counts{0, 2, 3})) << "four at a time";
}

TEST_F(SocklndLink, LeavesBulkToWhoeverDialledControl)
{
    accepted(SOCKLND_CONTROL);
    EXPECT_EQ(plan(), (Counts{0, 0, 0}));
    EXPECT_FALSE(socklnd_link_expects_bulk(&link, now));
}

TEST_F(SocklndLink, BacksAnUnansweredDialWithOneThatThePeerCanSendOn)
{
    plan();
    demand.unanswered = true;
    EXPECT_EQ(plan(), (Counts{0, 1, 0}));
    EXPECT_EQ(plan(), (Counts{0, 0, 0}));
    EXPECT_FALSE(socklnd_link_dial_failed(&link, SOCKLND_BULK_IN));
    EXPECT_TRUE(socklnd_link_dial_failed(&link, SOCKLND_CONTROL));
}

TEST_F(SocklndLink, RetriesARefusedControlEverMoreSlowly)
{
    const uint64_t start = now;

    for (const int pause : {10, 20, 40, 80, 160, 320, 640, 1000, 1000, 1000, 1000}) {
        ASSERT_EQ(plan(), (Counts{1, 0, 0}));
        refused(SOCKLND_CONTROL);
        now += pause - 1;
        ASSERT_EQ(plan(), (Counts{0, 0, 0}));
        now++;
    }
    EXPECT_EQ(link.attempt_ms, start) << "the timeout covers them all";
}

TEST_F(SocklndLink, StopsAskingForBulkWhenRefused)
{
    int tries = 0;

    demand.conns_per_peer = 2;
    plan();
    answered(SOCKLND_CONTROL);
    plan();
    answered(SOCKLND_BULK_IN);
    refused(SOCKLND_BULK_IN);
    for (; demand.dialling[SOCKLND_BULK_OUT] && tries < 100; tries++) {
        refused(SOCKLND_BULK_OUT);
        now += 1000;
        EXPECT_EQ(plan()[1], 0);
    }
    EXPECT_GT(tries, 3);
    EXPECT_LT(tries, 20);
}

TEST_F(SocklndLink, TriesOnceForAReservedConnectionThatIsWanted)
{
    accepted(SOCKLND_CONTROL);
    plan();
    EXPECT_EQ(demand.dialling[SOCKLND_RESERVED], 0);
    link.wants_reserved = true;
    plan();
    plan();
    EXPECT_EQ(demand.dialling[SOCKLND_RESERVED], 1);
    refused(SOCKLND_RESERVED);
    now += 60'000;
    plan();
    EXPECT_EQ(demand.dialling[SOCKLND_RESERVED], 0);
    EXPECT_EQ(admit(SOCKLND_RESERVED), SOCKLND_ADMIT);
    accepted(SOCKLND_RESERVED);
    EXPECT_EQ(admit(SOCKLND_RESERVED), SOCKLND_REFUSE);
}

TEST_F(SocklndLink, TheHigherNidWinsARace)
{
    arrival.rival_ms = now;
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_ADMIT);
    arrival.outranked = true;
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_REFUSE);
    now += 1000;
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_ADMIT) << "ours is going nowhere";

    arrival.rival_ms = 0;
    answered(SOCKLND_BULK_IN);
    EXPECT_EQ(admit(SOCKLND_BULK_IN), SOCKLND_REFUSE) << "it crossed ours";
    now += 10'000;
    EXPECT_EQ(admit(SOCKLND_BULK_IN), SOCKLND_ADMIT);
}

TEST_F(SocklndLink, LetsAPeerThatLostItsConnectionsThrough)
{
    accepted(SOCKLND_CONTROL);
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_REFUSE_AND_ASK);
    arrival.quiet_ms = 1000;
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_ADMIT_AFRESH);
    arrival.quiet_ms = 0;
    arrival.incarnation++;
    EXPECT_EQ(admit(SOCKLND_BULK_IN), SOCKLND_ADMIT_AFRESH);
    socklnd_link_closed(&link, false, now);
    EXPECT_EQ(admit(SOCKLND_CONTROL), SOCKLND_ADMIT);
}

TEST_F(SocklndLink, BoundsWhatAPeerOpens)
{
    int admitted = 0;

    for (; admitted < 1000 && admit(SOCKLND_BULK_IN) == SOCKLND_ADMIT; admitted++)
        accepted(SOCKLND_BULK_IN);
    EXPECT_EQ(admitted, 255);
}

TEST_F(SocklndLink, PacesRedialsOnlyAfterShortLives)
{
    for (const uint64_t pause : {10, 20, 40}) {
        accepted(SOCKLND_CONTROL);
        socklnd_link_closed(&link, false, now);
        EXPECT_EQ(link.redial_ms, now + pause);
    }
    accepted(SOCKLND_CONTROL);
    now += 1000;
    socklnd_link_closed(&link, false, now);
    EXPECT_EQ(plan(), (Counts{1, 0, 0}));
}

TEST(SocklndSpeed, GivesStocksNumberOfConnections)
{
    for (const auto &[mbit, conns] : {std::pair{0U, 1U},
                                      {100, 1},
                                      {1000, 1},
                                      {10'000, 2},
                                      {25'000, 3},
                                      {50'000, 3},
                                      {100'000, 4},
                                      {400'000, 5}})
        EXPECT_EQ(socklnd_conns_for_speed(mbit), conns) << mbit;
}

TEST_F(SocklndLink, TriesAnotherPortSoonOnlyIfThePeerIsThere)
{
    const auto waits_ms = [&](socklnd_type type) {
        uint64_t waited = 0;

        while (!socklnd_link_starts_over(&link, type, now, 5, now + waited))
            waited++;
        return waited;
    };

    EXPECT_EQ(waits_ms(SOCKLND_CONTROL), 4000);
    accepted(SOCKLND_CONTROL);
    for (const uint64_t expected : {30, 60, 120, 240, 480, 960, 1920, 3840, 7680})
        EXPECT_EQ(waits_ms(SOCKLND_BULK_OUT), expected) << "a long queue is outwaited in the end";
    socklnd_link_closed(&link, true, now);
    EXPECT_EQ(waits_ms(SOCKLND_CONTROL), 30);
    now += 2000;
    EXPECT_EQ(waits_ms(SOCKLND_CONTROL), 4000);
}

namespace {

// When a silent connection is found dead; or 0. It answers a probe in every @answers_ms, if that is
// not 0, and the others deliver after @others_ms.
uint64_t death_ms(uint64_t answers_ms, uint64_t others_ms, bool careful = false)
{
    constexpr uint64_t start = 1'000'000;
    uint64_t heard = start, answered = 0;
    socklnd_trial trial = {};

    for (uint64_t now = start; now < start + 20'000; now += 10) {
        const socklnd_trial_facts facts = {
            .stuck_ms = now - start,
            .quiet_ms = now - heard,
            .proven_ms = now >= trial.probed_ms + others_ms ? trial.probed_ms : 0,
            .careful = careful};
        const socklnd_verdict verdict = socklnd_trial_step(&trial, &facts, now);

        if (verdict == SOCKLND_TRIAL_DEAD)
            return now - start;
        if (verdict == SOCKLND_TRIAL_PROBE && answers_ms && now >= answered + answers_ms)
            heard = answered = now;
    }
    return 0;
}

} // namespace

TEST(SocklndTrial, CondemnsOnlyWhatStaysSilentWhileOthersDeliver)
{
    EXPECT_EQ(death_ms(0, 40), 600);
    EXPECT_EQ(death_ms(0, 1000), 5100) << "behind a queue";
    EXPECT_EQ(death_ms(0, 40, true), 4500);
    EXPECT_EQ(death_ms(0, 100'000), 0) << "the whole path is silent";
    EXPECT_EQ(death_ms(500, 40), 0) << "only large packets are lost";
}
