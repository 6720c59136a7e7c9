// SPDX-License-Identifier: GPL-2.0
// Selection and fault rules, between text and netlink.
#pragma once

#include <array>
#include <memory>
#include <utility>

#include <uapi/lnet/rules.h>
#include <udsp/rule.h>

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

// What the kernel has counted for a rule.
struct RuleCounters {
    uint64_t matched, applied;
    uint64_t applied_to[4]; // by message type
};

// The parsers throw a Failure that starts with @what, such as "--src".
class Rule {
public:
    explicit Rule(lnet_rule_kind kind = LNET_RULE_SELECTION) : kind_(kind) {}
    Rule(lnet_rule_kind kind, const Attributes &dumped);

    void set_pattern(udsp_field field, std::string_view what, std::string_view text);
    void add_portals(std::string_view what, std::string_view text);
    void set_name(std::string_view what, const std::string &name);
    void add_type(uint32_t type) { rule_.types |= 1U << type; }
    void give(unsigned argument, uint32_t value) { udsp_rule_give(&rule_, argument, value); }
    // Fills in defaults, or throws what the kernel would say.
    void complete();

    lnet_rule_kind kind() const { return kind_; }
    const std::string &name() const { return name_; }
    const udsp_rule &plain() const { return rule_; }
    const RuleCounters &counters() const { return counters_; }
    Request request(uint8_t command) const;

    // Adding one replaces the other.
    bool alike(const Rule &other) const;
    // Whatever their names.
    bool acts_as(const Rule &other) const;
    bool operator==(const Rule &other) const;

private:
    lnet_rule_kind kind_;
    std::string name_;
    udsp_rule rule_ = {};
    std::array<std::shared_ptr<const udsp_pattern>, UDSP_FIELDS> patterns_; // rule_ points to them
    RuleCounters counters_ = {};
};

std::vector<Rule> read_rules(Socket &socket, lnet_rule_kind kind = LNET_RULE_SELECTION);
Request add_request(const Rule &rule, std::optional<uint32_t> index = {});
Request delete_rule_request(uint32_t index);
Request move_rule_request(uint32_t from, uint32_t to);
Request delete_all_rules_request(lnet_rule_kind kind);

// The rest is for selection rules.

// The keys of their patterns, which are also their options.
constexpr std::pair<udsp_field, const char *> selection_fields[] = {
    {UDSP_ORIGIN, "origin"}, {UDSP_SRC, "src"}, {UDSP_DST, "dst"}, {UDSP_RTE, "rte"}};

// One entry of `udsp show`.
void describe(Node &item, const Rule &rule, size_t index);
// From the keys that describe() prints, less idx, and with those under `action` flattened.
Rule rule_from_fields(const std::vector<std::pair<std::string, std::string>> &fields);

} // namespace lnetctl
