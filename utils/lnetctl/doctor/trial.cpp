// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/trial.hpp"

#include <algorithm>
#include <list>
#include <netinet/ip.h>
#include <random>
#include <set>
#include <unistd.h>

#include "utils/lnetctl/cli/clock.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/doctor/echo.hpp"
#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/ping.hpp"
#include "utils/lnetctl/model/ways.hpp"

namespace lnetctl {
namespace {

constexpr size_t most_hops = 64;
constexpr int survey_echoes = 50, watch_echoes = 325;
constexpr double survey_interval_s = 0.01, watch_interval_s = 0.02;
constexpr double patience_s = 1;
// No trial of sizes begins later than this after the start.
constexpr double sizes_until_s = 13.5;
constexpr uint32_t ping_timeout_ms = 1500;
constexpr uint64_t lately_us = 30'000'000, just_now_us = 1'000'000;

// A first hop, and the most that the paths which cross it say of it.
struct Hop {
    const Path *own = nullptr;
    bool troubled = false, slowed = false;
    bool spare = false;       // its peer's messages go by other hops, so LNet would not see it flap
    uint32_t packet_size = 0; // that its far end is known to take
    uint64_t heard_ago = never;
    Readings readings;

    void take_in(const Path &path)
    {
        if (path.gateway.empty())
            own = &path;
        troubled |= path.state != LNET_PATH_GOOD || path.overdue_us || path.deaths ||
                    path.reported_ago < lately_us;
        slowed |= path.ns_per_kib / 2 > path.peak_ns_per_kib;
        readings.in_flight += path.in_flight;
        heard_ago = std::min(heard_ago, path.heard_ago);
        if (path.peak_ns_per_kib)
            readings.peak_bytes_per_s =
                std::max(readings.peak_bytes_per_s, 1024e9 / path.peak_ns_per_kib);
        if (path.least_us &&
            (readings.least_ever == 0 || path.least_us / 1e6 < readings.least_ever))
            readings.least_ever = path.least_us / 1e6;
    }
};

using Hops = std::map<Verdicts::key_type, Hop>;

Hops hops_of(const std::vector<Path> &paths)
{
    Hops hops;
    for (const Path &path : paths)
        hops[{path.source, path.hop()}].take_in(path);
    std::erase_if(hops, [](const auto &entry) { return !entry.second.own; });

    std::map<std::string, uint32_t> taken;
    std::set<std::string> in_use;
    for (const auto &[ends, hop] : hops) {
        taken[ends.second] = std::max(taken[ends.second], hop.own->packet_size);
        if (hop.heard_ago < just_now_us)
            in_use.insert(hop.own->peer);
    }
    for (auto &[ends, hop] : hops) {
        hop.packet_size = hop.own->packet_size ?: taken[ends.second];
        hop.spare = hop.heard_ago >= just_now_us && in_use.contains(hop.own->peer);
    }
    return hops;
}

struct Trial : Hop {
    explicit Trial(const Hop &hop)
        : Hop(hop), way{parse_nid("", own->source), parse_nid("", own->destination),
                        parse_nid("", own->destination)},
          echoes(way.from, way.to)
    {
    }

    Verdicts::key_type ends() const { return {own->source, own->destination}; }
    bool is_mute() const { return std::isinf(readings.least()); }

    bool needs_watching() const
    {
        if (is_mute())
            return refuses_pings || troubled;
        return std::ranges::count(readings.small, INFINITY) ||
               ((troubled || spare) && readings.is_unqueued());
    }

