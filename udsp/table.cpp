// SPDX-License-Identifier: GPL-2.0
// Works out a peer's table from the rule list and the interfaces, and from nothing else.
#include <span>
#include <udsp/table.h>

namespace udsp {
namespace {

using Interfaces = std::span<const udsp_interface>;

constexpr udsp_tier tiers[] = {UDSP_SPECIFIC, UDSP_GENERAL};

uint32_t net_of(const udsp_interface &interface)
{
    return lnet_nid_net(interface.nid);
}

uint32_t count_on(Interfaces interfaces, uint32_t net)
{
    uint32_t count = 0;
    for (const udsp_interface &interface : interfaces)
        count += net_of(interface) == net;
    return count;
}

bool covers_any(const udsp_pattern *pattern, Interfaces interfaces)
{
    for (const udsp_interface &interface : interfaces)
        if (udsp_pattern_covers(pattern, interface.nid))
            return true;
    return false;
}

// A mark of use such that item @first is the stalest, and the others follow it in order.
uint32_t initial_mark(uint32_t index, uint32_t count, uint32_t first)
{
    return (index + count - first % count) % count - count;
}

class Builder {
public:
    explicit Builder(const udsp_table_source &source)
        : rules_(*source.rules), local_(source.local, source.nr_local),
          peer_(source.peer, source.nr_peer), portal_(source.portal), first_turn_(source.first_turn)
    {
        for_each_net([this](const udsp_net &net) {
            nr_nets_++;
            nr_ends_ += net.nr_sources + net.nr_targets;
            nr_words_ += words(net);
        });
    }

    size_t size() const
    {
        size_t routing_rules = 0;

        for_each_routing_rule([&](uint16_t) { routing_rules++; });
        return fixed_size() + routing_rules * sizeof(uint16_t);
    }

    void build(udsp_table &table) const
    {
        __builtin_memset(&table, 0, fixed_size());
        table.rules = &rules_;
        table.net = reinterpret_cast<udsp_net *>(&table + 1);

        auto *end = reinterpret_cast<udsp_end *>(table.net + nr_nets_);
        auto *word = reinterpret_cast<uint64_t *>(end + nr_ends_);

        for_each_net([&](udsp_net net) {
            net.source = end;
            net.target = end + net.nr_sources;
            net.partners = word;
            net.used = initial_mark(table.nr_nets, nr_nets_, first_turn_);
            end = net.target + net.nr_targets;
            word += words(net);
            fill(table, net);
            table.nr_paths += net.nr_sources * net.nr_targets;
            table.net[table.nr_nets++] = net;
        });
        table.routing_rule = reinterpret_cast<uint16_t *>(word);
        for_each_routing_rule(
            [&](uint16_t i) { table.routing_rule[table.nr_routing_rules++] = i; });
        table.expedite_rule = find_expedite_rule();
    }

private:
    static size_t words(const udsp_net &net)
    {
        return size_t(net.nr_targets) * UDSP_TIERS * udsp_partner_words(&net);
    }

    size_t fixed_size() const
    {
        return sizeof(udsp_table) + nr_nets_ * sizeof(udsp_net) + nr_ends_ * sizeof(udsp_end) +
               nr_words_ * sizeof(uint64_t);
    }

    template <typename Visit>
    void for_each_net(Visit visit) const
    {
        for (size_t i = 0; i < peer_.size(); i++) {
            udsp_net net = {.net = net_of(peer_[i])};

            if (count_on(peer_.first(i), net.net))
                continue;
            net.nr_sources = count_on(local_, net.net);
            net.nr_targets = count_on(peer_, net.net);
            visit(net);
        }
    }

    template <typename Visit>
    void for_each_routing_rule(Visit visit) const
    {
        for (udsp_tier tier : tiers) {
            for (uint32_t i = 0; i < rules_.count; i++) {
                const udsp_rule *rule = rules_.rule[i];

                if ((rule->pattern[UDSP_RTE] || rule->pattern[UDSP_ORIGIN]) &&
                    udsp_tier_of(rule, portal_) == tier &&
                    covers_any(rule->pattern[UDSP_DST], peer_))
                    visit(uint16_t(i));
            }
        }
    }

    uint16_t find_expedite_rule() const
    {
        for (uint32_t i = 0; i < rules_.count; i++) {
            const udsp_rule *rule = rules_.rule[i];

            if (udsp_rule_has(rule, UDSP_EXPEDITE) && udsp_tier_of(rule, portal_) != UDSP_TIERS &&
                (!rule->pattern[UDSP_DST] || covers_any(rule->pattern[UDSP_DST], peer_)))
                return uint16_t(i);
        }
        return UDSP_NO_RULE;
    }

