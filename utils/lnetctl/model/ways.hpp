// SPDX-License-Identifier: GPL-2.0
// The paths that this node's NIs and routes allow, whether or not they are in use.
#pragma once

#include <map>

#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/route.hpp"

namespace lnetctl {

struct Way {
    lnet_nid from, hop, to;

    bool is_routed() const { return !lnet_nid_equal(&hop, &to); }
    // Of this way and no other.
    Request ping(uint32_t timeout_ms) const;
};

class WayFinder {
public:
    // Only those from @source and through @via, if these are given.
    explicit WayFinder(std::optional<lnet_nid> source = {}, std::optional<lnet_nid> via = {});

    // To exactly these NIDs of one node. Throws a Failure if there is none.
    std::vector<Way> ways_to(const std::vector<lnet_nid> &nids);
    // Those of the peer that has @nid; if there is none, just that.
    const std::vector<lnet_nid> &known_nids(const lnet_nid &nid);

private:
    std::vector<lnet_nid> hops_to(const lnet_nid &to);

    const std::optional<lnet_nid> source_, via_;
    Socket socket_;
    const std::vector<NiSpec> nis_;
    const std::vector<Route> routes_;
    std::map<std::string, std::vector<lnet_nid>> known_;
};

} // namespace lnetctl