    const Way way;
    Echoes echoes;
    bool refuses_pings = false, answers_pings = false;
};

using Trials = std::vector<Trial *>;

template <typename Wanted>
Trials those(std::list<Trial> &all, Wanted wanted)
{
    Trials trials;
    for (Trial &trial : all)
        if (wanted(trial))
            trials.push_back(&trial);
    return trials;
}

std::vector<Echoes *> echoes_of(const Trials &trials)
{
    std::vector<Echoes *> all;
    for (Trial *trial : trials)
        all.push_back(&trial->echoes);
    return all;
}

void send_small(const Trials &trials, int count, double interval_s)
{
    const std::vector<Echoes *> all = echoes_of(trials);
    const double start = now_s();
    for (int sent = 1; sent <= count && !all.empty(); sent++) {
        for (size_t left = all.size(); Echoes * echoes : all) {
            // A host that holds too many answers for a deaf rail stops answering anyone.
            if (sent < 5 || sent % 5 == 0 || now_s() < echoes->heard_s() + patience_s)
                echoes->send();
            else
                echoes->skip();
            Echoes::listen(all, start + (sent - double(--left) / double(all.size())) * interval_s,
                           false);
        }
    }
    Echoes::listen(all, now_s() + patience_s, true);
    for (Trial *trial : trials) {
        trial->readings.small = trial->echoes.take_times();
        trial->readings.interval = interval_s;
    }
}

std::map<std::string, std::vector<uint64_t>> bytes_by_rail(Socket &socket)
{
    std::map<std::string, std::vector<uint64_t>> bytes;
    for (const Attributes &ni : read_nis(socket))
        bytes[nid_text(ni.nid(LNET_A_NI_NID))] =
            ni.nest(LNET_A_NI_TRAFFIC).u64s(LNET_A_TRAFFIC_BYTES);
    return bytes;
}

void survey(Socket &socket, const Trials &trials)
{
    auto before = bytes_by_rail(socket);
    const double start = now_s();

    send_small(trials, survey_echoes, survey_interval_s);

    auto after = bytes_by_rail(socket);
    for (Trial *trial : trials) {
        const auto moved = [&, &rail = trial->own->source](size_t way) {
            return double(element(after[rail], way) - element(before[rail], way));
        };
        trial->readings.rail_bytes_per_s = std::max(moved(0), moved(1)) / (now_s() - start);
    }
}

// A firewall may drop echoes, and a node whose LNet has stopped answers them. This also opens
// connections, which show the size of packet that the far end takes.
void ping(const Trials &trials)
{
    std::vector<Request> pings;
    pings.reserve(trials.size());
    for (const Trial *trial : trials)
        pings.push_back(trial->way.ping(ping_timeout_ms));
    try {
        for (size_t i = 0; const Attributes &answer : ask_all(pings)) {
            Trial &trial = *trials[i++];
            (answer.s32(LNET_A_PING_ERROR) ? trial.refuses_pings : trial.answers_pings) = true;
        }
    } catch (const Failure &failure) {
        if (failure.error != EPERM)
            throw;
    }
}

// One that answers pings alone is behind a firewall, or else has just come back.
void survey_again(const Trials &trials)
{
    send_small(trials, 3, survey_interval_s);
    for (Trial *trial : trials)
        trial->troubled |= !trial->is_mute();
}

std::vector<double> send_large(Trial &trial, uint32_t size, int count, double wait_s)
{
    Echoes *echoes = &trial.echoes;

    while (count--)
        echoes->send(size);
    Echoes::listen({&echoes, 1}, now_s() + 2 * trial.readings.least() + wait_s, true);
    return echoes->take_times();
}

// 0 if no size passes.
uint32_t find_largest(Trial &trial)
{
    constexpr double wait_s = 0.15;
    uint32_t passes = 0, fails = trial.readings.full_size;

    while (passes + 1 < fails) {
        const uint32_t size = (passes + fails) / 2;
        (std::isfinite(std::ranges::min(send_large(trial, size, 2, wait_s))) ? passes : fails) =
            size;
    }
    // One that took too long is no limit, and no port has one below IP's least.
    return passes >= IP_MSS && fails + 64 < trial.readings.full_size ? passes : 0;
}

// Returns whether either was answered.
bool send_pair(Trial &trial, double wait_s = 1.5 * patience_s)
{
    const std::vector<double> times = send_large(trial, trial.readings.full_size, 2, wait_s);

    trial.readings.full.push_back(times[0]);
    trial.readings.gaps.push_back(std::isfinite(times[0]) ? times[1] - times[0] : INFINITY);
    return std::isfinite(std::ranges::min(times));
}

// The largest packets that the two ends have agreed on. They may differ in their MTUs.
void try_full_size(Trial &trial, uint32_t &limit_found)
{
    Readings &readings = trial.readings;

    readings.full_size = std::min(trial.packet_size ?: UINT32_MAX, trial.echoes.mtu());
    if (send_pair(trial, (limit_found ? 0.5 : 1.5) * patience_s) || !readings.is_unqueued() ||
        !(trial.packet_size || trial.troubled) ||
        std::isfinite(std::ranges::min(send_large(trial, readings.full_size, 2, patience_s / 4))))
        return;
    // Most likely it is the same port.
    if (!limit_found ||
        std::isinf(std::ranges::min(send_large(trial, limit_found, 2, patience_s / 4))))
        limit_found = find_largest(trial);
    readings.largest_passed = limit_found;
}

void compare_with_siblings(Trial &trial, const Trials &all)
{
    for (const Trial *other : all) {
        const double pace = other->readings.s_per_byte();
        const auto take = [pace](double &best) { best = best > 0 ? std::min(best, pace) : pace; };

        if (pace == 0 || lnet_nid_net(&other->way.to) != lnet_nid_net(&trial.way.to))
            continue;
        take(trial.readings.net_s_per_byte);
        if (other->own->peer == trial.own->peer)
            take(trial.readings.sibling_s_per_byte);
    }
}

// Another rail's traffic may fill the far end's port.
void note_shared_queues(std::list<Trial> &all)
{
    for (Trial &trial : all)
        trial.readings.shares_a_queue = std::ranges::any_of(all, [&](const Trial &other) {
            return other.own->destination == trial.own->destination && other.readings.is_loaded() &&
                   !other.is_mute() && 2 * other.readings.least() > trial.readings.least();
        });
}

// One at a time, or they would queue behind each other.
void try_sizes(Trials trials, double deadline)
{
    constexpr size_t most_pairs = 6;
    uint32_t limit_found = 0;

    std::ranges::stable_sort(trials, {},
                             [](const Trial *trial) { return trial->readings.least(); });
    for (Trial *trial : trials)
        if (now_s() < deadline)
            try_full_size(*trial, limit_found);
    for (Trial *trial : trials) {
        Readings &readings = trial->readings;
        compare_with_siblings(*trial, trials);
        while (readings.seems_slow() && !judge(readings).fault &&
               readings.full.size() < most_pairs && now_s() < deadline) {
            // The far end may be sending its own pairs in step with these.
            usleep(unsigned(std::min(readings.s_per_byte() * readings.full_size, 0.1) * 1e3 *
                            (std::random_device()() % 4000)));
            send_pair(*trial);
        }
    }
}

// These were too busy to be timed, or came too late, but can still show which end has the small
// MTU.
void try_beside_swallowers(std::list<Trial> &all)
{
    Trials trials;
    double wait_s = 0;

    for (Trial &trial : all) {
        const auto bad = std::ranges::find_if(all, [&](const Trial &other) {
            return other.readings.largest_passed &&
                   (other.own->source == trial.own->source ||
                    other.own->destination == trial.own->destination);
        });
        if (bad == all.end() || trial.echoes.mtu() < bad->readings.full_size || trial.is_mute() ||
            !trial.readings.full.empty())
            continue;
        trial.echoes.send(bad->readings.full_size);
        trial.echoes.send(bad->readings.full_size);
        trials.push_back(&trial);
        wait_s = std::max(wait_s, 2 * trial.readings.least() + patience_s / 2);
    }
    Echoes::listen(echoes_of(trials), now_s() + wait_s, true);
    for (Trial *trial : trials)
        trial->readings.full = trial->echoes.take_times();
}

std::list<Trial> choose(const Hops &hops)
{
    std::vector<const Hop *> ranked;
    for (const auto &[ends, hop] : hops)
        ranked.push_back(&hop);
    std::ranges::stable_sort(ranked, {}, [](const Hop *hop) {
        return std::tuple(!hop->troubled, !hop->slowed, hop->heard_ago);
    });

    // Some sound ones are needed, to compare with.
    if (ranked.size() > most_hops)
        std::ranges::sort(ranked.begin() + most_hops * 3 / 4, ranked.end(), {}, &Hop::heard_ago);
    std::list<Trial> trials;
    for (size_t i = 0; i < ranked.size() && i < most_hops; i++)
        trials.emplace_back(*ranked[i]);
    return trials;
}

} // namespace

Verdicts try_first_hops(Socket &socket, const std::vector<Path> &paths)
{
    if (!Echoes::are_allowed())
        return {};

    const double start = now_s();
    std::list<Trial> all = choose(hops_of(paths));

    survey(socket, those(all, [](const Trial &) { return true; }));
    ping(those(all, [](const Trial &trial) {
        return trial.is_mute() || trial.own->state == LNET_PATH_DEAD || trial.own->overdue_us ||
               !trial.packet_size;
    }));
    survey_again(
        those(all, [](const Trial &trial) { return trial.is_mute() && !trial.needs_watching(); }));
    // It takes no longer to watch the quiet ones too.
    if (std::ranges::any_of(all, &Trial::needs_watching))
        send_small(those(all,
                         [](const Trial &trial) {
                             return trial.needs_watching() || trial.readings.is_unqueued();
                         }),
                   watch_echoes, watch_interval_s);
    note_shared_queues(all);

    const std::vector<Path> later = read_paths(socket);
    Hops now = hops_of(later);
    const double read_at = now_s();
    for (Trial &trial : all)
        trial.packet_size = trial.packet_size ?: now[trial.ends()].packet_size;
    try_sizes(those(all,
                    [](const Trial &trial) {
                        const Readings &readings = trial.readings;
                        return readings.is_unqueued()
                                   ? judge_losses(readings).sound
                                   : !trial.is_mute() && !readings.is_rail_busy();
                    }),
              start + sizes_until_s);
    try_beside_swallowers(all);

    Verdicts verdicts;
    for (const Trial &trial : all) {
        const Verdicts::key_type ends = trial.ends();
        Verdict &verdict = verdicts[ends] = judge(trial.readings);
        verdict.answers = trial.answers_pings;
        if (trial.is_mute() && trial.refuses_pings &&
            double(now[ends].heard_ago) > (read_at - start) * 1e6)
            verdict = {.fault = Code::dead, .evidence = "it answers neither echoes nor pings"};
    }
    return verdicts;
}

} // namespace lnetctl
