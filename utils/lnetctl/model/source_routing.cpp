// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/source_routing.hpp"

#include <fstream>
#include <glob.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <memory>
#include <net/if.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <set>
#include <sstream>
#include <sys/stat.h>
#include <uapi/lnet/source_routing.h>
#include <unistd.h>

#include "utils/lnetctl/model/ni.hpp"

namespace lnetctl {
namespace {

constexpr char table_names[] = "/etc/iproute2/rt_tables.d/lnet.conf";

std::set<std::string> sites_table_names()
{
    std::set<std::string> names;
    glob_t files{};
    glob("/{etc,usr/share}/iproute2/rt_tables{,.d/*.conf}", GLOB_BRACE, nullptr, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (std::string_view(files.gl_pathv[i]) == table_names)
            continue;
        std::ifstream file(files.gl_pathv[i]);
        for (std::string line, number, name; std::getline(file, line);)
            if (std::istringstream(line) >> number >> name && number[0] != '#')
                names.insert(name);
    }
    globfree(&files);
    return names;
}

lnet_nid subnet_of(const HostAddress &address)
{
    lnet_nid subnet = address.nid;
    for (unsigned bit = address.prefix_bits; bit < 8 * sizeof(subnet.addr); bit++)
        subnet.addr[bit / 8] &= uint8_t(~(0x80 >> bit % 8));
    return subnet;
}

struct RuleSearch {
    std::string_view source;
    bool found = false;
};

int examine_rule(nl_msg *message, void *context)
{
    auto &search = *static_cast<RuleSearch *>(context);
    const nlattr *source = nlmsg_find_attr(nlmsg_hdr(message), sizeof(fib_rule_hdr), FRA_SRC);

    search.found |=
        source && search.source == std::string_view(static_cast<char *>(nla_data(source)),
                                                    size_t(nla_len(source)));
    return NL_OK;
}

std::string setting_path(const std::string &device, const char *setting)
{
    return "/proc/sys/net/ipv4/conf/" + device + "/" + setting;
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
    const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(),
                                                                     nl_socket_free);
    RuleSearch search{{reinterpret_cast<const char *>(address.nid.addr), address.nid.size + 4U}};
    fib_rule_hdr header{.family = uint8_t(address.nid.size ? AF_INET6 : AF_INET)};

    if (!socket || nl_connect(socket.get(), NETLINK_ROUTE) ||
        nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, examine_rule, &search) ||
        nl_send_simple(socket.get(), RTM_GETRULE, NLM_F_DUMP, &header, sizeof(header)) < 0 ||
        nl_recvmsgs_default(socket.get()) < 0)
        throw Failure{EIO, "cannot read the kernel's routing rules"};
    return search.found;
}

bool answers_arp_for_others(const HostAddress &address)
{
    const std::string device = device_of(address.interface);
    return !address.nid.size && is_zero(device, "arp_ignore") && is_zero("all", "arp_ignore") &&
           is_zero(device, "arp_filter") && is_zero("all", "arp_filter");
}

void name_routing_tables(Socket &socket)
{
    std::string text;
    try {
        // The file is the whole machine's, and an index means something in one namespace only.
        if (socket.call(Request(LNET_CMD_INSTANCE_GET), "").has(LNET_A_INSTANCE_PRIVATE))
            return;
        std::set<std::string> taken = sites_table_names();
        for (const NiSpec &ni : read_ni_specs(socket)) {
            const NamedValue *skip = find_value(ni.options, "skip_mr_route_setup");
            const unsigned index = if_nametoindex(device_of(ni.interface).c_str());
            if (index && !(skip && skip->number) && taken.insert(ni.interface).second)
                text += std::to_string(LNET_TABLE_OF(index)) + " " + ni.interface + "\n";
        }
    } catch (const Failure &failure) {
        if (failure.error != ENETDOWN)
            throw;
    }
    if (text.empty()) {
        unlink(table_names);
        return;
    }
    mkdir("/etc/iproute2", 0755);
    mkdir("/etc/iproute2/rt_tables.d", 0755);
    std::ofstream(table_names) << text;
}

} // namespace lnetctl
