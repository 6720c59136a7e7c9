// SPDX-License-Identifier: GPL-2.0
// Pinging or discovering many NIDs, several at a time.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"

namespace lnetctl {

struct Inquiry {
    bool discover = false;
    std::vector<lnet_nid> targets;
    std::optional<lnet_nid> source;
    uint32_t timeout_ms = 0; // 0: the transaction timeout
    bool force = false;
};

constexpr uint32_t max_inquiry_targets = 65536;

std::vector<Request> requests_of(const Inquiry &inquiry);
// The results of PING or DISCOVER requests, in their order. Two that are alike never overlap.
std::vector<Attributes> ask_all(const std::vector<Request> &requests);
std::vector<Attributes> collect_answers(const Inquiry &inquiry);
// Prints the answers in the targets' order, then the failures. Returns the exit status.
int run_inquiry(const Inquiry &inquiry);

} // namespace lnetctl
