// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/host.hpp"

#include <cstring>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

lnet_nid nid_of(const sockaddr *address)
{
    lnet_nid nid{};
    lnet_nid_set_net(&nid, parse_net("", "tcp"));
    if (address->sa_family == AF_INET) {
        memcpy(nid.addr, &reinterpret_cast<const sockaddr_in *>(address)->sin_addr, 4);
    } else {
        memcpy(nid.addr, &reinterpret_cast<const sockaddr_in6 *>(address)->sin6_addr, 16);
        nid.size = 12;
    }
    return nid;
}

bool is_link_local(const lnet_nid &nid)
{
    return nid.size && nid.addr[0] == 0xfe && (nid.addr[1] & 0xc0) == 0x80;
}

} // namespace

std::vector<HostAddress> host_addresses(bool with_loopback)
{
    ifaddrs *list = nullptr;
    if (getifaddrs(&list))
        throw Failure{errno, std::string("cannot list the interfaces: ") + strerror(errno)};

    std::vector<HostAddress> addresses;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs *entry = list; entry; entry = entry->ifa_next) {
            if (!entry->ifa_addr || entry->ifa_addr->sa_family != family ||
                !(entry->ifa_flags & IFF_UP) || (entry->ifa_flags & IFF_LOOPBACK && !with_loopback))
                continue;
            HostAddress address{entry->ifa_name, nid_of(entry->ifa_addr), 0};
            for (const uint8_t byte : nid_of(entry->ifa_netmask).addr)
                address.prefix_bits += __builtin_popcount(byte);
            if (!is_link_local(address.nid))
                addresses.push_back(address);
        }
    }
    freeifaddrs(list);
    return addresses;
}

bool is_on(const HostAddress &address, const std::string &interface)
{
    // The kernel answers for a label such as eth0:1 with its device, which is not what is meant.
    char name[IF_NAMESIZE];
    return address.interface == interface ||
           (interface.find(':') == interface.npos &&
            if_indextoname(if_nametoindex(interface.c_str()), name) && address.interface == name);
}

bool same_address(const lnet_nid &a, const lnet_nid &b)
{
    return a.size == b.size && !memcmp(a.addr, b.addr, sizeof(a.addr));
}

} // namespace lnetctl
