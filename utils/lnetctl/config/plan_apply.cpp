// SPDX-License-Identifier: GPL-2.0
#include <algorithm>
#include <unordered_set>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

// Works out what comes and goes, then lists the steps in an order that the kernel accepts.
class Planner {
public:
    Planner(const Config &config, const State &state) : config_(config), state_(state) {}

    Transaction plan()
    {
        compare_nis();
        compare_peers();

        plan_settings(plan_, wanted_settings(), state_);
        delete_routes();
        append(peer_deletions_);
        recall_peers();
        append(ni_steps_);
        append(peer_additions_);
        add_routes();
        change_rules();
        change_forwarding();
        return std::move(plan_);
    }

private:
    void append(const Transaction &part)
    {
        for (const Transaction::Step &step : part.steps())
            plan_.add(step.what, step.request, step.undo);
    }

    std::vector<NamedValue> wanted_settings() const
    {
        std::vector<NamedValue> wanted = state_.loaded_settings;
        for (NamedValue &value : wanted)
            if (const NamedValue *given = find_value(config_.settings, value.name))
                value.number = given->number;
        const NamedValue *sensitivity = find_value(wanted, "health_sensitivity");
        for (NamedValue &value : wanted)
            if (value.name == "retry_count" && sensitivity && !sensitivity->number)
                value.number = 0;
        return wanted;
    }

    void add_ni(NiSpec ni)
    {
        const NiSpec *replaced = state_.find_ni(ni);
        ni.drained = replaced && replaced->drained;
        ni_steps_.add("add LNet NI " + ni.name(), add_request(ni), {delete_request(ni)});
    }

    void delete_ni(const NiSpec &ni)
    {
        ni_steps_.add("del LNet NI " + ni.name(), delete_request(ni), {add_request(ni)});
    }

    // False if only adding it afresh would do.
    bool adjust_ni(const NiSpec &wanted, const NiSpec &running)
    {
        const std::vector<NamedValue> options = changed_options(wanted, running);
        std::string what = "change LNet NI " + wanted.name() + ":";
        for (const NamedValue &option : options) {
            if (!(option.flags & LNET_VALUE_LIVE))
                return false;
            what += " " + option.name + " " + std::to_string(option.number);
        }
        if (wanted.cpts != running.cpts &&
            (wanted.cpts || __builtin_popcountll(running.cpts) < int(state_.cpt_count)))
            return false;
        if (!options.empty())
            ni_steps_.add(what, options_request(running, options),
                          {options_request(running, running.present_values(options))});
        return true;
    }

    // New NIs come before old ones go wherever they can, so that the net stays up.
    void compare_nis()
    {
        // The NIs are then the module parameters' business.
        if (!(config_.blocks & block_net))
            return;

        std::unordered_set<uint32_t> retuned, staying;
        for (const NiSpec &wanted : config_.nis)
            for (const NiSpec &running : state_.nis)
                if (running.net == wanted.net && !same_net_tunables(wanted, running))
                    retuned.insert(wanted.net);

        std::unordered_set<const NiSpec *> kept;
        std::vector<const NiSpec *> late;
        for (const NiSpec &wanted : config_.nis) {
            const NiSpec *running = state_.find_ni(wanted);
            const bool clashes =
                running || state_.find_ni({.net = wanted.net, .interface = wanted.interface});
            if (retuned.contains(wanted.net) ||
                (clashes && !(running && adjust_ni(wanted, *running)))) {
                late.push_back(&wanted);
                continue;
            }
            staying.insert(wanted.net);
            if (running)
                kept.insert(running);
            else
                add_ni(wanted);
        }
        // Last first, so that undoing brings them back in their order.
        for (size_t i = state_.nis.size(); i--;) {
            if (kept.contains(&state_.nis[i]))
                continue;
            delete_ni(state_.nis[i]);
            if (!staying.contains(state_.nis[i].net))
                interrupted_nets_.insert(state_.nis[i].net);
        }
        for (const NiSpec *wanted : late)
            add_ni(*wanted);
    }

    void delete_peer(const Peer &peer)
    {
        if (!deleted_peers_.insert(&peer).second)
            return;
        std::vector<Request> undo;
        if (!peer.spec.learnt)
            undo.push_back(add_request(peer.spec));
        peer_deletions_.add("del peer " + nid_text(peer.spec.primary),
                            delete_request({.primary = peer.spec.primary}, true), undo);
        disturb(peer.spec.nids);
    }

    void disturb(const std::vector<lnet_nid> &nids)
    {
        for (const lnet_nid &nid : nids)
            disturbed_nids_.insert(key_of(nid));
    }

    void change_peer_nids(const PeerSpec &wanted, const Peer &running)
    {
        PeerSpec going = running.spec, coming = running.spec;
        going.nids = without(running.spec.nids, wanted.nids);
        coming.nids = without(wanted.nids, running.spec.nids);
        const auto name = [&](const PeerSpec &part) {
            std::string text;
            for (const lnet_nid &nid : part.nids)
                text += (text.empty() ? " " : ", ") + nid_text(nid);
            return text;
        };
        if (!going.nids.empty())
            peer_deletions_.add("del" + name(going) + " from peer " + nid_text(wanted.primary),
                                delete_request(going, false), {add_request(going)});
        if (!coming.nids.empty())
            peer_additions_.add("add" + name(coming) + " to peer " + nid_text(wanted.primary),
                                add_request(coming), {delete_request(coming, false)});
        disturb(going.nids);
    }

