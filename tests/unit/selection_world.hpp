// SPDX-License-Identifier: GPL-2.0
// A node, one peer and some rules, with the real table and ranking between them.
#pragma once

#include <deque>
#include <string>
#include <udsp/rank.h>
#include <vector>

#include "tests/unit/nid_text.hpp"

struct RuleText {
    std::string src, dst, rte, origin, portal;
    int priority = -1;
    bool expedite = false;
};

struct TestInterface {
    lnet_nid nid;
    lnet_condition condition = {LNET_HEALTH_MAX, 8, 0};
    bool down = false;
    int numa_node = 0;
};

struct TestRoute {
    std::vector<TestInterface> gateway;
    uint32_t net = 0, priority = 0;
    int32_t hops = -1;
    bool last_resort = false;
};

// By the last number of each address: "1>9", or by way of a gateway "1>5>9".
inline std::string name_of(const udsp_path &path)
{
    const auto last = [](const udsp_interface &end) { return std::to_string(end.nid->addr[3]); };

    return last(path.source) + ">" + (path.score[UDSP_DIRECT] ? "" : last(path.hop) + ">") +
           last(path.destination);
}

class SelectionWorld {
public:
    std::vector<TestInterface> local, peer;
    std::vector<TestRoute> routes;

    // Returns the reason for a refusal, or nothing.
    std::string add(const RuleText &text)
    {
        udsp_rule rule = {{parse(text.src), parse(text.dst), parse(text.rte), parse(text.origin)}};
        lnet_text_error error;

        if (!text.portal.empty() &&
            !udsp_portals_parse(&rule.portals, text.portal.data(), text.portal.size(), &error))
            return error.reason;
        if (text.priority >= 0)
            udsp_rule_give(&rule, UDSP_PRIORITY, text.priority);
        if (text.expedite)
            udsp_rule_give(&rule, UDSP_EXPEDITE, 1);
        if (const char *fault = udsp_selection_complete(&rule))
            return fault;
        order_.push_back(&stored_.emplace_back(rule));
        return {};
    }

    const udsp_rules &rules()
    {
        rules_ = {order_.data(), uint32_t(order_.size())};
        udsp_rules_classify(&rules_);
        return rules_;
    }

    // In memory of exactly the size it asked for, so that ASan sees any overrun.
    udsp_table *build(uint32_t portal = LNET_PORTALS)
    {
        std::vector<udsp_end> ours = describe(local), theirs = describe(peer);

        memory_ = std::vector<char>(udsp_table_size(UDSP_PATHS_MAX + 1));
        auto *table = reinterpret_cast<udsp_table *>(memory_.data());
        udsp_builder builder = {.table = table,
                                .rules = &rules(),
                                .local = ours.data(),
                                .peer = theirs.data(),
                                .nr_local = uint32_t(ours.size()),
                                .nr_peer = uint32_t(theirs.size()),
                                .portal = portal};

        udsp_table_begin(&builder);
        for (const TestRoute &route : routes) {
            std::vector<udsp_end> gateway = describe(route.gateway);
            const udsp_route offered = {gateway.data(), uint32_t(gateway.size()),
                                        route.net,      route.priority,
                                        route.hops,     route.last_resort};
            udsp_table_add_route(&builder, &offered);
        }
        udsp_table_finish(&builder);
        return table;
    }

    static SelectionWorld of(std::initializer_list<const char *> local,
                             std::initializer_list<const char *> peer)
    {
        SelectionWorld world;

        for (const char *nid : local)
            world.local.push_back({nid_of(nid)});
        for (const char *nid : peer)
            world.peer.push_back({nid_of(nid)});
        return world;
    }

    // To the net of the peer's NI at @place.
    TestRoute &route(const char *gateway, size_t place = 0)
    {
        return routes.emplace_back(TestRoute{{{nid_of(gateway)}}, lnet_nid_net(&peer[place].nid)});
    }

    // For a buffer on node 0.
    static udsp_query query()
    {
        static const uint8_t distances[] = {30, 10, 20, 30};
        return {.distance = distances + 1, .multi_rail = true};
    }

private:
    const udsp_pattern *parse(const std::string &text)
    {
        lnet_text_error error;

        if (text.empty())
            return nullptr;
        if (!udsp_pattern_parse(&patterns_.emplace_back(), text.data(), text.size(), &error))
            throw std::invalid_argument(text);
        return &patterns_.back();
    }

    static std::vector<udsp_end> describe(const std::vector<TestInterface> &interfaces)
    {
        std::vector<udsp_end> described;

        described.reserve(interfaces.size());
        for (const TestInterface &each : interfaces)
            described.push_back({{&each.nid, &each.condition, &each.down}, each.numa_node});
        return described;
    }

    std::deque<udsp_pattern> patterns_;
    std::deque<udsp_rule> stored_;
    std::vector<const udsp_rule *> order_;
    udsp_rules rules_ = {};
    std::vector<char> memory_;
};
