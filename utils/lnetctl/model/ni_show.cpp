// SPDX-License-Identifier: GPL-2.0
#include "lnet/setup/syntax.h"

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/host.hpp"
#include "utils/lnetctl/model/ni.hpp"

namespace lnetctl {
namespace {

constexpr int export_verbosity = 2;

std::string cpts_text(uint64_t cpts, uint32_t cpt_count)
{
    std::string text;
    for (uint32_t cpt = 0; cpt < LNET_CPTS_MAX; cpt++)
        if (cpts ? cpts >> cpt & 1 : cpt < cpt_count)
            text += (text.empty() ? "" : ",") + std::to_string(cpt);
    return "[" + text + "]";
}

void describe_health(Node &entry, const Attributes &ni)
{
    const Attributes health = ni.nest(LNET_A_NI_HEALTH);
    const std::vector<uint64_t> failures = health.u64s(LNET_A_HEALTH_FAILURES);
    entry.map("health stats")
        .number("fatal_error", ni.has(LNET_A_NI_LINK_FAILED))
        .number("health value", health.s32(LNET_A_HEALTH_VALUE))
        .number("interrupts", element(failures, LNET_FAIL_LOCAL_INTERRUPT))
        .number("dropped", element(failures, LNET_FAIL_LOCAL_DROPPED))
        .number("aborted", element(failures, LNET_FAIL_LOCAL_ABORTED))
        .number("no route", element(failures, LNET_FAIL_LOCAL_NO_ROUTE))
        .number("timeouts", element(failures, LNET_FAIL_LOCAL_TIMEOUT))
        .number("error", element(failures, LNET_FAIL_LOCAL_ERROR))
        .number("ping_count", health.u32(LNET_A_HEALTH_PING_COUNT))
        .number("next_ping", health.u32(LNET_A_HEALTH_NEXT_PING));
}

void describe_tunables(Node &entry, const Attributes &ni, const std::vector<NamedValue> &options,
                       uint32_t unwanted_flags = 0)
{
    Node &common = entry.map("tunables");
    for (const Tunable &tunable : tunables)
        common.number(tunable.key, ni.s32(tunable.attribute));
    if (ni.has(LNET_A_NI_OPTION))
        describe_values(entry.map("lnd tunables"), options, unwanted_flags);
}

void describe_ni(Node &entry, const Attributes &ni, const std::vector<NamedValue> &options,
                 uint32_t cpt_count, int verbosity)
{
    entry.text("nid", nid_text(ni.nid(LNET_A_NI_NID)))
        .text("status", ni.has(LNET_A_NI_UP) ? "up" : "down");
    if (ni.has(LNET_A_NI_INTERFACE))
        entry.map("interfaces").text("0", ni.text(LNET_A_NI_INTERFACE));
    if (verbosity < 1)
        return;

    const Attributes traffic = ni.nest(LNET_A_NI_TRAFFIC);
    describe_totals(entry, traffic, verbosity);
    if (verbosity >= 4)
        describe_policy(entry, ni.nest(LNET_A_NI_POLICY));
    if (verbosity >= 2) {
        describe_message_types(entry, traffic);
        describe_health(entry, ni);
    }
    describe_tunables(entry, ni, options);
    entry.number("dev cpt", ni.s32(LNET_A_NI_DEVICE_CPT))
        .quoted("CPT", cpts_text(ni.u64(LNET_A_NI_CPTS), cpt_count));
    if (verbosity < 3)
        return;

    const std::vector<uint64_t> bytes = traffic.u64s(LNET_A_TRAFFIC_BYTES);
    entry.map("bytes")
        .number("sent", element(bytes, 0))
        .number("received", element(bytes, 1))
        .number("dropped", element(bytes, 2));
    if (ni.has(LNET_A_NI_COUNTER))
        describe_values(entry.map("lnd statistics"), ni.values(LNET_A_NI_COUNTER));
}

// Might an NI that names only the interface get another address? Whether the restored node will
// prefer IPv6, as this one does if @large_nids, is not known.
bool needs_nid(const Attributes &ni, bool large_nids)
{
    const lnet_nid nid = ni.nid(LNET_A_NI_NID);
    bool has_rival = false, has_address = false;
    for (const HostAddress &address : host_addresses(true)) {
        if (address.interface != ni.text(LNET_A_NI_INTERFACE))
            continue;
        if (same_address(address.nid, nid))
            has_address = true;
        else if (address.nid.size ? large_nids : !has_address)
            has_rival = true;
    }
    return nid.size || (has_address && has_rival);
}

void describe_for_backup(Node &entry, const Attributes &ni, const Attributes &instance)
{
    if (needs_nid(ni, instance.has(LNET_A_INSTANCE_LARGE_NIDS)))
        entry.text("nid", nid_text(ni.nid(LNET_A_NI_NID)));
    entry.map("interfaces").text("0", ni.text(LNET_A_NI_INTERFACE));
    describe_tunables(entry, ni, spec_of(ni).options, LNET_VALUE_NOT_EXPORTED);
    entry.quoted("CPT", cpts_text(ni.u64(LNET_A_NI_CPTS), instance.u32(LNET_A_INSTANCE_CPTS)));
}

uint32_t net_of(const Attributes &ni)
{
    const lnet_nid nid = ni.nid(LNET_A_NI_NID);
    return lnet_nid_net(&nid);
}

Node group_by_net(const std::vector<Attributes> &nis, bool with_loopback, const auto &describe)
{
    Node nets = Node::new_list();
    std::vector<bool> shown(nis.size());
    for (size_t first = 0; first < nis.size(); first++) {
        const uint32_t net = net_of(nis[first]);
        if (shown[first] || (net == LNET_NET_LO && !with_loopback))
            continue;
        Node &entries = nets.item().text("net type", net_text(net)).list("local NI(s)");
        for (size_t i = first; i < nis.size(); i++) {
            if (net_of(nis[i]) != net)
                continue;
            shown[i] = true;
            describe(entries.item(), nis[i]);
        }
    }
    return nets;
}

} // namespace

Node describe_nets(const std::vector<Attributes> &nis, const Attributes &instance, int verbosity)
{
    return group_by_net(nis, true, [&](Node &entry, const Attributes &ni) {
        describe_ni(entry, ni, ni.values(LNET_A_NI_OPTION), instance.u32(LNET_A_INSTANCE_CPTS),
                    verbosity);
    });
}

Node export_nets(const std::vector<Attributes> &nis, const Attributes &instance, bool backup)
{
    return group_by_net(nis, !backup, [&](Node &entry, const Attributes &ni) {
        if (backup)
            describe_for_backup(entry, ni, instance);
        else
            describe_ni(entry, ni, spec_of(ni).options, instance.u32(LNET_A_INSTANCE_CPTS),
                        export_verbosity);
    });
}

const std::vector<std::string> &exported_ni_keys()
{
    static const std::vector<std::string> keys = [] {
        Node entry;
        describe_ni(entry, {}, {}, 0, export_verbosity);
        return entry.keys();
    }();
    return keys;
}

} // namespace lnetctl
