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

// A rule's header is laid out as a route's.
using Entries = std::vector<std::pair<rtmsg, Attributes>>;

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
        for (const auto &[route, attributes] : dump(RTM_GETROUTE)) {
            const std::string_view gateway = attributes.bytes(RTA_GATEWAY);
            if (route.rtm_table == RT_TABLE_MAIN && !route.rtm_dst_len &&
                attributes.u32(RTA_OIF) == device_ && gateway.size() == size_)
                add_route(0, RT_SCOPE_UNIVERSE,
                          Request().bytes(RTA_GATEWAY, gateway.data(), size_));
        }
    }

    bool has_rule(const lnet_nid &source)
    {
        const std::string_view address(reinterpret_cast<const char *>(source.addr), size_);
        for (const auto &[rule, attributes] : dump(RTM_GETRULE))
            if (attributes.bytes(FRA_SRC) == address)
                return true;
        return false;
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

    static int collect(nl_msg *message, void *entries)
    {
        const nlmsghdr *header = nlmsg_hdr(message);
        static_cast<Entries *>(entries)->emplace_back(
            *static_cast<const rtmsg *>(nlmsg_data(header)),
            Attributes({reinterpret_cast<const char *>(nlmsg_attrdata(header, sizeof(rtmsg))),
                        size_t(nlmsg_attrlen(header, sizeof(rtmsg)))}));
        return NL_OK;
    }

    Entries dump(int type)
    {
        rtmsg header{.rtm_family = family_};
        Entries entries;
        nl_socket_modify_cb(socket_, NL_CB_VALID, NL_CB_CUSTOM, collect, &entries);
        check(nl_send_simple(socket_, type, NLM_F_DUMP, &header, sizeof(header)));
        check(nl_recvmsgs_default(socket_));
        return entries;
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
};

std::string setting_path(const std::string &device, const char *setting)
{
    return "/proc/sys/net/ipv4/conf/" + device + "/" + setting;
}

// An administrator's own choice stands.
void set_if_zero(const std::string &device, const char *setting, char value)
{
    const std::string path = setting_path(device, setting);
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

bool is_zero(const std::string &device, const char *setting)
{
    FILE *file = fopen(setting_path(device, setting).c_str(), "re");
    const bool zero = file && fgetc(file) == '0';
    if (file)
        fclose(file);
    return zero;
}

} // namespace

bool shares_subnet(const HostAddress &address, const std::vector<HostAddress> &all)
{
    for (const HostAddress &other : all)
        if (device_of(other.interface) != device_of(address.interface) &&
            same_address(subnet_of(other), subnet_of(address)))
            return true;
    return false;
}

bool has_source_rule(const HostAddress &address)
{
    return Tables(address.nid, 0, 0).has_rule(address.nid);
}

bool answers_arp_for_others(const HostAddress &address)
{
    const std::string device = device_of(address.interface);
    return !address.nid.size && is_zero(device, "arp_ignore") && is_zero("all", "arp_ignore") &&
           is_zero(device, "arp_filter") && is_zero("all", "arp_filter");
}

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
