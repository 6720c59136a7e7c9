// SPDX-License-Identifier: GPL-2.0
// The node's settings and counters.
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

// As stock reports a value that the kernel refuses.
constexpr int refused_value = ENODATA;

int show_values(const Arguments &arguments, const char *key, const std::vector<NamedValue> &values)
{
    Node root;
    describe_values(root.map(key), values, arguments.verbosity() ? 0 : LNET_VALUE_VERBOSE);
    print(root, Layout::classic);
    return 0;
}

int show_global(const Arguments &arguments)
{
    Socket socket;
    return show_values(arguments, "global", read_settings(socket));
}

int show_stats(const Arguments &arguments)
{
    const Attributes stats = Socket().call(Request(LNET_CMD_STATS_GET), "cannot read the counters");
    return show_values(arguments, "statistics", stats.values(LNET_A_LIST_VALUE));
}

int reset_stats(const Arguments &)
{
    Socket().call(Request(LNET_CMD_STATS_RESET), "cannot reset the counters");
    return 0;
}

int list_settings()
{
    puts("usage: lnetctl set NAME VALUE\n");
    for (const Command &command : all_commands())
        if (std::string_view(command.name).starts_with("set "))
            printf("  %-28s %s\n", command.name + 4, command.summary);
    for (const Setting &setting : all_settings())
        printf("  %-28s %s\n", setting.name, setting.help);
    return status_refused;
}

int set_portals(const Setting &setting, const std::string &text)
{
    const std::string name = setting.name;
    const auto portals = parse_portal_set(text);

    if (!portals)
        throw Failure{EPERM, "cannot parse " + name + " value " + quote(text) +
                                 ": give portals from 0 to 63, such as 6,12-13, or none"};
    Socket().call(settings_request({{name, *portals}}), "cannot set " + name);
    return 0;
}

int set(const Arguments &arguments)
{
    const std::vector<std::string> &words = arguments.operands();
    if (words.empty())
        return list_settings();
    const Setting *setting = find_setting(words[0]);
    if (!setting)
        throw Failure{EPERM,
                      "unknown setting " + quote(words[0]) + suggestion(words[0], setting_names())};
    if (words.size() != 2)
        throw Failure{EINVAL, words[0] + " takes one value", status_refused};

    if (setting->flags & LNET_SETTING_PORTALS)
        return set_portals(*setting, words[1]);

    int64_t value = 0;
    try {
        value = parse_number(setting->name, words[1], INT64_MIN, INT64_MAX);
    } catch (const Failure &) {
        throw Failure{EPERM, "cannot parse " + words[0] + " value " + quote(words[1])};
    }
    try {
        parse_number(std::string("cannot set ") + setting->name + " to", words[1], setting->min,
                     setting->max);
        Socket().call(settings_request({{setting->name, value}}), "cannot set " + words[0]);
    } catch (Failure &failure) {
        failure.error = failure.error == EINVAL ? refused_value : failure.error;
        return report({"add", setting->name, ErrorLayout::classic, status_from_errno}, failure);
    }
    if (setting->flags & LNET_SETTING_OBSOLETE)
        warn(words[0] + " is obsolete, and has no effect");
    return 0;
}

const Commands commands{
    {.name = "global show",
     .run = show_global,
     .summary = "Show the settings",
     .errors = {"show", "global", ErrorLayout::classic},
     .options = {{"verbose", 'v', "[N]", "also those that stock LNet does not show"}}},
    {.name = "set",
     .run = set,
     .summary = "Change a setting\n`lnetctl set` alone lists them.",
     .errors = {"parser", "set", ErrorLayout::classic, status_failed},
     .operands = "NAME VALUE",
     .example = "recovery_limit 3600"},
    {.name = "stats show",
     .run = show_stats,
     .summary = "Show the node's counters",
     .errors = {"show", "statistics", ErrorLayout::classic},
     .options = {{"verbose", 'v', "[N]", "also those that stock LNet does not have"}}},
    {.name = "stats reset",
     .run = reset_stats,
     .summary = "Zero the counters of the node, its NIs and its peers",
     .errors = {"set", "statistics", ErrorLayout::classic}},
};

} // namespace
} // namespace lnetctl
