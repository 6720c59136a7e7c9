// SPDX-License-Identifier: GPL-2.0
// Which part `doctor` names for a set of paths, and what `check` finds in a site's files.
#include <gtest/gtest.h>

#include "utils/lnetctl/doctor/paths.hpp"
#include "utils/lnetctl/doctor/site.hpp"

namespace lnetctl {
namespace {

std::string summary(const Findings &findings)
{
    std::string text;
    for (const Finding &finding : findings) {
        text += std::string(text.empty() ? "" : "; ") + text_of(finding.code);
        for (const std::string &part : finding.parts)
            text += " " + part;
        text += finding.certain ? "" : "?";
    }
    return text;
}

Path sound(const char *source, const char *destination, const char *gateway = "")
{
    return {.peer = std::string(destination, 1),
            .source = source,
            .gateway = gateway,
            .destination = destination,
            .heard_ago = 1000};
}

Path dead(const char *source, const char *destination, const char *gateway = "")
{
    Path path = sound(source, destination, gateway);
    path.state = LNET_PATH_DEAD;
    path.cause = *gateway ? LNET_CAUSE_UNANSWERED : LNET_CAUSE_SILENT;
    path.changed_ago = path.heard_ago = 5'000'000;
    return path;
}

std::string located(const std::vector<Path> &paths)
{
    return summary(locate_faults(paths));
}

TEST(Doctor, NamesWhatOnlyBadPathsCross)
{
    EXPECT_EQ(located({dead("c0", "s0"), dead("c0", "s1"), sound("c1", "s0"), sound("c1", "s1")}),
              "dead c0");
    EXPECT_EQ(located({dead("c0", "s0"), sound("c1", "s1")}), "dead c0 s0");
    EXPECT_EQ(located({sound("c0", "s0"), dead("c0", "s1"), dead("c1", "s0"), sound("c1", "s1")}),
              "dead c0 c1 s0 s1?");
    EXPECT_EQ(located({sound("c0", "r0"), dead("c0", "s0", "r0"), sound("c0", "s0", "q0")}),
              "dead r?");
}

TEST(Doctor, ARoutersOwnCableIsLikelierThanAllItsServers)
{
    EXPECT_EQ(located({dead("r1", "a0"), dead("r1", "b0"), dead("r1", "c0")}), "dead r1?");
}

TEST(Doctor, WhatWasHeardBeforeTheTroubleClearsNothing)
{
    Path stale = sound("c0", "t0");
    EXPECT_EQ(located({dead("c0", "s0"), stale}), "dead s0");
    stale.heard_ago = 9'000'000;
    EXPECT_EQ(located({dead("c0", "s0"), stale}), "dead c0 s0");
}

TEST(Doctor, APathThatNeverWorkedDoesNotHideWhenTheOthersStopped)
{
    std::vector paths{dead("c0", "a0"), dead("c0", "b0")};
    const Verdict silent = {.fault = Code::dead};

    paths[1].heard_ago = never;
    const Findings findings =
        locate_faults(paths, {{{"c0", "a0"}, silent}, {{"c0", "b0"}, silent}});
    ASSERT_EQ(summary(findings), "dead c0?");
    EXPECT_EQ(findings[0].age_us, 5'000'000U);
}

TEST(Doctor, AStallBeyondARouterIsNoSignOfLoss)
{
    std::vector paths{sound("c0@tcp", "s0@tcp1", "r0@tcp"), sound("c0@tcp", "s0@tcp1", "q0@tcp")};

    paths[0].state = LNET_PATH_DEGRADED;
    paths[0].cause = LNET_CAUSE_UNSTEADY;
    paths[0].changed_ago = 5'000'000;
    EXPECT_EQ(located(paths), "");
}

TEST(Doctor, AStallBehindAQueueIsNoSignOfASmallMtu)
{
    std::vector paths{sound("c0", "s0")};
    const auto with = [&](bool queued) {
        return summary(locate_faults(paths, {{{"c0", "s0"}, {.queued = queued, .least = 0.7}}}));
    };

    paths[0].report = LNET_CAUSE_STALLED;
    paths[0].overdue_us = paths[0].heard_ago = 11'000'000;
    paths[0].in_flight = 1;
    EXPECT_EQ(with(false), "swallows c0 s0?");
    EXPECT_EQ(with(true), "");
}

TEST(Doctor, SlowMeansSlowerThanBeforeAndThanTheOthers)
{
    const auto with = [](uint32_t best, uint32_t pace, uint32_t other_pace) {
        std::vector paths{sound("c0", "s0"), sound("c1", "s1")};
        paths[0].peak_ns_per_kib = best;
        paths[0].ns_per_kib = pace;
        paths[1].peak_ns_per_kib = 100;
        paths[1].ns_per_kib = other_pace;
        return located(paths);
    };
    EXPECT_EQ(with(100, 1000, 100), "slow c0 s0?");
    EXPECT_EQ(with(1000, 1000, 100), "");
    EXPECT_EQ(with(100, 1000, 1000), "");
}

TEST(Doctor, AFewSlowMessagesDoNotOverruleEchoes)
{
    std::vector paths{sound("c0", "s0"), sound("c1", "s1")};
    const Verdicts verdicts{{{"c0", "s0"}, {.least = 0.01}}};

    paths[0].peak_ns_per_kib = paths[1].peak_ns_per_kib = paths[1].ns_per_kib = 100'000;
    paths[0].ns_per_kib = 1'000'000;
    paths[0].carried = 100 << 10;
    EXPECT_EQ(summary(locate_faults(paths, verdicts)), "");
    paths[0].carried = 4000 << 10;
    EXPECT_EQ(summary(locate_faults(paths, verdicts)), "slow c0 s0?");
}

// Echoes 20 ms apart that take 1 ms. A character stands for ten: '.' all answered, 'x' all lost,
// '1' one lost, 'q' each slower than the last.
Readings readings(std::string_view pattern)
{
    Readings made{.interval = 0.02,
                  .full = {0.0012},
                  .gaps = {0.0001},
                  .full_size = 1000,
                  .least_ever = 0.001,
                  .peak_bytes_per_s = 1e7};
    for (const char kind : pattern)
        for (int i = 0; i < 10; i++)
            made.small.push_back(kind == 'x' || (kind == '1' && i == 5) ? INFINITY
                                 : kind == 'q' ? 0.001 * double(made.small.size())
                                               : 0.001);
    return made;
}

std::string judged(const Readings &given)
{
    const Verdict verdict = judge(given);
    return verdict.fault ? text_of(*verdict.fault) : verdict.sound ? "sound" : "unclear";
}

TEST(Doctor, TellsLossesApartByHowTheyFall)
{
    EXPECT_EQ(judged(readings("..1.....1.")), "sound");
    EXPECT_EQ(judged(readings("1.11.1.11.")), "lossy");
    EXPECT_EQ(judged(readings("..xxx...xx")), "flapping");
    EXPECT_EQ(judged(readings("......xxxx")), "unclear");
    EXPECT_EQ(judged(readings("xxxxxxxxxx")), "unclear");
    EXPECT_EQ(judged(readings("q1q1q1q1q1qqqqqqqqqqqqqqqqqq")), "unclear");
}

TEST(Doctor, ADelayCountsOnlyIfItIsNewAndTheRailIsIdle)
{
    Readings late = readings(".....");
    // As behind a queue, which grows and shrinks by a packet.
    for (size_t i = 0; i < late.small.size(); i++)
        late.small[i] = 0.2 + late.gaps[0] * double(i % 10) / 10;
    EXPECT_EQ(judged(late), "delayed");
    late.rail_bytes_per_s = late.peak_bytes_per_s;
    EXPECT_EQ(judged(late), "sound");
    late.rail_bytes_per_s = 0;
    late.shares_a_queue = true;
    EXPECT_EQ(judged(late), "sound");
    late.shares_a_queue = false;
    late.least_ever = 0.19;
    EXPECT_EQ(judged(late), "sound");
}

TEST(Doctor, ADelayThatVariesByFarLessThanAPacketIsNoQueue)
{
    Readings late = readings(".....");
    late.small.assign(50, 0.2);
    late.in_flight = 3;
    late.shares_a_queue = true;
    EXPECT_EQ(judged(late), "delayed");
}

TEST(Doctor, ASlowRateMustBeSeenThriceAndBeNewOrFarBelowASiblings)
{
    Readings slow = readings(".....");
    slow.full = {0.01};
    slow.gaps = {0.004, 0.004};
    EXPECT_EQ(judged(slow), "unclear");
    slow.gaps.push_back(0.0041);
    EXPECT_EQ(judged(slow), "slow");
    slow.peak_bytes_per_s = 250e3;
    slow.sibling_s_per_byte = slow.s_per_byte() / 8;
    EXPECT_EQ(judged(slow), "sound");
    slow.sibling_s_per_byte = slow.s_per_byte() / 40;
    EXPECT_EQ(judged(slow), "slow");
}

TEST(Doctor, ASlightFallNeedsAnotherHopsWordAndIsNotCertain)
{
    Readings slow = readings(".....");
    slow.full = {0.01};
    slow.gaps = {0.004, 0.004, 0.004};
    slow.peak_bytes_per_s = 1.5 / slow.s_per_byte();
    EXPECT_EQ(judged(slow), "sound");
    slow.net_s_per_byte = slow.s_per_byte() / 10;
    EXPECT_EQ(judged(slow), "slow");
    EXPECT_FALSE(judge(slow).certain);
    slow.peak_bytes_per_s = 5 / slow.s_per_byte();
    EXPECT_TRUE(judge(slow).certain);
}

TEST(Doctor, BehindAQueueASlowRateNeedsMoreThanADoubledGapAndAnotherHopsWord)
{
    Readings slow = readings("qqqqq");
    slow.gaps = {0.004, 0.004, 0.004};
    slow.peak_bytes_per_s = 3 * 250e3;
    EXPECT_EQ(judged(slow), "unclear");
    slow.net_s_per_byte = slow.s_per_byte() / 10;
    EXPECT_EQ(judged(slow), "slow");
    slow.peak_bytes_per_s = 2 * 250e3;
    EXPECT_EQ(judged(slow), "unclear");
}

// Each net is "tcpN" or a NID, and each route "NET GATEWAY".
std::string file(const std::vector<std::string> &nets, const std::vector<std::string> &routes,
                 bool routing = false)
{
    std::string text = "routing: {enable: " + std::to_string(routing) + "}\n";
    for (const std::string &net : nets) {
        const size_t at = net.find('@');
        text += "net: [{net type: " + net.substr(at + 1) + ", local NI(s): [{" +
                (at == net.npos ? "interfaces: {0: eth0}" : "nid: " + net) + "}]}]\n";
    }
    for (const std::string &route : routes)
        text += "route: [{net: " + route.substr(0, 4) + ", gateway: " + route.substr(5) + "}]\n";
    return text;
}

struct SiteTest : testing::Test {
    std::map<std::string, std::string> files{
        {"c", file({"tcp1"}, {"tcp2 1.0.0.1@tcp1", "tcp2 1.0.0.2@tcp1"})},
        {"r1", file({"1.0.0.1@tcp1", "2.0.0.1@tcp2"}, {}, true)},
        {"r2", file({"1.0.0.2@tcp1", "2.0.0.2@tcp2"}, {}, true)},
        {"s", file({"tcp2"}, {"tcp1 2.0.0.1@tcp2", "tcp1 2.0.0.2@tcp2"})}};

