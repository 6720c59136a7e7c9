// SPDX-License-Identifier: GPL-2.0
#include <unordered_set>

#include <udsp/selection.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

Failure conflict(const std::string &name)
{
    return {EEXIST, "cannot add " + name + ": it is configured differently; `lnetctl apply` " +
                        "changes what is running"};
}

std::optional<uint32_t> index_of(const Rule &rule, const std::vector<Rule> &rules)
{
    for (uint32_t i = 0; i < rules.size(); i++)
        if (rule.name().empty() ? rules[i].acts_as(rule) : rules[i] == rule)
            return i;
    return std::nullopt;
}

} // namespace

std::string rule_name(const Rule &rule)
{
    std::string name = rule.name().empty() ? "the rule" : "the rule --name " + rule.name();
    for (const auto &[field, key] : selection_fields)
        if (const udsp_pattern *pattern = rule.plain().pattern[field])
            name += std::string(" --") + key + " " + pattern->text;
    if (char portals[UDSP_PORTALS_TEXT_SIZE]; rule.plain().portals)
        name += std::string(" --portal ") +
                udsp_portals_format(rule.plain().portals, portals, sizeof(portals));
    if (udsp_rule_has(&rule.plain(), UDSP_WHOLE_PEER))
        name += " --whole-peer";
    if (udsp_rule_has(&rule.plain(), UDSP_EXPEDITE))
        name += " --expedite";
    if (udsp_rule_has(&rule.plain(), UDSP_PRIORITY))
        name += " --priority " + std::to_string(rule.plain().argument[UDSP_PRIORITY]);
    return name;
}

void plan_settings(Transaction &plan, const std::vector<NamedValue> &wanted, const State &state)
{
    std::vector<NamedValue> changed, before;
    std::string what;
    for (const NamedValue &value : wanted) {
        const NamedValue *present = find_value(state.settings, value.name);
        if (present && present->number == value.number)
            continue;
        changed.push_back(value);
        what += (what.empty() ? "set " : ", ") + value.name + " to " +
                (names_portals(value.name) ? portal_set_text(value.number)
                                           : std::to_string(value.number));
    }
    // All of them, since changing one may change another.
    for (const NamedValue &value : state.settings)
        if (find_setting(value.name))
            before.push_back(value);
    if (!changed.empty())
        plan.add(what, settings_request(changed), {settings_request(before)});
}

// Settings govern the rest, and a peer must be whole before it becomes a gateway.
Transaction plan_import(const Config &config, const State &state, std::vector<Failure> &conflicts)
{
    Transaction plan;
    plan_settings(plan, config.settings, state);

    // Before any NI is up, or a message from one of them could make it known by one NID alone.
    const NamedValue *discovery = find_value(config.settings, "discovery");
    for (const PeerSpec &peer : peers_to_recall(
             config, discovery ? discovery->number : setting_value(state.settings, "discovery")))
        plan.add("add learnt peer " + nid_text(peer.primary), add_request(peer));

    for (const NiSpec &ni : config.nis) {
        const NiSpec *running = state.find_ni(ni);
        if (!running)
            plan.add("add LNet NI " + ni.name(), add_request(ni));
        else if (!same_net_tunables(ni, *running) || !changed_options(ni, *running).empty())
            conflicts.push_back(conflict("LNet NI " + ni.name()));
    }
    for (const PeerSpec &peer : config.peers) {
        const Peer *running = state.find_peer(peer.primary);
        if (!running || running->spec.learnt || !same_peer(peer, *running))
            plan.add("add peer " + nid_text(peer.primary), add_request(peer));
    }
    for (const Route &route : config.routes) {
        const Route *running = state.find_route(route);
        if (!running)
            plan.add("add " + route_name(route), add_by_nid_request(route));
        else if (running->hops != route.hops || running->priority != route.priority)
            conflicts.push_back(conflict(route_name(route)));
    }

    if (config.routing && *config.routing != state.routing.enabled)
        plan.add(*config.routing ? "turn routing on" : "turn routing off",
                 routing_request(*config.routing));
    if (config.tiny || config.small || config.large)
        plan.add("set the router's buffers",
                 buffers_request(config.tiny, config.small, config.large));
    for (const auto &[index, rule] : config.rules)
        if (!index_of(rule, state.rules))
            plan.add("add " + rule_name(rule), add_request(rule, index));
    return plan;
}

// What is already gone is passed over.
Transaction plan_removal(const Config &config, const State &state)
{
    Transaction plan;
    std::vector<Rule> rules = state.rules;
    for (const IndexedRule &wanted : config.rules) {
        if (const auto index = index_of(wanted.rule, rules)) {
            plan.add("del " + rule_name(wanted.rule), delete_rule_request(*index));
            rules.erase(rules.begin() + *index);
        }
    }
    if (config.routing.value_or(false) && state.routing.enabled)
        plan.add("turn routing off", routing_request(false));
    const auto reset = [](std::optional<uint32_t> count) { return count ? 0 : count; };
    if (config.tiny || config.small || config.large)
        plan.add("reset the router's buffers",
                 buffers_request(reset(config.tiny), reset(config.small), reset(config.large)));
    for (const Route &route : config.routes)
        if (state.find_route(route))
            plan.add("del " + route_name(route), delete_request(route));

    for (PeerSpec peer : config.peers) {
        if (peer.lists_primary)
            peer.nids.clear();
        peer.nids = without(peer.nids, {peer.primary});
        if (state.find_peer(peer.primary))
            plan.add("del peer " + nid_text(peer.primary), delete_request(peer, peer.locked));
    }
    std::unordered_set<const Peer *> forgotten;
    for (const PeerSpec &peer : config.learnt_peers)
        if (const Peer *running = state.find_peer(peer.primary);
            running && running->spec.learnt && forgotten.insert(running).second)
            plan.add("del peer " + nid_text(running->spec.primary),
                     delete_request({.primary = running->spec.primary}, false));
    for (const NiSpec &ni : config.nis)
        if (state.find_ni(ni))
            plan.add("del network " + ni.name(), delete_request(ni));

    std::vector<NamedValue> restored;
    for (const NamedValue &value : state.loaded_settings)
        if (find_value(config.settings, value.name))
            restored.push_back(value);
    plan_settings(plan, restored, state);
    return plan;
}

} // namespace lnetctl
