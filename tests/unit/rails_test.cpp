// SPDX-License-Identifier: GPL-2.0
// A device's routing tables, against a plain longest-prefix lookup on random main tables.
#include <gtest/gtest.h>
#include <lnet/logic/rails.h>

#include <algorithm>
#include <random>

namespace {

constexpr int own_device = 1;

lnet_ip ip(uint8_t third, uint8_t fourth)
{
    return {{198, 18, third, fourth}};
}

uint32_t number(const lnet_ip &address)
{
    return uint32_t(address.byte[0]) << 24 | address.byte[1] << 16 | address.byte[2] << 8 |
           address.byte[3];
}

// Devices 1 and 2 are on 198.18.0.0/24, 3 is on 198.18.1.0/24, and 0 is a blackhole.
std::vector<lnet_host_route> random_table(std::mt19937 &random)
{
    std::vector<lnet_host_route> routes = {{.prefix = ip(0, 0), .device = 1, .bits = 24},
                                           {.prefix = ip(0, 0), .device = 2, .bits = 24},
                                           {.prefix = ip(1, 0), .device = 3, .bits = 24}};
    for (int i = 0; i < 8; i++) {
        const int device = int(random() % 4);
        const uint8_t bits = std::array<uint8_t, 4>{0, 22, 24, 26}[random() % 4];
        const auto third = uint8_t(bits == 22 ? 4 : bits == 24 ? 4 + random() % 3 : random() % 7);
        routes.push_back({.prefix = bits ? ip(third, bits == 26 ? 128 : 0) : lnet_ip{},
                          .gateway = ip(device == 3, 1 + random() % 2),
                          .metric = uint32_t(random() % 3),
                          .device = device,
                          .bits = bits,
                          .has_gateway = true});
    }
    std::ranges::shuffle(routes, random);
    for (uint32_t order = 0; lnet_host_route & route : routes)
        route.order = order++;
    std::ranges::sort(routes, [](auto &a, auto &b) { return lnet_host_route_compare(&a, &b) < 0; });
    return routes;
}

// The index of the first with the longest prefix, among those that are @present; or -1.
int look_up(const std::vector<lnet_host_route> &routes, const lnet_ip &to, const auto &present)
{
    int best = -1;
    for (int i = 0; const lnet_host_route &route : routes) {
        const bool fits = !(uint64_t(number(route.prefix) ^ number(to)) >> (32 - route.bits));
        if (fits && present(i) && (best < 0 || route.bits > routes[best].bits))
            best = i;
        i++;
    }
    return best;
}

TEST(Rails, OtherTrafficKeepsItsNextHopAndLnetTakesItsOwnDeviceWhereItCan)
{
    int moved = 0, spared = 0, reserves = 0;

    for (unsigned seed = 0; seed < 300; seed++) {
        std::mt19937 random(seed);
        const auto routes = random_table(random);
        const lnet_ip own = ip(0, 9);
        std::vector<uint8_t> steps(routes.size());
        const lnet_rail_plan plan =
            lnet_plan_rail(routes.data(), routes.size(), own_device, &own, 1, steps.data());
        ASSERT_EQ(plan.nr_siblings, 1U);
        ASSERT_EQ(plan.sibling[0], 2);

        for (int i = 0; i < 18; i++) {
            const lnet_ip to = ip(i / 2, i % 2 ? 130 : 20);
            const int hosts = look_up(routes, to, [](int) { return true; });
            const int ours = look_up(routes, to, [&](int at) { return steps[at]; });
            const int step = ours < 0 ? int(LNET_RAIL_HOST) : steps[ours];

            if (hosts >= 0 && (routes[hosts].device == 1 || routes[hosts].device == 2)) {
                ASSERT_EQ(step, LNET_RAIL_SAME_HOP) << seed;
                ASSERT_EQ(ours, hosts) << seed;
                moved++;
            } else if (step == LNET_RAIL_OTHER_HOP) {
                ASSERT_EQ(routes[ours].bits, routes[hosts].bits) << seed;
                ASSERT_TRUE(plan.has_other_hops && routes[hosts].device == 3) << seed;
                reserves++;
            } else {
                ASSERT_EQ(step, LNET_RAIL_HOST) << seed;
                spared++;
            }
        }
    }
    EXPECT_GT(std::min({moved, spared, reserves}), 100);
}

} // namespace
