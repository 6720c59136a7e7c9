// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/node.hpp"

#include <algorithm>
#include <set>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/doctor/paths.hpp"
#include "utils/lnetctl/model/source_routing.hpp"

namespace lnetctl {
namespace {

class Doctor {
public:
    explicit Doctor(Socket &socket)
        : socket_(socket), nis_(read_nis(socket)), peers_(read_peers(socket, 1)),
          routes_(read_routes(socket)), rules_(read_rules(socket))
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
        examine_paths();
        for (const Attributes &ni : nis_)
            if (ni.has(LNET_A_NI_INTERFACE))
                examine_ni(ni);
        for (const Route &route : routes_)
            examine_route(route);
        for (size_t index = 0; index < rules_.size(); index++)
            examine_rule(index);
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

    void examine_paths()
    {
        std::vector<PathFacts> paths = read_path_facts(socket_);
        std::erase_if(paths, [&](const PathFacts &path) { return blamed_.contains(path.source); });
        for (Finding &finding : locate_faults(paths))
            blame(std::move(finding));
        for (const PathFacts &path : paths)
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
                   "check its switch port; `lnetctl monitor` gives the cause of each failure"});
        else if (!is_explained(nid_of(ni)) && !ni.has(LNET_A_NI_UP))
            blame({Severity::error,
                   Code::net_unused,
                   {nid_of(ni)},
                   "nobody pings this router on the net of " + name_of(ni) +
                       ", so it reports that side as down",
                   "check the cable, and that the nodes on that net have routes through it"});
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
                  uint64_t(std::max<time_t>(time(nullptr) - route.since, 0)) * 1'000'000});
        on_dead_paths_.insert(gateway);
    }

    bool matches_something(udsp_field field, const udsp_pattern &pattern) const
    {
        if (field == UDSP_SRC) {
            for (const Attributes &ni : nis_)
                if (const lnet_nid nid = ni.nid(LNET_A_NI_NID); udsp_pattern_covers(&pattern, &nid))
                    return true;
            return false;
        }
        for (const Peer &peer : peers_)
            for (const lnet_nid &nid : peer.spec.nids)
                if (udsp_pattern_covers(&pattern, &nid) && (field != UDSP_RTE || is_gateway(peer)))
                    return true;
        return false;
    }

    bool is_gateway(const Peer &peer) const
    {
        for (const Route &route : routes_)
            if (without({route.gateway}, peer.spec.nids).empty())
                return true;
        return false;
    }

    void examine_rule(size_t index)
    {
        for (const auto &[field, key] : selection_fields) {
            const udsp_pattern *pattern = rules_[index].plain().pattern[field];
            if (!pattern || matches_something(field, *pattern))
                continue;
            const char *sort = field == UDSP_SRC   ? "local NI"
                               : field == UDSP_RTE ? "gateway"
                                                   : "known peer";
            note({Severity::notice,
                  Code::rule_unmatched,
                  {pattern->text},
                  "rule " + std::to_string(index) + " does nothing: --" + key + " " +
                      pattern->text + " matches no " + sort,
                  "correct it, unless the " + std::string(sort) +
                      " is still to come; `lnetctl udsp del --idx " + std::to_string(index) +
                      "` removes it"});
        }
    }

    void examine_drops()
    {
        for (const auto &[kind, name] :
             {std::pair{LNET_RULE_DROP, "drop"}, {LNET_RULE_DELAY, "delay"}})
            if (const size_t count = read_rules(socket_, kind).size())
                note({Severity::error,
                      Code::fault_rule,
                      {name},
                      std::string("fault rules are armed, and ") + name + " messages on purpose",
                      std::string("`lnetctl fault ") + name + " del --all` removes them",
                      std::string("`lnetctl fault ") + name + " show` lists " +
                          std::to_string(count)});

        const std::vector<NamedValue> counters =
            socket_.call(Request(LNET_CMD_STATS_GET), "cannot read the counters")
                .values(LNET_A_LIST_VALUE);
        if (const NamedValue *drops = find_value(counters, "asymmetric_drops");
            drops && drops->number)
            note({Severity::warning,
                  Code::asymmetric,
                  {},
                  "messages were dropped, since they came by a gateway that no route back names",
                  "add the route, or turn drop_asym_route off; then run `lnetctl stats reset`",
                  "asymmetric_drops is " + std::to_string(drops->number)});
    }

    bool reaches(uint32_t net) const
    {
        for (const Attributes &ni : nis_)
            if (const lnet_nid nid = ni.nid(LNET_A_NI_NID); lnet_nid_net(&nid) == net)
                return true;
        for (const Route &route : routes_)
            if (route.net == net)
                return true;
        return false;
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
                                 ", which is failing: its health is " + std::to_string(health),
                      .remedy = "mend the path to it; or, if this node cannot reach that address, "
                                "give the peer's interface a net of its own",
                      .certain = false});
        }
        if (!reachable)
            note({Severity::notice,
                  Code::unreachable,
                  {nid_text(peer.spec.primary)},
                  name + " has no NID on a local or routed net",
                  "add an NI with `lnetctl net add`, or a route with `lnetctl route add`"});
    }

    Socket &socket_;
    const std::vector<Attributes> nis_;
    const std::vector<Peer> peers_;
    const std::vector<Route> routes_;
    const std::vector<Rule> rules_;
    const std::vector<HostAddress> addresses_ = host_addresses();
    std::set<std::string> blamed_, on_dead_paths_; // NIDs
    Findings findings_;
};

} // namespace

Findings examine_node(Socket &socket)
{
    return Doctor(socket).examine();
}

} // namespace lnetctl
