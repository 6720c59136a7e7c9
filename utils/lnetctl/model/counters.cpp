// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/counters.hpp"

#include <lnet/logic/header.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

constexpr struct {
    int attribute;
    const char *total, *by_type;
} fates[] = {
    {LNET_A_TRAFFIC_SENT, "send_count", "sent_stats"},
    {LNET_A_TRAFFIC_RECEIVED, "recv_count", "received_stats"},
    {LNET_A_TRAFFIC_DROPPED, "drop_count", "dropped_stats"},
};

void describe_preferred(Node &info, const char *key, const std::vector<lnet_nid> &nids)
{
    if (nids.empty())
        return;
    Node &list = info.map(key);
    for (size_t i = 0; i < nids.size(); i++)
        list.text("NID-" + std::to_string(i), nid_text(nids[i]));
}

void describe_latency(Node &totals, const std::vector<uint64_t> &figures)
{
    size_t at = 0;
    for (const std::string kind : {"put_egress", "get_rtt", "put_ack"}) {
        const int64_t samples = element(figures, at);
        totals.number(kind + "_samples", samples)
            .number(kind + "_min_nsec", element(figures, at + 1))
            .number(kind + "_max_nsec", element(figures, at + 2))
            .number(kind + "_avg_nsec", samples ? element(figures, at + 3) / samples : 0);
        at += 4;
    }
}

int32_t priority(const Attributes &policy, int type)
{
    return policy.has(type) ? policy.s32(type) : -1;
}

} // namespace

int64_t element(const std::vector<uint64_t> &array, size_t index)
{
    return index < array.size() ? int64_t(array[index]) : 0;
}

std::vector<NamedValue> read_counters(Socket &socket)
{
    return socket.call(Request(LNET_CMD_STATS_GET), "cannot read the counters")
        .values(LNET_A_LIST_VALUE);
}

int64_t message_count(const Attributes &traffic, int fate)
{
    uint64_t sum = 0;
    for (const uint64_t count : traffic.u64s(fate))
        sum += count;
    return int64_t(sum);
}

void describe_totals(Node &entry, const Attributes &traffic, int verbosity)
{
    Node &totals = entry.map("statistics");
    for (const auto &fate : fates)
        totals.number(fate.total, message_count(traffic, fate.attribute));
    if (verbosity >= 4)
        describe_latency(totals, traffic.u64s(LNET_A_TRAFFIC_LATENCY));
}

void describe_message_types(Node &entry, const Attributes &traffic)
{
    for (const auto &fate : fates) {
        const std::vector<uint64_t> counts = traffic.u64s(fate.attribute);
        entry.map(fate.by_type)
            .number("put", element(counts, LNET_MSG_PUT))
            .number("get", element(counts, LNET_MSG_GET))
            .number("reply", element(counts, LNET_MSG_REPLY))
            .number("ack", element(counts, LNET_MSG_ACK))
            .number("hello", 0);
    }
}

void describe_policy(Node &entry, const Attributes &policy)
{
    Node &info = entry.map("udsp info");
    info.number("net priority", priority(policy, LNET_A_POLICY_NET_PRIORITY))
        .number("nid priority", priority(policy, LNET_A_POLICY_NID_PRIORITY));
    describe_preferred(info, "Preferred gateway NIDs", policy.nids(LNET_A_POLICY_GATEWAY));
    describe_preferred(info, "Preferred source NIDs", policy.nids(LNET_A_POLICY_SOURCE));
}

void describe_values(Node &map, const std::vector<NamedValue> &values, uint32_t unwanted_flags)
{
    for (const NamedValue &value : values) {
        if (value.flags & unwanted_flags)
            continue;
        if (names_portals(value.name))
            map.text(value.name, portal_set_text(value.number));
        else if (value.flags & LNET_VALUE_BOOL)
            map.boolean(value.name, value.number);
        else
            map.number(value.name, value.number);
    }
}

} // namespace lnetctl
