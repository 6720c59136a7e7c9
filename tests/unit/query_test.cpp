// SPDX-License-Identifier: GPL-2.0
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include <lnet/logic/life.h>

namespace {

constexpr uint64_t ms = 1000, left_at = 10'000;

// One message that is never answered, on a path of 10 ms and 1 ms a KiB.
struct Unanswered {
    lnet_path_status path = {};
    lnet_load load = {};
    lnet_passage passage = {};
    lnet_wait wait = {.left_at = left_at};
    lnet_wait_facts facts;

    Unanswered(uint32_t payload, bool routed) : facts{&path, &load, &passage, payload, routed}
    {
        path.gauge.delay_us = {10 * ms, LNET_ESTIMATE_SAMPLES};
        path.gauge.ns_per_kib = load.ns_per_kib = {1'000'000, LNET_ESTIMATE_SAMPLES};
        path.gauge.best_ns_per_kib = 1'000'000;
        lnet_passage_begin(&passage, &path.gauge, &load, payload, 0, left_at * ms);
    }

    lnet_patience patience() const
    {
        return lnet_passage_patience(&path.gauge, &passage,
                                     lnet_passage_queue(&path.gauge, &passage, &load, left_at * ms),
                                     false);
    }

    bool asks(uint64_t waited, lnet_query_allowance allowance = {1, 1, 1})
    {
        return lnet_wait_is_over(&wait, &facts, &allowance, left_at + waited);
    }

    std::vector<uint64_t> times_asked(uint64_t until)
    {
        std::vector<uint64_t> times;

        for (uint64_t waited = 0; waited < until; waited++)
            if (asks(waited))
                times.push_back(waited);
        return times;
    }

    std::vector<int> ways(size_t count)
    {
        std::vector<int> ways;

        for (uint64_t waited = 0; ways.size() < count; waited++)
            if (asks(waited))
                ways.push_back(wait.ways);
        return ways;
    }
};

TEST(Query, TheFirstComesByTheTimeTheAnswerIsOverdueAndTheRestThinOut)
{
    const struct {
        uint32_t payload;
        bool routed, early;
    } cases[] = {
        {64, true, false}, {65536, true, true}, {1 << 20, true, true}, {1 << 20, false, false}};

    for (const auto &[payload, routed, early] : cases) {
        Unanswered message(payload, routed);
        const auto times = message.times_asked(50'000);
        const uint64_t overdue = message.patience().overdue_us / ms;

        ASSERT_FALSE(times.empty());
        EXPECT_EQ(times.front(), overdue - (early ? overdue / 3 : 0)) << payload;
        EXPECT_LT(times.size(), 30U) << payload;
    }
}

TEST(Query, ARoutedMessageIsAskedAfterAsSoonAsItCouldCountAsLost)
{
    for (const uint32_t payload : {64U, 65536U, 1U << 18, 1U << 20}) {
        Unanswered message(payload, true);
        const uint64_t lost = message.patience().lost_us / ms;

        EXPECT_THAT(message.times_asked(10'000),
                    testing::Contains(testing::AllOf(testing::Gt(lost), testing::Le(lost + 41))))
            << payload;
    }
}

TEST(Query, AFirstRoundThatComesLateIsSoonFollowedByTheSecond)
{
    Unanswered message(1 << 20, true);

    EXPECT_TRUE(message.asks(8000));
    EXPECT_TRUE(message.asks(8040));
    EXPECT_FALSE(message.asks(8080));
}

TEST(Query, UnseenCountsForHalfAsLongAgainAsThisAttemptHadWaited)
{
    const lnet_wait wait = {.left_at = left_at};

    EXPECT_TRUE(lnet_wait_is_unseen(&wait, left_at + 1000, left_at + 1499));
    EXPECT_FALSE(lnet_wait_is_unseen(&wait, left_at + 1000, left_at + 1500));
    EXPECT_FALSE(lnet_wait_is_unseen(&wait, left_at - 1, left_at));
    EXPECT_FALSE(lnet_wait_is_unseen(&wait, 0, left_at));
}

TEST(Query, TakesTheWaysThatSuitItsMessage)
{
    constexpr int own = LNET_ASK_BY_OWN, other = LNET_ASK_ELSEWHERE, best = LNET_ASK_BY_BEST;
    const struct {
        const char *name;
        uint32_t payload;
        bool routed, has_fallen;
        std::vector<int> ways;
    } cases[] = {
        {"direct", 65536, false, false, {0, other, best, other}},
        {"routed and light", 64, true, false, {own | other, other, own, other}},
        {"routed", 65536, true, false, {other, other, own, other}},
        {"routed and large", 1 << 20, true, false, {own | other, own | other, own | other}},
        {"on a fallen path", 1 << 20, true, true, {other, other, best, other}},
    };

    for (const auto &each : cases) {
        Unanswered message(each.payload, each.routed);

        message.facts.path_has_fallen = each.has_fallen;
        EXPECT_EQ(message.ways(each.ways.size()), each.ways) << each.name;
    }
}

TEST(Query, ADoubtedPathGetsOneWitnessAtOnceAndOthersWaitForTheirAllowance)
{
    Unanswered message(65536, true);

    message.path.doubted_at = left_at * ms;
    EXPECT_TRUE(message.asks(1));
    EXPECT_EQ(message.wait.ways, LNET_ASK_ELSEWHERE);
    EXPECT_FALSE(message.asks(2));
    EXPECT_FALSE(message.asks(5000, {.patient = 1}));
    EXPECT_TRUE(message.asks(5000, {.eager = 1}));
}

} // namespace
