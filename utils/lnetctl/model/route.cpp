// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/route.hpp"

#include <uapi/lnet/routing.h>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

Request naming(uint8_t command, const Route &route)
{
    return Request(command)
        .u32(LNET_A_ROUTE_NET, route.net)
        .nid(LNET_A_ROUTE_GATEWAY, route.gateway);
}

Request ranking(uint8_t command, const Route &route)
{
    return naming(command, route)
        .s32(LNET_A_ROUTE_HOPS, route.hops)
        .u32(LNET_A_ROUTE_PRIORITY, route.priority);
}

std::string time_text(time_t time)
{
    char text[32] = "";
    tm parts;
    if (gmtime_r(&time, &parts))
        strftime(text, sizeof(text), "%FT%TZ", &parts);
    return text;
}

void describe(Node &item, const Route &route, RouteDetail detail)
{
    item.text("net", net_text(route.net)).text("gateway", nid_text(route.gateway));
    if (detail == RouteDetail::brief)
        return;
    item.number("hop", route.hops).number("priority", route.priority);
    if (detail == RouteDetail::backup)
        return;
    item.text("state", route.up ? "up" : "down")
        .text("type", route.single_hop ? "single-hop" : "multi-hop");
    if (!route.up)
        item.quoted("reason", route.reason).quoted("since", time_text(route.since));
}

Pool pool_of(const Attributes &pool)
{
    return {.buffers = pool.u32(LNET_A_POOL_BUFFERS),
            .pages = pool.u32(LNET_A_POOL_PAGES),
            .credits = pool.s32(LNET_A_POOL_CREDITS),
            .min_credits = pool.s32(LNET_A_POOL_MIN_CREDITS),
            .bytes = pool.u64(LNET_A_POOL_BYTES)};
}

void describe_pool(Node &node, const Pool &pool, bool verbose)
{
    node.number("npages", pool.pages)
        .number("nbuffers", pool.buffers)
        .number("credits", pool.credits)
        .number("mincredits", pool.min_credits);
    if (verbose)
        node.number("allocated_bytes", int64_t(pool.bytes));
}

} // namespace

std::vector<Route> read_routes(Socket &socket, std::optional<uint32_t> net,
                               std::optional<lnet_nid> gateway)
{
    Request request(LNET_CMD_ROUTE_DUMP);
    if (net)
        request.u32(LNET_A_ROUTE_NET, *net);
    if (gateway)
        request.nid(LNET_A_ROUTE_GATEWAY, *gateway);

    std::vector<Route> routes;
    for (const Attributes &route : socket.dump(request, "cannot read the routes"))
        routes.push_back({.net = route.u32(LNET_A_ROUTE_NET),
                          .gateway = route.nid(LNET_A_ROUTE_GATEWAY),
                          .hops = route.s32(LNET_A_ROUTE_HOPS),
                          .priority = route.u32(LNET_A_ROUTE_PRIORITY),
                          .up = route.has(LNET_A_ROUTE_UP),
                          .single_hop = route.has(LNET_A_ROUTE_SINGLE_HOP),
                          .reason = route.text(LNET_A_ROUTE_REASON),
                          .since = time_t(route.u64(LNET_A_ROUTE_SINCE))});
    return routes;
}

Request add_request(const Route &route)
{
    return ranking(LNET_CMD_ROUTE_ADD, route);
}

Request add_by_nid_request(const Route &route)
{
    return add_request(route).flag(LNET_A_ROUTE_BY_NID);
}

Request delete_request(const Route &route)
{
    return naming(LNET_CMD_ROUTE_DEL, route);
}

Request set_request(const Route &route)
{
    return ranking(LNET_CMD_ROUTE_SET, route);
}

std::string route_name(const Route &route)
{
    return "the route to " + net_text(route.net) + " through " + nid_text(route.gateway);
}

Node describe_routes(const std::vector<Route> &routes, RouteDetail detail)
{
    Node root;
    Node &list = root.list("route").lay_out(Layout::wide);
    for (const Route &route : routes)
        describe(list.item(), route, detail);
    return root;
}

const std::vector<std::string> &exported_route_keys()
{
    static const std::vector<std::string> keys = [] {
        Node item;
        describe(item, {.up = false}, RouteDetail::full);
        return item.keys();
    }();
    return keys;
}

Routing read_routing(Socket &socket)
{
    const Attributes reply =
        socket.call(Request(LNET_CMD_ROUTER_GET), "cannot read the routing configuration");
    return {.enabled = reply.u32(LNET_A_ROUTER_STATE) == LNET_ROUTER_ON,
            .draining = reply.u32(LNET_A_ROUTER_STATE) == LNET_ROUTER_DRAINING,
            .drained = reply.u8(LNET_A_ROUTER_DRAINED) != 0,
            .turned_off = reply.has(LNET_A_ROUTER_TURNED_OFF),
            .tiny = pool_of(reply.nest(LNET_A_ROUTER_TINY)),
            .small = pool_of(reply.nest(LNET_A_ROUTER_SMALL)),
            .large = pool_of(reply.nest(LNET_A_ROUTER_LARGE))};
}

Request routing_request(bool enable)
{
    return Request(LNET_CMD_ROUTER_SET).u32(LNET_A_ROUTER_STATE, enable);
}

Request buffers_request(std::optional<uint32_t> tiny, std::optional<uint32_t> small,
                        std::optional<uint32_t> large)
{
    Request request(LNET_CMD_ROUTER_SET);
    const auto put = [&request](int pool, std::optional<uint32_t> count) {
        if (count)
            request.nest(pool, Request().u32(LNET_A_POOL_BUFFERS, *count));
    };
    put(LNET_A_ROUTER_TINY, tiny);
    put(LNET_A_ROUTER_SMALL, small);
    put(LNET_A_ROUTER_LARGE, large);
    return request;
}

Node describe_routing(const Routing &routing, bool verbose)
{
    Node root;
    if (!routing.enabled && !routing.turned_off && !verbose)
        return root;

    Node &list = root.list("routing").lay_out(Layout::classic);
    Node &pools = list.item().map("cpt[0]");
    describe_pool(pools.map("tiny"), routing.tiny, verbose);
    describe_pool(pools.map("small"), routing.small, verbose);
    describe_pool(pools.map("large"), routing.large, verbose);
    list.item().number("enable", routing.draining ? int(LNET_ROUTER_DRAINING) : routing.enabled);

    root.map("buffers")
        .lay_out(Layout::classic)
        .number("tiny", routing.tiny.buffers)
        .number("small", routing.small.buffers)
        .number("large", routing.large.buffers);
    return root;
}

} // namespace lnetctl
