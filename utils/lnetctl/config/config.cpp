// SPDX-License-Identifier: GPL-2.0
// A file's top level, and its small blocks.
#include <algorithm>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/blocks.hpp"
#include "utils/lnetctl/config/file.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

bool holds_counters(const Value &value)
{
    return value.is("statistics") || value.is("sent_stats") || value.is("received_stats") ||
           value.is("dropped_stats") || value.is("health stats");
}

Rule rule_of(const Value &entry, const Fields &fields)
{
    std::vector<const Value *> given;
    for (const char *key :
         {"name", "origin", "src", "dst", "rte", "whole peer", "portal", "priority", "expedite"})
        if (const Value *value = fields.find(key))
            given.push_back(value);
    if (const Value *action = fields.find("action")) {
        const Fields checked(*action, {"priority", "expedite"});
        for (const Value &value : action->children)
            given.push_back(&value);
    }

    std::vector<std::pair<std::string, std::string>> texts;
    for (const Value *value : given) {
        if (value->is("name")) {
            texts.emplace_back("name", text_of(*value));
            continue;
        }
        if (value->is("whole peer")) {
            texts.emplace_back("whole peer", std::to_string(number_or_truth_of(*value, 0, 1)));
            continue;
        }
        std::string text = lower_text_of(*value);
        // As old exports spell what is absent.
        if (text == "na" || (value->is("priority") && (text == "-1" || text == "4294967295")))
            continue;
        if (value->is("expedite") && !number_or_truth_of(*value, 0, 1))
            continue;
        if (value->is("priority"))
            text = std::to_string(number_of(*value, 0, UINT32_MAX));
        texts.emplace_back(lower_case(value->key), value->is("expedite") ? "true" : text);
    }
    try {
        return rule_from_fields(texts);
    } catch (const Failure &failure) {
        const Value *culprit = &entry;
        for (const Value *value : given)
            if (failure.description.starts_with(lower_case(value->key) + " '"))
                culprit = value;
        culprit->refuse("invalid value: " + failure.description);
    }
}

class Reader {
public:
    Config read(std::string_view text, Purpose purpose)
    {
        config_.purpose = purpose;
        limit_entries(text, "primary nid", max_config_peers,
                      "the file has more than 1,000,000 peers");
        limit_entries(text, "nid", max_config_nids + max_config_nis,
                      "the file has more than 4,000,000 NIDs");
        limit_entries(text, "gateway", max_config_routes, "the file has more than 65,536 routes");
        const Value documents = parse_yaml(text, holds_counters);
        PeerReader::check_totals(documents);
        for (const Value &document : documents.children)
            for (const Value &block : keys_of(document))
                read_block(block);

        nets_.finish();
        peers_.finish();
        check_settings();
        std::stable_sort(config_.rules.begin(), config_.rules.end(),
                         [](const IndexedRule &a, const IndexedRule &b) {
                             return a.index.value_or(UINT32_MAX) < b.index.value_or(UINT32_MAX);
                         });
        return std::move(config_);
    }

private:
    bool begins(const Value &block, const char *name, unsigned flag)
    {
        if (block.is(name))
            config_.blocks |= flag;
        return block.is(name);
    }

    void read_block(const Value &block)
    {
        if (begins(block, "net", block_net))
            nets_.read_nets(block);
        else if (begins(block, "ip2nets", block_net))
            nets_.read_ip2nets(block);
        else if (begins(block, "route", block_route))
            peers_.read_routes(block);
        else if (begins(block, "peer", block_peer))
            peers_.read_peers(block);
        else if (begins(block, "routing", block_routing))
            read_routing(block);
        else if (begins(block, "buffers", block_routing))
            read_buffers(block);
        else if (begins(block, "global", block_global))
            read_global(block);
        else if (begins(block, "numa", block_global))
            read_numa(block);
        else if (begins(block, "udsp", block_udsp))
            read_rules(block);
        else if (block.is("ping") || block.is("discover"))
            read_inquiries(block);
        else if (!begins(block, "statistics", block_statistics))
            refuse_unknown_key(block, {"net", "ip2nets", "route", "peer", "routing", "buffers",
                                       "global", "numa", "udsp", "ping", "discover"});
    }

    void read_routing(const Value &block)
    {
        constexpr int stopping = 2, starting = 3;
        for (const Value *entry : entries_of(block)) {
            for (const Value &child : keys_of(*entry)) {
                if (child.is("enable")) {
                    const int64_t state = number_or_truth_of(child, 0, starting);
                    config_.routing = state && state != stopping;
                } else if (!child.key.starts_with("cpt[") && !child.is("seq_no")) {
                    refuse_unknown_key(child, {"enable"});
                }
            }
        }
    }

    void read_buffers(const Value &block)
    {
        for (const Value *entry : entries_of(block)) {
            const Fields fields(*entry, {"tiny", "small", "large"});
            for (const auto &[key, count] : {std::pair{"tiny", &config_.tiny},
                                             {"small", &config_.small},
                                             {"large", &config_.large}})
                if (const Value *value = fields.find(key))
                    *count = uint32_t(number_of(*value, 0, LNET_POOL_BUFFERS_MAX));
        }
    }

    static int64_t value_for(const Setting &setting, const Value &value)
    {
        if (setting.flags & LNET_SETTING_PORTALS) {
            if (const auto portals = parse_portal_set(text_of(value)))
                return *portals;
            value.refuse("invalid value: give portals from 0 to 63, such as 6,12-13, or none");
        }
        const bool is_switch = setting.max == 1 || (setting.flags & LNET_SETTING_SWITCH);
        return is_switch ? number_or_truth_of(value, setting.min, setting.max)
                         : number_of(value, setting.min, setting.max);
    }