    void fill(udsp_table &table, udsp_net &net) const
    {
        fill_ends(table, {net.source, net.nr_sources}, UDSP_SRC, net);
        fill_ends(table, {net.target, net.nr_targets}, UDSP_DST, net);
        for (udsp_end &target : std::span(net.target, net.nr_targets))
            find_pairs(table, net, target);
    }

    void fill_ends(udsp_table &table, std::span<udsp_end> ends, udsp_field side,
                   udsp_net &net) const
    {
        udsp_merits &of_net = side == UDSP_SRC ? net.source_net : net.target_net;
        uint32_t filled = 0;

        of_net = {{}, {UDSP_NO_RULE, UDSP_NO_RULE}};
        for (const udsp_interface &interface : side == UDSP_SRC ? local_ : peer_) {
            if (net_of(interface) != net.net)
                continue;

            const udsp_priority_rules found =
                udsp_find_priorities(&rules_, side, interface.nid, portal_);

            of_net = merits(table, found.net);
            ends[filled] = {interface,
                            merits(table, found.nid),
                            initial_mark(filled, uint32_t(ends.size()), first_turn_),
                            {UDSP_NO_RULE, UDSP_NO_RULE}};
            filled++;
        }
    }

    udsp_merits merits(udsp_table &table, const uint16_t (&rule)[UDSP_TIERS]) const
    {
        udsp_merits merits = {};

        for (udsp_tier tier : tiers) {
            merits.rule[tier] = rule[tier];
            if (rule[tier] == UDSP_NO_RULE)
                continue;
            merits.merit[tier] = ~rules_.rule[rule[tier]]->argument[UDSP_PRIORITY];
            table.ruled[tier] = true;
        }
        return merits;
    }

    // In each tier, the first rule that gives @target a usable source supplies all its partners.
    void find_pairs(udsp_table &table, udsp_net &net, udsp_end &target) const
    {
        for (uint32_t i = 0; i < rules_.count; i++) {
            const udsp_rule *rule = rules_.rule[i];
            const udsp_tier tier = udsp_tier_of(rule, portal_);

            if (udsp_shape_of(rule) != UDSP_SHAPE_PAIR || tier == UDSP_TIERS ||
                target.pair_rule[tier] != UDSP_NO_RULE ||
                !udsp_pattern_covers(rule->pattern[UDSP_DST], target.is.nid))
                continue;

            const udsp_pattern *sources = rule->pattern[UDSP_SRC];
            if (net.nr_sources ? mark(udsp_partners(&net, &target, tier), net, sources)
                               : covers_any(sources, local_)) {
                target.pair_rule[tier] = uint16_t(i);
                table.ruled[tier] = net.paired = true;
            }
        }
    }

    static bool mark(uint64_t *partners, const udsp_net &net, const udsp_pattern *sources)
    {
        bool any = false;

        for (uint32_t i = 0; i < net.nr_sources; i++) {
            if (udsp_pattern_covers(sources, net.source[i].is.nid)) {
                partners[i / 64] |= uint64_t(1) << i % 64;
                any = true;
            }
        }
        return any;
    }

    const udsp_rules &rules_;
    Interfaces local_, peer_;
    uint32_t portal_, first_turn_;
    uint32_t nr_nets_ = 0;
    size_t nr_ends_ = 0, nr_words_ = 0;
};

bool prefers_gateways_to(const udsp_rule *rule, const lnet_nid *dst)
{
    return rule->pattern[UDSP_RTE] && udsp_pattern_covers(rule->pattern[UDSP_DST], dst);
}

} // namespace
} // namespace udsp

using namespace udsp;

size_t udsp_table_size(const udsp_table_source *source)
{
    return Builder(*source).size();
}

void udsp_table_build(udsp_table *table, const udsp_table_source *source)
{
    Builder(*source).build(*table);
}

// A rule's place is the same with and without a table, which may come or go between two calls.
const udsp_rule *udsp_next_gateway_rule(const udsp_rules *rules, const udsp_table *table,
                                        const lnet_nid *dst, uint32_t portal, uint32_t *cursor)
{
    const uint32_t candidates = table ? table->nr_routing_rules : rules->count;
    const udsp_rule *next = nullptr;
    uint32_t next_place = UDSP_TIERS * UDSP_RULES_MAX;

    for (uint32_t i = 0; i < candidates; i++) {
        const uint32_t index = table ? table->routing_rule[i] : i;
        const udsp_rule *rule = rules->rule[index];
        const uint32_t place = udsp_tier_of(rule, portal) * uint32_t(UDSP_RULES_MAX) + index;

        if (place >= *cursor && place < next_place && prefers_gateways_to(rule, dst)) {
            next = rule;
            next_place = place;
        }
    }
    *cursor = next_place + 1;
    return next;
}
