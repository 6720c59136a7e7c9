// SPDX-License-Identifier: GPL-2.0
// The gauge and the selector together, on simulated links of unequal speed.
#include <algorithm>
#include <gtest/gtest.h>
#include <map>
#include <span>

#include "tests/unit/selection_world.hpp"

namespace {

struct Link {
    uint64_t bytes_per_us, delay_us;
};

// One link for each net.
class Rails {
public:
    static constexpr uint64_t start = 1'000'000;

    explicit Rails(const std::vector<Link> &links)
        : links_(links), status(links.size()), carried(links.size()), free_at_(links.size())
    {
        for (size_t i = 0; i < links.size(); i++) {
            world.local.push_back({nid_of("0.0.0.1@tcp" + std::to_string(i))});
            world.peer.push_back({nid_of("0.0.0.2@tcp" + std::to_string(i))});
        }
    }

    // Returns bytes a microsecond.
    double run(uint32_t size, size_t window, int count, uint32_t reply_size = 0)
    {
        udsp_table *table = world.build();
        const uint64_t began = now_;

        for (size_t i = 0; i < status.size(); i++)
            table->path[i].status = &status[i];
        carried.assign(carried.size(), 0);
        for (int sent = 0; sent < count || !flying_.empty();) {
            if (sent < count && flying_.size() < window)
                send(table, size, reply_size), sent++;
            else
                receive();
        }
        return double(size) * count / double(now_ - began);
    }

    void name_ends(size_t rail)
    {
        query_.source = &world.local[rail].condition;
        query_.destination = &world.peer[rail].condition;
        query_.source_binding = query_.destination_binding = UDSP_PREFERRED;
    }

private:
    void send(udsp_table *table, uint32_t size, uint32_t reply_size)
    {
        udsp_choice choice;
        lnet_passage passage;

        query_.now = now_;
        query_.size = size;
        ASSERT_TRUE(udsp_choose(table, &query_, &choice));

        const size_t rail = choice.path - table->path;
        lnet_passage_begin(&passage, &status[rail].gauge, &load_, size, reply_size, now_);
        free_at_[rail] = std::max(free_at_[rail], now_) + size / links_[rail].bytes_per_us;
        flying_.insert({free_at_[rail] + links_[rail].delay_us, {rail, passage}});
        carried[rail]++;
    }

    void receive()
    {
        const auto first = flying_.extract(flying_.begin());
        const auto &[rail, passage] = first.mapped();

        now_ = first.key();
        lnet_path_passed(&status[rail], &load_, &passage, LNET_PASSAGE_ARRIVED, now_);
    }

