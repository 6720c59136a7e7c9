// SPDX-License-Identifier: GPL-2.0
// Tags, duplicates and discovery's steps.
#include <gtest/gtest.h>
#include <lnet/logic/discovery.h>
#include <lnet/logic/health.h>
#include <lnet/logic/tag.h>

namespace {

TEST(Tag, RoundTripsAndIsNoStockHandle)
{
    const lnet_tag sent = {0x123456789a80, 0xfffffffe, LNET_TAG_INDEXES - 1, 7, LNET_TAG_RELIABLE};
    const uint64_t stock_cookie = 0x18e1d2c3b4a596e7;
    lnet_wire_handle handle;
    lnet_tag got{};

    lnet_tag_encode(&sent, &handle);
    ASSERT_TRUE(lnet_tag_decode(&got, &handle));
    EXPECT_EQ(std::tie(got.session, got.sequence, got.index, got.incarnation, got.flags),
              std::tie(sent.session, sent.sequence, sent.index, sent.incarnation, sent.flags));

    for (const uint64_t word : {stock_cookie, __builtin_bswap64(stock_cookie), ~uint64_t(0)}) {
        handle.word[0] = word;
        EXPECT_FALSE(lnet_tag_decode(&got, &handle));
    }
}

constexpr uint16_t boot = 5;

lnet_copy_kind judge(lnet_arrival_state state, uint32_t had, uint32_t comes, uint16_t meant = boot)
{
    const lnet_arrival_record record = {.sequence = had, .state = state};
    const lnet_tag tag = {.sequence = comes, .incarnation = meant, .flags = LNET_TAG_RESENT};

    return lnet_arrival_judge(&record, &tag, boot);
}

TEST(Arrival, OnlyOneCopyIsFirst)
{
    EXPECT_EQ(judge(LNET_ARRIVAL_UNUSED, 0, 0x90000000), LNET_COPY_FIRST);
    EXPECT_EQ(judge(LNET_ARRIVAL_OPEN, 3, 3), LNET_COPY_FIRST);
    EXPECT_EQ(judge(LNET_ARRIVAL_RECEIVING, 3, 3), LNET_COPY_RIVAL);
    EXPECT_EQ(judge(LNET_ARRIVAL_ANSWERING, 3, 3), LNET_COPY_REPEAT);
    EXPECT_EQ(judge(LNET_ARRIVAL_ACKED, 3, 3), LNET_COPY_REPEAT);
    EXPECT_EQ(judge(LNET_ARRIVAL_TAKEN, 3, 2), LNET_COPY_STALE);
    EXPECT_EQ(judge(LNET_ARRIVAL_TAKEN, 0xffffffff, 0), LNET_COPY_FIRST);
}

TEST(Arrival, WhatIsMeantForAnotherIncarnationCountsOnlyIfThisOneSawIt)
{
    const lnet_arrival_record none = {};
    const lnet_tag fresh = {.sequence = 1, .incarnation = boot - 1};

    EXPECT_EQ(judge(LNET_ARRIVAL_UNUSED, 0, 1, boot - 1), LNET_COPY_FOR_ANOTHER);
    EXPECT_EQ(judge(LNET_ARRIVAL_ACKED, 1, 1, boot - 1), LNET_COPY_REPEAT);
    EXPECT_EQ(lnet_arrival_judge(&none, &fresh, boot), LNET_COPY_FOR_ANOTHER);
    EXPECT_EQ(lnet_arrival_answer(&none, &fresh, boot), LNET_SIGNAL_REBOOTED);
    EXPECT_EQ(lnet_arrival_answer(&none, &fresh, boot - 1), LNET_SIGNAL_UNSEEN);
}

TEST(Arrival, OnlyACopyThatMovesKeepsItsSenderWaiting)
{
    const lnet_tag tag = {.sequence = 3, .incarnation = boot};
    lnet_arrival_record record = {.sequence = 3, .state = LNET_ARRIVAL_RECEIVING};

    EXPECT_EQ(lnet_arrival_answer(&record, &tag, boot), LNET_SIGNAL_BUSY);
    record.stalled = true;
    EXPECT_EQ(lnet_arrival_answer(&record, &tag, boot), LNET_SIGNAL_UNSEEN);
}

TEST(Discovery, PingsThenPushesUntilThePeerIsUpToDate)
{
    lnet_discovery_facts facts = {.sequence = 1, .accepts_push = true, .enabled = true};
    lnet_discovery state = {};

    EXPECT_EQ(lnet_discovery_request(&state, false, false, &facts), LNET_DISCOVERY_PING);
    EXPECT_EQ(lnet_discovery_request(&state, true, false, &facts), LNET_DISCOVERY_NOTHING);
    EXPECT_EQ(lnet_discovery_advance(&state, true, &facts), LNET_DISCOVERY_PUSH);
    facts.sequence++;
    EXPECT_EQ(lnet_discovery_advance(&state, true, &facts), LNET_DISCOVERY_PUSH);
    EXPECT_EQ(lnet_discovery_advance(&state, true, &facts), LNET_DISCOVERY_DONE);
    EXPECT_EQ(lnet_discovery_request(&state, false, false, &facts), LNET_DISCOVERY_DONE);
}

TEST(Discovery, AFailureEndsTheRoundAndTheNextStartsAgain)
{
    const lnet_discovery_facts facts = {.sequence = 1, .enabled = true};
    lnet_discovery state = {};

    EXPECT_EQ(lnet_discovery_request(&state, true, true, &facts), LNET_DISCOVERY_PING);
    EXPECT_EQ(lnet_discovery_advance(&state, false, &facts), LNET_DISCOVERY_FAILED);
    EXPECT_EQ(lnet_discovery_request(&state, false, true, &facts), LNET_DISCOVERY_PING);
    EXPECT_EQ(lnet_discovery_advance(&state, true, &facts), LNET_DISCOVERY_DONE);
}

} // namespace
