// SPDX-License-Identifier: GPL-2.0
#include <algorithm>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/route.hpp"
#include "utils/lnetctl/model/source_routing.hpp"
#include "utils/lnetctl/model/transaction.hpp"

namespace lnetctl {
namespace {

// Those that --nid, or --net and --if, name. Each starts as a copy of @common.
std::vector<NiSpec> named_nis(const Arguments &arguments, NiSpec common = {})
{
    if (arguments.has("nid")) {
        common.nid = parse_nid("--nid", arguments.text("nid"));
        common.net = lnet_nid_net(&*common.nid);
        if (arguments.has("net") && parse_net("--net", arguments.text("net")) != common.net)
            throw Failure{EINVAL, "--nid is not on the net that --net names"};
    } else {
        try {
            common.net = parse_net("--net", arguments.text("net"));
        } catch (Failure &failure) {
            failure.error = arguments.has("net") ? ENOENT : failure.error;
            throw;
        }
    }

    std::vector<NiSpec> nis;
    for (const std::string &list : arguments.all("if"))
        for (const std::string &name : split(list, ','))
            nis.emplace_back(common).set_interface("--if", name);
    if (nis.empty())
        nis.push_back(common);
    return nis;
}

NiSpec tuned_spec(const Arguments &arguments)
{
    NiSpec spec;
    if (arguments.has("cpt"))
        spec.cpts = parse_cpts("--cpt", arguments.text("cpt"));
    for (size_t i = 0; i < tunable_count; i++)
        spec.set_tunable(i,
                         arguments.optional_number(tunables[i].option, -1, INT32_MAX).value_or(-1));
    if (arguments.has("conns-per-peer"))
        spec.set_option("conns_per_peer", arguments.number("conns-per-peer", -1, 127));
    if (arguments.has("tos"))
        spec.set_option("tos", arguments.number("tos", -1, 255));
    if (arguments.has("reserved-tos"))
        spec.set_option("reserved_tos", arguments.number("reserved-tos", -1, 255));
    if (arguments.has("skip-mr-route-setup"))
        spec.set_option("skip_mr_route_setup", 1);
    return spec;
}

std::vector<NiSpec> nis_to_add(const Arguments &arguments)
{
    const NiSpec common = tuned_spec(arguments);
    if (!arguments.has("ip2net"))
        return named_nis(arguments, common);
    if (arguments.has("net") || arguments.has("if") || arguments.has("nid"))
        throw Failure{EINVAL, "--ip2net cannot be combined with --net, --if or --nid"};

    std::vector<NiSpec> nis;
    for (const NiSpec &selected : select_by_address("--ip2net", arguments.text("ip2net"))) {
        NiSpec &ni = nis.emplace_back(common);
        ni.net = selected.net;
        ni.interface = selected.interface;
        ni.cpts = selected.cpts ? selected.cpts : common.cpts;
    }
    return nis;
}

int add(const Arguments &arguments)
{
    if (arguments.has("auth-key") || arguments.has("traffic-class"))
        throw Failure{EINVAL, "--auth-key and --traffic-class are for kfi, which has no driver"};
    std::vector<NiSpec> nis = nis_to_add(arguments);
    Transaction transaction;
    for (NiSpec &ni : nis) {
        // Undoing an NI with no name would delete its whole net.
        if (nis.size() > 1)
            ni.choose_interface();
        transaction.add("add LNet NI " + ni.name(), add_request(ni), {delete_request(ni)});
    }
    Socket socket;
    transaction.commit(socket);
    name_routing_tables(socket);
    return 0;
}

void name_lost_routes(Socket &socket, const std::vector<Route> &before)
{
    const std::vector<NiSpec> left = read_ni_specs(socket);
    for (const Route &route : before)
        if (!std::ranges::count(left, lnet_nid_net(&route.gateway), &NiSpec::net))
            warn(route_name(route) + " went with its net; `net add` does not bring it back");
}

int del(const Arguments &arguments)
{
    const std::vector<NiSpec> nis = named_nis(arguments);
    Socket socket;
    const std::vector<NiSpec> running = read_ni_specs(socket);
    const std::vector<Route> routes = read_routes(socket);

    Transaction transaction;
    for (const NiSpec &ni : nis) {
        std::vector<Request> undo;
        for (const NiSpec &old : running)
            if (ni.names(old))
                undo.push_back(add_request(old));
        if (ni.net == LNET_NET_LO)
            throw Failure{EINVAL, "cannot del network lo: the loopback net is always there"};
        if (undo.empty())
            throw Failure{EINVAL, "cannot del network " + ni.name() + ": it is not configured"};
        transaction.add("del network " + ni.name(), delete_request(ni), std::move(undo));
    }
    transaction.commit(socket);
    if (!routes.empty())
        name_lost_routes(socket, routes);
    name_routing_tables(socket);
    return 0;
}

int show(const Arguments &arguments)
{
    const int verbosity = arguments.verbosity();
    const uint32_t net = arguments.has("net") ? parse_net("--net", arguments.text("net")) : 0;
    Socket socket;
    std::vector<Attributes> nis = read_nis(socket, verbosity >= 4);
    std::erase_if(nis, [&](const Attributes &ni) { return net && spec_of(ni).net != net; });
    if (nis.empty())
        throw Failure{ESRCH, "Network is down: " + net_text(net) + " is not configured"};

    const Attributes instance = socket.call(Request(LNET_CMD_INSTANCE_GET), "cannot show the nets");
    print(Node().add("net", describe_nets(nis, instance, verbosity)), Layout::wide);
    return 0;
}

// A timeout is the whole driver's, so it goes to every net of that type.
bool is_chosen(const Arguments &arguments, const NiSpec &ni)
{
    if (arguments.has("nid")) {
        const lnet_nid nid = parse_nid("--nid", arguments.text("nid"));
        return lnet_nid_equal(&nid, &*ni.nid);
    }
    if (!arguments.has("net"))
        return true;
    const uint32_t net = parse_net("--net", arguments.text("net"));
    return arguments.has("lnd-timeout") ? net >> 16 == ni.net >> 16 : net == ni.net;
}

int set(const Arguments &arguments)
{
    if (arguments.has("nid") + arguments.has("all") + arguments.has("net") != 1)
        throw Failure{EINVAL, "give one of --nid, --net and --all"};
    if (!arguments.has("health") && !arguments.has("conns-per-peer") &&
        !arguments.has("lnd-timeout"))
        throw Failure{EINVAL, "give --health, --conns-per-peer or --lnd-timeout"};
    const auto health = arguments.optional_number("health", 0, LNET_HEALTH_MAX);
    NiSpec wanted = tuned_spec(arguments);
    if (arguments.has("lnd-timeout"))
        wanted.set_option("timeout", arguments.number("lnd-timeout", 0, INT32_MAX));

    Socket socket;
    Transaction transaction;
    for (const NiSpec &ni : read_ni_specs(socket)) {
        if (!is_chosen(arguments, ni))
            continue;
        Request request = options_request(ni, wanted.options);
        if (health)
            request.s32(LNET_A_NI_HEALTH_VALUE, int32_t(*health));
        transaction.add("change " + ni.name(), request,
                        {options_request(ni, ni.present_values(wanted.options))});
    }
    if (transaction.steps().empty() && !arguments.has("all"))
        throw Failure{ENOENT, quote(arguments.text(arguments.has("nid") ? "nid" : "net")) +
                                  " is not configured"};
    transaction.commit(socket);
    return 0;
}

const Commands commands{
    {.name = "net add",
     .run = add,
     .summary = "Add local interfaces to a net",
     .errors = {"add", "net"},
     .options = {{"net", 'n', "NET", "such as tcp or o2ib1"},
                 {"if", 'i', "NAME,...", "interfaces, each perhaps followed by [CPTs]"},
                 {"nid", 0, "NID", "in place of both: the interface that has this address"},
                 {"ip2net", 'p', "RULES", "in place of both: nets by address, as in ip2nets"},
                 {"peer-timeout", 't', "SECONDS", "above 0, a router tracks its neighbours"},
                 {"peer-credits", 'c', "N", "messages in flight to one peer NI"},
                 {"peer-buffer-credits", 'b', "N", "router buffers for one peer NI"},
                 {"credits", 'r', "N", "messages in flight on the NI"},
                 {"cpt", 's', "[CPTS]", "CPU partitions, such as [0,1]"},
                 {"conns-per-peer", 'm', "N", "connections to each peer NI"},
                 {"tos", 0, "N", "the type of service, or -1"},
                 {"reserved-tos", 0, "N", "the same for the reserved connection"},
                 {"skip-mr-route-setup", 'k', {}, "leave IP routing and ARP settings alone"},
                 {"auth-key", 'a', "KEY", "kfi only"},
                 {"traffic-class", 'T', "CLASS", "kfi only"}},
     .example = "--net tcp --if eth0,eth1"},
    {.name = "net del",
     .run = del,
     .summary = "Delete a net, or some of its interfaces",
     .errors = {"del", "net"},
     .options = {{"net", 'n', "NET", "the net"},
                 {"if", 'i', "NAME,...", "only these interfaces"},
                 {"nid", 0, "NID", "in place of both: this NI"}},
     .example = "--net tcp --if eth1"},
    {.name = "net show",
     .run = show,
     .summary = "Show the local interfaces",
     .errors = {"show", "net"},
     .options = {{"net", 'n', "NET", "only this net"},
                 {"verbose", 'v', "[N]", "1 tunables, 2 health, 3 the driver's counters, 4 rules"}},
     .example = "--net tcp -v 2"},
    {.name = "net set",
     .run = set,
     .summary = "Change running interfaces",
     .errors = {"set", "net"},
     .options = {{"nid", 'n', "NID", "this NI"},
                 {"net", 'i', "NET", "this net's NIs"},
                 {"all", 'a', {}, "every NI"},
                 {"health", 't', "N", "0 to 1000"},
                 {"conns-per-peer", 'm', "N", "connections to each peer NI"},
                 {"lnd-timeout", 'l', "SECONDS", "for every net of that type; 0 for lnd_timeout"}},
     .example = "--nid 10.0.0.1@tcp --health 1000"},
};

} // namespace
} // namespace lnetctl
