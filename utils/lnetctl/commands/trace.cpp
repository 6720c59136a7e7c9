// SPDX-License-Identifier: GPL-2.0
// Following the routes to a node and back. A header has no hop count, so each router is asked.
#include <algorithm>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/model/timed_ping.hpp"
#include "utils/lnetctl/model/ways.hpp"

namespace lnetctl {
namespace {

using Nids = std::vector<lnet_nid>;

constexpr int most_hops = 16;

bool is_on_net(const Timing &node, uint32_t net)
{
    return std::ranges::any_of(node.answer.nids(LNET_A_PING_NIDS),
                               [&](const lnet_nid &nid) { return lnet_nid_net(&nid) == net; });
}

// Every ping leaves by the first hop of one way to the target.
class Tracer {
public:
    Tracer(const Way &way, uint32_t count, uint32_t timeout_ms)
        : way_(way), count_(count), timeout_ms_(timeout_ms)
    {
    }

    // Returns whether the target answered.
    bool trace(Node &item)
    {
        Node out = Node::new_list(), back = Node::new_list();
        const int hops = way_.is_routed() ? follow(out, {way_.hop}, lnet_nid_net(&way_.to)) : 0;
        const Timing target = add_hop(out, hops + 1, {way_.to})[0];

        if (target.answered && way_.is_routed()) {
            const uint32_t home = lnet_nid_net(&way_.from);
            const Nids gateways = ask(way_.to, target, home);
            const int last = follow(back, gateways, home);
            back.item().number("hop", last + 1).text("nid", nid_text(way_.from));
        }
        item.text("from", nid_text(way_.from)).text("to", nid_text(way_.to));
        item.add("out", std::move(out));
        if (!back.empty())
            item.add("back", std::move(back));
        if (!target.answered)
            item.text("stops", last_heard_.empty() ? "at the first hop" : "after " + last_heard_);
        if (!notes_.empty())
            item.add("notes", std::move(notes_));
        return target.answered;
    }

private:
    // A router takes a message for itself only by a NID on the net that it comes from.
    Request ping(const lnet_nid &nid) const
    {
        const bool is_target = lnet_nid_equal(&nid, &way_.to);
        const auto met = met_as_.find(key_of(nid));
        const lnet_nid &to = is_target || met == met_as_.end() ? nid : met->second;
        const bool near = lnet_nid_net(&to) == lnet_nid_net(&way_.from);

        return Way{way_.from, near ? to : way_.hop, to}
            .ping(timeout_ms_)
            .flag(LNET_A_PING_ANY_NID, !is_target);
    }

    std::vector<Timing> add_hop(Node &list, int number, const Nids &nids)
    {
        std::vector<Request> pings;
        pings.reserve(nids.size());
        for (const lnet_nid &nid : nids)
            pings.push_back(ping(nid));
        // The first may have to make connections.
        ask_all(pings);

        std::vector<Timing> timings = time_pings(pings, count_);
        for (size_t i = 0; i < nids.size(); i++) {
            timings[i].describe(list.item().number("hop", number).text("nid", nid_text(nids[i])));
            for (const lnet_nid &other : timings[i].answer.nids(LNET_A_PING_NIDS))
                met_as_.try_emplace(key_of(other), nids[i]);
            if (timings[i].answered)
                last_heard_ = nid_text(nids[i]);
        }
        return timings;
    }

    // The gateways by which the node at @nid reaches @net.
    Nids ask(const lnet_nid &nid, const Timing &node, uint32_t net)
    {
        if (!node.answered || is_on_net(node, net))
            return {};
        Nids told;
        if (node.answer.has(LNET_A_PING_TELLS_ROUTES))
            told = ask_all({ping(nid).u32(LNET_A_PING_ROUTES_TO, net)})[0].nids(LNET_A_PING_NIDS);
        if (told.empty())
            notes_.text({}, nid_text(nid) + " does not tell its routes, so hops may be missing");
        else if (told.size() == 1)
            notes_.text({}, nid_text(nid) + " has no live route to " + net_text(net));
        return {told.begin() + !told.empty(), told.end()};
    }

    // Lists the routers from @gateways on towards @net. Returns how many hops that took.
    int follow(Node &list, Nids gateways, uint32_t net)
    {
        Nids seen;
        int hops = 0;

        while (!gateways.empty() && hops < most_hops) {
            const std::vector<Timing> timings = add_hop(list, ++hops, gateways);
            Nids next;

            seen.insert(seen.end(), gateways.begin(), gateways.end());
            for (size_t i = 0; i < gateways.size(); i++)
                for (const lnet_nid &nid : without(ask(gateways[i], timings[i], net), next))
                    next.push_back(nid);
            gateways = without(next, seen);
            if (gateways.empty() && !next.empty())
                notes_.text({}, "the routes to " + net_text(net) + " lead back to " +
                                    nid_text(next[0]));
        }
        return hops;
    }

    const Way way_;
    const uint32_t count_, timeout_ms_;
    std::map<std::string, lnet_nid> met_as_; // by each NID of the nodes that have answered
    std::string last_heard_;
    Node notes_ = Node::new_list();
};

int trace(const Arguments &arguments)
{
    if (arguments.operands().size() != 1)
        throw Failure{EINVAL, "name one NID"};
    const auto nid_option = [&](const std::string &name) -> std::optional<lnet_nid> {
        if (!arguments.has(name))
            return {};
        return parse_nid("--" + name, arguments.text(name));
    };
    const lnet_nid target = parse_nid("NID", arguments.operands()[0]);
    const auto count = uint32_t(arguments.optional_number("count", 1, 10000).value_or(3));
    const auto seconds = uint32_t(arguments.optional_number("timeout", 1, 3600).value_or(2));
    const std::vector<Way> ways =
        WayFinder(nid_option("source"), nid_option("via")).ways_to({target});

    Node root;
    Node &list = root.list("trace");
    bool arrived = true;
    for (const Way &way : ways)
        arrived &= Tracer(way, count, seconds * 1000).trace(list.item());
    print(root, Layout::compact);
    return arrived ? 0 : status_failed;
}

const Commands commands{
    {.name = "trace",
     .run = trace,
     .summary = "Time each hop to a NID and back, and show where pings stop",
     .errors = {"manage", "trace"},
     .options = {{"source", 's', "NID", "only from this NI"},
                 {"via", 'g', "GATEWAY", "only through this NID"},
                 {"count", 'c', "N", "pings for each hop; 3 by default"},
                 {"timeout", 't', "SECONDS", "for each ping; 2 by default"}},
     .operands = "NID",
     .example = "10.1.0.1@tcp1"},
};

} // namespace
} // namespace lnetctl
