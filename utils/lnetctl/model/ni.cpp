// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/ni.hpp"

#include "lnet/setup/syntax.h"

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {
namespace {

Request ni_request(uint8_t command, const NiSpec &ni)
{
    Request request(command);
    request.u32(LNET_A_NI_NET, ni.net);
    if (!ni.interface.empty())
        request.text(LNET_A_NI_INTERFACE, ni.interface);
    if (ni.nid)
        request.nid(LNET_A_NI_NID, *ni.nid);
    return request;
}

} // namespace

std::string NiSpec::name() const
{
    if (interface.empty())
        return nid ? nid_text(*nid) : net_text(net);
    return net_text(net) + "(" + interface + ")";
}

bool NiSpec::names(const NiSpec &running) const
{
    return net == running.net && (interface.empty() || interface == running.interface) &&
           (!nid || !running.nid || lnet_nid_equal(&*nid, &*running.nid));
}

void NiSpec::set_interface(std::string_view what, std::string_view text)
{
    const size_t bracket = text.ends_with(']') ? text.find('[') : text.npos;
    interface = text.substr(0, bracket);
    if (interface.empty() || interface.size() >= LNET_INTERFACE_NAME_SIZE ||
        interface.find('\0') != text.npos)
        throw Failure{EINVAL, std::string(what) + " " + quote(text) +
                                  ": an interface's name has 1 to 15 characters"};
    if (bracket != text.npos)
        cpts = parse_cpts(what, text.substr(bracket));
}

void NiSpec::set_tunable(size_t index, int64_t value)
{
    tunable[index].reset();
    if (value >= tunables[index].min)
        tunable[index] = int32_t(value);
}

void NiSpec::set_option(const std::string &name, int64_t value)
{
    std::erase_if(options, [&](const NamedValue &option) { return option.name == name; });
    if (name != "conns_per_peer" || value > 0)
        options.push_back({name, value});
}

void NiSpec::choose_interface()
{
    if (!interface.empty() || nid)
        return;
    const std::vector<HostAddress> addresses = host_addresses();
    if (addresses.empty())
        throw Failure{ENETDOWN, "cannot add LNet NI " + name() + ": no interface is up"};
    interface = addresses[0].interface;
}

std::vector<NamedValue> NiSpec::present_values(const std::vector<NamedValue> &wanted) const
{
    std::vector<NamedValue> present;
    for (const NamedValue &one : wanted)
        if (const NamedValue *option = find_value(options, one.name))
            present.push_back(*option);
    return present;
}

uint64_t parse_cpts(std::string_view what, std::string_view text)
{
    const std::string list =
        text.starts_with('[') ? std::string(text) : "[" + std::string(text) + "]";
    lnet_text_error error{};
    uint64_t cpts = 0;
    if (!lnet_cpts_parse(&cpts, list.data(), list.size(), &error))
        refuse_text(what, list, error);
    return cpts;
}

std::vector<NiSpec> select_by_address(std::string_view what, std::string_view ip2nets)
{
    std::vector<lnet_nid> addresses;
    for (const HostAddress &address : host_addresses())
        addresses.push_back(address.nid);

    lnet_ip2nets selected{};
    lnet_text_error error{};
    if (!lnet_ip2nets_select(&selected, ip2nets.data(), ip2nets.size(), addresses.data(),
                             addresses.size(), &error))
        refuse_text(what, ip2nets, error);
    const std::string_view networks = selected.networks;
    if (networks.empty())
        throw Failure{ENOENT, std::string(what) + " " + quote(ip2nets) +
                                  ": no entry matches an address of this node"};

    std::vector<lnet_networks_item> items(LNET_NETWORKS_ITEMS_MAX);
    const long count = lnet_networks_parse(networks.data(), networks.size(), items.data(), &error);
    if (count < 0)
        refuse_text(what, networks, error);
    std::vector<NiSpec> nis;
    for (long i = 0; i < count; i++)
        nis.push_back({.net = items[i].net, .interface = items[i].name, .cpts = items[i].cpts});
    return nis;
}

Request add_request(const NiSpec &ni)
{
    Request request = ni_request(LNET_CMD_NI_ADD, ni);
    if (ni.drained)
        request.u8(LNET_A_NI_DRAINED, true);
    if (ni.cpts)
        request.u64(LNET_A_NI_CPTS, ni.cpts);
    for (size_t i = 0; i < tunable_count; i++)
        if (ni.tunable[i])
            request.s32(tunables[i].attribute, *ni.tunable[i]);
    for (const NamedValue &option : ni.options)
        request.value(LNET_A_NI_OPTION, option.name, option.number);
    return request;
}

Request delete_request(const NiSpec &ni)
{
    return ni_request(LNET_CMD_NI_DEL, ni);
}

Request options_request(const NiSpec &ni, const std::vector<NamedValue> &options)
{
    Request request = ni_request(LNET_CMD_NI_SET, ni);
    for (const NamedValue &option : options)
        request.value(LNET_A_NI_OPTION, option.name, option.number);
    return request;
}

std::vector<Attributes> read_nis(Socket &socket, bool with_policy)
{
    return socket.dump(Request(LNET_CMD_NI_DUMP).flag(LNET_A_NI_WANT_POLICY, with_policy),
                       "cannot list the NIs");
}

NiSpec spec_of(const Attributes &ni)
{
    const lnet_nid nid = ni.nid(LNET_A_NI_NID);
    NiSpec spec{.net = lnet_nid_net(&nid),
                .interface = ni.text(LNET_A_NI_INTERFACE),
                .nid = nid,
                .cpts = ni.u64(LNET_A_NI_CPTS),
                .options = ni.values(LNET_A_NI_OPTION),
                .drained = ni.u8(LNET_A_NI_DRAINED) != 0};
    for (size_t i = 0; i < tunable_count; i++)
        spec.set_tunable(i, ni.s32(tunables[i].attribute));
    for (NamedValue &option : spec.options)
        if (option.flags & LNET_VALUE_DERIVED)
            option.number = 0;
    return spec;
}

std::vector<NiSpec> read_ni_specs(Socket &socket)
{
    std::vector<NiSpec> specs;
    for (const Attributes &ni : read_nis(socket))
        if (ni.has(LNET_A_NI_INTERFACE))
            specs.push_back(spec_of(ni));
    return specs;
}

} // namespace lnetctl
