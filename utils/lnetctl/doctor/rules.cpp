// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/rules.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include <udsp/table.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/config.hpp"

namespace lnetctl {
namespace {

using Nids = std::vector<lnet_nid>;

bool covers_any(const udsp_pattern *pattern, const Nids &nids)
{
    return std::ranges::any_of(
        nids, [&](const lnet_nid &nid) { return udsp_pattern_covers(pattern, &nid); });
}

// Asks the selector's own functions which rule speaks for each NID that the node knows.
class Examiner {
public:
    explicit Examiner(const Snapshot &node) : node_(node)
    {
        std::set<std::string> named;
        for (const Attributes &ni : node.nis)
            if (ni.has(LNET_A_NI_INTERFACE))
                local_.push_back(ni.nid(LNET_A_NI_NID));
        for (const Route &route : node.routes)
            named.insert(key_of(route.gateway));
        for (const Peer &peer : node.peers) {
            const Nids &nids = peer.spec.nids;
            remote_.insert(remote_.end(), nids.begin(), nids.end());
            if (std::ranges::any_of(
                    nids, [&](const lnet_nid &nid) { return named.contains(key_of(nid)); }))
                gateways_.insert(gateways_.end(), nids.begin(), nids.end());
        }
        for (const Rule &rule : node.rules)
            plain_.push_back(&rule.plain());
    }

    Findings run()
    {
        for (index_ = 0; index_ < plain_.size(); index_++) {
            const udsp_shape shape = udsp_shape_of(&rule());
            if (!matches())
                continue;
            if (shape == UDSP_SHAPE_SOURCE || shape == UDSP_SHAPE_TARGET)
                examine_priority(shape == UDSP_SHAPE_SOURCE ? UDSP_SRC : UDSP_DST);
            else if (shape == UDSP_SHAPE_PAIR)
                examine_pair();
            else if (shape == UDSP_SHAPE_GATEWAY)
                examine_gateways();
        }
        return std::move(findings_);
    }

private:
    const udsp_rule &rule() const { return *plain_[index_]; }
    udsp_rules all() const { return {.rule = plain_.data(), .count = uint32_t(plain_.size())}; }
    udsp_tier tier() const { return rule().portals ? UDSP_SPECIFIC : UDSP_GENERAL; }

    const Nids &nids_of(udsp_field field) const
    {
        return field == UDSP_SRC ? local_ : field == UDSP_RTE ? gateways_ : remote_;
    }

    std::vector<uint32_t> portals() const
    {
        std::vector<uint32_t> named;
        for (uint64_t left = rule().portals; left; left &= left - 1)
            named.push_back(std::countr_zero(left));
        return named.empty() ? std::vector<uint32_t>{LNET_PORTALS} : named;
    }

    void note(Code code, const std::string &part, const std::string &problem,
              const std::string &remedy)
    {
        const std::string &name = node_.rules[index_].name();
        findings_.push_back({Severity::notice,
                             code,
                             {name.empty() ? part : name},
                             "rule " + std::to_string(index_) + " " + problem,
                             remedy});
    }

    void note_shadow(const udsp_pattern *pattern, uint16_t earlier)
    {
        note(Code::rule_shadowed, pattern->text,
             "does nothing: rule " + std::to_string(earlier) +
                 " comes first for all that it matches",
             "`lnetctl udsp move --idx " + std::to_string(index_) + " --to " +
                 std::to_string(earlier) + "` lets it speak");
    }

    bool matches()
    {
        bool all_match = true;
        for (const auto &[field, key] : selection_fields) {
            const udsp_pattern *pattern = rule().pattern[field];
            if (!pattern || covers_any(pattern, nids_of(field)))
                continue;
            const std::string sort = field == UDSP_SRC   ? "local NI"
                                     : field == UDSP_RTE ? "gateway"
                                                         : "known peer";
            note(Code::rule_unmatched, pattern->text,
                 std::string("does nothing: --") + key + " " + pattern->text + " matches no " +
                     sort,
                 "correct it, unless the " + sort + " is still to come; `lnetctl udsp del --idx " +
                     std::to_string(index_) + "` removes it");
            all_match = false;
        }
        return all_match;
    }

