// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/node.hpp"

#include <algorithm>
#include <set>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/doctor/paths.hpp"
#include "utils/lnetctl/doctor/rules.hpp"
#include "utils/lnetctl/model/source_routing.hpp"

namespace lnetctl {
namespace {

class Doctor {
public:
    Doctor(const Snapshot &node, const Verdicts &verdicts)
        : node_(node), verdicts_(verdicts), nis_(node.nis), peers_(node.peers), routes_(node.routes)
    {
    }

    // Causes come before what follows from them, which is then left out.
    Findings examine()
    {
        if (nis_.size() == 1)
            note({Severity::error,
                  Code::no_interface,
                  {},
                  "this node has no interface but 0@lo",
                  "add one with `lnetctl net add`, or `lnetctl import` the node's file"});
        for (const Attributes &ni : nis_)
            examine_link(ni);
        for (const Drain &drain : node_.drains)
            note_drain(drain);
        examine_paths();
        for (const Attributes &ni : nis_)
            if (ni.has(LNET_A_NI_INTERFACE))
                examine_ni(ni);
        for (const Route &route : routes_)
            examine_route(route);
        for (Finding &finding : examine_rules(node_))
            note(std::move(finding));
        examine_drops();
        for (const Peer &peer : peers_)
            examine_peer(peer);
        return std::move(findings_);
    }

private:
    void note(Finding finding) { findings_.push_back(std::move(finding)); }

    void blame(Finding finding)
    {
        blamed_.insert(finding.parts.begin(), finding.parts.end());
        note(std::move(finding));
    }

    static std::string nid_of(const Attributes &ni) { return nid_text(ni.nid(LNET_A_NI_NID)); }

    static std::string name_of(const Attributes &ni)
    {
        return nid_of(ni) + " (" + ni.text(LNET_A_NI_INTERFACE) + ")";
    }

    void examine_link(const Attributes &ni)
    {
        if (ni.has(LNET_A_NI_LINK_FAILED))
            blame({Severity::error,
                   Code::link_down,
                   {nid_of(ni)},
                   name_of(ni) + " has lost its link or its address",
                   "check the cable, and `ip address show " + ni.text(LNET_A_NI_INTERFACE) + "`"});
    }

    void note_drain(const Drain &drain)
    {
        const bool routing = drain.kind == Drain::Kind::routing;
        const std::string part = routing ? "routing" : nid_text(drain.nid);
        blame({Severity::notice,
               Code::drained,
               {part},
               drain.name() + " is drained",
               std::string("`lnetctl restore ") + (routing ? "--" : "--nid ") + part +
                   "` brings it back"});
    }

    FarSides far_sides() const
    {
        FarSides sides;
        for (const Peer &peer : peers_)
            for (const lnet_nid &nid : peer.spec.nids)
                if (!routes_.empty() && !is_local(lnet_nid_net(&nid)))
                    sides[nid_text(peer.spec.primary)].push_back(nid_text(nid));
        return sides;
    }

    void examine_paths()
    {
        const std::vector<Path> paths = paths_in_service(node_);
        for (Finding &finding : locate_faults(paths, verdicts_, far_sides()))
            blame(std::move(finding));
        for (const Path &path : paths)
            if (path.state == LNET_PATH_DEAD)
                on_dead_paths_.insert({path.source, path.gateway, path.destination});
    }

    bool is_explained(const std::string &nid) const
    {
        return blamed_.contains(nid) || on_dead_paths_.contains(nid);
    }

    // Whether it is a local net, and all our NIs there are blamed.
    bool is_cut_off(uint32_t net) const
    {
        bool local = false;
        for (const Attributes &ni : nis_) {
            if (const lnet_nid nid = ni.nid(LNET_A_NI_NID); lnet_nid_net(&nid) != net)
                continue;
            if (!blamed_.contains(nid_of(ni)))
                return false;
            local = true;
        }
        return local;
    }

    void examine_ni(const Attributes &ni)
    {
        const int32_t health = ni.nest(LNET_A_NI_HEALTH).s32(LNET_A_HEALTH_VALUE);
        if (!is_explained(nid_of(ni)) && health < LNET_HEALTH_MAX)
            blame({Severity::error,
                   Code::failing,
                   {nid_of(ni)},
                   name_of(ni) + " has health " + std::to_string(health),
                   "check its switch port; `lnetctl monitor` gives the cause of each failure",
                   {},
                   {},
                   false});
        else if (!is_explained(nid_of(ni)) && !ni.has(LNET_A_NI_UP))
            blame({Severity::error,
                   Code::net_unused,
                   {nid_of(ni)},
                   "nobody pings this router on the net of " + name_of(ni) +
                       ", so it reports that side as down",
                   "check the cable, and that the nodes on that net have routes through it",
                   {},
                   {},
                   false});
        examine_subnet(ni);
    }

    void examine_subnet(const Attributes &ni)
    {
        const NiSpec spec = spec_of(ni);
        for (const HostAddress &address : addresses_) {
            if (!is_on(address, spec.interface) || !same_address(address.nid, *spec.nid) ||
                !shares_subnet(address, addresses_))
                continue;
            const char *trouble = !has_source_rule(address) ? "no rule keeps its packets on its own"
                                  : answers_arp_for_others(address) ? "answers ARP for it"
                                                                    : nullptr;
            if (trouble)
                note({Severity::warning,
                      Code::shared_subnet,
                      {nid_of(ni)},
                      name_of(ni) + " shares its subnet with another interface, and " + trouble,
                      "run `lnetctl setup-mrrouting`"});
        }
    }

