// SPDX-License-Identifier: GPL-2.0
// The blocks that `net show` and `peer show` have in common. Each adds to an interface's entry.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

void describe_totals(Node &entry, const Attributes &traffic, int verbosity);
void describe_message_types(Node &entry, const Attributes &traffic);
void describe_policy(Node &entry, const Attributes &policy);
void describe_values(Node &map, const std::vector<NamedValue> &values, uint32_t unwanted_flags = 0);

// The node's own.
std::vector<NamedValue> read_counters(Socket &socket);
// Of all types. @fate is LNET_A_TRAFFIC_SENT, _RECEIVED or _DROPPED.
int64_t message_count(const Attributes &traffic, int fate);
// 0 past the end of the array.
int64_t element(const std::vector<uint64_t> &array, size_t index);

} // namespace lnetctl
