// SPDX-License-Identifier: GPL-2.0
// How fast word of failed interfaces reaches the clients of a large site, and in how many messages.
// Records, interests, codecs and limits are the kernel's; traffic and the network are modelled.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <lnet/logic/advert.h>
#include <lnet/logic/ping.h>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace {

constexpr uint32_t clients = 50000, routers = 500, servers = 1000, nis_per_server = 2;
constexpr uint64_t latency_ms = 2;
// From a router's first message to a dead NI until its verdict.
constexpr uint64_t detection_ms = 500;
constexpr uint64_t failure_at = 3 * LNET_INTEREST_PERIOD_MS + LNET_INTEREST_PERIOD_MS / 2;
constexpr uint64_t history_ms = LNET_INTEREST_PERIOD_MS * 3 / 2, affected_within_ms = 60000;
constexpr uint64_t deadline_ms = 2000, horizon_ms = 10000;

struct Scenario {
    uint32_t failed; // servers 0 to failed - 1 each lose an NI; at most 32
    uint32_t rate;   // messages a second from each client, to any server by any router
    bool stock_servers;
};

lnet_nid nid_of_server(uint32_t server)
{
    lnet_nid nid;
    lnet_nid_from_nid4(&nid, 0x000500000a000000ULL + server);
    return nid;
}

uint32_t server_of(const lnet_nid &nid)
{
    return lnet_nid_to_nid4(&nid) & 0xffff;
}

struct Listener {
    uint32_t client;
    uint32_t interests; // a bit for each failed server
    uint32_t told = 0, told_at = 0;
};

struct Router {
    std::vector<Listener> listeners;
    std::vector<lnet_advert_record> records;
    std::vector<uint32_t> news; // servers, the oldest first
    size_t turn = 0, to_visit = 0;
    bool telling = false;
};

struct Client {
    std::vector<lnet_advert_record> records;
    uint32_t awaited = 0; // the failed servers that it has used lately, and has not heard of
    uint64_t fetch_at = 0;
};

class Site {
public:
    explicit Site(const Scenario &scenario) : scenario_(scenario), alerted_(scenario.failed)
    {
        for (uint32_t server = 0; server < servers; server++) {
            const lnet_nid nid = nid_of_server(server);
            keys_.push_back(lnet_interest_key(&nid));
        }
        for (Router &router : routers_)
            router.records.resize(scenario.failed);
        for (uint32_t client = 0; client < clients; client++)
            replay_history(client);
        for (Router &router : routers_)
            std::shuffle(router.listeners.begin(), router.listeners.end(), random_);
    }

    void run()
    {
        std::exponential_distribution<> next_use(double(clients) * scenario_.rate / routers /
                                                 (servers * nis_per_server) / 1000);
        for (Router &router : routers_)
            for (uint32_t server = 0; server < scenario_.failed; server++)
                after(uint64_t(next_use(random_)) + detection_ms,
                      [this, &router, server] { detect(router, server); });

        while (!events_.empty() && events_.begin()->first < failure_at + horizon_ms) {
            const auto event = events_.extract(events_.begin());
            now_ = event.key();
            event.mapped()();
        }
    }

    void report() const
    {
        const auto in_time = std::count_if(informed_.begin(), informed_.end(),
                                           [](uint64_t delay) { return delay <= deadline_ms; });
        const size_t needed = (affected_ * 99 + 99) / 100;
        char p99[16] = "over 10 s";
        if (informed_.size() >= needed)
            snprintf(p99, sizeof(p99), "%.2f s", double(informed_[needed - 1]) / 1000);
        printf("| %u | %u | %s | %zu | %.1f%% | %s | %zu | %zu | %zu |\n", scenario_.failed,
               scenario_.rate, scenario_.stock_servers ? "stock" : "new", affected_,
               100.0 * double(in_time) / double(affected_), p99, signals_, fetches_, alerts_);
    }

private:
    void after(uint64_t delay_ms, std::function<void()> event)
    {
        events_.emplace(now_ + delay_ms, std::move(event));
    }

    void replay_history(uint32_t index)
    {
        Client &client = clients_[index];
        std::vector<lnet_interest> interests(routers);

        client.records.resize(scenario_.failed);
        for (uint64_t at = now_ - history_ms; at < now_; at += 1000 / scenario_.rate) {
            const uint32_t path = random_() % (servers * routers), server = path % servers;
            lnet_interest_note(&interests[path / servers], keys_[server], at);
            if (server < scenario_.failed && at >= now_ - affected_within_ms)
                client.awaited |= 1U << server;
        }
        affected_ += client.awaited != 0;

        for (uint32_t router = 0; router < routers; router++) {
            Listener listener{index, 0};
            for (uint32_t server = 0; server < scenario_.failed; server++)
                if (lnet_interest_has(&interests[router], keys_[server], now_))
                    listener.interests |= 1U << server;
            // A router keeps a listener for every client that ever used it.
            routers_[router].listeners.push_back(listener);
        }
    }

