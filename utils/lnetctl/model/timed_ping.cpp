// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/timed_ping.hpp"

#include <algorithm>
#include <cstring>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/ways.hpp"

namespace lnetctl {
namespace {

using Nids = std::vector<lnet_nid>;

void note(Timing &timing, const Attributes &answer)
{
    const uint32_t us = answer.u32(LNET_A_PING_TIME_US);

    timing.sent++;
    if (answer.s32(LNET_A_PING_ERROR)) {
        timing.error = -answer.s32(LNET_A_PING_ERROR);
        return;
    }
    timing.answered++;
    timing.answer = answer;
    timing.least_us = std::min(timing.least_us, us);
    timing.most_us = std::max(timing.most_us, us);
    timing.total_us += us;
}

// Only discovery tells whether a node takes a payload. It has no timeout, so a ping goes first.
std::vector<Attributes> get_to_know(const TimedPing &ping)
{
    const Nids &targets = ping.inquiry.targets;
    if (!ping.all_paths && !ping.size)
        return std::vector<Attributes>(targets.size());

    std::vector<Attributes> answers =
        collect_answers({.targets = targets, .timeout_ms = ping.inquiry.timeout_ms});
    Inquiry discovery{.discover = true};
    for (size_t i = 0; i < targets.size(); i++)
        if (!answers[i].s32(LNET_A_PING_ERROR) && ping.size)
            discovery.targets.push_back(targets[i]);
    collect_answers(discovery);
    return answers;
}

std::vector<Request> requests_of(const TimedPing &ping)
{
    if (!ping.all_paths && !ping.via && !ping.size)
        return requests_of(ping.inquiry);

    const std::vector<Attributes> answers = get_to_know(ping);
    WayFinder finder(ping.inquiry.source, ping.via);
    std::vector<Request> requests;
    for (size_t i = 0; const lnet_nid &target : ping.inquiry.targets) {
        const Nids told = answers[i++].nids(LNET_A_PING_NIDS);
        for (const Way &way : finder.ways_to(!ping.all_paths ? Nids{target}
                                             : told.empty()  ? finder.known_nids(target)
                                                             : told)) {
            requests.push_back(way.ping(ping.inquiry.timeout_ms));
            if (ping.size)
                requests.back().u32(LNET_A_PING_SIZE, ping.size);
        }
        if (requests.size() > max_inquiry_targets)
            throw Failure{E2BIG, "there are more than 65536 paths"};
    }
    return requests;
}

void describe_ends(Node &item, const Attributes &request)
{
    if (request.has(LNET_A_PING_SOURCE))
        item.text("from", nid_text(request.nid(LNET_A_PING_SOURCE)));
    if (request.has(LNET_A_PING_VIA) &&
        request.bytes(LNET_A_PING_VIA) != request.bytes(LNET_A_PING_TARGET))
        item.text("via", nid_text(request.nid(LNET_A_PING_VIA)));
    item.text("to", nid_text(request.nid(LNET_A_PING_TARGET)));
}

} // namespace

void Timing::describe(Node &item) const
{
    item.number("sent", sent).number("answered", answered);
    if (answered)
        item.decimal("least ms", least_us / 1e3, 3)
            .decimal("mean ms", double(total_us) / answered / 1e3, 3)
            .decimal("most ms", most_us / 1e3, 3);
    if (error)
        item.text("error", error == EOPNOTSUPP ? "the node has not said that it takes --size"
                                               : strerror(error));
}

std::vector<Timing> time_pings(const std::vector<Request> &pings, uint32_t count)
{
    std::vector<Timing> timings(pings.size());
    for (uint32_t round = 0; round < count; round++)
        for (size_t i = 0; const Attributes &answer : ask_all(pings))
            note(timings[i++], answer);
    return timings;
}

int run_timed_ping(const TimedPing &ping)
{
    const std::vector<Request> requests = requests_of(ping);
    const std::vector<Timing> timings = time_pings(requests, ping.count);

    Node root;
    Node &list = root.list("ping");
    for (size_t i = 0; i < requests.size(); i++) {
        Node &item = list.item();
        describe_ends(item, Attributes(requests[i].payload()));
        timings[i].describe(item);
    }
    print(root, Layout::compact);
    return std::ranges::any_of(timings, &Timing::error) ? status_failed : 0;
}

} // namespace lnetctl
