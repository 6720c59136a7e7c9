// SPDX-License-Identifier: GPL-2.0
// Windows and the budget, and a simulation of one server's clients on them.
#include <algorithm>
#include <array>
#include <cstdio>
#include <deque>
#include <vector>

#include <gtest/gtest.h>
#include <lnet/logic/hash.hpp>
#include <lnet/logic/window.h>

namespace {

constexpr uint64_t ms = 1000, second = 1000 * ms;
constexpr uint32_t default_window = 4;
constexpr lnet_budget_bounds bounds = {.min = 16, .max = 4096, .target_ms = 20};

struct Range {
    size_t low = SIZE_MAX, high = 0;
    uint64_t served = 0;
};

// Clients that always have more to send, and a server that takes one request at a time. Its queue
// is either a service's, where the server measures it, or a link's, where only the clients can.
class Cluster {
public:
    Cluster(uint32_t clients, uint64_t service_us, uint64_t one_way_us, bool in_service)
        : clients_(clients), service_us_(service_us), one_way_us_(one_way_us),
          in_service_(in_service)
    {
    }

    void activate(uint32_t count)
    {
        active_ = count;
        for (uint32_t id = 0; id < count; id++)
            send(id);
    }

    // How long the queue was meanwhile.
    Range run(uint64_t duration)
    {
        Range range;

        for (const uint64_t end = now_ + duration; now_ < end; now_ += service_us_) {
            for (; !outward_.empty() && outward_.front().due <= now_; outward_.pop_front())
                arrive(outward_.front());
            range.low = std::min(range.low, queue_.size());
            range.high = std::max(range.high, queue_.size());
            range.served += serve();
            for (; !homeward_.empty() && homeward_.front().due <= now_; homeward_.pop_front())
                take_answer(homeward_.front());
        }
        return range;
    }

    uint32_t liars = 0; // the first clients report the longest delay

private:
    struct Client {
        lnet_window_state window{};
        uint32_t in_flight = 0, at_server = 0;
    };

    struct Request {
        uint32_t client;
        uint8_t report;
        uint64_t sent, due;
        lnet_grant grant;
    };

    static uint32_t hash(uint32_t id) { return uint32_t(lnet::mix(lnet::mix(7, id), 0)); }

    void send(uint32_t id)
    {
        Client &client = clients_[id];

        for (; id < active_ &&
               client.in_flight < lnet_window_size(&client.window, default_window, now_);
             client.in_flight++) {
            const uint8_t report =
                id < liars ? LNET_TAG_REPORT : lnet_window_report(&client.window, true);
            outward_.push_back({id, report, now_, now_ + one_way_us_, {}});
        }
    }

    void arrive(const Request &request)
    {
        queue_.push_back(request);
        if (!in_service_)
            return;
        present_ += !clients_[request.client].at_server++;
        lnet_budget_note_sender(&budget_, hash(request.client), now_);
    }

    // As the kernel does, on many CPUs.
    uint32_t window_for(const lnet_served &served)
    {
        if (!in_service_) {
            lnet_budget_tally &tally = tallies_[served.sender % tallies_.size()];

            if (const uint32_t window =
                    lnet_budget_tally_served(&budget_, &tally, &bounds, &served, present_, now_))
                return window;
            lnet_budget_fold(&budget_, &tally, now_);
        }
        return lnet_budget_served(&budget_, &bounds, &served, present_, now_);
    }

    bool serve()
    {
        if (queue_.empty())
            return false;
        Request request = queue_.front();
        const auto held = uint32_t(in_service_ ? now_ - request.due + 1 : 0);
        const lnet_served served = {hash(request.client), held, request.report, false};

        queue_.pop_front();
        request.grant = {uint16_t(window_for(served)), bounds.target_ms, held};
        if (in_service_)
            present_ -= !--clients_[request.client].at_server;
        request.due = now_ + one_way_us_;
        homeward_.push_back(request);
        return true;
    }

    void take_answer(const Request &request)
    {
        Client &client = clients_[request.client];

        client.in_flight--;
        lnet_window_answered(&client.window, &request.grant, uint32_t(now_ - request.sent), now_);
        send(request.client);
    }

