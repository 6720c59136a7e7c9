// SPDX-License-Identifier: GPL-2.0
// Which path the next message would take, and why.
#include <set>

#include <udsp/rank.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/forecast.hpp"

namespace lnetctl {
namespace {

// A service's name stands for the portal that takes its requests.
uint32_t parse_portal(const std::string &text)
{
    constexpr std::pair<std::string_view, uint32_t> requests[] = {
        {"mdt", 12}, {"ost", 28}, {"mgs", 26}, {"ldlm", 15}};
    Rule rule;

    for (const auto &[name, portal] : requests)
        if (text == name)
            return portal;
    rule.add_portals("--portal", text);

    const uint64_t portals = rule.plain().portals;
    if (portals & (portals - 1))
        throw Failure{EINVAL, "--portal " + quote(text) + ": a message has one portal"};
    return __builtin_ctzll(portals);
}

Request make_request(const Arguments &arguments, const lnet_nid &target)
{
    Request request(LNET_CMD_EXPLAIN);

    request.nid(LNET_A_EXPLAIN_TARGET, target);
    if (arguments.has("source"))
        request.nid(LNET_A_EXPLAIN_SOURCE, parse_nid("--source", arguments.text("source")));
    if (arguments.has("origin"))
        request.nid(LNET_A_EXPLAIN_ORIGIN, parse_nid("--origin", arguments.text("origin")));
    if (arguments.has("portal"))
        request.u32(LNET_A_EXPLAIN_PORTAL, parse_portal(arguments.text("portal")));
    if (const auto node = arguments.optional_number("numa-node", 0, INT32_MAX))
        request.u32(LNET_A_EXPLAIN_NUMA_NODE, *node);
    return request;
}

class Report {
public:
    explicit Report(std::vector<Rule> rules) : rules_(std::move(rules)) {}

    void add_rule(Node &to, const char *key, const Attributes &from, int type) const
    {
        if (from.has(type) && from.u32(type) < rules_.size())
            describe(to.map(key), rules_[from.u32(type)], from.u32(type));
    }

    void add_paths(Node &to, const Attributes &ranking) const
    {
        const std::vector<Attributes> paths = ranking.nests(LNET_A_RANKING_CANDIDATE);
        const Attributes &winner = paths.at(0);
        Node &node = to.map("path");

        node.text("from", nid_of(winner.nest(LNET_A_CANDIDATE_SOURCE)))
            .text("to", nid_of(winner.nest(LNET_A_CANDIDATE_TARGET)))
            .text("decided by", winner.text(LNET_A_CANDIDATE_CRITERION));
        add_rule(node, "rule", winner, LNET_A_CANDIDATE_RULE);
        if (const size_t more = ranking.u32(LNET_A_RANKING_TOTAL) - paths.size())
            node.number("candidates not listed", int64_t(more));

        Node &list = node.list("candidates");
        for (const Attributes &path : paths)
            add_outcome(add_path(list.item(), path), path, &path == &winner);
    }

    // Each of the peer's NIDs stands as well as its best routed path does.
    void add_destinations(Node &to, const Attributes &ranking) const
    {
        std::vector<Attributes> best = ranking.nests(LNET_A_RANKING_CANDIDATE);
        std::set<std::string> seen;

        if (!best.at(0).has(LNET_A_CANDIDATE_DESTINATION))
            return;
        std::erase_if(best, [&](const Attributes &path) {
            return !path.has(LNET_A_CANDIDATE_DESTINATION) ||
                   !seen.insert(nid_of(path.nest(LNET_A_CANDIDATE_DESTINATION))).second;
        });

        Node &node = to.map("destination");
        node.text("to", nid_of(best[0].nest(LNET_A_CANDIDATE_DESTINATION)))
            .text("decided by", best.size() > 1 ? best[1].text(LNET_A_CANDIDATE_CRITERION)
                                                : udsp_criterion_text(UDSP_BY_NOTHING));
        if (best.size() > 1)
            add_rule(node, "rule", best[1], LNET_A_CANDIDATE_RULE);

        Node &list = node.list("candidates");
        for (const Attributes &path : best) {
            Node &item = list.item();
            add_end(item.map("to"), path.nest(LNET_A_CANDIDATE_DESTINATION));
            add_outcome(item, path, &path == best.data());
        }
    }

private:
    static std::string nid_of(const Attributes &end) { return nid_text(end.nid(LNET_A_END_NID)); }

    static Node &add_end(Node &node, const Attributes &end)
    {
        return node.text("nid", nid_of(end))
            .text("status", end.has(LNET_A_END_FAILED) ? "down" : "up")
            .number("health", end.s32(LNET_A_END_HEALTH))
            .number("net priority", end.s32(LNET_A_END_NET_PRIORITY))
            .number("nid priority", end.s32(LNET_A_END_NID_PRIORITY));
    }

    static void add_credits(Node &node, const Attributes &end)
    {
        if (end.has(LNET_A_END_CREDITS))
            node.number("credits", end.s32(LNET_A_END_CREDITS));
    }

