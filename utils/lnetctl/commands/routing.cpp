// SPDX-License-Identifier: GPL-2.0
// This node as a router.
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/route.hpp"

namespace lnetctl {
namespace {

uint32_t value_of(const char *name, const Arguments &arguments, int64_t max)
{
    try {
        if (arguments.operands().size() != 1)
            throw Failure{EINVAL, std::string(name) + " takes one value"};
        return uint32_t(parse_number(name, arguments.operands()[0], 0, max));
    } catch (Failure &failure) {
        failure.status = status_failed;
        throw;
    }
}

int set_routing(const Arguments &arguments)
{
    const Request request = routing_request(value_of("routing", arguments, 1));
    Socket().call(request, "cannot set routing");
    return 0;
}

template <lnet_pool_kind kind>
int set_buffers(const Arguments &arguments)
{
    constexpr const char *names[] = {"tiny_buffers", "small_buffers", "large_buffers"};
    std::optional<uint32_t> counts[LNET_POOLS];

    counts[kind] = value_of(names[kind], arguments, INT32_MAX);
    Socket().call(buffers_request(counts[0], counts[1], counts[2]),
                  std::string("cannot set ") + names[kind]);
    return 0;
}

int show(const Arguments &arguments)
{
    Socket socket;
    print(describe_routing(read_routing(socket), arguments.verbosity()), Layout::classic);
    return 0;
}

constexpr ErrorBlock buffer_errors{"add", "buf", ErrorLayout::classic, status_from_errno};

const Commands commands{
    {.name = "set routing",
     .run = set_routing,
     .summary = "Forward between this node's nets, or wind down and stop",
     .errors = {"add", "routing", ErrorLayout::classic, status_from_errno},
     .operands = "0|1",
     .example = "1"},
    {.name = "set tiny_buffers",
     .run = set_buffers<LNET_POOL_TINY>,
     .summary = "Router buffers for messages with no payload; 0 for the default",
     .errors = buffer_errors,
     .operands = "N",
     .example = "4096"},
    {.name = "set small_buffers",
     .run = set_buffers<LNET_POOL_SMALL>,
     .summary = "Router buffers for up to 4 KiB; 0 for the default",
     .errors = buffer_errors,
     .operands = "N",
     .example = "32768"},
    {.name = "set large_buffers",
     .run = set_buffers<LNET_POOL_LARGE>,
     .summary = "Router buffers for up to 1 MiB; 0 for the default",
     .errors = buffer_errors,
     .operands = "N",
     .example = "2048"},
    {.name = "routing show",
     .run = show,
     .summary = "Show whether this node forwards, and its buffers",
     .errors = {"show", "routing", ErrorLayout::classic, status_from_errno},
     .options = {{"verbose", 'v', "[N]",
                  "with the memory in use, and even if routing was never on"}}},
};

} // namespace
} // namespace lnetctl