    void examine_route(const Route &route)
    {
        if (route.up)
            return;
        const std::string gateway = nid_text(route.gateway);
        const bool has_spare = std::ranges::any_of(
            routes_, [&](const Route &other) { return other.up && other.net == route.net; });
        if (!has_spare || !(blamed_.contains(gateway) || is_cut_off(lnet_nid_net(&route.gateway))))
            note({has_spare ? Severity::warning : Severity::error,
                  Code::route_down,
                  {gateway, net_text(route.net)},
                  route_name(route) + " is down: " + route.reason,
                  "try `lnetctl ping " + gateway + "`, then `lnetctl doctor` on the gateway",
                  {},
                  uint64_t(std::max<time_t>(time(nullptr) - route.since, 0)) * 1'000'000,
                  false});
        on_dead_paths_.insert(gateway);
    }

    void examine_drops()
    {
        for (const auto &[count, name] :
             {std::pair{node_.drop_rules.size(), "drop"}, {node_.delay_rules.size(), "delay"}})
            if (count)
                note({Severity::error,
                      Code::fault_rule,
                      {name},
                      std::string("fault rules are armed, and ") + name + " messages on purpose",
                      std::string("`lnetctl fault ") + name + " del --all` removes them",
                      std::string("`lnetctl fault ") + name + " show` lists " +
                          std::to_string(count)});

        const NamedValue *arrivals = find_value(node_.counters, "asymmetric_arrivals");
        const NamedValue *drops = find_value(node_.counters, "asymmetric_drops");
        if (drops && drops->number)
            note({Severity::warning,
                  Code::asymmetric,
                  {},
                  "messages were dropped, since they came by a gateway that no route back names",
                  "add the route, or turn drop_asym_route off; then run `lnetctl stats reset`",
                  "asymmetric_drops is " + std::to_string(drops->number)});
        else if (arrivals && arrivals->number)
            note({Severity::notice,
                  Code::asymmetric,
                  {},
                  "requests have come by a gateway that no route back names",
                  "`lnetctl check` of the site's files names the route to add; then run `lnetctl "
                  "stats reset`",
                  "asymmetric_arrivals is " + std::to_string(arrivals->number)});
    }

    bool is_local(uint32_t net) const
    {
        for (const Attributes &ni : nis_)
            if (const lnet_nid nid = ni.nid(LNET_A_NI_NID); lnet_nid_net(&nid) == net)
                return true;
        return false;
    }

    bool reaches(uint32_t net) const
    {
        return is_local(net) || std::ranges::count(routes_, net, &Route::net);
    }

    void examine_peer(const Peer &peer)
    {
        const std::string name = "peer " + nid_text(peer.spec.primary);
        bool reachable = false;
        for (size_t i = 0; i < peer.nis.size(); i++) {
            const lnet_nid &nid = peer.spec.nids[i];
            const int32_t health = peer.nis[i].nest(LNET_A_PEER_HEALTH).s32(LNET_A_HEALTH_VALUE);
            if (!reaches(lnet_nid_net(&nid)))
                continue;
            reachable = true;
            if (health < LNET_HEALTH_MAX && !is_explained(nid_text(nid)) &&
                !is_cut_off(lnet_nid_net(&nid)))
                note({.severity = Severity::warning,
                      .code = Code::failing,
                      .parts = {nid_text(nid)},
                      .problem = name + " has " + nid_text(nid) +
                                 ", which is failing, or drained there: its health is " +
                                 std::to_string(health),
                      .remedy = "mend the path to it; or, if this node cannot reach that address, "
                                "give the peer's interface a net of its own",
                      .certain = false});
        }
        // Routers further along a chain make themselves known from nets that need no route.
        if (!reachable && (!peer.spec.learnt || peer.spec.locked))
            note({Severity::notice,
                  Code::unreachable,
                  {nid_text(peer.spec.primary)},
                  name + " has no NID on a local or routed net",
                  "add an NI with `lnetctl net add`, or a route with `lnetctl route add`"});
    }

    const Snapshot &node_;
    const Verdicts &verdicts_;
    const std::vector<Attributes> &nis_;
    const std::vector<Peer> &peers_;
    const std::vector<Route> &routes_;
    const std::vector<HostAddress> addresses_ = host_addresses();
    std::set<std::string> blamed_, on_dead_paths_; // NIDs
    Findings findings_;
};

} // namespace

std::vector<Path> paths_in_service(const Snapshot &node)
{
    std::set<std::string> out;
    for (const Attributes &ni : node.nis)
        if (ni.has(LNET_A_NI_LINK_FAILED))
            out.insert(nid_text(ni.nid(LNET_A_NI_NID)));
    for (const Drain &drain : node.drains)
        out.insert(nid_text(drain.nid));

    std::vector<Path> paths = node.paths;
    std::erase_if(paths, [&](const Path &path) {
        return out.contains(path.source) || out.contains(path.gateway) ||
               out.contains(path.destination);
    });
    return paths;
}

Findings examine_node(const Snapshot &node, const Verdicts &verdicts)
{
    return Doctor(node, verdicts).examine();
}

} // namespace lnetctl
