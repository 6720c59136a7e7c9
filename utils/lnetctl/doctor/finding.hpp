// SPDX-License-Identifier: GPL-2.0
// What `doctor` and `check` find, and how a user narrows that.
#pragma once

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

enum class Severity {
    notice,
    warning,
    error,
};

// Their names never change.
enum class Code {
    dead,
    swallows,
    flapping,
    lossy,
    slow,
    delayed,
    drained,
    no_interface,
    link_down,
    net_unused,
    failing,
    shared_subnet,
    route_down,
    unreachable,
    rule_unmatched,
    rule_shadowed,
    rule_idle,
    rule_partial,
    fault_rule,
    asymmetric,
    duplicate_nid,
    no_gateway,
    not_routing,
    dead_end,
    no_return,
};

struct Finding {
    Severity severity;
    Code code;
    std::vector<std::string> parts; // the NIDs, nets or files that it is about
    std::string problem, remedy;
    std::string evidence = {};
    std::optional<uint64_t> age_us = {};
    bool certain = true; // that the fault is in one of the parts
};

using Findings = std::vector<Finding>;

const char *text_of(Severity severity);
const char *text_of(Code code);
// "a, b or c". Past a few, the rest are counted.
std::string list_text(const std::vector<std::string> &items, const char *conjunction);

inline constexpr Option mute_option{"mute", 'm', "CODE[=PART]", "leave out such findings; repeats"};
inline constexpr Option fail_on_option{
    "fail-on", 'f', "SEVERITY", "exit with 1 only for this or worse: notice, warning, error"};

// What those two options ask for.
class Filter {
public:
    explicit Filter(const Arguments &arguments);

    // Adds `findings` to @root, the worst first. Returns the exit status.
    int report(Node &root, Findings findings) const;

private:
    struct Mute {
        Code code;
        std::string part;
    };

    bool mutes(const Finding &finding) const;

    std::vector<Mute> mutes_;
    Severity fail_on_ = Severity::notice;
};

} // namespace lnetctl
