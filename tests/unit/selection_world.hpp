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
    lnet_vitals vitals = {LNET_HEALTH_MAX, 8, 0};
    bool down = false;
    int numa_node = 0;
};

class SelectionWorld {
public:
    std::vector<TestInterface> local, peer;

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
        const std::vector<udsp_interface> ours = describe(local), theirs = describe(peer);
        const udsp_table_source source = {
            &rules(), ours.data(), theirs.data(), uint32_t(ours.size()), uint32_t(theirs.size()),
            portal};

        memory_ = std::vector<char>(udsp_table_size(&source));
        auto *table = reinterpret_cast<udsp_table *>(memory_.data());
        udsp_table_build(table, &source);
        return table;
    }

    // For a buffer on node 0.
    static udsp_query query()
    {
        static const uint8_t distances[] = {30, 10, 20, 30};
        return {.distance = distances + 1};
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

    static std::vector<udsp_interface> describe(const std::vector<TestInterface> &interfaces)
    {
        std::vector<udsp_interface> described;

        described.reserve(interfaces.size());
        for (const TestInterface &each : interfaces)
            described.push_back({&each.nid, &each.vitals, &each.down, each.numa_node});
        return described;
    }

    std::deque<udsp_pattern> patterns_;
    std::deque<udsp_rule> stored_;
    std::vector<const udsp_rule *> order_;
    udsp_rules rules_ = {};
    std::vector<char> memory_;
};
