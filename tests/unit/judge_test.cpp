// SPDX-License-Identifier: GPL-2.0
// The judge, over stories in which one of a peer's two paths falls silent.
#include <array>
#include <gtest/gtest.h>
#include <lnet/logic/path.h>

#include "tests/unit/nid_text.hpp"

namespace {

constexpr uint64_t ms = 1000, never = 0, for_ever = ~uint64_t(0);

// Times are milliseconds from the start of the trouble.
struct Story {
    const char *name;
    bool confirms;
    lnet_path_cause cause; // UNANSWERED for a routed path that loses what it is given
    uint64_t lasts, peer_pauses;
    uint64_t suspect_by, dead_from, dead_by;
};

class Peer {
public:
    explicit Peer(bool confirms, bool routed)
        : facts_{.wanted = true, .in_use = true, .confirms = confirms, .fails_over = true}
    {
        for (lnet_path_status &path : paths) {
            path.first_hop = routed ? &gateway_ : nullptr;
            path.gauge.heard_at = now_;
            path.gauge.best_ns_per_kib = 1000;
        }
    }

    // The first path is in trouble for @lasts, and the whole peer for @pauses. Then all is well.
    void live(lnet_path_cause cause, uint64_t lasts, uint64_t pauses, uint64_t duration)
    {
        const uint64_t began = now_;
        lnet_passage passage;

        first_seen = {};
        mended_at_ = began + lasts * ms;
        if (cause == LNET_CAUSE_UNANSWERED)
            lnet_passage_begin(&passage, &paths[0].gauge, &load_, 4096, 0, now_);
        for (uint64_t after = 0; after < duration; after++, now_ += ms) {
            if (cause != LNET_CAUSE_UNANSWERED && after < lasts && after >= 40 && after % 10 == 0)
                lnet_path_reported(&paths[0], cause, began, now_);
            if (cause == LNET_CAUSE_UNANSWERED && after == lasts)
                lnet_path_passed(&paths[0], &load_, &passage,
                                 loses_probes ? LNET_PASSAGE_LOST : LNET_PASSAGE_ARRIVED, now_);
            answer_probe(paths[0], after >= lasts);
            answer_probe(paths[1], after >= pauses);
            judge();
            first_seen.at(paths[0].state) = first_seen.at(paths[0].state) ?: after;
        }
    }

    // The driver tells only now that the first path's first hop has been stalled for @ago.
    void report_late(uint64_t ago)
    {
        const uint64_t since = now_ - ago * ms;

        paths[1].first_hop = &other_gateway_;
        for (int after = 0; after < 1000; after++, now_ += ms) {
            lnet_path_reported(&gateway_, LNET_CAUSE_STALLED, since, now_);
            answer_probe(paths[1], true);
            judge();
        }
    }

    void gateway_reports_a_queue(uint64_t us)
    {
        paths[0].gauge.unproven_at = now_;
        lnet_gauge_may_queue(&paths[0].gauge, us, now_);
        lnet_gauge_held_up(&paths[0].gauge, us, now_);
    }

    std::array<lnet_path_status, 2> paths = {};
    std::array<uint64_t, LNET_PATH_DEAD + 1> first_seen = {};
    int probes = 0;
    uint64_t queue_us = 0;
    bool loses_probes = false; // and messages, where it would otherwise only hold them up

private:
    void answer_probe(lnet_path_status &path, bool works)
    {
        const uint64_t timeout = lnet_probe_timeout(&path, 0);
        const bool first_works =
            works && !(loses_probes && &path == paths.data() && path.probed_at < mended_at_);

        if (path.probing && (first_works || now_ > path.probed_at + timeout))
            lnet_path_probed(&path, &load_,
                             first_works ? LNET_PROBE_ANSWERED : LNET_PROBE_TIMED_OUT, now_);
        if (path.reprobing && (works || now_ > path.reprobed_at + timeout))
            lnet_path_reprobed(&path, &load_, works ? LNET_PROBE_ANSWERED : LNET_PROBE_TIMED_OUT,
                               now_);
    }

