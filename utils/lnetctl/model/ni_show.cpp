// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/parameters.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/host.hpp"
#include "utils/lnetctl/model/ni.hpp"

namespace lnetctl {
namespace {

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

void describe_tunables(Node &entry, const Attributes &ni, uint32_t unwanted_flags)
{
    Node &common = entry.map("tunables");
    for (const Tunable &tunable : tunables)
        common.number(tunable.key, ni.s32(tunable.attribute));
    if (ni.has(LNET_A_NI_OPTION))
        describe_values(entry.map("lnd tunables"), ni.values(LNET_A_NI_OPTION), unwanted_flags);
}

void describe_ni(Node &entry, const Attributes &ni, uint32_t cpt_count, int verbosity)
{
    entry.text("nid", nid_text(ni.nid(LNET_A_NI_NID)))
        .text("status", ni.has(LNET_A_NI_UP) ? "up" : "down");
    if (ni.has(LNET_A_NI_INTERFACE))
        entry.map("interfaces").text("0", ni.text(LNET_A_NI_INTERFACE));
    if (verbosity < 1)
        return;

    const Attributes traffic = ni.nest(LNET_A_NI_TRAFFIC);
    describe_totals(entry, traffic);
    if (verbosity >= 4)
        describe_policy(entry, ni.nest(LNET_A_NI_POLICY));
    if (verbosity >= 2) {
        describe_message_types(entry, traffic);
        describe_health(entry, ni);
    }
    describe_tunables(entry, ni, 0);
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

// Does the interface have this address, and yet would give another to an NI that names none?
bool needs_nid(const Attributes &ni, bool large_nids)
{
    const lnet_nid nid = ni.nid(LNET_A_NI_NID);
    std::optional<lnet_nid> usual;
    bool has_address = false;
    for (const HostAddress &address : host_addresses()) {
        if (address.interface != ni.text(LNET_A_NI_INTERFACE))
            continue;
        has_address = has_address || same_address(address.nid, nid);
        if (address.nid.size ? large_nids && (!usual || !usual->size) : !usual)
            usual = address.nid;
    }
    return has_address && !(usual && same_address(*usual, nid));
}

void describe_for_backup(Node &entry, const Attributes &ni, const Attributes &instance)
{
    if (needs_nid(ni, instance.has(LNET_A_INSTANCE_LARGE_NIDS)))
        entry.text("nid", nid_text(ni.nid(LNET_A_NI_NID)));
    entry.map("interfaces").text("0", ni.text(LNET_A_NI_INTERFACE));
    describe_tunables(entry, ni, LNET_VALUE_NOT_EXPORTED);
    entry.quoted("CPT", cpts_text(ni.u64(LNET_A_NI_CPTS), instance.u32(LNET_A_INSTANCE_CPTS)));
}

uint32_t net_of(const Attributes &ni)
{
    const lnet_nid nid = ni.nid(LNET_A_NI_NID);
    return lnet_nid_net(&nid);
}

} // namespace

Node describe_nets(const std::vector<Attributes> &nis, const Attributes &instance, int verbosity)
{
    Node nets = Node::new_list();
    std::vector<bool> shown(nis.size());
    for (size_t first = 0; first < nis.size(); first++) {
        const uint32_t net = net_of(nis[first]);
        if (shown[first] || (verbosity == backup_verbosity && net == LNET_NET_LO))
            continue;
        Node &entries = nets.item().text("net type", net_text(net)).list("local NI(s)");
        for (size_t i = first; i < nis.size(); i++) {
            if (net_of(nis[i]) != net)
                continue;
            shown[i] = true;
            if (verbosity == backup_verbosity)
                describe_for_backup(entries.item(), nis[i], instance);
            else
                describe_ni(entries.item(), nis[i], instance.u32(LNET_A_INSTANCE_CPTS), verbosity);
        }
    }
    return nets;
}

} // namespace lnetctl