    // A discovered peer is left alone, unless the file says otherwise of one of its NIDs.
    void compare_peers()
    {
        std::unordered_set<const Peer *> kept;
        for (const PeerSpec &wanted : config_.peers) {
            const Peer *running = state_.find_peer(wanted.primary);
            const bool keeps_flags = running &&
                                     lnet_nid_equal(&wanted.primary, &running->spec.primary) &&
                                     wanted.multi_rail == running->spec.multi_rail &&
                                     (!wanted.locked || running->spec.locked);
            if (keeps_flags && !running->spec.learnt) {
                kept.insert(running);
                change_peer_nids(wanted, *running);
            } else if (running && running->spec.learnt && same_peer(wanted, *running)) {
                kept.insert(running);
                peer_additions_.add("add peer " + nid_text(wanted.primary), add_request(wanted),
                                    {flags_request(*running)});
            } else {
                peer_additions_.add("add peer " + nid_text(wanted.primary), add_request(wanted),
                                    {delete_request({.primary = wanted.primary}, true)});
            }
        }
        for (const PeerSpec &wanted : config_.peers)
            for (const lnet_nid &nid : wanted.nids)
                if (const Peer *owner = state_.find_peer(nid); owner && !kept.contains(owner))
                    delete_peer(*owner);
        for (const Peer &running : state_.peers)
            if (!running.spec.learnt && !kept.contains(&running))
                delete_peer(running);
    }

    void recall_peers()
    {
        const auto is_known = [&](const lnet_nid &nid) {
            return state_.find_peer(nid) && !disturbed_nids_.contains(key_of(nid));
        };
        const bool discovery = setting_value(wanted_settings(), "discovery");
        for (const PeerSpec &peer : peers_to_recall(config_, discovery))
            if (std::ranges::none_of(peer.nids, is_known))
                plan_.add("add learnt peer " + nid_text(peer.primary), add_request(peer),
                          {delete_request({.primary = peer.primary}, false)});
    }

    // Its gateway, or the net to it, has to go for a moment.
    bool is_disturbed(const Route &route) const
    {
        return disturbed_nids_.contains(key_of(route.gateway)) ||
               interrupted_nets_.contains(lnet_nid_net(&route.gateway));
    }

    void delete_routes()
    {
        std::unordered_set<std::string> wanted;
        for (const Route &route : config_.routes)
            wanted.insert(key_of(route));
        for (size_t i = state_.routes.size(); i--;) {
            const Route &route = state_.routes[i];
            if (!wanted.contains(key_of(route)) || is_disturbed(route))
                plan_.add("del " + route_name(route), delete_request(route),
                          {add_by_nid_request(route)});
        }
    }

    void add_routes()
    {
        for (const Route &route : config_.routes) {
            const Route *running = state_.find_route(route);
            if (!running || is_disturbed(route))
                plan_.add("add " + route_name(route), add_by_nid_request(route),
                          {delete_request(route)});
            else if (running->hops != route.hops || running->priority != route.priority)
                plan_.add("change " + route_name(route) + ": hop " + std::to_string(route.hops) +
                              ", priority " + std::to_string(route.priority),
                          set_request(route), {set_request(*running)});
        }
    }

    // A rule that stays keeps its counters.
    void change_rules()
    {
        std::vector<Rule> rules = state_.rules;
        const auto remove = [&](uint32_t index) {
            plan_.add("del " + rule_name(rules[index]), delete_rule_request(index),
                      {add_request(rules[index], index)});
            rules.erase(rules.begin() + index);
        };
        for (auto index = uint32_t(rules.size()); index--;) {
            bool is_wanted = false;
            for (const IndexedRule &wanted : config_.rules)
                is_wanted = is_wanted || wanted.rule == rules[index];
            if (!is_wanted)
                remove(index);
        }
        for (uint32_t index = 0; index < config_.rules.size(); index++) {
            const Rule &wanted = config_.rules[index].rule;
            if (index < rules.size() && rules[index] == wanted)
                continue;
            const auto later = uint32_t(std::ranges::find(rules, wanted) - rules.begin());
            if (later < rules.size()) {
                plan_.add("move " + rule_name(wanted) + " to index " + std::to_string(index),
                          move_rule_request(later, index), {move_rule_request(index, later)});
                rules.erase(rules.begin() + later);
            } else {
                plan_.add("add " + rule_name(wanted), add_request(wanted, index),
                          {delete_rule_request(index)});
            }
            rules.insert(rules.begin() + index, wanted);
        }
    }

    void change_forwarding()
    {
        const Routing &running = state_.routing;
        const bool enable = config_.routing.value_or(false);
        if (enable != running.enabled)
            plan_.add(enable ? "turn routing on" : "turn routing off", routing_request(enable),
                      {routing_request(!enable)});

        const auto differs = [](std::optional<uint32_t> wanted, const Pool &pool,
                                lnet_pool_kind kind) {
            return wanted && (*wanted ? *wanted : lnet_pool_default(kind)) != pool.buffers;
        };
        if (differs(config_.tiny, running.tiny, LNET_POOL_TINY) ||
            differs(config_.small, running.small, LNET_POOL_SMALL) ||
            differs(config_.large, running.large, LNET_POOL_LARGE))
            plan_.add("set the router's buffers",
                      buffers_request(config_.tiny, config_.small, config_.large));
    }

    const Config &config_;
    const State &state_;
    Transaction plan_, ni_steps_, peer_deletions_, peer_additions_;
    std::unordered_set<uint32_t> interrupted_nets_;
    std::unordered_set<std::string> disturbed_nids_;
    std::unordered_set<const Peer *> deleted_peers_;
};

} // namespace

Transaction plan_apply(const Config &config, const State &state)
{
    return Planner(config, state).plan();
}

} // namespace lnetctl
