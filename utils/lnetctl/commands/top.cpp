// SPDX-License-Identifier: GPL-2.0
// Rates and health, redrawn at intervals.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unistd.h>
#include <unordered_map>

#include <lnet/version.h>

#include "utils/lnetctl/cli/clock.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/snapshot.hpp"

namespace lnetctl {
namespace {

double now_ms()
{
    return now_s() * 1e3;
}

struct Row {
    lnet_nid nid;
    std::string state;
    int32_t health, credits;
    // Messages sent and received, then bytes; totals at first, and later rates.
    double amount[4];
    std::vector<uint64_t> histogram; // a rail's; likewise, totals at first
    double latency_ms = -1;
};

struct Sample {
    double time_ms = now_ms();
    std::vector<Row> rails, peers;
};

Row row_of(const lnet_nid &nid, std::string state, const Attributes &health, int32_t credits,
           const Attributes &traffic)
{
    const std::vector<uint64_t> bytes = traffic.u64s(LNET_A_TRAFFIC_BYTES);
    return {nid,
            std::move(state),
            health.s32(LNET_A_HEALTH_VALUE),
            credits,
            {double(message_count(traffic, LNET_A_TRAFFIC_SENT)),
             double(message_count(traffic, LNET_A_TRAFFIC_RECEIVED)), double(element(bytes, 0)),
             double(element(bytes, 1))},
            traffic.u64s(LNET_A_TRAFFIC_HISTOGRAM)};
}

Sample take_sample(const Snapshot &node)
{
    Sample sample;
    for (const Attributes &ni : node.nis)
        if (ni.has(LNET_A_NI_INTERFACE))
            sample.rails.push_back(row_of(ni.nid(LNET_A_NI_NID),
                                          ni.has(LNET_A_NI_UP) ? "up" : "down",
                                          ni.nest(LNET_A_NI_HEALTH), ni.s32(LNET_A_NI_FREE_CREDITS),
                                          ni.nest(LNET_A_NI_TRAFFIC)));
    for (const Peer &peer : node.peers)
        for (const Attributes &ni : peer.nis)
            sample.peers.push_back(
                row_of(ni.nid(LNET_A_PEER_NID), status_text(ni.u32(LNET_A_PEER_STATUS)),
                       ni.nest(LNET_A_PEER_HEALTH), ni.s32(LNET_A_PEER_FREE_CREDITS),
                       ni.nest(LNET_A_PEER_TRAFFIC)));
    return sample;
}

std::vector<Row> rates(std::vector<Row> rows, const std::vector<Row> &earlier, double elapsed_ms)
{
    std::unordered_map<std::string, const Row *> before;
    for (const Row &row : earlier)
        before[nid_text(row.nid)] = &row;
    for (Row &row : rows) {
        const Row *old = before[nid_text(row.nid)];
        for (int i = 0; i < 4; i++)
            row.amount[i] =
                std::max(row.amount[i] - (old ? old->amount[i] : 0), 0.0) * 1e3 / elapsed_ms;
        for (size_t i = 0; old && i < row.histogram.size(); i++)
            row.histogram[i] -= std::min(row.histogram[i], old->histogram[i]);
    }
    return rows;
}

// The unwell, then the busy.
void keep_most_telling(std::vector<Row> &rows, size_t count)
{
    std::stable_sort(rows.begin(), rows.end(), [](const Row &a, const Row &b) {
        if (a.health != b.health)
            return a.health < b.health;
        return a.amount[0] + a.amount[1] > b.amount[0] + b.amount[1];
    });
    rows.erase(rows.begin() + long(std::min(count, rows.size())), rows.end());
}

// One ping each. Naming the source holds a ping to exactly that NID; a rail gets its best time.
void measure_latency(Sample &sample, int timeout_ms)
{
    struct Probe {
        Row *peer, *rail;
        double sent_ms;
    };
    std::unordered_map<uint32_t, Probe> probes;
    Socket socket;
    for (size_t i = 0; i < sample.peers.size(); i++) {
        Row &peer = sample.peers[i];
        Request request(LNET_CMD_PING);
        request.nid(LNET_A_PING_TARGET, peer.nid).u32(LNET_A_PING_TIMEOUT_MS, uint32_t(timeout_ms));
        Row *rail = nullptr;
        for (size_t turn = 0; !rail && turn < sample.rails.size(); turn++)
            if (Row &one = sample.rails[(i + turn) % sample.rails.size()];
                lnet_nid_net(&one.nid) == lnet_nid_net(&peer.nid))
                rail = &one;
        if (rail)
            request.nid(LNET_A_PING_SOURCE, rail->nid);
        const double sent_ms = now_ms();
        socket.start(request, "cannot measure latency");
        probes[socket.sequence()] = {&peer, rail, sent_ms};
    }
    for (size_t left = probes.size(); left; left--) {
        const std::optional<Message> answer = socket.receive(2 * timeout_ms);
        if (!answer || answer->attributes.s32(LNET_A_PING_ERROR))
            continue;
        const Probe &probe = probes.at(answer->sequence);
        probe.peer->latency_ms = now_ms() - probe.sent_ms;
        if (probe.rail &&
            (probe.rail->latency_ms < 0 || probe.peer->latency_ms < probe.rail->latency_ms))
            probe.rail->latency_ms = probe.peer->latency_ms;
    }
}

void describe_rows(Node &list, const std::vector<Row> &rows, bool with_bytes)
{
    for (const Row &row : rows) {
        Node &item = list.item();
        item.text("nid", nid_text(row.nid))
            .text("state", row.state)
            .number("health", row.health)
            .number("credits", row.credits)
            .decimal("sent_per_s", row.amount[0], 1)
            .decimal("received_per_s", row.amount[1], 1);
        if (with_bytes)
            item.decimal("sent_MB_per_s", row.amount[2] / 1e6, 3)
                .decimal("received_MB_per_s", row.amount[3] / 1e6, 3);
        if (!row.histogram.empty()) {
            Node &buckets = item.list("latency_histogram");
            for (const uint64_t count : row.histogram)
                buckets.number({}, int64_t(count));
        }
        if (row.latency_ms >= 0)
            item.decimal("latency_ms", row.latency_ms, 3);
    }
}

void draw_rows(const char *title, const std::vector<Row> &rows, bool with_bytes)
{
    printf("%-24s %5s %6s %7s %9s %9s %8s%s\n", title, "STATE", "HEALTH", "CREDITS", "SENT/s",
           "RECV/s", "PING ms", with_bytes ? "  SENT MB/s  RECV MB/s" : "");
    for (const Row &row : rows) {
        printf("%-24s %5s %6d %7d %9.0f %9.0f ", nid_text(row.nid).c_str(), row.state.c_str(),
               row.health, row.credits, row.amount[0], row.amount[1]);
        if (row.latency_ms >= 0)
            printf("%8.2f", row.latency_ms);
        else
            printf("%8s", "-");
        if (with_bytes)
            printf(" %10.2f %10.2f", row.amount[2] / 1e6, row.amount[3] / 1e6);
        putchar('\n');
    }
    putchar('\n');
}

void draw_histograms(const std::vector<Row> &rails)
{
    printf("%-24s", "LATENCY, % UP TO ms");
    for (int bucket = 0; bucket < LNET_LATENCY_BUCKETS - 1; bucket++)
        printf(bucket < 3 ? " %5.2f" : " %5.0f", double(LNET_LATENCY_BOUND_NS(bucket)) / 1e6);
    puts("  more");
    for (const Row &row : rails) {
        const double all = std::accumulate(row.histogram.begin(), row.histogram.end(), 0.0);
        printf("%-24s", nid_text(row.nid).c_str());
        for (const uint64_t count : row.histogram)
            count ? printf(" %5.0f", std::ceil(100 * double(count) / all)) : printf(" %5s", "-");
        putchar('\n');
    }
    putchar('\n');
}

void draw_lists(const Snapshot &node)
{
    if (!node.paths.empty())
        printf("%-8s %8s %9s  %s\n", "STATE", "RTT ms", "MiB/s", "PATH");
    for (const Path &path : node.paths) {
        printf("%-8s", lnet_path_state_text(path.state));
        path.round_trip_us ? printf(" %8.2f", path.round_trip_us / 1e3) : printf(" %8s", "-");
        path.ns_per_kib ? printf(" %9.1f", path.mib_per_s()) : printf(" %9s", "-");
        printf("  %s\n%s", path.name().c_str(), &path == &node.paths.back() ? "\n" : "");
    }
    if (!node.routes.empty())
        printf("%-10s %-24s %s\n", "ROUTE", "GATEWAY", "STATE");
    for (const Route &route : node.routes)
        printf("%-10s %-24s %s\n", net_text(route.net).c_str(), nid_text(route.gateway).c_str(),
               route.up ? "up" : ("down: " + route.reason).c_str());
    for (const Drain &drain : node.drains)
        printf("DRAINED: %s\n", drain.name().c_str());
}

void describe_lists(Node &root, const Snapshot &node)
{
    Node &paths = root.list("paths");
    for (const Path &path : node.paths) {
        Node &item = paths.item().text("from", path.source);
        if (!path.gateway.empty())
            item.text("via", path.gateway);
        item.text("to", path.destination).text("state", lnet_path_state_text(path.state));
    }
    root.append(describe_routes(node.routes, RouteDetail::full))
        .add("drained", describe_drains(node.drains));
}

void show(const Sample &sample, const Snapshot &node)
{
    const size_t fault_rules = node.drop_rules.size() + node.delay_rules.size();

    if (json_output()) {
        Node root;
        root.text("version", LNET_RELEASE)
            .number("rules", int64_t(node.rules.size()))
            .number("fault_rules", int64_t(fault_rules));
        describe_rows(root.list("rails"), sample.rails, true);
        describe_rows(root.list("peers"), sample.peers, false);
        describe_lists(root, node);
        print(root, Layout::wide);
        return;
    }
    if (isatty(STDOUT_FILENO))
        fputs("\033[H\033[J", stdout);
    draw_rows("RAIL", sample.rails, true);
    draw_histograms(sample.rails);
    draw_rows("PEER", sample.peers, false);
    draw_lists(node);
    printf("LNet %s, %zu selection rules, %zu fault rules\n", LNET_RELEASE, node.rules.size(),
           fault_rules);
    fflush(stdout);
}

// What is down or unwell, and then what is busy.
void keep_most_telling(Snapshot &node, size_t count)
{
    std::ranges::stable_sort(node.routes, {}, &Route::up);
    node.routes.resize(std::min(count, node.routes.size()));
    std::ranges::stable_sort(node.paths, std::greater(),
                             [](const Path &path) { return std::pair(path.state, path.carried); });
    node.paths.resize(std::min(count, node.paths.size()));
}

int top(const Arguments &arguments)
{
    const auto seconds = int(arguments.optional_number("interval", 1, 3600).value_or(1));
    const auto rows = size_t(arguments.optional_number("rows", 0, 256).value_or(15));
    int64_t left = arguments.optional_number("count", 1, INT64_MAX).value_or(INT64_MAX);
    Socket socket;

    for (Sample earlier = take_sample(Snapshot(socket)); left; left--) {
        usleep(unsigned(std::max(earlier.time_ms + seconds * 1e3 - now_ms(), 0.0) * 1e3));
        Snapshot node(socket);
        Sample latest = take_sample(node);
        const double elapsed_ms = latest.time_ms - earlier.time_ms;
        Sample shown{.rails = rates(latest.rails, earlier.rails, elapsed_ms),
                     .peers = rates(latest.peers, earlier.peers, elapsed_ms)};
        keep_most_telling(shown.peers, rows);
        if (arguments.has("latency"))
            measure_latency(shown, seconds * 1000);

        keep_most_telling(node, rows);
        show(shown, node);
        earlier = std::move(latest);
    }
    return 0;
}

const Commands commands{
    {.name = "top",
     .run = top,
     .summary = "Watch the rate and health of each rail, peer, path and route",
     .errors = {"show", "top"},
     .options = {{"interval", 'i', "SECONDS", "1 by default"},
                 {"count", 'c', "N", "stop after this many screens"},
                 {"rows", 'r', "N", "how many peer NIs, paths and routes to show; 15 by default"},
                 {"latency", 'l', {}, "ping the peer NIs shown; needs CAP_NET_ADMIN"}},
     .example = "--latency"},
};

} // namespace
} // namespace lnetctl