    Site site() const
    {
        Site site;
        for (const auto &[name, text] : files)
            site.add(name, parse_config(text));
        return site;
    }

    std::string found() const { return summary(site().examine()); }
};

TEST_F(SiteTest, ASoundSiteNeedsOnlyItsNets)
{
    EXPECT_EQ(found(), "");
    EXPECT_EQ(site().single_failures().json().find("router"), std::string::npos);
    EXPECT_NE(site().single_failures().json().find("c from s"), std::string::npos);
}

TEST_F(SiteTest, RoutesBackMayBeMissingOrDiffer)
{
    files["s"] = file({"tcp2"}, {});
    EXPECT_EQ(found(), "no-return s c");
    files["s"] = file({"tcp2"}, {"tcp1 2.0.0.1@tcp2"});
    EXPECT_EQ(found(), "asymmetric s c");
    EXPECT_NE(site().single_failures().json().find("\"r1\""), std::string::npos);
}

TEST_F(SiteTest, GatewaysMustExistAndRoute)
{
    files["r2"] = file({"1.0.0.2@tcp1", "2.0.0.2@tcp2"}, {});
    EXPECT_EQ(found(), "not-routing c 1.0.0.2@tcp1; not-routing s 2.0.0.2@tcp2");
    files["r2"] = file({"1.0.0.2@tcp1", "3.0.0.2@tcp3"}, {}, true);
    EXPECT_EQ(found(), "dead-end c 1.0.0.2@tcp1; no-gateway s 2.0.0.2@tcp2");
}

TEST_F(SiteTest, ANidHasOneOwner)
{
    files["x"] = files["r1"];
    EXPECT_EQ(found(), "duplicate-nid 1.0.0.1@tcp1; duplicate-nid 2.0.0.1@tcp2");
}

TEST_F(SiteTest, RoutersInSeriesLeadOnAndLoopsDoNot)
{
    files = {{"c", file({"tcp1"}, {"tcp3 1.0.0.1@tcp1"})},
             {"r1", file({"1.0.0.1@tcp1", "2.0.0.1@tcp2"}, {"tcp3 2.0.0.2@tcp2"}, true)},
             {"r2", file({"2.0.0.2@tcp2", "3.0.0.2@tcp3"}, {"tcp1 2.0.0.1@tcp2"}, true)},
             {"s", file({"tcp3"}, {"tcp1 3.0.0.2@tcp3"})}};
    EXPECT_EQ(found(), "");
    files["r2"] = file({"2.0.0.2@tcp2"}, {"tcp3 2.0.0.1@tcp2"}, true);
    EXPECT_TRUE(found().starts_with("dead-end c 1.0.0.1@tcp1; dead-end r1")) << found();
}

TEST_F(SiteTest, AFilesNameStaysTextInTheGraph)
{
    files["a\"];\\"] = file({"tcp1"}, {});
    EXPECT_NE(site().graph().find(R"(host0 [label="a\"];\\", shape=box];)"), std::string::npos);
}

} // namespace
} // namespace lnetctl
