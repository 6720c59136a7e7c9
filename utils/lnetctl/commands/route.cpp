// SPDX-License-Identifier: GPL-2.0
// Routes to remote nets.
#include "utils/lnetctl/model/route.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr uint32_t gateways_max = 65536;

std::optional<int> hops_option(const Arguments &arguments)
{
    const auto hops = arguments.optional_number("hop", INT32_MIN, INT32_MAX);
    if (!hops)
        return {};
    if (*hops != LNET_HOPS_UNSET && (*hops < 1 || *hops > LNET_HOPS_MAX))
        throw Failure{EINVAL, "invalid hop count must be between 1 and 255"};
    return int(*hops);
}

std::optional<uint32_t> priority_option(const Arguments &arguments)
{
    const auto priority = arguments.optional_number("priority", 0, UINT32_MAX);
    return priority ? std::optional(uint32_t(*priority)) : std::nullopt;
}

std::vector<lnet_nid> gateways_option(const Arguments &arguments)
{
    return parse_nids("--gateway", arguments.text("gateway"), gateways_max);
}

int add(const Arguments &arguments)
{
    Route route{.net = parse_net("--net", arguments.text("net")),
                .hops = hops_option(arguments).value_or(LNET_HOPS_UNSET),
                .priority = priority_option(arguments).value_or(0)};
    const std::vector<lnet_nid> gateways = gateways_option(arguments);
    Socket socket;
    size_t added = 0;

    try {
        for (; added < gateways.size(); added++) {
            route.gateway = gateways[added];
            socket.call(add_request(route), "cannot add " + route_name(route));
        }
    } catch (const Failure &) {
        while (added--) {
            route.gateway = gateways[added];
            socket.call(delete_request(route), "cannot take back " + route_name(route));
        }
        throw;
    }
    return 0;
}

int remove(const Arguments &arguments)
{
    Route route{.net = parse_net("--net", arguments.text("net"))};
    const std::vector<lnet_nid> gateways = gateways_option(arguments);
    Socket socket;

    for (size_t i = 0; i < gateways.size(); i++) {
        route.gateway = gateways[i];
        try {
            socket.call(delete_request(route), "cannot delete " + route_name(route));
        } catch (const Failure &failure) {
            // The earlier gateways were the net's last.
            if (i == 0 || failure.error != ENOENT)
                throw;
        }
    }
    return 0;
}

int set(const Arguments &arguments)
{
    const uint32_t net = parse_net("--net", arguments.text("net"));
    const auto hops = hops_option(arguments);
    const auto priority = priority_option(arguments);
    if (!hops && !priority)
        throw Failure{EINVAL, "give --hop, --priority or both"};

    Socket socket;
    std::vector<Route> routes;
    for (const lnet_nid &gateway : gateways_option(arguments)) {
        const std::vector<Route> found = read_routes(socket, net, gateway);
        if (found.empty())
            throw Failure{ENOENT, "cannot find " + route_name({net, gateway})};
        routes.insert(routes.end(), found.begin(), found.end());
    }
    for (Route &route : routes) {
        route.hops = hops.value_or(route.hops);
        route.priority = priority.value_or(route.priority);
        socket.call(set_request(route), "cannot change " + route_name(route));
    }
    return 0;
}

int show(const Arguments &arguments)
{
    std::optional<uint32_t> net;
    std::optional<lnet_nid> gateway;
    if (arguments.has("net"))
        net = parse_net("--net", arguments.text("net"));
    if (arguments.has("gateway"))
        gateway = parse_nid("--gateway", arguments.text("gateway"));
    const auto hops = hops_option(arguments);
    const auto priority = priority_option(arguments);

    Socket socket;
    std::vector<Route> routes = read_routes(socket, net, gateway);
    std::erase_if(routes, [&](const Route &route) {
        return route.hops != hops.value_or(route.hops) ||
               route.priority != priority.value_or(route.priority);
    });
    print(describe_routes(routes, arguments.verbosity() ? RouteDetail::full : RouteDetail::brief),
          Layout::wide);
    return 0;
}

constexpr Option net{"net", 'n', "NET", "the remote net"};
constexpr Option gateways{"gateway", 'g', "NIDS", "gateways on a local net, as 10.0.0.[1-4]@tcp"};
constexpr Option hop{"hop|hop-count", 'c', "N", "routers on the way, 1 to 255; -1 for unset"};
constexpr Option priority{"priority", 'p', "N", "the lowest is used first"};

const Commands commands{
    {.name = "route add",
     .run = add,
     .summary = "Add routes to a remote net",
     .errors = {"add", "route"},
     .options = {net,
                 gateways,
                 hop,
                 priority,
                 {"health_sensitivity", 's', "N", "accepted for old scripts; no effect"}},
     .example = "--net o2ib --gateway 10.0.0.[1-4]@tcp"},
    {.name = "route del",
     .run = remove,
     .summary = "Delete routes",
     .errors = {"del", "route"},
     .options = {net, gateways},
     .example = "--net o2ib --gateway 10.0.0.1@tcp"},
    {.name = "route set",
     .run = set,
     .summary = "Change routes' priority or hops in place",
     .errors = {"set", "route"},
     .options = {net, gateways, hop, priority},
     .example = "--net o2ib --gateway 10.0.0.1@tcp --priority 1"},
    {.name = "route show",
     .run = show,
     .summary = "List the routes",
     .errors = {"show", "route"},
     .options = {net,
                 {"gateway", 'g', "NID", "only those through this gateway"},
                 hop,
                 priority,
                 {"verbose", 'v', "[N]",
                  "with each one's state, and why and since when it is down"}},
     .example = "--net o2ib -v"},
};

} // namespace
} // namespace lnetctl
