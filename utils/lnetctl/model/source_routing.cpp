// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/source_routing.hpp"

#include <cstring>
#include <glob.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <sys/stat.h>

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {
namespace {

constexpr uint32_t first_table = 10000;
constexpr char table_folder[] = "/etc/iproute2/rt_tables.d";

// The table that iproute2 knows by the interface's name. A new one is recorded, where that can be.
uint32_t table_for(const std::string &interface, unsigned index)
{
    uint32_t unused = first_table + index, named = 0;
    glob_t files{};
    glob("/{etc,usr/share}/iproute2/rt_tables{,.d/*.conf}", GLOB_BRACE, nullptr, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        for (char line[256], name[64]; file && fgets(line, sizeof(line), file);) {
            char *rest = nullptr;
            const auto number = uint32_t(strtoul(line, &rest, 0));
            if (!number || sscanf(rest, "%63s", name) != 1)
                continue;
            if (interface == name && (number < RT_TABLE_COMPAT || number > RT_TABLE_LOCAL))
                named = number;
            unused = std::max(unused, number + 1);
        }
        if (file)
            fclose(file);
    }
    globfree(&files);
    if (named)
        return named;

    mkdir("/etc/iproute2", 0755);
    mkdir(table_folder, 0755);
    if (FILE *file = fopen((std::string(table_folder) + "/lnet.conf").c_str(), "ae")) {
        fprintf(file, "%u %s\n", unused, interface.c_str());
        fclose(file);
    }
    return unused;
}

lnet_nid subnet_of(const HostAddress &address)
{
    lnet_nid subnet = address.nid;
    for (unsigned bit = address.prefix_bits; bit < 8 * sizeof(subnet.addr); bit++)
        subnet.addr[bit / 8] &= uint8_t(~(0x80 >> bit % 8));
    return subnet;
}

// One address family's routes and rules, for one table.
class Tables {
public:
    Tables(const lnet_nid &address, unsigned device, uint32_t table)
        : socket_(nl_socket_alloc()), family_(address.size ? AF_INET6 : AF_INET),
          size_(address.size + 4), device_(device), table_(table)
    {
        if (!socket_ || nl_connect(socket_, NETLINK_ROUTE)) {
            nl_socket_free(socket_);
            throw Failure{EIO, "cannot reach the kernel's routing tables"};
        }
    }
    Tables(const Tables &) = delete;
    Tables &operator=(const Tables &) = delete;
    ~Tables() { nl_socket_free(socket_); }

    void add_subnet(const HostAddress &address)
    {
        add_route(uint8_t(address.prefix_bits),
                  family_ == AF_INET ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE,
                  Request().bytes(RTA_DST, subnet_of(address).addr, size_));
    }

    // If the main table has one through this device.
    void copy_default_route()
    {
        rtmsg header{.rtm_family = family_};
        nl_socket_modify_cb(socket_, NL_CB_VALID, NL_CB_CUSTOM, note_default_route, this);
        check(nl_send_simple(socket_, RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header)));
        check(nl_recvmsgs_default(socket_));
        if (!gateway_.empty())
            add_route(0, RT_SCOPE_UNIVERSE, Request().bytes(RTA_GATEWAY, gateway_.data(), size_));
    }

    void add_rule(const lnet_nid &source)
    {
        const fib_rule_hdr header{
            .family = family_, .src_len = uint8_t(8 * size_), .action = FR_ACT_TO_TBL};
        const Request rule = Request().bytes(FRA_SRC, source.addr, size_).u32(FRA_TABLE, table_);
        // The kernel would take a second copy, at another priority.
        change(RTM_DELRULE, 0, header, rule);
        check(change(RTM_NEWRULE, NLM_F_CREATE, header, rule));
    }

private:
    static void check(int result)
    {
        if (result < 0 && result != -NLE_EXIST)
            throw Failure{EIO, nl_geterror(result)};
    }

    static int note_default_route(nl_msg *message, void *context)
    {
        auto &self = *static_cast<Tables *>(context);
        const nlmsghdr *header = nlmsg_hdr(message);
        const auto *route = static_cast<const rtmsg *>(nlmsg_data(header));
        const Attributes attributes(
            {reinterpret_cast<const char *>(nlmsg_attrdata(header, sizeof(*route))),
             size_t(nlmsg_attrlen(header, sizeof(*route)))});
        if (route->rtm_table == RT_TABLE_MAIN && !route->rtm_dst_len && self.gateway_.empty() &&
            attributes.u32(RTA_OIF) == self.device_ &&
            attributes.bytes(RTA_GATEWAY).size() == self.size_)
            self.gateway_ = attributes.bytes(RTA_GATEWAY);
        return NL_OK;
    }

    template <typename Header>
    int change(int type, int flags, const Header &header, const Request &attributes)
    {
        std::string payload(reinterpret_cast<const char *>(&header), sizeof(header));
        payload += attributes.payload();
        const int sent = nl_send_simple(socket_, type, flags, payload.data(), payload.size());
        return sent < 0 ? sent : nl_wait_for_ack(socket_);
    }

    void add_route(uint8_t prefix_bits, uint8_t scope, Request attributes)
    {
        const rtmsg header{.rtm_family = family_,
                           .rtm_dst_len = prefix_bits,
                           .rtm_protocol = RTPROT_STATIC,
                           .rtm_scope = scope,
                           .rtm_type = RTN_UNICAST};
        check(change(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_EXCL, header,
                     attributes.u32(RTA_OIF, device_).u32(RTA_TABLE, table_)));
    }

    nl_sock *socket_;
    uint8_t family_;
    size_t size_;
    unsigned device_;
    uint32_t table_;
    std::string gateway_;
};

// An administrator's own choice stands.
void set_if_zero(const std::string &device, const char *setting, char value)
{
    const std::string path = "/proc/sys/net/ipv4/conf/" + device + "/" + setting;
    FILE *file = fopen(path.c_str(), "r+e");
    if (!file)
        throw Failure{errno, path + ": " + strerror(errno)};
    if (fgetc(file) == '0') {
        rewind(file);
        fputc(value, file);
    }
    fclose(file);
}

std::string device_of(const std::string &interface)
{
    return interface.substr(0, interface.find(':'));
}

bool shares_subnet(const HostAddress &address, const std::vector<HostAddress> &all)
{
    for (const HostAddress &other : all)
        if (device_of(other.interface) != device_of(address.interface) &&
            same_address(subnet_of(other), subnet_of(address)))
            return true;
    return false;
}

} // namespace

void set_up_source_routing(const std::string &interface)
{
    const std::string device = device_of(interface);
    const unsigned index = if_nametoindex(device.c_str());
    const uint32_t table = table_for(interface, index);
    const std::vector<HostAddress> addresses = host_addresses();

    for (const HostAddress &address : addresses) {
        if (address.interface != interface)
            continue;
        Tables tables(address.nid, index, table);
        tables.add_subnet(address);
        tables.copy_default_route();
        tables.add_rule(address.nid);
        if (!address.nid.size && shares_subnet(address, addresses)) {
            set_if_zero(device, "arp_ignore", '1');
            set_if_zero(device, "arp_announce", '2');
        }
    }
}

} // namespace lnetctl