    std::vector<Client> clients_;
    uint64_t service_us_, one_way_us_, now_ = second;
    bool in_service_;
    uint32_t active_ = 0, present_ = 0;
    lnet_budget_state budget_{};
    std::array<lnet_budget_tally, 16> tallies_{};
    std::deque<Request> outward_, queue_, homeward_;
};

void show(const char *what, const Range &range)
{
    printf("%s: the queue stays within %zu to %zu\n", what, range.low, range.high);
}

TEST(Simulation, AHundredThousandClientsQueueOneRequestEachAndTheLastGetsTheServer)
{
    constexpr uint32_t clients = 100'000;
    constexpr uint64_t service_us = 50, rate = second / service_us, at_target = 400;
    Cluster cluster(clients, service_us, 500, true);

    cluster.activate(clients);
    EXPECT_LE(cluster.run(21 * second).high, default_window * clients);

    const Range crowd = cluster.run(10 * second);
    show("100,000 clients", crowd);
    EXPECT_LE(crowd.high, clients);
    EXPECT_LE(crowd.high - crowd.low, clients / 1000);

    for (const uint32_t left : {100, 1}) {
        cluster.activate(left);
        cluster.run(7 * second);

        const Range few = cluster.run(3 * second);
        show(left == 1 ? "then 1" : "then 100", few);
        EXPECT_GE(few.low, at_target * 3 / 4);
        EXPECT_LE(few.high, at_target * 5 / 4);
        EXPECT_EQ(few.served, 3 * rate);
    }
}

TEST(Simulation, TheQueueSettlesAtTheTargetWhereverItIsAndHoweverFarTheClientsAre)
{
    constexpr uint64_t service_us = 200, at_target = 100;

    for (const bool in_service : {true, false}) {
        for (const uint64_t one_way : {ms / 5, 5 * ms, 50 * ms}) {
            Cluster cluster(8, service_us, one_way, in_service);

            cluster.activate(8);
            cluster.run(one_way > 5 * ms ? 20 * second : 2 * second);

            const Range range = cluster.run(4 * second);
            SCOPED_TRACE(testing::Message() << in_service << ", " << one_way << " us");
            EXPECT_GE(range.low, at_target * 3 / 4);
            EXPECT_LE(range.high, at_target * 5 / 4);
        }
    }
}

TEST(Simulation, AClientThatExaggeratesItsDelayDoesNotIdleTheServer)
{
    Cluster cluster(8, 200, 5 * ms, false);

    cluster.liars = 1;
    cluster.activate(8);
    cluster.run(3 * second);
    EXPECT_GT(cluster.run(2 * second).low, 0U);
}

TEST(Window, LapsesToNoMoreThanTheDefault)
{
    const uint64_t late = second + LNET_WINDOW_LIFETIME_US + 1;
    lnet_window_state window{};
    const auto tell = [&](uint16_t size) {
        const lnet_grant grant = {.window = size, .target_ms = 20};
        lnet_window_answered(&window, &grant, ms, second);
    };

    EXPECT_EQ(lnet_window_size(&window, default_window, second), default_window);
    tell(100);
    EXPECT_EQ(lnet_window_size(&window, default_window, late - 1), 100U);
    EXPECT_EQ(lnet_window_size(&window, default_window, late), default_window);
    tell(1);
    EXPECT_EQ(lnet_window_size(&window, default_window, late), 1U);
    tell(0);
    EXPECT_EQ(lnet_window_size(&window, default_window, second), uint32_t(LNET_WINDOW_UNLIMITED));
}

TEST(Window, AGrantIsLittleEndianInSpareBytesFourToEleven)
{
    const lnet_grant grant = {.window = 0x0201, .target_ms = 0x0403, .held_us = 0x08070605};
    lnet_grant decoded{};
    lnet_hdr ack{};

    lnet_grant_encode(&grant, &ack);
    EXPECT_EQ(std::vector<uint8_t>(ack.spare, ack.spare + 13),
              (std::vector<uint8_t>{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0}));
    lnet_grant_decode(&decoded, &ack);
    EXPECT_EQ(memcmp(&decoded, &grant, sizeof(grant)), 0);
}

TEST(Window, ABusyCpuRarelyNeedsTheBudgetItself)
{
    lnet_budget_state budget{};
    lnet_budget_tally tally{};
    unsigned folds = 0;

    for (uint64_t now = second; now < 2 * second; now += 10) {
        const lnet_served served = {.sender = uint32_t(now / 10 % 100)};

        if (lnet_budget_tally_served(&budget, &tally, &bounds, &served, 0, now))
            continue;
        folds++;
        lnet_budget_fold(&budget, &tally, now);
        lnet_budget_served(&budget, &bounds, &served, 0, now);
    }
    EXPECT_EQ(budget.active, 100U);
    EXPECT_LT(folds, 1000U) << "of 100,000 requests";
}

} // namespace