    void examine_priority(udsp_field side)
    {
        const udsp_pattern *pattern = rule().pattern[side];
        const udsp_rules rules = all();
        uint16_t latest = 0;

        for (const lnet_nid &nid : nids_of(side)) {
            for (const uint32_t portal :
                 udsp_pattern_covers(pattern, &nid) ? portals() : std::vector<uint32_t>{}) {
                const udsp_priority_rules found = udsp_find_priorities(&rules, side, &nid, portal);
                if (udsp_pattern_names_net(pattern, lnet_nid_net(&nid)))
                    latest = std::max(latest, found.net[tier()]);
                if (udsp_pattern_names_nid(pattern, &nid))
                    latest = std::max(latest, found.nid[tier()]);
            }
            if (latest >= index_)
                break;
        }
        if (latest < index_)
            note_shadow(pattern, latest);
        else if (!has_rival(side))
            note(
                Code::rule_idle, pattern->text,
                "changes nothing: it leaves no other interface or net to prefer this to",
                "a NID's priority counts only within its net; to prefer a net, name the net alone");
    }

    // Whether @nid, which the rule covers, could be chosen over @other because of it.
    bool outranks(const udsp_pattern *pattern, const lnet_nid &nid, const lnet_nid &other) const
    {
        const uint32_t net = lnet_nid_net(&nid), other_net = lnet_nid_net(&other);
        if (udsp_pattern_names_net(pattern, net) && !udsp_pattern_names_net(pattern, other_net))
            return true;
        return udsp_pattern_names_nid(pattern, &nid) && !udsp_pattern_names_nid(pattern, &other) &&
               (net == other_net || rule().portals);
    }

    bool has_rival_among(const udsp_pattern *pattern, const Nids &nids) const
    {
        for (const lnet_nid &nid : nids)
            if (udsp_pattern_covers(pattern, &nid))
                for (const lnet_nid &other : nids)
                    if (outranks(pattern, nid, other))
                        return true;
        return false;
    }

    // A rule that covers all may still rank them below what an earlier one has named.
    bool has_rival(udsp_field side) const
    {
        const udsp_pattern *pattern = rule().pattern[side];
        for (uint32_t earlier = 0; earlier < index_; earlier++)
            if (plain_[earlier]->pattern[side] && udsp_rule_has(plain_[earlier], UDSP_PRIORITY) &&
                std::ranges::all_of(nids_of(side), [&](const lnet_nid &nid) {
                    return udsp_pattern_covers(pattern, &nid);
                }))
                return true;
        if (side == UDSP_SRC)
            return has_rival_among(pattern, local_);
        return has_rival_among(pattern, gateways_) ||
               std::ranges::any_of(node_.peers, [&](const Peer &peer) {
                   return has_rival_among(pattern, peer.spec.nids);
               });
    }

    void examine_pair()
    {
        const udsp_rules rules = all();
        std::vector<udsp_end> ends;
        std::optional<uint16_t> earlier;

        for (const lnet_nid &nid : local_)
            ends.push_back({.is = {&nid}});
        for (const lnet_nid &nid : remote_) {
            if (!udsp_pattern_covers(rule().pattern[UDSP_DST], &nid))
                continue;
            for (const uint32_t portal : portals()) {
                const uint16_t found = udsp_find_pair_rule(&rules, &nid, ends.data(),
                                                           uint32_t(ends.size()), portal, tier());
                if (found == index_)
                    return;
                if (found < index_)
                    earlier = found;
            }
        }
        if (earlier)
            note_shadow(rule().pattern[UDSP_DST], *earlier);
        else
            note(Code::rule_idle, rule().pattern[UDSP_DST]->text,
                 "changes nothing: its two ends are on different local nets",
                 "pair NIDs of one net");
    }

    void examine_gateways()
    {
        const udsp_pattern *pattern = rule().pattern[UDSP_DST];
        const auto is_left_out = [&](const lnet_nid &nid) {
            return std::ranges::count(node_.routes, lnet_nid_net(&nid), &Route::net) &&
                   std::ranges::none_of(plain_, [&](const udsp_rule *any) {
                       return any->pattern[UDSP_RTE] &&
                              udsp_pattern_covers(any->pattern[UDSP_DST], &nid);
                   });
        };

        if (udsp_rule_has(&rule(), UDSP_WHOLE_PEER))
            return;
        for (const Peer &peer : node_.peers) {
            const Nids &nids = peer.spec.nids;
            const auto other =
                covers_any(pattern, nids) ? std::ranges::find_if(nids, is_left_out) : nids.end();
            if (other != nids.end())
                return note(Code::rule_partial, pattern->text,
                            "leaves out " + nid_text(*other) +
                                ", so some messages to that peer take other gateways",
                            "add it again with --whole-peer");
        }
    }

    const Snapshot &node_;
    Nids local_, remote_, gateways_;
    std::vector<const udsp_rule *> plain_;
    uint32_t index_ = 0;
    Findings findings_;
};

} // namespace

Findings examine_rules(const Snapshot &node)
{
    return node.rules.empty() ? Findings{} : Examiner(node).run();
}

} // namespace lnetctl
