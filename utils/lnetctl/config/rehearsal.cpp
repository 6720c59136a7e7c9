// SPDX-License-Identifier: GPL-2.0
// A plan's requests, made in order of a model of the node. A test holds it to the kernel.
#include "utils/lnetctl/config/rehearsal.hpp"

#include <algorithm>
#include <filesystem>
#include <net/if.h>

#include <lnet/logic/ping.h>
#include <uapi/lnet/routing.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/driver.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

NiSpec named_ni(const Attributes &request)
{
    NiSpec ni{.net = request.u32(LNET_A_NI_NET), .interface = request.text(LNET_A_NI_INTERFACE)};
    if (request.has(LNET_A_NI_NID))
        ni.nid = request.nid(LNET_A_NI_NID);
    return ni;
}

[[noreturn]] void refuse_interface(const NiSpec &ni)
{
    if (ni.interface.empty())
        throw Failure{ENETDOWN, "no interface that is up has this NID's address"};
    if (!if_nametoindex(ni.interface.substr(0, ni.interface.find(':')).c_str()))
        throw Failure{ENETDOWN, "there is no such interface"};
    throw Failure{ENETDOWN, "the interface is down, or has no address that this net can use"};
}

// Only the driver can tell which interfaces an RDMA device serves.
bool lacks_rdma()
{
    std::error_code error;
    return std::filesystem::exists("/sys/class", error) &&
           std::filesystem::directory_iterator("/sys/class/infiniband", error) ==
               std::filesystem::directory_iterator();
}

// Gives @ni both its interface and its NID.
void resolve(NiSpec &ni, bool prefer_ipv6)
{
    const Driver *driver = find_driver(ni.net);
    std::optional<HostAddress> found;
    for (const HostAddress &address : host_addresses(true)) {
        if ((!ni.interface.empty() && !is_on(address, ni.interface)) ||
            (ni.nid && !same_address(*ni.nid, address.nid)) ||
            (address.nid.size && driver && !driver->takes_ipv6))
            continue;
        if (!found || (prefer_ipv6 && address.nid.size > found->nid.size))
            found = address;
    }
    if (!found)
        refuse_interface(ni);
    if (driver && driver->needs_rdma && lacks_rdma())
        throw Failure{ENODEV, "the interface has no RDMA device"};
    if (ni.interface.empty())
        ni.interface = found->interface;
    ni.nid = found->nid;
    lnet_nid_set_net(&*ni.nid, ni.net);
}

class Rehearsal {
public:
    // With a @file, nothing is known of the node but what that says.
    explicit Rehearsal(const State &state, const Config *file = nullptr)
        : state_(state), file_(file), settings_(state.settings), nis_(state.nis),
          peer_count_(state.peers.size())
    {
        for (const Route &route : state.routes)
            routes_to_[route.net]++;
    }

    void run(const Transaction &plan)
    {
        for (const Transaction::Step &step : plan.steps()) {
            try {
                take(step.request.command(), Attributes(step.request.payload()));
            } catch (Failure &failure) {
                failure.description = "cannot " + step.what + ": " + failure.description;
                throw;
            }
        }
    }

private:
    // Reading the file has checked all that the other commands can be refused for.
    void take(uint8_t command, const Attributes &request)
    {
        if (command == LNET_CMD_SETTINGS_SET)
            change_settings(request.values(LNET_A_LIST_VALUE));
        else if (command == LNET_CMD_NI_ADD)
            add_ni(named_ni(request));
        else if (command == LNET_CMD_NI_DEL)
            std::erase_if(nis_, [&](const NiSpec &ni) { return named_ni(request).names(ni); });
        else if (command == LNET_CMD_PEER_ADD)
            add_peer(request.nid(LNET_A_PEER_PRIMARY), request.nids(LNET_A_PEER_NIDS));
        else if (command == LNET_CMD_PEER_DEL)
            delete_peer(request.nid(LNET_A_PEER_PRIMARY), request.nids(LNET_A_PEER_NIDS));
        else if (command == LNET_CMD_ROUTE_ADD)
            add_route(request.u32(LNET_A_ROUTE_NET), request.nid(LNET_A_ROUTE_GATEWAY));
        else if (command == LNET_CMD_ROUTE_DEL)
            routes_to_[request.u32(LNET_A_ROUTE_NET)]--;
    }

