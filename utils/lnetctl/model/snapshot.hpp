// SPDX-License-Identifier: GPL-2.0
// All that `doctor` and `metrics` read of a node, read once.
#pragma once

#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/drain.hpp"
#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/path.hpp"
#include "utils/lnetctl/model/rule.hpp"

namespace lnetctl {

struct Snapshot {
    explicit Snapshot(Socket &socket)
        : counters(read_counters(socket)), nis(read_nis(socket)), peers(read_peers(socket, 1)),
          routes(read_routes(socket)), routing(read_routing(socket)), paths(read_paths(socket)),
          rules(read_rules(socket)), drop_rules(read_rules(socket, LNET_RULE_DROP)),
          delay_rules(read_rules(socket, LNET_RULE_DELAY)), drains(find_drains(nis, peers, routing))
    {
    }

    std::vector<NamedValue> counters;
    std::vector<Attributes> nis; // with 0@lo
    std::vector<Peer> peers;
    std::vector<Route> routes;
    Routing routing;
    std::vector<Path> paths;
    std::vector<Rule> rules, drop_rules, delay_rules;
    std::vector<Drain> drains;
};

} // namespace lnetctl
