// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/rule.hpp"

#include <algorithm>
#include <cstring>

#include <udsp/fault.h>
#include <udsp/selection.h>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

void set_field(Rule &rule, const std::string &key, const std::string &value)
{
    for (const auto &[field, name] : selection_fields)
        if (key == name)
            return rule.set_pattern(field, key, value);
    if (key == "name")
        return rule.set_name(key, value);
    if (key == "portal")
        return rule.add_portals(key, value);
    if (key == "priority") {
        // Stock can export a pair with the priority that means none.
        if (value != "-1" && value != "4294967295")
            rule.give(UDSP_PRIORITY, parse_number(key, value, 0, UDSP_PRIORITY_MAX));
    } else if (key == "expedite" || key == "whole peer") {
        if (!strcasecmp(value.c_str(), "true") ||
            (strcasecmp(value.c_str(), "false") != 0 && parse_number(key, value, 0, 1)))
            rule.give(key == "expedite" ? UDSP_EXPEDITE : UDSP_WHOLE_PEER, 1);
    } else {
        throw Failure{EINVAL, "unknown key " + quote(key) +
                                  suggestion(key, {"src", "dst", "rte", "origin", "portal",
                                                   "priority", "expedite", "name", "whole peer"})};
    }
}

} // namespace

Rule::Rule(lnet_rule_kind kind, const Attributes &dumped)
    : kind_(kind), name_(dumped.text(LNET_A_RULE_NAME))
{
    const Attributes action = dumped.nest(LNET_A_RULE_ACTION);
    const std::string_view counters = dumped.bytes(LNET_A_RULE_COUNTERS);

    for (int field = 0; field < UDSP_FIELDS; field++)
        if (dumped.has(LNET_A_RULE_SRC + field))
            set_pattern(udsp_field(field), "stored pattern", dumped.text(LNET_A_RULE_SRC + field));
    rule_.portals = dumped.u64(LNET_A_RULE_PORTALS);
    rule_.types = dumped.u32(LNET_A_RULE_TYPES);
    for (int argument = 0; argument < UDSP_ARGUMENTS; argument++)
        if (action.has(argument + 1))
            give(argument, action.u32(argument + 1));
    counters.copy(reinterpret_cast<char *>(&counters_), sizeof(counters_));
}

void Rule::set_pattern(udsp_field field, std::string_view what, std::string_view text)
{
    const auto pattern = std::make_shared<udsp_pattern>();
    lnet_text_error error{};

    if (!udsp_pattern_parse(pattern.get(), text.data(), text.size(), &error))
        refuse_text(what, text, error);
    patterns_[field] = pattern;
    rule_.pattern[field] = pattern.get();
}

void Rule::add_portals(std::string_view what, std::string_view text)
{
    lnet_text_error error{};
    uint64_t portals = 0;

    if (!udsp_portals_parse(&portals, text.data(), text.size(), &error))
        refuse_text(what, text, error);
    rule_.portals |= portals;
}

void Rule::set_name(std::string_view what, const std::string &name)
{
    const auto is_plain = [](char c) {
        return isalnum(uint8_t(c)) || c == '-' || c == '_' || c == '.';
    };

    if (name.empty() || name.size() >= LNET_RULE_NAME_SIZE || !std::ranges::all_of(name, is_plain))
        throw Failure{EINVAL, std::string(what) + " " + quote(name) +
                                  " is not 1 to 47 letters, digits, dots, hyphens or underscores"};
    name_ = name;
}

void Rule::complete()
{
    const char *fault = kind_ == LNET_RULE_DROP    ? udsp_drop_complete(&rule_)
                        : kind_ == LNET_RULE_DELAY ? udsp_delay_complete(&rule_)
                                                   : udsp_selection_complete(&rule_);
    if (fault)
        throw Failure{EINVAL, fault};
}

Request Rule::request(uint8_t command) const
{
    Request request(command), action;

    request.u32(LNET_A_RULE_KIND, kind_);
    for (int field = 0; field < UDSP_FIELDS; field++)
        if (rule_.pattern[field])
            request.text(LNET_A_RULE_SRC + field, rule_.pattern[field]->text);
    if (!name_.empty())
        request.text(LNET_A_RULE_NAME, name_);
    if (rule_.portals)
        request.u64(LNET_A_RULE_PORTALS, rule_.portals);
    if (rule_.types)
        request.u32(LNET_A_RULE_TYPES, rule_.types);
    for (int argument = 0; argument < UDSP_ARGUMENTS; argument++)
        if (udsp_rule_has(&rule_, argument))
            action.u32(argument + 1, rule_.argument[argument]);
    if (rule_.given)
        request.nest(LNET_A_RULE_ACTION, action);
    return request;
}

bool Rule::alike(const Rule &other) const
{
    return kind_ == other.kind_ && udsp_rule_alike(&rule_, &other.rule_);
}

bool Rule::operator==(const Rule &other) const
{
    return name_ == other.name_ && acts_as(other);
}

bool Rule::acts_as(const Rule &other) const
{
    return !memcmp(rule_.argument, other.rule_.argument, sizeof(rule_.argument)) && alike(other);
}

std::vector<Rule> read_rules(Socket &socket, lnet_rule_kind kind)
{
    std::vector<Rule> rules;

    for (const Attributes &dumped :
         socket.dump(Rule(kind).request(LNET_CMD_RULE_DUMP), "cannot list the rules"))
        rules.emplace_back(kind, dumped);
    return rules;
}

Request add_request(const Rule &rule, std::optional<uint32_t> index)
{
    Request request = rule.request(LNET_CMD_RULE_ADD);

    if (index)
        request.u32(LNET_A_RULE_INDEX, *index);
    return request;
}

Request delete_rule_request(uint32_t index)
{
    return Rule().request(LNET_CMD_RULE_DEL).u32(LNET_A_RULE_INDEX, index);
}

Request move_rule_request(uint32_t from, uint32_t to)
{
    return Rule()
        .request(LNET_CMD_RULE_MOVE)
        .u32(LNET_A_RULE_INDEX, from)
        .u32(LNET_A_RULE_NEW_INDEX, to);
}

Request delete_all_rules_request(lnet_rule_kind kind)
{
    return Rule(kind).request(LNET_CMD_RULE_DEL).flag(LNET_A_RULE_ALL);
}

void describe(Node &item, const Rule &rule, size_t index)
{
    const udsp_rule &plain = rule.plain();
    char portals[UDSP_PORTALS_TEXT_SIZE];

    item.number("idx", int64_t(index));
    if (!rule.name().empty())
        item.text("name", rule.name());
    for (const auto &[field, name] : selection_fields)
        if (plain.pattern[field])
            item.text(name, plain.pattern[field]->text);
    if (udsp_rule_has(&plain, UDSP_WHOLE_PEER))
        item.boolean("whole peer", true);
    if (plain.portals)
        item.text("portal", udsp_portals_format(plain.portals, portals, sizeof(portals)));
    if (udsp_rule_has(&plain, UDSP_PRIORITY))
        item.map("action").number("priority", plain.argument[UDSP_PRIORITY]);
    if (udsp_rule_has(&plain, UDSP_EXPEDITE))
        item.map("action").boolean("expedite", true);
}

Rule rule_from_fields(const std::vector<std::pair<std::string, std::string>> &fields)
{
    Rule rule;

    for (const auto &[key, value] : fields)
        set_field(rule, key, value);
    rule.complete();
    return rule;
}

} // namespace lnetctl
