// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <lnet/logic/route.h>

#include "tests/unit/nid_text.hpp"

namespace {

// A route to tcp2 through a gateway on tcp1 that has said this of itself.
lnet_route_facts after_ping(std::vector<lnet_ping_entry> entries, uint32_t features = 0)
{
    const lnet_ping_info info{
        .features = features, .count = uint32_t(entries.size()), .entries = entries.data()};
    return {.report =
                lnet_route_interpret(&info, lnet_net_parse("tcp1", 4), lnet_net_parse("tcp2", 4)),
            .contact = LNET_CONTACT_MADE,
            .hops = LNET_HOPS_UNSET,
            .health = LNET_HEALTH_MAX,
            .min_health = 1,
            .avoid_asymmetry = true};
}

lnet_route_state judge(const lnet_route_facts &facts)
{
    return lnet_route_judge(&facts);
}

lnet_ping_entry up(const char *nid)
{
    return {nid_of(nid), true};
}

lnet_ping_entry down(const char *nid)
{
    return {nid_of(nid), false};
}

} // namespace

TEST(Route, NeedsOneInterfaceUpOnEachSide)
{
    EXPECT_EQ(judge(after_ping({up("1.0.0.1@tcp1"), down("2.0.0.1@tcp2"), up("2.0.0.2@tcp2")})),
              LNET_ROUTE_UP);
    EXPECT_EQ(judge(after_ping({down("1.0.0.1@tcp1"), up("2.0.0.1@tcp2")})),
              LNET_ROUTE_NEAR_SIDE_DOWN);
    EXPECT_EQ(judge(after_ping({up("1.0.0.1@tcp1"), up("2.0.0.1@tcp2")}, LNET_PING_NOT_ROUTER)),
              LNET_ROUTE_NOT_FORWARDING);

    lnet_route_facts facts = after_ping({up("1.0.0.1@tcp1"), down("2.0.0.1@tcp2")});
    EXPECT_EQ(judge(facts), LNET_ROUTE_FAR_SIDE_DOWN);
    facts.avoid_asymmetry = false;
    EXPECT_EQ(judge(facts), LNET_ROUTE_UP);
}

TEST(Route, IsMultiHopUnlessTheGatewayOrTheAdministratorSaysOtherwise)
{
    lnet_route_facts facts = after_ping({up("1.0.0.1@tcp1"), up("3.0.0.1@tcp3")});
    EXPECT_FALSE(lnet_route_single_hop(&facts.report, facts.hops));
    EXPECT_EQ(judge(facts), LNET_ROUTE_UP);
    facts.hops = 1;
    EXPECT_TRUE(lnet_route_single_hop(&facts.report, facts.hops));
    EXPECT_EQ(judge(facts), LNET_ROUTE_FAR_SIDE_MISSING);

    facts = after_ping({up("1.0.0.1@tcp1"), up("2.0.0.1@tcp2")});
    EXPECT_TRUE(lnet_route_single_hop(&facts.report, 3));
}

TEST(Route, StartsUpUnlessItMustBeCheckedFirst)
{
    lnet_route_facts facts{.hops = 1, .health = LNET_HEALTH_MAX, .avoid_asymmetry = true};
    EXPECT_EQ(judge(facts), LNET_ROUTE_UP);
    facts.check_before_use = true;
    EXPECT_EQ(judge(facts), LNET_ROUTE_UNCHECKED);
}

TEST(Route, IsALastResortOnlyIfNothingElseIsWrong)
{
    lnet_route_facts facts = after_ping({up("1.0.0.1@tcp1"), up("2.0.0.1@tcp2")});
    facts.contact = LNET_CONTACT_DISCONNECTED;
    facts.health = facts.min_health;
    EXPECT_EQ(judge(facts), LNET_ROUTE_DISCONNECTED);
    facts.health--;
    EXPECT_EQ(judge(facts), LNET_ROUTE_AILING);
    facts.health_checked = true;
    EXPECT_EQ(judge(facts), LNET_ROUTE_UNHEALTHY);
    facts.contact = LNET_CONTACT_NO_ANSWER;
    EXPECT_EQ(judge(facts), LNET_ROUTE_NO_ANSWER);
}

TEST(Route, EachCriterionOutranksAllLaterOnes)
{
    using Standing = lnet_route_standing;
    const Standing best{.preferred = true, .hops = LNET_HOPS_UNSET, .health = 1000};
    void (*const worsen[])(Standing &) = {
        [](Standing &s) { s.last_resort = true; },    [](Standing &s) { s.avoided = true; },
        [](Standing &s) { s.off_source_net = true; }, [](Standing &s) { s.preferred = false; },
        [](Standing &s) { s.priority = UINT32_MAX; }, [](Standing &s) { s.hops = 2; },
        [](Standing &s) { s.health = 900; },
    };
    for (size_t i = 0; i < std::size(worsen); i++) {
        Standing in_this = best, in_the_rest = best;
        worsen[i](in_this);
        for (size_t later = i + 1; later < std::size(worsen); later++)
            worsen[later](in_the_rest);
        EXPECT_LT(lnet_route_compare(&in_the_rest, &in_this), 0) << i;
        EXPECT_GT(lnet_route_compare(&in_this, &in_the_rest), 0) << i;
    }
    Standing one_hop = best;
    one_hop.hops = 1;
    EXPECT_EQ(lnet_route_compare(&best, &one_hop), 0);
}

TEST(Route, TiesGoToTheShortestQueueAndThenByTurn)
{
    const lnet_route_load loads[] = {{9, 1}, {5, 4}, {5, 2}, {5, 2}};
    EXPECT_EQ(lnet_route_lightest(loads, 2), 1U);
    EXPECT_EQ(lnet_route_lightest(loads, 4), 2U);
}

TEST(Route, ChecksBackOffToTheIntervalAndAreNeverLate)
{
    std::vector<uint32_t> delays;
    for (const uint32_t setbacks : {0, 1, 2, 3, 6, 7, 1000})
        delays.push_back(lnet_gateway_check_delay(60, setbacks, 1, 0));
    EXPECT_EQ(delays, (std::vector<uint32_t>{60000, 1000, 2000, 4000, 32000, 60000, 60000}));

    EXPECT_EQ(lnet_gateway_check_delay(60, 0, 1, 7499), 52501U);
    EXPECT_EQ(lnet_gateway_check_delay(60, 0, 1, 7500), 60000U);
    EXPECT_EQ(lnet_gateway_check_delay(0, 0, 1, 0), 0U);
    EXPECT_EQ(lnet_gateway_check_delay(-1, 1000, 1, 0), 60000U);
    EXPECT_EQ(lnet_gateway_check_delay(INT32_MAX, 0, 1, 0), 86400000U);
}

TEST(Route, ChecksOfManyDeadGatewaysSpreadOverTheInterval)
{
    EXPECT_EQ(lnet_gateway_check_delay(60, 1, 20, 0), 1000U);
    EXPECT_EQ(lnet_gateway_check_delay(60, 1, 20, 8999), 9999U);
    EXPECT_EQ(lnet_gateway_check_delay(60, 1, 500, 58999), 59999U);
    EXPECT_EQ(lnet_gateway_check_delay(60, 1, 500, 59000), 1000U);
    EXPECT_EQ(lnet_gateway_check_delay(60, 0, 500, 0), 60000U);
}
