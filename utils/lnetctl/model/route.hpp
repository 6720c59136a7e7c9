// SPDX-License-Identifier: GPL-2.0
// Routes, and this node's own forwarding.
#pragma once

#include <ctime>
#include <lnet/logic/forward.h>
#include <lnet/logic/route.h>

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

struct Route {
    uint32_t net = 0;
    lnet_nid gateway = {};
    int hops = LNET_HOPS_UNSET;
    uint32_t priority = 0;

    bool up = false;
    bool single_hop = false;
    std::string reason;
    time_t since = 0;
};

enum class RouteDetail {
    brief,
    backup, // what import needs
    full,
};

// Any NID of a gateway names it.
std::vector<Route> read_routes(Socket &socket, std::optional<uint32_t> net = {},
                               std::optional<lnet_nid> gateway = {});
Request add_request(const Route &route);
// The same, even if another NID of its gateway has a route to that net.
Request add_by_nid_request(const Route &route);
Request delete_request(const Route &route);
// Gives the route that exists @route's hops and priority.
Request set_request(const Route &route);
// "the route to NET through GATEWAY"
std::string route_name(const Route &route);
// A root with a "route" list.
Node describe_routes(const std::vector<Route> &routes, RouteDetail detail);
// What a full export has in a route's entry.
const std::vector<std::string> &exported_route_keys();

struct Pool {
    uint32_t buffers = 0, pages = 0;
    int32_t credits = 0, min_credits = 0;
    uint64_t bytes = 0;
};

struct Routing {
    bool enabled = false;
    bool draining = false;   // turned off, but still forwarding
    bool drained = false;    // on, but peers are told that it is off
    bool turned_off = false; // at any time so far
    Pool tiny, small, large;
};

Routing read_routing(Socket &socket);
Request routing_request(bool enable);
// 0 is the default.
Request buffers_request(std::optional<uint32_t> tiny, std::optional<uint32_t> small,
                        std::optional<uint32_t> large);
// A root with "routing" and "buffers"; empty if the node never forwarded, unless @verbose.
Node describe_routing(const Routing &routing, bool verbose = false);

} // namespace lnetctl
