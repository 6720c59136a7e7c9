// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/fields.hpp"

#include <algorithm>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

bool is_among(const Value &child, const auto &names)
{
    return std::ranges::any_of(names, [&](std::string_view name) { return child.is(name); });
}

std::string label(const Value &value)
{
    return value.key.empty() || isdigit(uint8_t(value.key[0])) ? "the entry" : value.key;
}

} // namespace

Fields::Fields(const Value &map, Names known, Names ignored, const std::vector<std::string> &shown)
    : map_(map)
{
    for (const Value &child : keys_of(map)) {
        if (!is_among(child, known)) {
            if (is_among(child, shown) || is_among(child, ignored) || child.is("seq_no") ||
                child.is("detail"))
                continue;
            refuse_unknown_key(child, {known.begin(), known.end()});
        }
        if (const Value *first = find(child.key.c_str()); first != &child)
            child.refuse_key(quote(child.key) + " was already given on line " +
                             std::to_string(first->key_place.line) +
                             "; a new entry starts with a dash");
    }
}

const Value *Fields::find(const char *key) const
{
    for (const Value &child : map_.children)
        if (child.is(key))
            return &child;
    return nullptr;
}

const Value &Fields::require(const char *key) const
{
    const Value *found = find(key);
    if (!found)
        map_.refuse("the entry needs " + quote(key));
    return *found;
}

void refuse_unknown_key(const Value &child, const std::vector<std::string> &known)
{
    std::string fix = suggestion(child.key, known);
    if (fix.empty()) {
        fix = "; check its indentation. Here the keys are";
        for (const std::string &name : known)
            fix += (&name == known.data() ? " " : ", ") + name;
    }
    child.refuse_key("invalid key " + quote(child.key) + fix);
}

const std::vector<Value> &keys_of(const Value &map)
{
    if (map.kind == Value::Kind::list)
        map.refuse("expected keys with values, not a list; remove the dash");
    if (map.kind == Value::Kind::scalar)
        map.refuse("expected keys with values, not " + quote(map.text) +
                   "; a key ends in a colon and a space");
    return map.children;
}

std::vector<const Value *> entries_of(const Value &list)
{
    if (list.kind == Value::Kind::scalar)
        list.refuse("expected a list, not " + quote(list.text) +
                    "; each entry starts with a dash and a space");
    if (list.kind == Value::Kind::map && !list.children.empty())
        return {&list};
    std::vector<const Value *> entries;
    entries.reserve(list.children.size());
    for (const Value &child : list.children)
        entries.push_back(&child);
    return entries;
}

std::vector<const Value *> indexed_values(const Value &value)
{
    if (value.text.starts_with("0:") && !value.text.starts_with("0::"))
        value.refuse("invalid value: " + quote(value.text) + "; put a space after the colon");
    if (value.kind == Value::Kind::scalar)
        return {&value};
    std::vector<const Value *> values;
    for (const Value &child : value.children) {
        if (value.kind == Value::Kind::map &&
            (child.key.empty() || child.key.find_first_not_of("0123456789") != child.key.npos))
            child.refuse_key("invalid key " + quote(child.key) + "; check its indentation. Under " +
                             quote(value.key) + " the keys are 0, 1 and so on");
        values.push_back(&child);
    }
    std::stable_sort(values.begin(), values.end(), [](const Value *a, const Value *b) {
        return a->key.size() != b->key.size() ? a->key.size() < b->key.size() : a->key < b->key;
    });
    return values;
}

const std::string &text_of(const Value &value)
{
    if (value.kind == Value::Kind::list || value.kind == Value::Kind::map)
        value.refuse("invalid value: " + label(value) +
                     " takes one value; quote one that starts with '[' or '{'");
    if (value.kind == Value::Kind::empty || value.text.empty())
        value.refuse("no value for " + label(value) + "; give one, or remove the line");
    return value.text;
}

std::string lower_text_of(const Value &value)
{
    return lower_case(text_of(value));
}

int64_t number_of(const Value &value, int64_t min, int64_t max)
{
    const std::string &text = text_of(value);
    // Stock and YAML 1.1 would read it as octal, and its writer hardly meant that.
    if (text.size() > 2 && text[0] == '0' && isdigit(uint8_t(text[1])))
        value.refuse("invalid value: " + label(value) + " " + quote(text) +
                     " could be octal or decimal; remove the leading zero");
    return parse_at(value, [&] { return parse_number(label(value), text, min, max); });
}

int64_t number_or_truth_of(const Value &value, int64_t min, int64_t max)
{
    const std::string text = lower_text_of(value);
    if (text == "true" || text == "yes" || text == "on" || text == "y")
        return 1;
    if (text == "false" || text == "no" || text == "off" || text == "n")
        return 0;
    if (isalpha(uint8_t(text[0])))
        value.refuse("invalid value: " + label(value) + " " + quote(value.text) +
                     ": expected true, false, 1 or 0");
    return number_of(value, min, max);
}

uint32_t net_of(const Value &value)
{
    return parse_at(value, [&] { return parse_net(label(value), lower_text_of(value)); });
}

lnet_nid nid_of(const Value &value)
{
    return parse_at(value, [&] { return parse_nid(label(value), lower_text_of(value)); });
}

std::vector<lnet_nid> nids_of(const Value &value, uint32_t limit)
{
    return parse_at(value, [&] { return parse_nids(label(value), lower_text_of(value), limit); });
}

} // namespace lnetctl
