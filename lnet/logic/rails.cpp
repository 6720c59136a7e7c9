// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/rails.h>

#include <span>

namespace {

using Route = lnet_host_route;
using Routes = std::span<const Route>;

bool covers(const Route &route, const lnet_ip &address)
{
    const int whole = route.bits / 8, rest = route.bits % 8;

    return !__builtin_memcmp(route.prefix.byte, address.byte, whole) &&
           (!rest || !((route.prefix.byte[whole] ^ address.byte[whole]) >> (8 - rest)));
}

bool same_prefix(const Route &a, const Route &b)
{
    return a.bits == b.bits && covers(a, b.prefix);
}

// The routes from @first on that have its prefix.
Routes group_at(Routes routes, size_t first)
{
    size_t end = first + 1;

    while (end < routes.size() && same_prefix(routes[first], routes[end]))
        end++;
    return routes.subspan(first, end - first);
}

bool same_hop(const Route &a, const Route &b)
{
    return a.has_gateway == b.has_gateway &&
           !__builtin_memcmp(&a.gateway, &b.gateway, sizeof(a.gateway));
}

class Rail {
public:
    Rail(Routes routes, int32_t device, std::span<const lnet_ip> addresses) : device_(device)
    {
        for (size_t i = 0; i < routes.size();) {
            const Routes group = group_at(routes, i);

            if (count_ < std::size(subnets_) && is_subnet(group, addresses))
                subnets_[count_++] = group;
            i += group.size();
        }
    }

    void list_siblings(lnet_rail_plan &plan) const
    {
        for (const Routes subnet : subnets())
            for (const Route &route : subnet)
                if (route.device && route.device != device_ && !route.has_gateway &&
                    plan.nr_siblings < LNET_RAIL_SIBLINGS_MAX)
                    plan.sibling[plan.nr_siblings++] = route.device;
    }

    // The host's favourite among those that this device can take.
    const Route *choose(Routes group) const
    {
        for (const Route &route : group) {
            if (!route.device)
                return nullptr;
            if (route.device == device_ || is_on_our_link(route))
                return &route;
        }
        return nullptr;
    }

private:
    std::span<const Routes> subnets() const { return {subnets_, count_}; }

    bool is_subnet(Routes group, std::span<const lnet_ip> addresses) const
    {
        for (const Route &route : group)
            for (const lnet_ip &address : addresses)
                if (route.device == device_ && !route.has_gateway && route.bits &&
                    covers(route, address))
                    return true;
        return false;
    }

    // Another device's, through a neighbour that is this one's too.
    bool is_on_our_link(const Route &route) const
    {
        const bool link_local = route.gateway.byte[0] == 0xfe && route.gateway.byte[1] >> 6 == 2;

        for (const Routes subnet : subnets()) {
            if (route.has_gateway ? !link_local && !covers(subnet[0], route.gateway)
                                  : !same_prefix(subnet[0], route))
                continue;
            for (const Route &way : subnet)
                if (way.device == route.device && !way.has_gateway)
                    return true;
        }
        return false;
    }

    int32_t device_;
    Routes subnets_[16];
    size_t count_ = 0;
};

// Whether every next hop that the host uses for this prefix is @chosen's.
bool is_hosts_hop(Routes group, const Route &chosen, const Rail &rail)
{
    for (const Route &route : group)
        if (route.order == group[0].order &&
            (!same_hop(route, chosen) || !rail.choose({&route, 1})))
            return false;
    return true;
}

} // namespace

int lnet_host_route_compare(const void *a, const void *b)
{
    const Route &x = *static_cast<const Route *>(a), &y = *static_cast<const Route *>(b);

    if (const int order = __builtin_memcmp(&x.prefix, &y.prefix, sizeof(x.prefix)))
        return order;
    if (x.bits != y.bits)
        return x.bits - y.bits;
    if (x.metric != y.metric)
        return x.metric < y.metric ? -1 : 1;
    if (x.order != y.order)
        return x.order < y.order ? -1 : 1;
    return x.device != y.device ? x.device - y.device
                                : __builtin_memcmp(&x.gateway, &y.gateway, sizeof(x.gateway));
}

lnet_rail_plan lnet_plan_rail(const lnet_host_route *all, uint32_t count, int32_t device,
                              const lnet_ip *addresses, uint32_t nr_addresses, uint8_t *steps)
{
    const Routes routes(all, count);
    const Rail rail(routes, device, {addresses, nr_addresses});
    lnet_rail_plan plan = {};
    const Route *outermost = nullptr;

    rail.list_siblings(plan);
    __builtin_memset(steps, LNET_RAIL_NOTHING, count);
    for (size_t i = 0; i < count;) {
        const Routes group = group_at(routes, i);
        const Route *chosen = rail.choose(group);

        if (outermost && !covers(*outermost, group[0].prefix))
            outermost = nullptr;
        if (chosen) {
            const bool same = is_hosts_hop(group, *chosen, rail);

            steps[chosen - all] = same ? LNET_RAIL_SAME_HOP : LNET_RAIL_OTHER_HOP;
            plan.has_other_hops |= !same;
            outermost = outermost ? outermost : chosen;
        } else if (outermost) {
            steps[i] = LNET_RAIL_HOST;
        }
        i += group.size();
    }
    return plan;
}