    std::vector<Link> links_;

public:
    SelectionWorld world;
    std::vector<lnet_path_status> status;
    std::vector<int> carried;

private:
    std::vector<uint64_t> free_at_;
    std::multimap<uint64_t, std::pair<size_t, lnet_passage>> flying_;
    lnet_load load_ = {};
    udsp_query query_ = SelectionWorld::query();
    uint64_t now_ = start;
};

TEST(Sharing, UnequalRailsAddUpWithAndWithoutNamedEnds)
{
    const std::vector<Link> cases[] = {
        {{100, 50}, {100, 50}},
        {{100, 50}, {25, 50}},
        {{1000, 10}, {100, 100}},
        {{100, 50}, {50, 50}, {25, 5000}},
    };

    for (const std::vector<Link> &links : cases) {
        for (const bool named : {false, true}) {
            Rails rails(links);
            double sum = 0;

            for (const Link &link : links)
                sum += double(link.bytes_per_us);
            if (named)
                rails.name_ends(links.size() - 1);
            rails.run(LNET_MTU, 16, 100);
            EXPECT_GT(rails.run(LNET_MTU, 16, 1000), 0.95 * sum) << &links - cases << named;
        }
    }
}

TEST(Sharing, ARailThatIsTooSlowToHaveBeenMeasuredGetsNoMore)
{
    Rails rails({{100, 50}, {1, 50}});

    rails.run(65536, 4, 40);
    const int first = rails.carried[1];

    rails.run(65536, 16, 40);
    EXPECT_LE(first + rails.carried[1], 4);
}

TEST(Sharing, ALoneSmallMessageTakesTheQuickestAndEqualsTakeTurns)
{
    Rails rails({{100, 100}, {100, 20000}, {100, 110}});

    rails.run(64, 1, 30);
    rails.run(64, 1, 1000);
    EXPECT_LE(rails.carried[1], 2);
    EXPECT_NEAR(rails.carried[0], rails.carried[2], 2);
}

TEST(Sharing, NamedEndsHoldUnderLightLoad)
{
    Rails rails({{100, 100}, {25, 300}});

    rails.run(16384, 4, 100);
    rails.name_ends(1);
    rails.run(16384, 4, 100);
    EXPECT_EQ(rails.carried[1], 100);
}

TEST(Sharing, GetsThatAskForMuchAreNoLightLoad)
{
    Rails rails({{100, 100}, {100, 100}});

    rails.name_ends(1);
    rails.run(0, 8, 100, 1024);
    EXPECT_EQ(rails.carried[1], 100);
    rails.run(0, 8, 100, LNET_MTU);
    EXPECT_NEAR(rails.carried[0], rails.carried[1], 10);
}

TEST(Sharing, ARuleWinsOverSpeedButNotOverState)
{
    Rails rails({{1000, 10}, {10, 1000}});

    rails.world.add({.src = "tcp1"});
    rails.run(LNET_MTU, 16, 100);
    EXPECT_EQ(rails.carried[1], 100);
    rails.status[1].state = LNET_PATH_DEGRADED;
    rails.run(LNET_MTU, 16, 100);
    EXPECT_EQ(rails.carried[0], 100);
}

TEST(Sharing, ThePathsThatAreKeptLoadEachEndsInterfacesAlike)
{
    const auto rails = [](const std::string &prefix, int count, const char *net) {
        std::vector<TestInterface> all(count);
        for (int each = 0; each < count; each++)
            all[each].nid = nid_of(prefix + std::to_string(each + 1) + net);
        return all;
    };

    for (int shape = 0; shape < 64; shape++) {
        const int counts[] = {1 + shape % 4, 1 + shape / 4 % 4, 1 + shape / 16};
        SelectionWorld world;
        int uses[3][4] = {};

        world.local = rails("10.0.0.", counts[0], "@tcp");
        world.peer = rails("10.0.2.", counts[2], "@tcp1");
        world.route("10.0.1.1@tcp").gateway = rails("10.0.1.", counts[1], "@tcp");

        const udsp_table *table = world.build();

        for (const udsp_path &path : std::span(table->path, table->count))
            for (int end = 0; const udsp_interface &one : {path.source, path.hop, path.destination})
                uses[end++][one.nid->addr[3] - 1]++;
        for (int end = 0; end < 3; end++) {
            const auto [fewest, most] = std::ranges::minmax(std::span(uses[end], counts[end]));
            EXPECT_LE(most - fewest, 2) << shape;
        }
    }
}

TEST(Sharing, AGatewaysQueueCountsUntilItIsGoneAndOnlyWhereNothingIsConfirmed)
{
    Rails confirmed({{100, 100}, {100, 100}}), handed_on({{100, 100}, {100, 100}});

    handed_on.status[0].gauge.unproven_at = 1;
    for (Rails *rails : {&confirmed, &handed_on}) {
        lnet_gauge_held_up(&rails->status[0].gauge, 200'000, Rails::start);
        rails->run(65536, 4, 100);
    }
    EXPECT_NEAR(confirmed.carried[0], 50, 5);
    EXPECT_EQ(handed_on.carried[0], 0);
    handed_on.run(65536, 4, 300);
    handed_on.run(65536, 4, 100);
    EXPECT_NEAR(handed_on.carried[0], 50, 5);
}

TEST(Sharing, QueriesTakeTurnsHoweverSlowAPathIs)
{
    Rails rails({{100, 100}, {1, 10'000}});

    rails.run(64, 1, 100);

    udsp_table *table = rails.world.build();
    udsp_query query = SelectionWorld::query();
    std::map<const udsp_path *, int> taken;

    for (size_t i = 0; i < rails.status.size(); i++)
        table->path[i].status = &rails.status[i];
    for (int turn = 0; turn < 10; turn++) {
        udsp_choice choice;

        // Other traffic keeps to the fast path, which must not cost it its turns.
        query.explores = false;
        ASSERT_TRUE(udsp_choose(table, &query, &choice));
        ASSERT_EQ(choice.path, table->path);
        query.explores = true;
        ASSERT_TRUE(udsp_choose(table, &query, &choice));
        taken[choice.path]++;
    }
    EXPECT_EQ(taken[table->path + 1], 5);
}

TEST(Sharing, AResendTakesAPathThatHasDeliveredAndElseOneThatAnsweredAQuery)
{
    Rails rails({{100, 100}, {100, 100}, {100, 100}, {100, 100}});
    udsp_table *table = rails.world.build();
    udsp_query query = SelectionWorld::query();
    const auto chosen = [&] {
        udsp_choice choice;

        return udsp_choose(table, &query, &choice) ? choice.path - table->path : -1;
    };

    for (size_t i = 0; i < rails.status.size(); i++)
        table->path[i].status = &rails.status[i];
    query.now = 2000;
    query.trouble_since = 1000;
    query.avoid_source = &rails.world.local[0].condition;
    query.avoid_hop = &rails.world.peer[0].condition;
    query.answered = {&rails.world.local[2].condition, &rails.world.peer[2].condition,
                      &rails.world.peer[2].condition};
    for (int turn = 0; turn < 4; turn++)
        EXPECT_EQ(chosen(), 2);
    rails.status[3].gauge.heard_at = 1500;
    EXPECT_EQ(chosen(), 3);
}

} // namespace
