// SPDX-License-Identifier: GPL-2.0
// A router's buffers, and the window that an origin keeps when they run out.
#include <gtest/gtest.h>
#include <lnet/logic/path.h>
#include <lnet/logic/pool.h>
#include <lnet/logic/window.h>

#include <algorithm>
#include <deque>
#include <random>

#include "tests/unit/nid_text.hpp"

namespace {

struct Pool : lnet_pool {
    const lnet_nid origins[2] = {nid_of("10.0.0.1@tcp"), nid_of("10.0.0.2@tcp")};
    lnet_share shares[16] = {};
    std::deque<lnet_ticket> tickets;
    uint64_t now = 1;

    explicit Pool(uint32_t buffers) : lnet_pool{.limit = buffers} {}

    lnet_ticket &enter(unsigned destination, lnet_ticket ticket = {}, unsigned origin = 0)
    {
        ticket.share = &shares[destination];
        ticket.origin = &origins[origin];
        lnet_pool_enter(this, &tickets.emplace_back(ticket), now);
        return tickets.back();
    }

    // How many buffers a destination gets if it never returns any.
    uint32_t hoard(unsigned destination, const lnet_ticket &like = {})
    {
        while (enter(destination, like).admission == LNET_BUFFER_GRANTED) {
        }
        return shares[destination].held;
    }