    void detect(Router &router, uint32_t server)
    {
        if (!lnet_advert_observe(&router.records[server], true, now_))
            return;
        router.news.push_back(server);
        router.to_visit = router.listeners.size();
        if (!std::exchange(router.telling, true))
            after(LNET_ADVERT_GATHER_MS, [this, &router] { tell(router); });
        if (scenario_.stock_servers)
            return;
        alerts_++;
        after(LNET_ADVERT_GATHER_MS + latency_ms, [this, server] { alert_gateways(server); });
    }

    void alert_gateways(uint32_t server)
    {
        if (alerted_[server] && now_ < alerted_[server] + LNET_SUSPECT_GAP_MS)
            return;
        alerted_[server] = now_;
        for (Router &router : routers_) {
            // The signal; then a ping, and the ping and reply that show the server to be alive.
            alerts_ += router.records[server].down ? 1 : 4;
            after(latency_ms + detection_ms, [this, &router, server] { detect(router, server); });
        }
    }

    bool news_for(const Router &router, const Listener &listener, lnet_advert &advert) const
    {
        bool found = false;
        for (size_t serial = router.news.size(); serial > listener.told; serial--) {
            const uint32_t server = router.news[serial - 1];
            if (!(listener.interests >> server & 1))
                continue;
            if (found) {
                advert.more = true;
                break;
            }
            const lnet_nid nid = nid_of_server(server);
            found = lnet_advert_from_record(&advert, &router.records[server], &nid, now_);
        }
        return found;
    }

    void tell(Router &router)
    {
        uint32_t sent = 0;
        for (uint32_t visits = 0;
             visits < LNET_ADVERT_VISITS && sent < LNET_ADVERT_BURST && router.to_visit; visits++) {
            Listener &listener = router.listeners[router.turn++ % router.listeners.size()];
            lnet_advert advert;
            const bool found = listener.interests && news_for(router, listener, advert);

            router.to_visit--;
            if (found && now_ < listener.told_at + LNET_ADVERT_GAP_MS) {
                router.to_visit = router.listeners.size();
                continue;
            }
            listener.told = router.news.size();
            if (!found)
                continue;
            listener.told_at = now_;
            lnet_hdr hdr;
            lnet_advert_encode(&advert, LNET_SIGNAL_ADVERT, &hdr);
            after(latency_ms, [this, &router, &client = clients_[listener.client], hdr] {
                receive(client, router, hdr);
            });
            sent++;
        }
        signals_ += sent;
        router.telling = router.to_visit != 0;
        if (router.telling)
            after(LNET_ADVERT_TICK_MS, [this, &router] { tell(router); });
    }

    lnet_advert_verdict accept(Client &client, const lnet_advert &advert)
    {
        const uint32_t server = server_of(advert.nid);
        lnet_advert_record &record = client.records[server];
        const auto verdict = lnet_advert_accept(&record, &advert, !record.down, now_);

        if (verdict == LNET_ADVERT_NEWS && client.awaited == 1U << server)
            informed_.push_back(now_ - failure_at);
        if (verdict == LNET_ADVERT_NEWS)
            client.awaited &= ~(1U << server);
        return verdict;
    }

    void receive(Client &client, const Router &router, const lnet_hdr &hdr)
    {
        lnet_advert advert;
        if (!lnet_advert_decode(&advert, &hdr))
            return;
        const int32_t delay =
            lnet_advert_fetch_delay(&advert, accept(client, advert), &client.fetch_at, now_);
        if (delay >= 0)
            after(delay + 2 * latency_ms, [this, &client, &router] { fetch(client, router); });
    }

    void fetch(Client &client, const Router &router)
    {
        uint8_t trailer[LNET_PING_EXTRA_MAX];
        lnet_advert advert;
        size_t length = 0;

        fetches_++;
        for (const uint32_t server : router.news) {
            const lnet_nid nid = nid_of_server(server);
            if (lnet_advert_from_record(&advert, &router.records[server], &nid, now_))
                length += lnet_advert_write(&advert, trailer + length, sizeof(trailer) - length);
        }
        for (size_t at = 0; at < length;) {
            const size_t size = lnet_advert_read(&advert, trailer + at, length - at);
            if (!size)
                break;
            accept(client, advert);
            at += size;
        }
    }

    Scenario scenario_;
    std::minstd_rand random_{1};
    uint64_t now_ = failure_at;
    std::multimap<uint64_t, std::function<void()>> events_;
    std::vector<uint32_t> keys_;
    std::vector<Router> routers_{routers};
    std::vector<Client> clients_{clients};
    std::vector<uint64_t> alerted_;
    std::vector<uint64_t> informed_; // when each affected client had heard of all that it used
    size_t affected_ = 0, signals_ = 0, fetches_ = 0, alerts_ = 0;
};

} // namespace

int main()
{
    printf("| Failed NIs | Messages/s a client | Servers | Affected clients | Told in 2 s | "
           "99%% told after | Advertisements | Gateway pings | Among routers and servers |\n"
           "|---|---|---|---|---|---|---|---|---|\n");
    for (const Scenario &scenario :
         {Scenario{1, 1}, {1, 20}, {32, 1}, {32, 20}, {1, 1, true}, {32, 20, true}}) {
        Site site(scenario);
        site.run();
        site.report();
    }
}
