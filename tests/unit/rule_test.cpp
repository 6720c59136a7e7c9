// SPDX-License-Identifier: GPL-2.0
// Portals, the shapes of rules, turns, routed peers and the schedules of faults.
#include <algorithm>
#include <gtest/gtest.h>
#include <map>
#include <set>
#include <span>
#include <udsp/fault.h>

#include "tests/unit/selection_world.hpp"

namespace {

using Shares = std::map<std::string, int>;

std::string reformatted(const std::string &text)
{
    char buffer[UDSP_PORTALS_TEXT_SIZE];
    lnet_text_error error;
    uint64_t portals;

    if (!udsp_portals_parse(&portals, text.data(), text.size(), &error))
        return "error at " + std::to_string(error.offset);
    return udsp_portals_format(portals, buffer, sizeof(buffer));
}

Shares send(udsp_table *table, int count, const udsp_query &query = SelectionWorld::query())
{
    Shares shares;
    udsp_choice choice;

    while (count-- && udsp_choose(table, &query, &choice))
        shares[name_of(*choice.path)]++;
    return shares;
}

udsp_candidate verdict(udsp_table *table)
{
    const udsp_query query = SelectionWorld::query();
    std::vector<udsp_candidate> candidates(UDSP_PATHS_MAX);

    udsp_explain(table, &query, candidates.data());
    return candidates.front();
}

TEST(Portals, AreReadAndWrittenByNumberRangeAndName)
{
    EXPECT_EQ(reformatted("40, 41,42 63"), "40-42,63");
    EXPECT_EQ(reformatted("[0-4/2,50]"), "0,2,4,50");
    EXPECT_EQ(reformatted("15-18,ost,1"), "ost,ldlm,1");
    EXPECT_EQ(reformatted("1,64"), "error at 2");
    EXPECT_EQ(reformatted("mdt,oss"), "error at 4");
    EXPECT_EQ(reformatted("mdts"), "error at 3");
    EXPECT_EQ(reformatted(""), "error at 0");
}

TEST(SelectionRule, IsRefusedIfItCouldNeverHaveAnEffect)
{
    const RuleText refused[] = {
        {},
        {.portal = "mdt"},
        {.rte = "tcp"},
        {.origin = "tcp"},
        {.expedite = true},
        {.src = "tcp", .rte = "tcp"},
        {.src = "tcp", .dst = "tcp", .priority = 1},
        {.dst = "tcp", .rte = "tcp", .priority = 1},
        {.dst = "tcp", .origin = "tcp", .priority = 1},
        {.src = "tcp", .dst = "tcp", .origin = "tcp"},
        {.src = "tcp", .portal = "ldlm", .expedite = true},
    };

    for (const RuleText &rule : refused)
        EXPECT_NE(SelectionWorld().add(rule), "") << &rule - refused;
}

TEST(Selection, EqualPathsShareEvenlyWhenAnotherIsOut)
{
    SelectionWorld world =
        SelectionWorld::of({"0.0.0.1@tcp", "0.0.0.2@tcp", "0.0.0.3@tcp"}, {"0.0.0.9@tcp"});

    world.local[1].condition.health = 900;
    EXPECT_EQ(send(world.build(), 100), (Shares{{"1>9", 50}, {"3>9", 50}}));
}

TEST(Selection, OnlyARuleWithAPortalPullsANidsTrafficAcrossNets)
{
    SelectionWorld world =
        SelectionWorld::of({"0.0.0.1@tcp", "0.0.0.2@o2ib"}, {"0.0.0.8@tcp", "0.0.0.9@o2ib"});

    world.add({.src = "0.0.0.1@tcp"});
    world.add({.src = "0.0.0.2@o2ib", .portal = "ost"});
    EXPECT_EQ(send(world.build(12), 10), (Shares{{"1>8", 5}, {"2>9", 5}}));
    EXPECT_EQ(verdict(world.build(12)).criterion, UDSP_BY_TURN);
    EXPECT_EQ(send(world.build(8), 10), (Shares{{"2>9", 10}}));
    EXPECT_EQ(verdict(world.build(8)).criterion, UDSP_BY_PORTAL_RULE);
    EXPECT_EQ(verdict(world.build(8)).rule, 1);
}

TEST(Selection, APairReachesBeyondTheSixtyFourthInterface)
{
    SelectionWorld world = SelectionWorld::of({}, {"0.0.0.201@tcp", "0.0.0.202@tcp"});

    for (int i = 1; i <= 200; i++)
        world.local.push_back({nid_of("0.0.0." + std::to_string(i) + "@tcp")});
    world.add({.src = "0.0.0.[64,65,200]@tcp", .dst = "0.0.0.202@tcp"});
    EXPECT_EQ(send(world.build(), 9), (Shares{{"64>202", 3}, {"65>202", 3}, {"200>202", 3}}));
}

TEST(Selection, ARoutedPeersNidIsChosenByHealthAndThenByRule)
{
    SelectionWorld world =
        SelectionWorld::of({"0.0.0.1@tcp"}, {"0.0.0.7@o2ib", "0.0.0.8@o2ib", "0.0.0.9@o2ib1"});

    world.route("0.0.0.5@tcp");
    world.peer[0].condition.credits = 0;
    EXPECT_EQ(send(world.build(), 4), (Shares{{"1>5>7", 2}, {"1>5>8", 2}}));
    world.route("0.0.0.5@tcp", 2);
    world.add({.src = "tcp", .dst = "0.0.0.8@o2ib"});
    EXPECT_EQ(send(world.build(), 4), (Shares{{"1>5>8", 4}}));
    world.peer[1].condition.health = 900;
    EXPECT_EQ(send(world.build(), 4), (Shares{{"1>5>7", 2}, {"1>5>9", 2}}));
}

TEST(Selection, EachCriterionOfARouteOutranksAllLaterOnes)
{
    const std::pair<udsp_criterion, void (*)(SelectionWorld &, size_t)> worsen[] = {
        {UDSP_BY_HEALTH, [](SelectionWorld &w, size_t i) { w.routes[i].last_resort = true; }},
        {UDSP_BY_HEALTH,
         [](SelectionWorld &w, size_t i) { w.routes[i].gateway[0].condition.health = 900; }},
        {UDSP_BY_GATEWAY_RULE,
         [](SelectionWorld &w, size_t i) {
             w.add({.dst = "o2ib", .rte = text_of(w.routes[1 - i].gateway[0].nid)});
         }},
        {UDSP_BY_ROUTE_PRIORITY,
         [](SelectionWorld &w, size_t i) { w.routes[i].priority = UINT32_MAX; }},
        {UDSP_BY_HOPS, [](SelectionWorld &w, size_t i) { w.routes[i].hops = 2; }},
    };

    for (size_t i = 0; i < std::size(worsen); i++) {
        SelectionWorld world = SelectionWorld::of({"0.0.0.1@tcp"}, {"0.0.0.9@o2ib"});

        world.route("0.0.0.5@tcp");
        world.route("0.0.0.6@tcp").hops = 1;
        EXPECT_EQ(send(world.build(), 4), (Shares{{"1>5>9", 2}, {"1>6>9", 2}}));
        worsen[i].second(world, 0);
        for (size_t later = i + 1; later < std::size(worsen); later++)
            worsen[later].second(world, 1);
        EXPECT_EQ(send(world.build(), 4), (Shares{{"1>6>9", 4}})) << i;
        EXPECT_EQ(verdict(world.build()).criterion, worsen[i].first) << i;
    }
}

TEST(Selection, AGatewayRuleForThePortalComesFirstAndTheNextStandsIn)
{
    SelectionWorld world = SelectionWorld::of({"0.0.0.1@tcp"}, {"0.0.0.9@o2ib"});

    for (const char *gateway : {"0.0.0.4@tcp", "0.0.0.5@tcp", "0.0.0.6@tcp"})
        world.route(gateway);
    world.add({.dst = "o2ib", .rte = "0.0.0.5@tcp"});
    world.add({.dst = "o2ib", .rte = "0.0.0.4@tcp", .portal = "mdt"});
    world.add({.dst = "0.0.0.9@o2ib", .rte = "0.0.0.6@tcp", .portal = "ost"});
    EXPECT_EQ(send(world.build(8), 4), (Shares{{"1>6>9", 4}}));
    world.routes.pop_back();
    EXPECT_EQ(send(world.build(8), 4), (Shares{{"1>5>9", 4}}));
}

TEST(Selection, OfVeryManyPathsEveryInterfaceKeepsOne)
{
    SelectionWorld world;
    std::set<const lnet_nid *> used;

    for (int i = 1; i <= UDSP_PATHS_MAX; i++) {
        world.local.push_back({nid_of("0.0.0." + std::to_string(i) + "@tcp")});
        world.peer.push_back({nid_of("0.0.1." + std::to_string(i) + "@tcp")});
    }
    const udsp_table *table = world.build();
    for (const udsp_path &path : std::span(table->path, table->count))
        used.insert({path.source.nid, path.destination.nid});
    EXPECT_EQ(table->count, UDSP_PATHS_MAX);
    EXPECT_EQ(used.size(), 2 * UDSP_PATHS_MAX);
}

TEST(Selection, AmongEqualsBulkShunsEndsThatOtherPathsKeepBusy)
{
    SelectionWorld world;
    std::array<lnet_path_status, 4> status = {};

    world.local = {{nid_of("0.0.0.1@tcp")}, {nid_of("0.0.0.2@tcp")}};
    world.peer = {{nid_of("0.0.1.1@tcp")}, {nid_of("0.0.1.2@tcp")}};

    udsp_table *table = world.build();
    const udsp_path &busy = table->path[0];
    udsp_query query = {.size = 65536, .multi_rail = true};
    udsp_choice choice;

    for (size_t i = 0; i < status.size(); i++)
        table->path[i].status = &status[i];
    status[0].gauge.in_flight = 2 * uint64_t(query.size);
    for (int i = 0; i < 4; i++) {
        ASSERT_TRUE(udsp_choose(table, &query, &choice));
        EXPECT_NE(choice.path->source.nid, busy.source.nid);
        EXPECT_NE(choice.path->destination.nid, busy.destination.nid);
    }
}

TEST(Selection, ASlowIdlePathGetsWorkEarlyOnlyIfItsEndsAreIdleToo)
{
    for (const bool shares : {false, true}) {
        SelectionWorld world;
        std::array<lnet_path_status, 3> status = {};

        world.local = {{nid_of("0.0.0.1@tcp")}, {nid_of("0.0.0.1@tcp1")}};
        world.peer = {{nid_of("0.0.1.1@tcp")}, {nid_of("0.0.1.2@tcp")}, {nid_of("0.0.1.1@tcp1")}};

        udsp_table *table = world.build();
        const udsp_query query = {.size = 65536, .multi_rail = true};
        const lnet_nid *idle = &world.peer[shares ? 1 : 2].nid;
        udsp_choice choice;

        for (size_t i = 0; i < status.size(); i++) {
            const bool is_idle = lnet_nid_equal(table->path[i].destination.nid, idle);

            table->path[i].status = &status[i];
            status[i].gauge = {.in_flight = is_idle ? 0 : 3 * uint64_t(query.size),
                               .ns_per_kib = {is_idle ? 5000U : 1000U, LNET_ESTIMATE_SETTLED}};
        }
        ASSERT_TRUE(udsp_choose(table, &query, &choice));
        EXPECT_EQ(lnet_nid_equal(choice.path->destination.nid, idle), !shares);
    }
}

// An x for each of @count messages, @gap_ms apart, that the rule acts on.
std::string strikes(std::initializer_list<std::pair<int, uint32_t>> arguments, uint32_t entropy,
                    int count, int gap_ms = 0)
{
    udsp_rule rule = {};
    udsp_schedule schedule;
    std::string marks;

    for (const auto &[argument, value] : arguments)
        udsp_rule_give(&rule, argument, value);
    udsp_schedule_start(&schedule, &rule, entropy, 5000);
    for (int i = 0; i < count; i++)
        marks += udsp_schedule_fires(&schedule, &rule, 5000 + i * gap_ms) ? 'x' : '.';
    return marks;
}

long hits(const std::string &marks)
{
    return std::count(marks.begin(), marks.end(), 'x');
}

TEST(FaultSchedule, ActsOnceInEachRunOrInterval)
{
    for (uint32_t entropy = 0; entropy < 20; entropy++) {
        const std::string by_rate = strikes({{UDSP_RATE, 7}}, entropy, 70);
        const std::string by_time = strikes({{UDSP_INTERVAL_S, 1}}, entropy, 5000, 1);

        EXPECT_EQ(strikes({{UDSP_RATE, 2}}, entropy, 2), "x.");
        for (size_t i = 0; i < 5; i++) {
            EXPECT_EQ(hits(by_rate.substr(i * 7, 7)), 1);
            EXPECT_EQ(hits(by_time.substr(i * 1000, 1000)), 1);
        }
    }
    EXPECT_EQ(strikes({{UDSP_RATE, 1}, {UDSP_COUNT, 3}}, 0, 5), "xxx..");
    EXPECT_EQ(strikes({{UDSP_RATE, 9}, {UDSP_DROP_ALL, 1}}, 0, 3), "xxx");
    EXPECT_NEAR(hits(strikes({{UDSP_INTERVAL_S, 1}, {UDSP_RANDOM, 1}}, 0, 1000)), 500, 60);
}

TEST(FaultSchedule, RepeatsOnlyWithASeed)
{
    EXPECT_NE(strikes({{UDSP_RATE, 5}}, 1, 100), strikes({{UDSP_RATE, 5}}, 2, 100));
    EXPECT_EQ(strikes({{UDSP_RATE, 5}, {UDSP_SEED, 0}}, 1, 100),
              strikes({{UDSP_RATE, 5}, {UDSP_SEED, 0}}, 2, 100));
}

} // namespace