    void change_settings(const std::vector<NamedValue> &changes)
    {
        settings_.insert(settings_.begin(), changes.begin(), changes.end());
        if (const char *conflict = settings_conflict(settings_))
            throw Failure{EINVAL, conflict};
    }

    // A device's further addresses must be asked for @by_nid.
    bool clash(const NiSpec &a, const NiSpec &b, bool by_nid) const
    {
        if (a.net != b.net || !a.nid || !b.nid)
            return false;
        const bool same_interface = !a.interface.empty() && a.interface == b.interface;
        if (same_interface && !by_nid)
            return a.nid->size == b.nid->size;
        // In a file, a NID counts only if its interface turns out to have that address.
        return (same_interface || !file_) && lnet_nid_equal(&*a.nid, &*b.nid);
    }

    void add_ni(NiSpec ni)
    {
        const bool by_nid = ni.nid.has_value();
        if (!file_)
            resolve(ni, state_.large_nids);
        if (std::ranges::any_of(nis_,
                                [&](const NiSpec &other) { return clash(ni, other, by_nid); }))
            throw Failure{EEXIST, "the interface is already on this net"};
        const int64_t room =
            std::min<int64_t>(setting_value(settings_, "max_interfaces"), LNET_PING_NIDS_MAX);
        // 0@lo counts.
        if (int64_t(nis_.size()) + 1 >= room)
            throw Failure{ENOSPC, "this node has as many NIs as max_interfaces allows"};
        if (routes_to_[ni.net])
            throw Failure{EUSERS, "there are routes to this net: delete them first"};
        nis_.push_back(std::move(ni));
    }

    bool is_known(const lnet_nid &nid) const
    {
        const auto changed = changed_nids_.find(key_of(nid));
        return changed == changed_nids_.end() ? state_.find_peer(nid) != nullptr : changed->second;
    }

    void add_peer(const lnet_nid &primary, const std::vector<lnet_nid> &nids)
    {
        if (!is_known(primary) && int64_t(peer_count_++) >= setting_value(settings_, "max_peers"))
            throw Failure{ENOSPC, "this node has as many peers as max_peers allows"};
        changed_nids_[key_of(primary)] = true;
        for (const lnet_nid &nid : nids)
            changed_nids_[key_of(nid)] = true;
    }

    void delete_peer(const lnet_nid &primary, const std::vector<lnet_nid> &nids)
    {
        peer_count_ -= nids.empty();
        for (const lnet_nid &nid : nids.empty() ? state_.find_peer(primary)->spec.nids : nids)
            changed_nids_[key_of(nid)] = false;
    }

    bool is_local(uint32_t net) const
    {
        return std::ranges::any_of(nis_, [&](const NiSpec &ni) { return ni.net == net; });
    }

    bool may_be_local(uint32_t net) const
    {
        const auto gives_it = [&](const AddressRule &rule) { return rule.common.net == net; };
        return is_local(net) || (file_ && (!(file_->blocks & block_net) ||
                                           std::ranges::any_of(file_->address_rules, gives_it)));
    }

    void add_route(uint32_t net, const lnet_nid &gateway)
    {
        if (is_local(net))
            throw Failure{EEXIST, net_text(net) + " is a local net, and so takes no route"};
        if (!may_be_local(lnet_nid_net(&gateway)))
            throw Failure{EHOSTUNREACH, "the node would have no NI on the gateway's net"};
        add_peer(gateway, {});
        routes_to_[net]++;
    }

    const State &state_;
    const Config *file_;
    std::vector<NamedValue> settings_; // the first of a name counts
    std::vector<NiSpec> nis_;
    size_t peer_count_;
    std::unordered_map<std::string, bool> changed_nids_; // whether some peer now has it
    std::unordered_map<uint32_t, size_t> routes_to_;
};

} // namespace

void rehearse_here(const Transaction &plan, const State &state)
{
    Rehearsal(state).run(plan);
    plan.check_size();
}

void rehearse_anywhere(const Config &config)
{
    State fresh;
    for (const Setting &setting : all_settings())
        fresh.settings.push_back({setting.name, setting.initial});
    fresh.loaded_settings = fresh.settings;
    const Transaction plan = plan_apply(config, fresh);
    Rehearsal(fresh, &config).run(plan);
    plan.check_size();
}

} // namespace lnetctl