    uint32_t count(lnet_admission admission) const
    {
        return std::ranges::count(tickets, admission, &lnet_ticket::admission);
    }
};

TEST(Pool, StalledDestinationsLeaveBuffersForTheRest)
{
    Pool pool(1024), transit(1024), tiny(1);

    EXPECT_EQ(pool.hoard(0), 512U);
    EXPECT_EQ(pool.hoard(1), 256U);
    EXPECT_EQ(pool.enter(1, {.urgent = true}).admission, LNET_BUFFER_GRANTED);

    for (unsigned destination = 0; destination < 15; destination++)
        transit.hoard(destination, {.transit = true});
    EXPECT_EQ(transit.held, 768U);
    EXPECT_EQ(transit.hoard(15), 128U);

    EXPECT_EQ(tiny.hoard(0, {.transit = true}), 1U);
    EXPECT_EQ(tiny.enter(1, {.urgent = true}).admission, LNET_BUFFER_AWAITED);
}

TEST(Pool, NoKindOfMessageStarvesBesideAFloodOfAnother)
{
    for (unsigned seed = 1; seed <= 200; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const unsigned busy = 1 + random() % 8, destination = random() % (busy + 1);
        const lnet_ticket flood{.urgent = !(random() % 2), .transit = !(random() % 2)};
        Pool pool(1 + random() % 64);

        for (unsigned each = 0; each < busy; each++)
            pool.hoard(each, flood);

        const lnet_ticket &lone = pool.enter(
            destination, {.urgent = !(random() % 2),
                          .transit = destination < busy ? flood.transit : !(random() % 2)});

        for (unsigned round = 0; round < 200 && lone.admission != LNET_BUFFER_GRANTED; round++) {
            for (unsigned each = 0; each < busy; each++) {
                if (lnet_ticket *oldest = pool.shares[each].holders; oldest && oldest != &lone) {
                    lnet_pool_leave(&pool, oldest, pool.now);
                    while (lnet_pool_next(&pool, pool.now)) {
                    }
                    pool.enter(each, flood);
                }
            }
        }
        ASSERT_EQ(lone.admission, LNET_BUFFER_GRANTED);
    }
}

TEST(Pool, WhatHasStoodStillBrieflyIsNoBacklog)
{
    Pool pool(16);

    pool.enter(0);
    EXPECT_EQ(lnet_share_backlog(pool.shares, pool.now + LNET_LEASE_MS - 1), 0U);
    EXPECT_EQ(lnet_share_backlog(pool.shares, pool.now + LNET_LEASE_MS), LNET_LEASE_MS);

    lnet_ticket &first = pool.enter(1);

    pool.enter(1);
    lnet_pool_leave(&pool, &first, pool.now + 10);
    EXPECT_EQ(lnet_share_backlog(&pool.shares[1], pool.now + 20), 20U);
}

TEST(Pool, AMessageThatIsStuckOnItsWayInIsNoQueueForItsDestination)
{
    Pool pool(4);
    lnet_ticket &stuck = pool.enter(0, {.arriving = true});

    pool.now += 1000;
    EXPECT_EQ(lnet_share_backlog(pool.shares, pool.now), 0U);
    pool.enter(0);
    EXPECT_EQ(pool.enter(0, {.postponable = true}).admission, LNET_BUFFER_AWAITED);
    EXPECT_EQ(lnet_share_delay(pool.shares, pool.now + 200), 200U);
    stuck.arriving = false;
    EXPECT_EQ(lnet_share_delay(pool.shares, pool.now + 200), 1200U);
}

TEST(Pool, BuffersAreConservedAndNoWaitIsEndless)
{
    for (unsigned seed = 1; seed <= 50; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        Pool pool(1 + random() % 40);
        const auto toss = [&] { return random() % 3 == 0; };

        for (int step = 0; step < 300; step++) {
            pool.now += random() % 50;
            if (pool.tickets.empty() || toss())
                pool.enter(random() % 6,
                           {.urgent = toss(), .transit = toss(), .postponable = toss()}, toss());
            else if (toss())
                lnet_pool_leave(&pool, &pool.tickets[random() % pool.tickets.size()], pool.now);
            else
                lnet_pool_turn_away(&pool, pool.now);
            while (lnet_pool_next(&pool, pool.now)) {
            }
            ASSERT_EQ(pool.held, pool.count(LNET_BUFFER_GRANTED));
            ASSERT_EQ(pool.queued, pool.count(LNET_BUFFER_AWAITED));
            ASSERT_LE(pool.held, pool.limit);
        }
        lnet_pool_turn_away(&pool, pool.now + LNET_STUCK_MS + 1);
        ASSERT_EQ(pool.count(LNET_BUFFER_AWAITED), 0U);
        for (lnet_ticket &ticket : pool.tickets)
            lnet_pool_leave(&pool, &ticket, pool.now);
        ASSERT_FALSE(pool.held || pool.in_transit || pool.queued || pool.blocked);
    }
}

TEST(Pool, BusyDestinationsEndWithEqualShares)
{
    for (unsigned seed = 1; seed <= 20; seed++) {
        std::mt19937 random(seed);
        const unsigned busy = 2 + random() % 10;
        Pool pool(64 + random() % 200);

        for (unsigned destination = 0; destination < busy; destination++)
            for (uint32_t each = 0; each < pool.limit; each++)
                pool.enter(destination);
        for (int step = 0; step < 3000; step++) {
            const unsigned destination = random() % busy;

            if (lnet_ticket *oldest = pool.shares[destination].holders) {
                lnet_pool_leave(&pool, oldest, pool.now);
                pool.enter(destination);
            }
            while (lnet_pool_next(&pool, pool.now)) {
            }
        }
        for (unsigned destination = 0; destination < busy; destination++)
            ASSERT_NEAR(pool.shares[destination].held, pool.limit / (busy + 1.0), 2) << seed;
    }
}

TEST(Pool, PostponesOnlyAnOriginThatWillHearOfRoom)
{
    Pool pool(8);

    pool.hoard(0);
    EXPECT_EQ(pool.enter(0, {.postponable = true}).admission, LNET_BUFFER_AWAITED);
    pool.now += LNET_LEASE_MS;
    EXPECT_EQ(pool.enter(0, {.postponable = true}).admission, LNET_BUFFER_POSTPONED);
    EXPECT_EQ(pool.enter(0, {.postponable = true}, 1).admission, LNET_BUFFER_AWAITED);
    EXPECT_EQ(pool.enter(0).admission, LNET_BUFFER_AWAITED);
    pool.now += LNET_STUCK_MS;
    EXPECT_EQ(pool.enter(0).admission, LNET_BUFFER_DENIED);
}

TEST(Room, FindsWhatARouterCanHoldWithFewRefusalsAndThenLapses)
{
    for (unsigned seed = 1; seed <= 20; seed++) {
        SCOPED_TRACE(seed);
        const uint32_t capacity = 1 + std::mt19937(seed)() % 64;
        lnet_room room{};
        uint32_t in_flight = 0, refusals = 0;
        uint64_t now = 10'000'000;

        lnet_room_size(&room, 0, 1); // It has opened by now.
        for (int confirmed = 0; confirmed < 10000; confirmed++, now += 1000) {
            while (in_flight < lnet_room_size(&room, in_flight, now)) {
                if (in_flight < capacity) {
                    in_flight++;
                } else {
                    lnet_room_exceeded(&room, in_flight, now);
                    refusals++;
                }
            }
            ASSERT_EQ(in_flight--, capacity);
            lnet_room_confirmed(&room, now);
        }
        EXPECT_LE(refusals, 100U);
        EXPECT_EQ(lnet_room_size(&room, 0, now + LNET_WINDOW_LIFETIME_US),
                  uint32_t(LNET_WINDOW_UNLIMITED));
    }
}

TEST(Room, OpensWithEachConfirmationAndSoonInAnyCase)
{
    constexpr uint64_t second = 1'000'000;
    lnet_room room{};

    // The second time, its paths have been forgotten.
    for (const uint64_t start : {second, 2 * second + LNET_PATHS_KEPT_US}) {
        EXPECT_EQ(lnet_room_size(&room, 0, start), 12U);
        lnet_room_confirmed(&room, start + 1);
        EXPECT_EQ(lnet_room_size(&room, 11, start + 1), 13U);
        EXPECT_EQ(lnet_room_size(&room, 13, start + 2 * second), uint32_t(LNET_WINDOW_UNLIMITED));
        EXPECT_EQ(lnet_room_size(&room, 0, start + 60 * second), uint32_t(LNET_WINDOW_UNLIMITED));
    }
}

} // namespace
