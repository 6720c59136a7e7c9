// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/timed_ping.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"

namespace lnetctl {
namespace {

using Nids = std::vector<lnet_nid>;

struct Path {
    std::optional<lnet_nid> from, hop;
    lnet_nid to;

    uint32_t answered = 0, least_us = UINT32_MAX, most_us = 0;
    uint64_t total_us = 0;
    int error = 0; // the last

    void note(const Attributes &answer)
    {
        const uint32_t us = answer.u32(LNET_A_PING_TIME_US);
        if (answer.s32(LNET_A_PING_ERROR)) {
            error = -answer.s32(LNET_A_PING_ERROR);
            return;
        }
        answered++;
        least_us = std::min(least_us, us);
        most_us = std::max(most_us, us);
        total_us += us;
    }
};

// Lists the paths that the node's NIs and routes allow.
class Finder {
public:
    explicit Finder(const TimedPing &ping)
        : ping_(ping), nis_(read_ni_specs(socket_)), routes_(read_routes(socket_))
    {
    }

    // @told: those of its NIDs that it has just given.
    void add_node(const lnet_nid &target, const Nids &told)
    {
        const size_t before = paths.size();
        for (const lnet_nid &to : !ping_.all_paths ? Nids{target}
                                  : told.empty()   ? known_nids(target)
                                                   : told)
            for (const lnet_nid &hop : hops_to(to))
                add_paths(hop, to);
        if (paths.size() == before)
            throw Failure{EHOSTUNREACH, "no path leads to " + nid_text(target) +
                                            (ping_.via || ping_.inquiry.source ? " that way" : "")};
    }

    std::vector<Path> paths;

private:
    const Nids &known_nids(const lnet_nid &nid)
    {
        Nids &nids = known_[key_of(nid)];
        if (nids.empty()) {
            try {
                nids = read_peers(socket_, 0, &nid).at(0).spec.nids;
            } catch (const Failure &) {
                nids = {nid};
            }
        }
        return nids;
    }

    Nids hops_to(const lnet_nid &to)
    {
        const uint32_t net = lnet_nid_net(&to);
        Nids hops;

        if (std::ranges::any_of(nis_, [&](const NiSpec &ni) { return ni.net == net; }))
            return ping_.via ? Nids{} : Nids{to};
        for (const Route &route : routes_)
            if (route.net == net)
                for (const lnet_nid &hop : without(known_nids(route.gateway), hops))
                    if (!ping_.via || lnet_nid_equal(&hop, &*ping_.via))
                        hops.push_back(hop);
        return hops;
    }

    void add_paths(const lnet_nid &hop, const lnet_nid &to)
    {
        const std::optional<lnet_nid> &source = ping_.inquiry.source;
        for (const NiSpec &ni : nis_)
            if (ni.net == lnet_nid_net(&hop) && (!source || lnet_nid_equal(&*source, &*ni.nid)))
                paths.push_back({.from = ni.nid, .hop = hop, .to = to});
        if (paths.size() > max_inquiry_targets)
            throw Failure{E2BIG, "there are more than 65536 paths"};
    }

    const TimedPing &ping_;
    Socket socket_;
    const std::vector<NiSpec> nis_;
    const std::vector<Route> routes_;
    std::map<std::string, Nids> known_;
};

std::vector<Path> paths_of(const TimedPing &ping)
{
    const Nids &targets = ping.inquiry.targets;
    if (!ping.all_paths && !ping.via && !ping.size) {
        std::vector<Path> paths;
        for (const lnet_nid &target : targets)
            paths.push_back({.from = ping.inquiry.source, .to = target});
        return paths;
    }

    // Discovery tells whether a node takes a payload. It has no timeout, so a ping goes first.
    const std::vector<Attributes> answers =
        collect_answers({.targets = targets, .timeout_ms = ping.inquiry.timeout_ms});
    Inquiry discovery{.discover = true};
    for (size_t i = 0; i < targets.size(); i++)
        if (!answers[i].s32(LNET_A_PING_ERROR) && ping.size)
            discovery.targets.push_back(targets[i]);
    collect_answers(discovery);

    Finder finder(ping);
    for (size_t i = 0; i < targets.size(); i++)
        finder.add_node(targets[i], answers[i].nids(LNET_A_PING_NIDS));
    return std::move(finder.paths);
}

Request request_for(const Path &path, const TimedPing &ping)
{
    Request request(LNET_CMD_PING);
    request.nid(LNET_A_PING_TARGET, path.to).u32(LNET_A_PING_TIMEOUT_MS, ping.inquiry.timeout_ms);
    if (path.from)
        request.nid(LNET_A_PING_SOURCE, *path.from);
    if (path.hop)
        request.nid(LNET_A_PING_VIA, *path.hop);
    if (ping.size)
        request.u32(LNET_A_PING_SIZE, ping.size);
    return request;
}

void describe(Node &item, const Path &path, uint32_t count)
{
    if (path.from)
        item.text("from", nid_text(*path.from));
    if (path.hop && !lnet_nid_equal(&*path.hop, &path.to))
        item.text("via", nid_text(*path.hop));
    item.text("to", nid_text(path.to)).number("sent", count).number("answered", path.answered);
    if (path.answered)
        item.decimal("least ms", path.least_us / 1e3, 3)
            .decimal("mean ms", double(path.total_us) / path.answered / 1e3, 3)
            .decimal("most ms", path.most_us / 1e3, 3);
    if (path.error)
        item.text("error", path.error == EOPNOTSUPP ? "the node has not said that it takes --size"
                                                    : strerror(path.error));
}

} // namespace

int run_timed_ping(const TimedPing &ping)
{
    std::vector<Path> paths = paths_of(ping);
    std::vector<Request> requests;
    requests.reserve(paths.size());
    for (const Path &path : paths)
        requests.push_back(request_for(path, ping));

    for (uint32_t round = 0; round < ping.count; round++)
        for (size_t i = 0; const Attributes &answer : ask_all(requests))
            paths[i++].note(answer);

    Node root;
    Node &list = root.list("ping");
    for (const Path &path : paths)
        describe(list.item(), path, ping.count);
    print(root, Layout::compact);
    return std::ranges::any_of(paths, &Path::error) ? status_failed : 0;
}

} // namespace lnetctl
