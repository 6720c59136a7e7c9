// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/driver.hpp"

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr lnet_driver_option tcp_options[] = {LNET_TCP_OPTIONS(LNET_OPTION_ENTRY)};
constexpr lnet_driver_option o2ib_options[] = {LNET_O2IB_OPTIONS(LNET_OPTION_ENTRY)};

constexpr Driver drivers[] = {
    {.net_type = "tcp", .options = tcp_options, .takes_ipv6 = true},
    {.net_type = "o2ib", .options = o2ib_options, .needs_rdma = true},
};

} // namespace

std::span<const Driver> all_drivers()
{
    return drivers;
}

const Driver *find_driver(uint32_t net)
{
    const std::string type = net_text(net & 0xffff0000);
    for (const Driver &driver : drivers)
        if (type == driver.net_type)
            return &driver;
    return nullptr;
}

} // namespace lnetctl
