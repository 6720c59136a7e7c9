// SPDX-License-Identifier: GPL-2.0
// The `net` and `ip2nets` blocks.
#include <algorithm>

#include "lnet/setup/syntax.h"

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/blocks.hpp"
#include "utils/lnetctl/model/driver.hpp"

namespace lnetctl {
namespace {

const lnet_driver_option *find_option(const Driver &driver, const Value &key)
{
    for (const lnet_driver_option &option : driver.options)
        if (key.is(option.name))
            return &option;
    return nullptr;
}

std::vector<std::string> tunable_names(const Driver &driver)
{
    std::vector<std::string> names;
    for (const Tunable &tunable : tunables)
        names.emplace_back(tunable.key);
    for (const lnet_driver_option &option : driver.options)
        names.emplace_back(option.name);
    return names;
}

uint64_t cpts_of(const Value &value)
{
    std::string text;
    if (value.kind != Value::Kind::list)
        text = text_of(value);
    for (const Value &item : value.children)
        text += (text.empty() ? "" : ",") + text_of(item);
    return parse_at(value, [&] { return parse_cpts(value.key, text); });
}

// A copy of @common for each.
std::vector<NiSpec> named_interfaces(const Value *names, const NiSpec &common)
{
    std::vector<NiSpec> nis;
    for (const Value *entry : names ? indexed_values(*names) : std::vector<const Value *>()) {
        for (std::string name : split(text_of(*entry), ',')) {
            name.erase(0, name.find_first_not_of(' '));
            if (nis.size() == max_config_nis)
                entry->refuse("the file has more than 1024 NIs");
            if (name.substr(0, name.find('[')).find(' ') != name.npos)
                entry->refuse("invalid value: interface " + quote(name) +
                              ": a name has no spaces; give each its own line");
            parse_at(*entry, [&] { nis.emplace_back(common).set_interface("interface", name); });
        }
    }
    return nis;
}

} // namespace

// A driver from elsewhere checks its own options, which are all numbers.
void NetReader::read_foreign_option(const Value &value, NiSpec &ni)
{
    try {
        ni.set_option(value.key, number_or_truth_of(value, INT32_MIN, INT32_MAX));
    } catch (const Mistake &) {
        config_.warnings.push_back({value.key_place, quote(value.key) + " is left out"});
    }
}

void NetReader::read_option(const Value &value, NiSpec &ni)
{
    const Driver *driver = find_driver(ni.net);
    if (!driver)
        return read_foreign_option(value, ni);

    if (const lnet_driver_option *option = find_option(*driver, value)) {
        // Where -1 is no value, it means the default.
        const int64_t number = number_or_truth_of(value, std::min(option->min, -1), option->max);
        if (number >= option->min && !(option->flags & LNET_OPTION_FIXED))
            ni.set_option(option->name, number);
    } else if (std::ranges::any_of(
                   all_drivers(), [&](const Driver &other) { return find_option(other, value); })) {
        config_.warnings.push_back(
            {value.key_place, value.key + " does not apply to " + net_text(ni.net)});
    } else {
        refuse_unknown_key(value, tunable_names(*driver));
    }
}

// Exports have had the driver's tunables under either heading.
void NetReader::read_tunables(const Value &map, NiSpec &ni)
{
    for (const Value &child : keys_of(map)) {
        size_t i = 0;
        while (i < tunable_count && !child.is(tunables[i].key))
            i++;
        if (i == tunable_count) {
            read_option(child, ni);
            continue;
        }
        NiSpec &net = net_tunables_[ni.net];
        const std::optional<int32_t> earlier = net.tunable[i];
        net.set_tunable(i, number_of(child, -1, INT32_MAX));
        if (earlier && earlier != net.tunable[i])
            config_.warnings.push_back(
                {child.place, child.key + " belongs to the net, so this replaces the " +
                                  std::to_string(*earlier) + " given earlier"});
    }
}

void NetReader::read_tuning(const Fields &fields, NiSpec &ni)
{
    for (const char *key : {"tunables", "lnd tunables"})
        if (const Value *map = fields.find(key))
            read_tunables(*map, ni);
    if (const Value *cpts = fields.find("CPT"))
        ni.cpts = cpts_of(*cpts);
}

void NetReader::add(const Value &where, const NiSpec &ni)
{
    // Where only one of two has a NID, the other may be for the other kind of address.
    for (const NiSpec &earlier : config_.nis)
        if (earlier.name() == ni.name() && earlier.names(ni) && !earlier.nid == !ni.nid)
            where.refuse(ni.name() + " is listed twice; remove one");
    if (config_.nis.size() == max_config_nis)
        where.refuse("the file has more than 1024 NIs");
    config_.nis.push_back(ni);
}

void NetReader::read_ni(const Value &entry, NiSpec ni)
{
    const Fields fields(entry, {"nid", "interfaces", "tunables", "lnd tunables", "CPT"},
                        {"udsp info", "tcp bonding", "bytes", "lnd statistics"},
                        exported_ni_keys());
    read_tuning(fields, ni);
    const std::vector<NiSpec> named = named_interfaces(fields.find("interfaces"), ni);
    const Value *nid = fields.find("nid");

    if (named.empty()) {
        // Old exports have a net's name for a NID.
        if (nid && text_of(*nid).find_first_of("@.:") != std::string::npos) {
            ni.nid = nid_of(*nid);
            if (lnet_nid_net(&*ni.nid) != ni.net)
                nid->refuse("invalid value: the NID is not on " + net_text(ni.net));
        }
        add(entry, ni);
    }
    for (NiSpec one : named) {
        // The interface decides. A NID can only choose among its addresses.
        lnet_nid address{};
        if (nid && named.size() == 1 && nid->text.find('@') != std::string::npos &&
            lnet_nid_parse(&address, nid->text.data(), nid->text.size()) &&
            lnet_nid_net(&address) == ni.net)
            one.nid = address;
        add(entry, one);
    }
}

void NetReader::read_net(const Value &entry)
{
    const Fields fields(entry,
                        {"net type", "net", "local NI(s)", "interfaces", "tunables", "lnd tunables",
                         "CPT", "ip2net"},
                        {"status", "nid"});
    if (const Value *rules = fields.find("ip2net"))
        rules->refuse_key("`ip2net` does not belong here; write an `ip2nets` block");
    NiSpec common{
        .net = net_of(fields.find("net") ? *fields.find("net") : fields.require("net type"))};
    if (common.net == LNET_NET_LO)
        return;

    read_tuning(fields, common);
    const size_t first = config_.nis.size();
    for (const NiSpec &ni : named_interfaces(fields.find("interfaces"), common))
        add(entry, ni);
    if (const Value *list = fields.find("local NI(s)"))
        for (const Value *ni : entries_of(*list))
            read_ni(*ni, common);
    if (config_.nis.size() == first)
        add(entry, common);

    // As in stock, a driver's tunables that are given once serve the whole entry.
    std::vector<NamedValue> given;
    for (size_t i = first; i < config_.nis.size(); i++)
        if (!config_.nis[i].options.empty())
            given = config_.nis[i].options;
    for (size_t i = first; i < config_.nis.size(); i++)
        if (config_.nis[i].options.empty())
            config_.nis[i].options = given;
}

void NetReader::read_nets(const Value &block)
{
    for (const Value *entry : entries_of(block))
        read_net(*entry);
}

void NetReader::read_ip2nets(const Value &block)
{
    for (const Value *entry : entries_of(block)) {
        const Fields fields(
            *entry, {"net-spec", "interfaces", "ip-range", "tunables", "lnd tunables", "CPT"});
        AddressRule rule{.common = {.net = net_of(fields.require("net-spec"))}};

        // Entries are alternatives, so each keeps its own tunables.
        NetReader alone(config_);
        alone.read_tuning(fields, rule.common);
        for (size_t i = 0; i < tunable_count; i++)
            rule.common.tunable[i] = alone.net_tunables_[rule.common.net].tunable[i];

        rule.named = named_interfaces(fields.find("interfaces"), rule.common);
        const Value *ranges = fields.find("ip-range");
        for (const Value *range : ranges ? indexed_values(*ranges) : std::vector<const Value *>()) {
            const std::string &text = rule.ranges.emplace_back(text_of(*range));
            udsp_pattern pattern;
            lnet_text_error error{};
            if (!lnet_address_pattern_parse(&pattern, text.data(), text.size(), &error))
                parse_at(*range, [&] { refuse_text("ip-range", text, error); });
        }
        config_.address_rules.push_back(std::move(rule));
    }
}

void NetReader::finish()
{
    for (NiSpec &ni : config_.nis)
        for (size_t i = 0; i < tunable_count; i++)
            ni.tunable[i] = net_tunables_[ni.net].tunable[i];
}

} // namespace lnetctl
