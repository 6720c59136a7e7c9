// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/path.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/timed_ping.hpp"

namespace lnetctl {
namespace {

std::vector<lnet_nid> targets_of(const Arguments &arguments)
{
    std::vector<lnet_nid> targets;
    if (arguments.operands().empty())
        throw Failure{EINVAL, "name at least one NID"};
    for (const std::string &list : arguments.operands())
        for (const lnet_nid &nid :
             parse_nids("the NID list", list, max_inquiry_targets - uint32_t(targets.size())))
            targets.push_back(nid);
    return targets;
}

int ping(const Arguments &arguments)
{
    constexpr int64_t day = 86400;
    Inquiry inquiry{.targets = targets_of(arguments)};
    inquiry.timeout_ms = uint32_t(arguments.optional_number("timeout", 0, day).value_or(0) * 1000);
    if (arguments.has("source"))
        inquiry.source = parse_nid("--source", arguments.text("source"));
    if (!arguments.has("count") && !arguments.has("size") && !arguments.has("via") &&
        !arguments.has("all-paths"))
        return run_inquiry(inquiry);

    TimedPing timed{.inquiry = inquiry,
                    .count = uint32_t(arguments.optional_number("count", 1, 10000).value_or(3)),
                    .size =
                        uint32_t(arguments.optional_number("size", 1, LNET_PROBE_SIZE).value_or(0)),
                    .all_paths = arguments.has("all-paths")};
    timed.inquiry.timeout_ms = inquiry.timeout_ms ?: 5000;
    if (arguments.has("via"))
        timed.via = parse_nid("--via", arguments.text("via"));
    return run_timed_ping(timed);
}

int discover(const Arguments &arguments)
{
    return run_inquiry(
        {.discover = true, .targets = targets_of(arguments), .force = arguments.has("force")});
}

const Commands commands{
    {.name = "ping",
     .run = ping,
     .summary = "Ask nodes for their NIDs, or time the paths to them",
     .errors = {"manage", "ping"},
     .options = {{"source", 's', "NID", "send from this NI, and to exactly the NID given"},
                 {"timeout", 't', "SECONDS", "by default transaction_timeout, or 5 when timing"},
                 {"count", 'c', "N", "time this many pings; 3 with any of the next three"},
                 {"all-paths", 'a', {}, "time each path to each of the node's NIDs"},
                 {"via", 'g', "GATEWAY", "time the paths through this NID"},
                 {"size", 'b', "BYTES", "time each path with this many bytes, up to 9216"}},
     .operands = "NID...",
     .example = "--timeout 5 '10.0.0.[1-4]@tcp'",
     .help_status = 0},
    {.name = "discover",
     .run = discover,
     .summary = "Learn peers' NIDs, and tell them ours",
     .errors = {"manage", "discover"},
     .options = {{"force", 'f', {}, "tell them even if they should know"}},
     .operands = "NID...",
     .example = "10.0.0.2@tcp"},
};

} // namespace
} // namespace lnetctl
