// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/ways.hpp"

#include <algorithm>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"

namespace lnetctl {

using Nids = std::vector<lnet_nid>;

Request Way::ping(uint32_t timeout_ms) const
{
    return Request(LNET_CMD_PING)
        .nid(LNET_A_PING_TARGET, to)
        .nid(LNET_A_PING_SOURCE, from)
        .nid(LNET_A_PING_VIA, hop)
        .u32(LNET_A_PING_TIMEOUT_MS, timeout_ms);
}

WayFinder::WayFinder(std::optional<lnet_nid> source, std::optional<lnet_nid> via)
    : source_(source), via_(via), nis_(read_ni_specs(socket_)), routes_(read_routes(socket_))
{
}

std::vector<Way> WayFinder::ways_to(const Nids &nids)
{
    std::vector<Way> ways;
    for (const lnet_nid &to : nids)
        for (const lnet_nid &hop : hops_to(to))
            for (const NiSpec &ni : nis_)
                if (ni.net == lnet_nid_net(&hop) &&
                    (!source_ || lnet_nid_equal(&*source_, &*ni.nid)))
                    ways.push_back({*ni.nid, hop, to});
    if (ways.empty())
        throw Failure{EHOSTUNREACH, "no path leads to " + nid_text(nids.at(0)) +
                                        (via_ || source_ ? " that way" : "")};
    return ways;
}

const Nids &WayFinder::known_nids(const lnet_nid &nid)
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

Nids WayFinder::hops_to(const lnet_nid &to)
{
    const uint32_t net = lnet_nid_net(&to);
    Nids hops;

    if (std::ranges::any_of(nis_, [&](const NiSpec &ni) { return ni.net == net; }))
        return via_ ? Nids{} : Nids{to};
    for (const Route &route : routes_)
        if (route.net == net)
            for (const lnet_nid &hop : without(known_nids(route.gateway), hops))
                if (!via_ || lnet_nid_equal(&hop, &*via_))
                    hops.push_back(hop);
    return hops;
}

} // namespace lnetctl