    void judge()
    {
        lnet_path_status *const all[] = {paths.data(), &paths[1]};

        facts_.queue_us = queue_us;
        const lnet_judgement judgement = lnet_judge(all, 2, &facts_, now_);

        for (size_t i = 0; i < paths.size(); i++) {
            if (judgement.probe >> i & 1) {
                if (paths[i].probing)
                    lnet_path_reprobing(&paths[i], now_);
                else
                    lnet_path_probing(&paths[i], judgement.full >> i & 1, now_);
                probes++;
            }
        }
    }

    lnet_path_status gateway_ = {}, other_gateway_ = {};
    lnet_load load_ = {};
    lnet_judge_facts facts_;
    uint64_t now_ = 100'000 * ms, mended_at_ = 0;
};

TEST(Judge, MovesEarlyAndCondemnsLate)
{
    const Story stories[] = {
        {"a cut", true, LNET_CAUSE_SILENT, for_ever, 0, 60, 400, 500},
        {"a lost packet", true, LNET_CAUSE_SILENT, 220, 0, 60, never, never},
        {"full packets vanish", true, LNET_CAUSE_STALLED, for_ever, 0, 60, 1000, 1100},
        {"a cut behind a router", true, LNET_CAUSE_UNANSWERED, for_ever, 0, 60, 2000, 2400},
        {"a slow router", true, LNET_CAUSE_UNANSWERED, 900, 0, 60, never, never},
        {"the peer pauses", true, LNET_CAUSE_SILENT, 5000, 5000, never, never, never},
        {"the peer has gone", true, LNET_CAUSE_SILENT, for_ever, for_ever, never, never, never},
        {"a stock rail pauses, and TCP as long", false, LNET_CAUSE_SILENT, 4200, 0, 60, never,
         never},
        {"a stock rail is cut", false, LNET_CAUSE_SILENT, for_ever, 0, 60, 4500, 4600},
        {"a slow dial", false, LNET_CAUSE_DIALLING, 5000, 0, 60, never, never},
        {"an endless dial", false, LNET_CAUSE_DIALLING, for_ever, 0, 60, 7500, 7600},
    };

    for (const Story &story : stories) {
        SCOPED_TRACE(story.name);
        Peer peer(story.confirms, story.cause == LNET_CAUSE_UNANSWERED);

        peer.live(story.cause, story.lasts, story.peer_pauses, 20000);
        EXPECT_EQ(peer.first_seen[LNET_PATH_SUSPECT] == never, story.suspect_by == never);
        EXPECT_LE(peer.first_seen[LNET_PATH_SUSPECT], story.suspect_by);
        EXPECT_GE(peer.first_seen[LNET_PATH_DEAD], story.dead_from);
        EXPECT_LE(peer.first_seen[LNET_PATH_DEAD], story.dead_by);
        EXPECT_EQ(peer.paths[0].state == LNET_PATH_GOOD, story.dead_by == never);
        EXPECT_LE(peer.probes, 25);
    }
}

TEST(Judge, AllowsForTheQueueThatItsOwnMessagesMake)
{
    for (const lnet_path_cause cause : {LNET_CAUSE_SILENT, LNET_CAUSE_UNANSWERED}) {
        Peer peer(true, cause == LNET_CAUSE_UNANSWERED);

        peer.queue_us = 800 * ms;
        peer.live(cause, 600, 0, 3000);
        EXPECT_EQ(peer.first_seen[LNET_PATH_SUSPECT], never);
        EXPECT_EQ(peer.probes, 0);
        peer.live(cause, for_ever, 0, 10000);
        EXPECT_GT(peer.first_seen[LNET_PATH_DEAD], 1200);
    }
}

TEST(Judge, AProbeThatARouterLostBeforeItFoundAnotherWayCondemnsNothing)
{
    Peer peer(true, true);

    peer.loses_probes = true;
    peer.live(LNET_CAUSE_UNANSWERED, 400, 0, 5000);
    EXPECT_NE(peer.first_seen[LNET_PATH_SUSPECT], never);
    EXPECT_EQ(peer.first_seen[LNET_PATH_DEAD], never);
    EXPECT_EQ(peer.paths[0].state, LNET_PATH_GOOD);
}

TEST(Judge, DelaysThatAGatewaysQueueExplainsAreNotHeldAgainstAPath)
{
    for (const uint64_t queue_ms : {0, 20, 600}) {
        Peer peer(true, true);

        peer.gateway_reports_a_queue(20 * ms);

        // A router's gauge learns nothing from delays beyond its first hop.
        const lnet_gauge unmoved = peer.paths[0].gauge;

        for (int i = 0; i < 3; i++) {
            peer.paths[0].gauge = unmoved;
            if (queue_ms)
                peer.gateway_reports_a_queue(queue_ms * ms);
            peer.live(LNET_CAUSE_UNANSWERED, 900, 0, 3000);
        }
        EXPECT_NE(peer.first_seen[LNET_PATH_SUSPECT], never);
        EXPECT_EQ(peer.first_seen[LNET_PATH_DEGRADED] == never, queue_ms == 600) << queue_ms;
    }
}

TEST(Judge, AFirstHopIsCondemnedThoughItsPathHasDiedOfSomethingElse)
{
    Peer peer(true, true);

    peer.live(LNET_CAUSE_UNANSWERED, for_ever, 0, 3000);
    ASSERT_EQ(peer.paths[0].state, LNET_PATH_DEAD);
    peer.report_late(3000);
    EXPECT_EQ(peer.paths[0].cause, LNET_CAUSE_STALLED);
}

TEST(Judge, APathThatKeepsDyingWaitsLongerToReturn)
{
    Peer peer(true, false);
    std::vector<uint64_t> holds;

    for (int i = 0; i < 4; i++) {
        peer.live(LNET_CAUSE_SILENT, 1000, 0, 12000);
        holds.push_back((peer.paths[0].held_until - peer.paths[0].gauge.full_at) / (1000 * ms));
        EXPECT_EQ(peer.paths[0].state, LNET_PATH_GOOD);
    }
    EXPECT_EQ(holds, (std::vector<uint64_t>{4, 8, 8, 8}));
}

TEST(Judge, ProbesADeadPathOfAGatewayThoughItNeverHeardAnAnswerThere)
{
    for (const bool carries : {false, true}) {
        const lnet_judge_facts facts = {
            .wanted = true, .carries = carries, .confirms = true, .fails_over = true};
        std::array<lnet_path_status, 2> paths = {};
        lnet_path_status *const all[] = {paths.data(), &paths[1]};

        paths[0].state = LNET_PATH_DEAD;
        paths[0].doubted_at = 90'000 * ms;
        paths[1].gauge.heard_at = 99'000 * ms;
        EXPECT_EQ(lnet_judge(all, 2, &facts, 100'000 * ms).probe, carries);
    }
}

TEST(Judge, ARouterDoesNotProveAPathAnewForEveryCopyThatItPassesOn)
{
    Peer peer(true, true);

    for (int tenth = 0; tenth < 30; tenth++) {
        peer.gateway_reports_a_queue(0);
        peer.paths[0].hinted = true;
        peer.live(LNET_CAUSE_SILENT, 0, 0, 100);
    }
    EXPECT_EQ(peer.probes, 2);
}

TEST(Gauge, TheFirstLongRunOverrulesBurstsAndShowsWhoWasMisled)
{
    lnet_passage first, waiting, later;
    lnet_gauge gauge = {};
    lnet_load load = {};

    for (uint64_t now = 1000 * ms; now < 1005 * ms; now += ms) {
        lnet_passage_begin(&first, &gauge, &load, 8192, 0, now);
        lnet_gauge_end(&gauge, &first, LNET_PASSAGE_ARRIVED, now + 80);
    }
    lnet_passage_begin(&first, &gauge, &load, LNET_MTU, 0, 2000 * ms);
    lnet_passage_begin(&waiting, &gauge, &load, LNET_MTU, 0, 2000 * ms);
    EXPECT_FALSE(lnet_passage_is_misjudged(&waiting, &gauge));
    lnet_gauge_end(&gauge, &first, LNET_PASSAGE_ARRIVED, 3024 * ms);
    EXPECT_EQ(gauge.ns_per_kib.value, 1'000'000U);
    EXPECT_TRUE(lnet_passage_is_misjudged(&waiting, &gauge));
    lnet_passage_begin(&later, &gauge, &load, LNET_MTU, 0, 3024 * ms);
    EXPECT_FALSE(lnet_passage_is_misjudged(&later, &gauge));
}

TEST(Gauge, ARoutersLongestReportFades)
{
    lnet_gauge gauge = {};

    lnet_gauge_may_queue(&gauge, 600 * ms, 1000 * ms);
    lnet_gauge_may_queue(&gauge, 20 * ms, 1000 * ms);
    EXPECT_EQ(lnet_gauge_backlog(&gauge, 1000 * ms), 600 * ms);
    EXPECT_EQ(lnet_gauge_backlog(&gauge, 2200 * ms), 300 * ms);
    EXPECT_EQ(lnet_gauge_backlog(&gauge, 3400 * ms), 0U);
}

TEST(Load, ALaterMessageThatArrivedBoundsTheQueueOfAnEarlierOne)
{
    lnet_passage earlier, later, latest;
    lnet_gauge gauge = {};
    lnet_load load = {};

    lnet_load_waited(&load, 900 * ms, 1000 * ms);
    lnet_passage_begin(&earlier, &gauge, &load, 65536, 0, 1000 * ms);
    lnet_passage_begin(&later, &gauge, &load, 65536, 0, 1001 * ms);
    lnet_passage_begin(&latest, &gauge, &load, 65536, 0, 1002 * ms);
    EXPECT_GT(lnet_passage_queue(&gauge, &earlier, &load, 1002 * ms), 500 * ms);
    lnet_load_end(&load, &later, LNET_PASSAGE_ARRIVED, 1011 * ms);
    EXPECT_EQ(lnet_passage_queue(&gauge, &earlier, &load, 1011 * ms), 10 * ms);
    EXPECT_GT(lnet_passage_queue(&gauge, &latest, &load, 1011 * ms), 500 * ms);
}

TEST(Load, AQuickerPathDoesNotBoundTheQueueOfASlowerOne)
{
    lnet_passage first, waiting, quick;
    lnet_gauge slow = {}, fast = {};
    lnet_load load = {};

    lnet_passage_begin(&first, &slow, &load, 65536, 0, 1000 * ms);
    lnet_passage_begin(&waiting, &slow, &load, 65536, 0, 1500 * ms);
    lnet_load_end(&load, &first, LNET_PASSAGE_ARRIVED, 1600 * ms);
    lnet_gauge_end(&slow, &first, LNET_PASSAGE_ARRIVED, 1600 * ms);
    lnet_passage_begin(&quick, &fast, &load, 65536, 0, 1600 * ms);
    lnet_load_end(&load, &quick, LNET_PASSAGE_ARRIVED, 1610 * ms);
    EXPECT_GT(lnet_passage_queue(&slow, &waiting, &load, 1610 * ms), 500 * ms);
}

TEST(Load, ALaterMessageDoesNotBoundTheQueueOfAGetForBulk)
{
    lnet_passage earlier, later;
    lnet_gauge slow = {}, fast = {};
    lnet_load load = {};

    lnet_load_waited(&load, 900 * ms, 1000 * ms);
    lnet_passage_begin(&earlier, &slow, &load, 0, 65536, 1000 * ms);
    lnet_passage_begin(&later, &fast, &load, 0, 65536, 1001 * ms);
    lnet_load_end(&load, &later, LNET_PASSAGE_ARRIVED_ASKING, 1011 * ms);
    EXPECT_GT(lnet_passage_queue(&slow, &earlier, &load, 1011 * ms), 500 * ms);
}

TEST(Load, WhatFollowsALoneSmallMessageIsNoQueueForIt)
{
    lnet_passage lone, bulk, behind;
    lnet_gauge gauge = {};
    lnet_load load = {};

    lnet_passage_begin(&lone, &gauge, &load, 4096, 0, 1000 * ms);
    lnet_passage_begin(&bulk, &gauge, &load, LNET_MTU, 0, 1001 * ms);
    lnet_passage_begin(&behind, &gauge, &load, 4096, 0, 1002 * ms);
    EXPECT_EQ(lnet_passage_queue(&gauge, &lone, &load, 1002 * ms), 0U);
    EXPECT_GT(lnet_passage_queue(&gauge, &behind, &load, 1002 * ms), 500 * ms);
}

TEST(Load, AQueueThatFormsAfterAMessageHasLeftIsNotItsExcuse)
{
    lnet_load load = {.ns_per_kib = {1'000'000, LNET_ESTIMATE_SAMPLES}};
    lnet_passage light, unsure, bulk, later;
    lnet_gauge gauge = {};

    lnet_passage_begin(&light, &gauge, &load, 4096, 0, 1000 * ms);
    lnet_passage_begin(&unsure, &gauge, &load, 65536, 0, 1000 * ms);
    lnet_load_waited(&load, 100 * ms, 1000 * ms);
    lnet_passage_begin(&bulk, &gauge, &load, 65536, 0, 1000 * ms);
    lnet_passage_begin(&later, &gauge, &load, 65536, 0, 1001 * ms);
    lnet_load_waited(&load, 900 * ms, 1900 * ms);
    EXPECT_EQ(lnet_passage_queue(&gauge, &light, &load, 1900 * ms), 0U);
    EXPECT_EQ(lnet_passage_queue(&gauge, &bulk, &load, 1900 * ms), 900 * ms);
    lnet_load_end(&load, &later, LNET_PASSAGE_ARRIVED, 1901 * ms);
    EXPECT_EQ(lnet_passage_queue(&gauge, &bulk, &load, 1901 * ms), 132'750U);
    EXPECT_EQ(lnet_passage_queue(&gauge, &unsure, &load, 1901 * ms), 900 * ms);
}

TEST(Load, ItsForecastCountsWhatIsInFlightOnceItHasARate)
{
    lnet_load load = {.in_flight = 3 << 10, .ns_per_kib = {1'000'000, 1}};

    EXPECT_EQ(lnet_load_forecast(&load, 7 << 10), 0U);
    load.ns_per_kib.samples = LNET_ESTIMATE_SAMPLES;
    EXPECT_EQ(lnet_load_forecast(&load, 7 << 10), 10 * ms);
}

TEST(Load, AQuickLoneMessageHalvesTheMemoryOfLongWaits)
{
    lnet_gauge gauge = {};
    lnet_load load = {};
    lnet_passage lone;

    lnet_passage_begin(&lone, &gauge, &load, 64, 0, 1000 * ms);
    lnet_load_waited(&load, 800 * ms, 1001 * ms);
    lnet_load_end(&load, &lone, LNET_PASSAGE_ARRIVED, 1001 * ms);
    EXPECT_EQ(lnet_load_longest_wait(&load, 1001 * ms), 400 * ms);
}

TEST(Gauge, AMessageIsNotLostWhileOnlyOlderOnesArrive)
{
    lnet_passage older, waiting, newer;
    lnet_gauge gauge = {};
    lnet_load load = {};

    lnet_passage_begin(&older, &gauge, &load, 65536, 0, 1000 * ms);
    lnet_passage_begin(&waiting, &gauge, &load, 65536, 0, 1001 * ms);
    lnet_passage_begin(&newer, &gauge, &load, 65536, 0, 1002 * ms);
    // With nothing measured, the other terms of its patience stay the same.
    older.size = newer.size = 0;
    lnet_gauge_end(&gauge, &older, LNET_PASSAGE_ARRIVED, 1901 * ms);

    const uint64_t in_line_us = lnet_passage_patience(&gauge, &waiting, 0, false).lost_us;

    lnet_gauge_end(&gauge, &newer, LNET_PASSAGE_ARRIVED, 1903 * ms);
    EXPECT_EQ(in_line_us - lnet_passage_patience(&gauge, &waiting, 0, false).lost_us, 900 * ms);
}

TEST(Gauge, NoTimeIsAllowedForBytesThatAreNotMoving)
{
    lnet_gauge bulk = {.ns_per_kib = {1'000'000, LNET_ESTIMATE_SAMPLES}};
    lnet_gauge gets = {.best_ns_per_kib = 4'000'000};
    lnet_passage first, last;
    lnet_load load = {};

    lnet_passage_begin(&first, &bulk, &load, LNET_MTU, 0, 1000 * ms);
    lnet_passage_begin(&last, &bulk, &load, 16384, 0, 1000 * ms);
    EXPECT_GT(lnet_passage_patience(&bulk, &last, 0, false).lost_us, 2000 * ms);
    EXPECT_LT(lnet_passage_patience(&bulk, &last, 0, true).lost_us, 400 * ms);

    lnet_passage_begin(&first, &gets, &load, 0, LNET_MTU, 1000 * ms);
    EXPECT_LT(lnet_passage_patience(&gets, &first, 0, false).lost_us, 400 * ms);
    lnet_passage_begin(&last, &gets, &load, 16384, 0, 1000 * ms);
    EXPECT_GT(lnet_passage_patience(&gets, &last, 0, false).lost_us, 2000 * ms);
}

TEST(Load, CopiesOnSuspicionStayUnderOnePercentUnlessThePeerIsAllButIdle)
{
    for (const uint32_t window : {1, 64}) {
        std::vector<lnet_passage> flying(window);
        lnet_gauge gauge = {};
        lnet_load load = {};
        int copies = 0;

        for (lnet_passage &passage : flying)
            lnet_passage_begin(&passage, &gauge, &load, 4096, 0, ms);
        for (int sent = 1; sent <= 10000; sent++) {
            lnet_passage &oldest = flying[sent % window];

            if (lnet_load_affords_copy(&load, &oldest)) {
                lnet_load_spend_copy(&load);
                copies++;
            }
            lnet_load_end(&load, &oldest, LNET_PASSAGE_ARRIVED, ms);
            lnet_passage_begin(&oldest, &gauge, &load, 4096, 0, ms);
            ASSERT_LE(copies, (sent + window) / 200 + (window == 1 ? 16 : 0));
        }
        EXPECT_GE(copies, window == 1 ? 50 : 35);
    }
}

TEST(Judge, BlamesAnEndOnlyForWhatAllItsPathsShow)
{
    // Paths 1>8, 1>9, 2>8 and 2>9, of which the first has died.
    const std::pair<std::string_view, lnet_path_blame> cases[] = {
        {"x...", LNET_BLAME_NOBODY},
        {"xx..", LNET_BLAME_SOURCE},
        {"x.x.", LNET_BLAME_HOP},
        {"x..x", LNET_BLAME_NOBODY},
    };

    for (const auto &[marks, blame] : cases) {
        std::array<lnet_path_status, 4> paths = {};
        std::array<lnet_path_status *, 4> all;

        for (size_t i = 0; i < all.size(); i++) {
            all[i] = &paths[i];
            paths[i].source = nid_of(i / 2 ? "0.0.0.2@tcp" : "0.0.0.1@tcp");
            paths[i].hop = paths[i].destination = nid_of(i % 2 ? "0.0.0.9@tcp" : "0.0.0.8@tcp");
            paths[i].state = marks[i] == 'x' ? LNET_PATH_DEAD : LNET_PATH_GOOD;
            paths[i].cause = LNET_CAUSE_SILENT;
        }
        EXPECT_EQ(lnet_judge_blame(all.data(), all.size(), all[0]), blame) << marks;
    }
}

} // namespace