    void read_setting(const Setting &setting, const Value &value)
    {
        const int64_t number = value_for(setting, value);
        if (const NamedValue *earlier = find_value(config_.settings, setting.name)) {
            if (earlier->number != setting.stored(number))
                value.refuse_key(value.key + " has another value on line " +
                                 std::to_string(setting_places_[setting.name].line) +
                                 "; remove one");
            return;
        }
        config_.settings.push_back({setting.name, setting.stored(number)});
        setting_places_[setting.name] = value.place;
    }

    void read_global(const Value &block)
    {
        for (const Value *entry : entries_of(block)) {
            for (const Value &child : keys_of(*entry)) {
                const Setting *setting = child.is("max_intf") ? find_setting("max_intf") : nullptr;
                for (const Setting &candidate : all_settings())
                    setting = child.is(candidate.name) ? &candidate : setting;
                if (setting)
                    read_setting(*setting, child);
                else if (!child.is("lnd_timeout") && !child.is("seq_no"))
                    refuse_unknown_key(child, setting_names());
            }
        }
    }

    void read_numa(const Value &block)
    {
        for (const Value *entry : entries_of(block))
            if (const Value *range = Fields(*entry, {"range"}).find("range"))
                read_setting(*find_setting("numa_range"), *range);
    }

    void check_settings()
    {
        const NamedValue *sensitivity = find_value(config_.settings, "health_sensitivity");
        for (NamedValue &retries : config_.settings) {
            if (retries.name == "retry_count" && retries.number && sensitivity &&
                !sensitivity->number) {
                config_.warnings.push_back(
                    {setting_places_[retries.name], "health_sensitivity 0 makes retry_count 0"});
                retries.number = 0;
            }
        }

        // What the file leaves out depends on the node, so it gets a value that suits any other.
        std::vector<NamedValue> values = config_.settings;
        values.insert(values.end(), {{"retry_count", 0},
                                     {"transaction_timeout", UINT32_MAX},
                                     {"budget_min", 0},
                                     {"budget_max", UINT32_MAX}});
        const char *conflict = settings_conflict(values);
        for (const NamedValue &value : config_.settings)
            if (conflict && std::string_view(conflict).find(value.name) != std::string::npos)
                throw Mistake{setting_places_[value.name],
                              std::string("invalid value: ") + conflict};
    }

    void read_rules(const Value &block)
    {
        for (const Value *entry : entries_of(block)) {
            const Fields fields(*entry,
                                {"idx", "name", "origin", "src", "dst", "rte", "whole peer",
                                 "portal", "action", "priority", "expedite"},
                                {"matched", "applied", "matches", "steered"});
            IndexedRule rule{.rule = rule_of(*entry, fields)};
            if (const Value *index = fields.find("idx");
                index && number_of(*index, -1, INT32_MAX) >= 0)
                rule.index = uint32_t(number_of(*index, 0, INT32_MAX));
            if (config_.rules.size() == UDSP_RULES_MAX)
                entry->refuse("the file has more than " + std::to_string(UDSP_RULES_MAX) +
                              " rules");
            for (const IndexedRule &earlier : config_.rules)
                if (earlier.rule.alike(rule.rule))
                    entry->refuse("an earlier rule has the same selectors; remove one");
                else if (!rule.rule.name().empty() && earlier.rule.name() == rule.rule.name())
                    entry->refuse("an earlier rule has the same name");
            config_.rules.push_back(std::move(rule));
        }
    }

    void read_inquiries(const Value &block)
    {
        for (const Value *entry : entries_of(block)) {
            const Fields fields(*entry,
                                {"nids", "primary nid", "timeout", "source", "source_nid", "force"},
                                {"Multi-Rail", "peer ni"});
            Inquiry &inquiry = config_.inquiries.emplace_back();
            inquiry.discover = block.is("discover");
            const Value *single = fields.find("primary nid");
            for (const Value *list : indexed_values(single ? *single : fields.require("nids"))) {
                for (const lnet_nid &nid : nids_of(*list, max_inquiry_targets - targets_)) {
                    inquiry.targets.push_back(nid);
                    targets_++;
                }
            }
            if (const Value *force = fields.find("force"); force && inquiry.discover)
                inquiry.force = number_or_truth_of(*force, 0, 1);
            if (inquiry.discover)
                continue;
            if (const Value *timeout = fields.find("timeout"))
                inquiry.timeout_ms = uint32_t(number_of(*timeout, 0, INT32_MAX));
            for (const char *key : {"source", "source_nid"})
                if (const Value *source = fields.find(key))
                    inquiry.source = nid_of(*source);
        }
    }

    Config config_;
    NetReader nets_{config_};
    PeerReader peers_{config_};
    std::unordered_map<std::string, Place> setting_places_;
    uint32_t targets_ = 0;
};

std::string located(const std::string &path, const Mistake &mistake)
{
    return (path == "-" ? "<stdin>" : path) + ":" + std::to_string(mistake.place.line) + ":" +
           std::to_string(mistake.place.column) + ": " + mistake.description;
}

} // namespace

Config parse_config(std::string_view text, Purpose purpose)
{
    return Reader().read(text, purpose);
}

Config load_config(const std::string &path, Purpose purpose)
{
    try {
        Config config = parse_config(read_file(path), purpose);
        for (const Mistake &warning : config.warnings)
            warn(located(path, warning));
        return config;
    } catch (const Mistake &mistake) {
        throw Failure{EINVAL, located(path, mistake)};
    }
}

} // namespace lnetctl
