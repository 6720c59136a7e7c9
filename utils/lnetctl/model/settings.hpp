// SPDX-License-Identifier: GPL-2.0
// The settings of `set` and `global show`.
#pragma once

#include <optional>

#include <lnet/setting_list.h>

#include "utils/lnetctl/cli/netlink.hpp"

namespace lnetctl {

struct Setting {
    const char *name;
    int64_t initial, min, max;
    unsigned flags;
    const char *help;

    // What the kernel keeps when given @value.
    int64_t stored(int64_t value) const;
};

const std::vector<Setting> &all_settings();
// Null if there is none.
const Setting *find_setting(std::string_view name);
std::vector<std::string> setting_names();

// The first of that name among @values, or else its default.
int64_t setting_value(const std::vector<NamedValue> &values, const char *name);
// Why the kernel would refuse these together, with the rest at their defaults; or null.
const char *settings_conflict(const std::vector<NamedValue> &values);

bool names_portals(std::string_view setting);
// The value of such a setting; nothing if @text is no list of portals.
std::optional<int64_t> parse_portal_set(std::string_view text);
std::string portal_set_text(int64_t value);

std::vector<NamedValue> read_settings(Socket &socket);
// As the module's options left them.
std::vector<NamedValue> read_loaded_settings(Socket &socket);
Request settings_request(const std::vector<NamedValue> &values);

} // namespace lnetctl
