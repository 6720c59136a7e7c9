// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <lnet/logic/gate.h>

#include <algorithm>
#include <deque>
#include <map>
#include <random>

#include "tests/unit/nid_text.hpp"

namespace {

struct Message : lnet_waiter {
    unsigned peer, number, asked;
};

// A gate, and what its owner knows of it.
struct Gate : lnet_gate {
    std::deque<Message> messages;
    std::vector<Message *> through, in_line;
    uint64_t now = 1;

    Gate(int credits, bool leasing) : lnet_gate{.leases = leasing}
    {
        lnet_gate_open(this, credits);
    }

    bool enter(unsigned peer, unsigned credit)
    {
        const lnet_nid key = nid_of("10.0.0." + std::to_string(peer + 1) + "@tcp");
        Message &message = messages.emplace_back(
            Message{{.credit = uint8_t(credit)}, peer, unsigned(messages.size()), credit});
        const bool open = lnet_gate_enter(this, &message, &key, now);

        (open ? through : in_line).push_back(&message);
        return open;
    }

    Message *next()
    {
        auto *message = static_cast<Message *>(lnet_gate_next(this, now));

        if (message) {
            EXPECT_EQ(std::erase(in_line, message), 1U);
            through.push_back(message);
        }
        return message;
    }

    void finish(size_t index)
    {
        if (leases)
            lnet_gate_end_lease(this, through[index]);
        else
            lnet_gate_leave(this, through[index]->credit);
        through.erase(through.begin() + long(index));
    }
};

TEST(Gate, VisitsReachEveryWaiterAndChangeNobodysTurn)
{
    for (unsigned seed = 1; seed <= 50; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        Gate visited(1, false), plain(1, false);

        EXPECT_EQ(lnet_gate_visit(&visited), nullptr);
        for (int i = 0; i < 20; i++) {
            const unsigned peer = random() % 4;

            visited.enter(peer, 0);
            plain.enter(peer, 0);
        }
        while (!plain.in_line.empty()) {
            std::vector<Message *> met(visited.in_line.size());

            for (Message *&waiter : met)
                waiter = static_cast<Message *>(lnet_gate_visit(&visited));
            ASSERT_TRUE(std::ranges::is_permutation(met, visited.in_line));
            for (unsigned extra = random() % 5; extra; extra--)
                lnet_gate_visit(&visited);
            visited.finish(0);
            plain.finish(0);
            ASSERT_EQ(visited.next()->number, plain.next()->number);
        }
    }
}

TEST(Gate, CreditsAreConservedAndEveryWaiterGetsOne)
{
    for (unsigned seed = 1; seed <= 100; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        Gate gate(int(1 + random() % 8), seed % 2);

        for (int step = 0; step < 400; step++) {
            const unsigned draw = random() % 10;

            gate.now += random() % 10;
            if (draw < 5) {
                gate.enter(random() % 20, random() % LNET_CLASSES);
            } else if (draw == 5 && !gate.in_line.empty()) {
                Message *message = gate.in_line[random() % gate.in_line.size()];

                lnet_gate_withdraw(&gate, message);
                std::erase(gate.in_line, message);
            } else if (!gate.through.empty()) {
                gate.finish(random() % gate.through.size());
            }
            while (gate.next()) {
            }
            ASSERT_EQ(gate.held, std::ranges::count_if(gate.through, [&](const Message *message) {
                          return !gate.leases || message->leased;
                      }));
            ASSERT_EQ(gate.queued, std::ssize(gate.in_line));
            ASSERT_LE(gate.held, gate.limit + 2 * LNET_GATE_RESERVE);
            ASSERT_TRUE(!gate.queued || gate.held >= gate.limit);
        }
        while (!gate.through.empty()) {
            gate.finish(0);
            while (gate.next()) {
            }
        }
        ASSERT_TRUE(gate.in_line.empty());
        ASSERT_EQ(lnet_gate_credits(&gate), gate.limit);
        ASSERT_FALSE(gate.flows || gate.plain_flows || gate.holders || gate.waiting);
    }
}

TEST(Gate, PeersTakeTurnsHoweverMuchEachHasQueued)
{
    for (unsigned seed = 1; seed <= 50; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const unsigned peers = 2 + random() % 30;
        Gate gate(1, false);
        std::map<unsigned, unsigned> turns, latest;

        gate.enter(0, LNET_ORDINARY);
        for (unsigned peer = 0; peer < peers; peer++)
            for (unsigned count = 5 + random() % 40; count--;)
                gate.enter(peer, LNET_ORDINARY);
        for (unsigned grant = 0; grant < 5 * peers; grant++) {
            gate.finish(0);

            const Message &message = *gate.next();

            ASSERT_EQ(turns[message.peer]++, grant / peers);
            ASSERT_LT(std::exchange(latest[message.peer], message.number), message.number);
        }
    }
}

TEST(Gate, NoClassStarvesBesideAFloodOfTheOthers)
{
    // Four flows may be ahead in its class, which gets one common credit in 9; the reserves add to
    // that.
    constexpr int most_between = (4 + 1) * 9 * LNET_CLASSES;

    for (unsigned seed = 1; seed <= 50; seed++) {
        std::mt19937 random(seed);
        Gate gate(int(1 + random() % 16), false);
        int since_grant[LNET_CLASSES] = {};

        for (unsigned each = 0; each < 90; each++)
            gate.enter(random() % 4, each % LNET_CLASSES);
        for (int step = 0; step < 1000; step++) {
            gate.finish(0);
            while (const Message *message = gate.next()) {
                for (int &count : since_grant)
                    ASSERT_LT(count++, most_between) << seed;
                since_grant[message->asked] = 0;
                while (gate.enter(random() % 4, message->asked)) {
                }
            }
        }
    }
}

TEST(Gate, BulkLeavesRoomForSmallAndUrgentMessages)
{
    Gate gate(8, false);

    while (gate.enter(0, LNET_ORDINARY)) {
    }
    for (const lnet_class credit : {LNET_SMALL, LNET_EXPEDITED}) {
        for (int each = 0; each < LNET_GATE_RESERVE; each++)
            EXPECT_TRUE(gate.enter(0, credit));
        EXPECT_FALSE(gate.enter(0, credit));
    }
}

TEST(Gate, ASenderLosesItsUrgencyOnlyToAnotherThatIsNotExpedited)
{
    const auto is_demoted_beside = [](unsigned peer, unsigned credit) {
        Gate gate(1, false);
        bool demoted = false;

        for (int each = 0; each < 100; each++) {
            gate.enter(0, LNET_EXPEDITED);
            gate.enter(peer, credit);
        }
        for (int grant = 0; grant < 40; grant++) {
            gate.finish(0);
            while (const Message *message = gate.next())
                demoted |= message->credit != message->asked;
        }
        return demoted;
    };

    EXPECT_TRUE(is_demoted_beside(1, LNET_ORDINARY));
    EXPECT_TRUE(is_demoted_beside(1, LNET_SMALL));
    EXPECT_FALSE(is_demoted_beside(1, LNET_EXPEDITED));
    EXPECT_FALSE(is_demoted_beside(0, LNET_ORDINARY));
}

TEST(Gate, OnlyASmallMessageWithNothingAheadOfItIsLone)
{
    Gate gate(4, false);

    EXPECT_FALSE(lnet_gate_finds_it_lone(&gate, LNET_ORDINARY));
    EXPECT_TRUE(lnet_gate_finds_it_lone(&gate, LNET_SMALL));
    EXPECT_TRUE(lnet_gate_finds_it_lone(&gate, LNET_EXPEDITED));
    ASSERT_TRUE(gate.enter(0, LNET_SMALL));
    EXPECT_FALSE(lnet_gate_finds_it_lone(&gate, LNET_SMALL));
    gate.finish(0);
    EXPECT_TRUE(lnet_gate_finds_it_lone(&gate, LNET_SMALL));
}

TEST(Gate, WhatCannotMoveKeepsACreditOnlyForItsLease)
{
    Gate gate(4, true);

    for (unsigned credit = 0; credit < LNET_CLASSES; credit++)
        for (unsigned dead = 0; dead < (credit ? LNET_GATE_RESERVE : 4); dead++)
            ASSERT_TRUE(gate.enter(dead, credit));
    EXPECT_FALSE(gate.enter(9, LNET_ORDINARY));
    gate.now += LNET_LEASE_MS - 1;
    EXPECT_FALSE(gate.next());
    gate.now++;
    EXPECT_TRUE(gate.next());
}

} // namespace
