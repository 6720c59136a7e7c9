// SPDX-License-Identifier: GPL-2.0
// What is wrong with the running configuration, and what to do about it. It sends nothing.
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/model/source_routing.hpp"

namespace lnetctl {
namespace {

class Doctor {
public:
    explicit Doctor(Socket &socket)
        : nis_(read_nis(socket)), peers_(read_peers(socket, 1)), routes_(read_routes(socket)),
          rules_(read_rules(socket))
    {
    }

    Node examine()
    {
        for (const Attributes &ni : nis_)
            if (ni.has(LNET_A_NI_INTERFACE))
                examine_ni(ni);
        for (const Route &route : routes_)
            if (!route.up)
                note(route_name(route) + " is down: " + route.reason,
                     "try `lnetctl ping " + nid_text(route.gateway) +
                         "`, then `lnetctl routing show` and `lnetctl net show` on the gateway");
        for (size_t index = 0; index < rules_.size(); index++)
            examine_rule(index);
        for (const Peer &peer : peers_)
            examine_peer(peer);
        return std::move(findings_);
    }

private:
    void note(const std::string &problem, const std::string &remedy)
    {
        findings_.item().text("problem", problem).text("remedy", remedy);
    }

    void examine_ni(const Attributes &ni)
    {
        const NiSpec spec = spec_of(ni);
        const std::string name = nid_text(*spec.nid) + " (" + spec.interface + ")";
        const int32_t health = ni.nest(LNET_A_NI_HEALTH).s32(LNET_A_HEALTH_VALUE);
        if (ni.has(LNET_A_NI_LINK_FAILED))
            note(name + " has lost its link or its address",
                 "check the cable, and `ip address show " + spec.interface + "`");
        else if (health < LNET_HEALTH_MAX)
            note(name + " has health " + std::to_string(health),
                 "check its switch port; `lnetctl monitor` gives the cause of each failure");

        for (const HostAddress &address : addresses_) {
            if (!is_on(address, spec.interface) || !same_address(address.nid, *spec.nid) ||
                !shares_subnet(address, addresses_))
                continue;
            const std::string shares = name + " shares its subnet with another interface, and ";
            const std::string remedy = "run `lnetctl setup-mrrouting`";
            if (!has_source_rule(address))
                note(shares + "no rule keeps its packets on its own", remedy);
            else if (answers_arp_for_others(address))
                note(shares + "answers ARP for it", remedy);
        }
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
            note("rule " + std::to_string(index) + " does nothing: --" + key + " " + pattern->text +
                     " matches no " + sort,
                 "correct it, unless the " + std::string(sort) +
                     " is still to come; `lnetctl udsp del --idx " + std::to_string(index) +
                     "` removes it");
        }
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
            if (health < LNET_HEALTH_MAX)
                note(name + " has " + nid_text(nid) + ", which is failing: its health is " +
                         std::to_string(health),
                     "mend the path to it; or, if this node cannot reach that address, give the "
                     "peer's interface a net of its own");
        }
        if (!reachable)
            note(name + " has no NID on a local or routed net",
                 "add an NI with `lnetctl net add`, or a route with `lnetctl route add`");
    }

    const std::vector<Attributes> nis_;
    const std::vector<Peer> peers_;
    const std::vector<Route> routes_;
    const std::vector<Rule> rules_;
    const std::vector<HostAddress> addresses_ = host_addresses();
    Node findings_ = Node::new_list();
};

int doctor(const Arguments &)
{
    Socket socket;
    Node findings = Doctor(socket).examine();
    const bool healthy = findings.empty();
    print(Node().add("findings", std::move(findings)), Layout::compact);
    return healthy ? 0 : 1;
}

const Commands commands{
    {.name = "doctor",
     .run = doctor,
     .summary = "Look for trouble, and suggest remedies\nThe exit status is 1 if it finds any.",
     .errors = {"show", "doctor"}},
};

} // namespace
} // namespace lnetctl
