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

TEST(Route, ChecksBackOffToTheIntervalAndAreNeverLate)
{
    std::vector<uint32_t> delays;
    for (const uint32_t backoffs : {0, 1, 2, 3, 6, 7, 1000})
        delays.push_back(lnet_gateway_check_delay(60, backoffs, 1, 0));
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