    static Node &add_path(Node &item, const Attributes &path)
    {
        const Attributes source = path.nest(LNET_A_CANDIDATE_SOURCE);
        const Attributes target = path.nest(LNET_A_CANDIDATE_TARGET);

        add_credits(add_end(item.map("from"), source)
                        .number("NUMA distance", path.u32(LNET_A_CANDIDATE_NUMA_DISTANCE)),
                    source);
        add_credits(add_end(item.map("to"), target), target);
        if (path.has(LNET_A_CANDIDATE_DESTINATION))
            item.text("destination", nid_of(path.nest(LNET_A_CANDIDATE_DESTINATION)));
        if (path.has(LNET_A_CANDIDATE_STATE))
            item.text("state", lnet_path_state_text(path.u8(LNET_A_CANDIDATE_STATE)));
        if (path.has(LNET_A_CANDIDATE_PAIRED))
            item.boolean("paired", true);
        return item;
    }

    static void add_outcome(Node &item, const Attributes &candidate, bool won)
    {
        if (won) {
            item.boolean("chosen", true);
            return;
        }
        item.text("lost on", candidate.text(LNET_A_CANDIDATE_CRITERION));
        if (candidate.has(LNET_A_CANDIDATE_RULE))
            item.number("rule", candidate.u32(LNET_A_CANDIDATE_RULE));
    }

    std::vector<Rule> rules_;
};

struct Answer {
    Attributes reply;
    std::vector<Rule> rules;
};

Answer ask_kernel(const Arguments &arguments, const lnet_nid &target)
{
    if (arguments.has("address"))
        throw Failure{EINVAL, "--address needs --config"};
    const Request request = make_request(arguments, target);
    Socket socket;
    return {socket.call(request, "cannot explain " + nid_text(target)), read_rules(socket)};
}

std::vector<HostAddress> addresses_of(const Arguments &arguments)
{
    std::vector<HostAddress> addresses;
    for (const std::string &list : arguments.all("address")) {
        for (const std::string &item : split(list, ',')) {
            const size_t equals = item.find('=');
            if (equals == item.npos)
                throw Failure{EINVAL, "--address " + quote(item) + ": expected IF=ADDRESS"};
            addresses.push_back(
                {item.substr(0, equals), parse_nid("--address", item.substr(equals + 1))});
        }
    }
    return addresses.empty() ? host_addresses() : addresses;
}

Answer ask_file(const Arguments &arguments, const lnet_nid &target)
{
    if (arguments.has("numa-node"))
        throw Failure{EINVAL, "--numa-node needs a running node: a file does not place devices"};
    const Attributes question(make_request(arguments, target).payload());
    const Config config = load_config(arguments.text("config"));
    return {forecast(config, addresses_of(arguments), question), rules_in_force(config)};
}

int explain(const Arguments &arguments)
{
    if (arguments.operands().size() != 1)
        throw Failure{EINVAL, "give one NID"};

    const lnet_nid target = parse_nid("NID", arguments.operands().front());
    const auto [reply, rules] =
        (arguments.has("config") ? ask_file : ask_kernel)(arguments, target);
    const Report report(rules);
    Node root;
    Node &node = root.map("explain");

    node.text("nid", nid_text(target)).boolean("Multi-Rail", reply.has(LNET_A_EXPLAIN_MULTI_RAIL));
    if (reply.has(LNET_A_EXPLAIN_PINNED))
        node.boolean("pinned", true);
    report.add_rule(node, "expedited by", reply, LNET_A_EXPLAIN_EXPEDITE_RULE);
    if (reply.has(LNET_A_EXPLAIN_WAIT))
        node.text("waits for", reply.text(LNET_A_EXPLAIN_WAIT));
    report.add_destinations(node, reply.nest(LNET_A_EXPLAIN_PATHS));
    report.add_rule(node, "gateway preferred by", reply, LNET_A_EXPLAIN_GATEWAY_RULE);
    report.add_paths(node, reply.nest(LNET_A_EXPLAIN_PATHS));
    print(root, Layout::classic);
    return 0;
}

const Commands commands{
    {.name = "explain",
     .run = explain,
     .summary = "Show which path a message to a peer would take, and why",
     .errors = {"show", "explain"},
     .options = {{"source", 's', "NID", "name both ends, as Lustre does for replies and bulk"},
                 {"portal", 'p', "PORTAL", "a number, or mdt, ost, mgs or ldlm"},
                 {"origin", 'o', "NID", "on a router: a message that is forwarded from this NID"},
                 {"numa-node", 'n', "N", "where its buffer is; this CPU's node unless given"},
                 {"config", 'c', "FILE",
                  "ask this file, with no need of the module or of privilege"},
                 {"address", 'a', "IF=ADDRESS",
                  "with --config: in place of this node's addresses"}},
     .operands = "NID",
     .example = "10.0.0.2@tcp --portal ost"},
};

} // namespace
} // namespace lnetctl
