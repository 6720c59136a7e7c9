// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/settings.hpp"

#include <lnet/logic/settings.h>
#include <udsp/rule.h>

namespace lnetctl {

int64_t Setting::stored(int64_t value) const
{
    if (flags & LNET_SETTING_OBSOLETE)
        return initial;
    if (std::string_view(name) == "max_interfaces" && value < LNET_INTERFACES_MIN)
        return initial;
    return flags & LNET_SETTING_SWITCH ? value != 0 : value;
}

const std::vector<Setting> &all_settings()
{
#define SETTING(name, field, parameter, initial, min, max, flags, help)                            \
    {#name, initial, min, max, flags, help},
    static const std::vector<Setting> settings = [] {
        std::vector<Setting> all{LNET_SETTINGS(SETTING)};
        std::erase_if(all, [](const Setting &one) { return one.flags & LNET_SETTING_HIDDEN; });
        return all;
    }();
    return settings;
}

const Setting *find_setting(std::string_view name)
{
    if (name == "max_intf")
        name = "max_interfaces";
    for (const Setting &setting : all_settings())
        if (name == setting.name)
            return &setting;
    return nullptr;
}

std::vector<std::string> setting_names()
{
    std::vector<std::string> names;
    for (const Setting &setting : all_settings())
        names.emplace_back(setting.name);
    return names;
}

int64_t setting_value(const std::vector<NamedValue> &values, const char *name)
{
    const NamedValue *value = find_value(values, name);
    return value ? value->number : find_setting(name)->initial;
}

const char *settings_conflict(const std::vector<NamedValue> &values)
{
    const auto value = [&](const char *name) { return uint32_t(setting_value(values, name)); };
    const lnet_linked_settings linked{.retry_count = value("retry_count"),
                                      .transaction_timeout = value("transaction_timeout"),
                                      .health_sensitivity = value("health_sensitivity"),
                                      .budget_min = value("budget_min"),
                                      .budget_max = value("budget_max")};
    return lnet_settings_conflict(&linked);
}

bool names_portals(std::string_view setting)
{
    const Setting *found = find_setting(setting);

    return found && (found->flags & LNET_SETTING_PORTALS);
}

std::optional<int64_t> parse_portal_set(std::string_view text)
{
    lnet_text_error error{};
    uint64_t portals = 0;

    if (text != "none" && !udsp_portals_parse(&portals, text.data(), text.size(), &error))
        return {};
    return int64_t(portals);
}

std::string portal_set_text(int64_t value)
{
    char list[4 * LNET_PORTALS];

    return value ? udsp_portals_format(uint64_t(value), list, sizeof(list)) : "none";
}

std::vector<NamedValue> read_settings(Socket &socket)
{
    return socket.call(Request(LNET_CMD_SETTINGS_GET), "cannot read the settings")
        .values(LNET_A_LIST_VALUE);
}

std::vector<NamedValue> read_loaded_settings(Socket &socket)
{
    return socket.call(Request(LNET_CMD_SETTINGS_GET), "cannot read the settings")
        .values(LNET_A_LIST_LOADED_VALUE);
}

Request settings_request(const std::vector<NamedValue> &values)
{
    Request request(LNET_CMD_SETTINGS_SET);
    for (const NamedValue &value : values)
        request.value(LNET_A_LIST_VALUE, value.name, value.number);
    return request;
}

} // namespace lnetctl
