// SPDX-License-Identifier: GPL-2.0
// Selection rules.
#include <algorithm>
#include <set>

#include <udsp/selection.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/route.hpp"
#include "utils/lnetctl/model/rule.hpp"

namespace lnetctl {
namespace {

constexpr size_t matches_listed = 16;

int add(const Arguments &arguments)
{
    Rule rule;
    std::optional<uint32_t> index;

    for (const auto &[field, name] : selection_fields)
        if (arguments.has(name))
            rule.set_pattern(field, std::string("--") + name, arguments.text(name));
    for (const std::string &portals : arguments.all("portal"))
        rule.add_portals("--portal", portals);
    if (const auto priority = arguments.optional_number("priority", 0, UDSP_PRIORITY_MAX))
        rule.give(UDSP_PRIORITY, *priority);
    if (arguments.has("name"))
        rule.set_name("--name", arguments.text("name"));
    if (arguments.has("whole-peer"))
        rule.give(UDSP_WHOLE_PEER, 1);
    if (arguments.has("expedite"))
        rule.give(UDSP_EXPEDITE, 1);
    if (const auto given = arguments.optional_number("idx", -1, INT32_MAX))
        index = uint32_t(*given);
    rule.complete();

    Socket socket;
    try {
        socket.call(add_request(rule, index), "cannot add udsp");
    } catch (const Failure &refusal) {
        // Here alone, stock shows the errno as a positive number and exits with it.
        throw Failure{-refusal.error, refusal.description, refusal.error};
    }
    return 0;
}

// The rule that --idx or --name gives; -1 for all.
int64_t index_given(Socket &socket, const Arguments &arguments)
{
    if (!arguments.has("name"))
        return arguments.optional_number("idx", -1, INT32_MAX).value_or(-1);
    if (arguments.has("idx"))
        throw Failure{EINVAL, "give either --idx or --name"};

    std::vector<std::string> names;
    for (const Rule &rule : read_rules(socket))
        names.push_back(rule.name());
    const std::string &name = arguments.text("name");
    const auto found = std::ranges::find(names, name);
    if (name.empty() || found == names.end())
        throw Failure{ENOENT, "no rule is named " + quote(name) + suggestion(name, names)};
    return found - names.begin();
}

int del(const Arguments &arguments)
{
    if ((arguments.has("idx") || arguments.has("name")) == arguments.has("all"))
        throw Failure{EINVAL, "give either --idx or --all, or --name"};

    Socket socket;
    const int64_t index = index_given(socket, arguments);
    socket.call(index < 0 ? delete_all_rules_request(LNET_RULE_SELECTION)
                          : delete_rule_request(uint32_t(index)),
                "cannot del udsp");
    return 0;
}

int move(const Arguments &arguments)
{
    const int64_t to = arguments.number("to", 0, INT32_MAX);
    Socket socket;
    const int64_t from = index_given(socket, arguments);

    if (from < 0)
        throw Failure{EINVAL, "give either --idx or --name"};
    socket.call(move_rule_request(uint32_t(from), uint32_t(to)), "cannot move udsp");
    return 0;
}

// What the patterns of each field are matched against.
struct Topology {
    std::vector<lnet_nid> local, peer, gateway;

    const std::vector<lnet_nid> &of(udsp_field field) const
    {
        return field == UDSP_SRC ? local : field == UDSP_RTE ? gateway : peer;
    }
};

Topology read_topology(Socket &socket)
{
    Topology topology;

    for (const Attributes &ni : socket.dump(Request(LNET_CMD_NI_DUMP), "cannot list the NIs")) {
        const lnet_nid nid = ni.nid(LNET_A_NI_NID);
        if (!lnet_nid_is_lo(&nid))
            topology.local.push_back(nid);
    }

    const std::vector<Attributes> peer_nis =
        socket.dump(Request(LNET_CMD_PEER_DUMP), "cannot list the peers");
    std::set<std::string> named_by_routes;
    std::set<uint32_t> gateways;

    for (const Route &route : read_routes(socket))
        named_by_routes.insert(nid_text(route.gateway));
    for (const Attributes &pni : peer_nis) {
        topology.peer.push_back(pni.nid(LNET_A_PEER_NID));
        if (named_by_routes.contains(nid_text(topology.peer.back())))
            gateways.insert(pni.u32(LNET_A_PEER_ID));
    }
    for (const Attributes &pni : peer_nis)
        if (gateways.contains(pni.u32(LNET_A_PEER_ID)))
            topology.gateway.push_back(pni.nid(LNET_A_PEER_NID));
    return topology;
}

void describe_matches(Node &matches, const udsp_pattern &pattern, const std::vector<lnet_nid> &nids)
{
    std::vector<const lnet_nid *> found;

    for (const lnet_nid &nid : nids)
        if (udsp_pattern_covers(&pattern, &nid))
            found.push_back(&nid);
    matches.number("count", int64_t(found.size()));
    if (found.empty())
        return;

    Node &list = matches.list("nids");
    for (size_t i = 0; i < found.size() && i < matches_listed; i++)
        list.text("", nid_text(*found[i]));
}

void describe_effect(Node &item, const Rule &rule, const Topology &topology)
{
    Node matches;

    for (const auto &[field, name] : selection_fields)
        if (const udsp_pattern *pattern = rule.plain().pattern[field])
            describe_matches(matches.map(name), *pattern, topology.of(field));
    if (!matches.empty())
        item.add("matches", std::move(matches));
    item.number("steered", int64_t(rule.counters().applied));
}

int show(const Arguments &arguments)
{
    Socket socket;
    const int64_t only = index_given(socket, arguments);
    const std::vector<Rule> rules = read_rules(socket);
    const Topology topology = arguments.verbosity() ? read_topology(socket) : Topology{};
    Node root;
    Node &list = root.list("udsp");

    if (only >= int64_t(rules.size()))
        throw Failure{ENOENT, "no rule has index " + std::to_string(only)};
    for (size_t i = 0; i < rules.size(); i++) {
        if (only >= 0 && size_t(only) != i)
            continue;
        Node &item = list.item();
        describe(item, rules[i], i);
        if (arguments.verbosity())
            describe_effect(item, rules[i], topology);
    }
    print(root, Layout::classic);
    return 0;
}

int test_list(const Arguments &arguments)
{
    const std::vector<std::string> &operands = arguments.operands();
    Rule rule;

    if (operands.empty() || operands.size() > 2)
        throw Failure{EINVAL, "give a list, and at most one NID"};
    rule.set_pattern(UDSP_DST, "list", operands[0]);

    const std::string list = printable(operands[0]);
    const lnet_nid nid = operands.size() == 2 ? parse_nid("NID", operands[1]) : lnet_nid{};

    printf("nidlist parsed to: %s\n", list.c_str());
    if (operands.size() == 2)
        printf("%s %s nidlist %s\n", nid_text(nid).c_str(),
               udsp_pattern_covers(rule.plain().pattern[UDSP_DST], &nid) ? "matches"
                                                                         : "does not match",
               list.c_str());
    return 0;
}

// Stock reports a failed deletion under "add" too.
constexpr ErrorBlock change_errors{"add", "udsp", ErrorLayout::classic, status_from_errno};

const Commands commands{
    {.name = "udsp add",
     .run = add,
     .summary = "Add a selection rule, or change its priority",
     .errors = change_errors,
     .options =
         {{"src", 's', "PATTERN", "this node's nets or NIDs"},
          {"dst", 'd', "PATTERN", "peers' nets or NIDs; with --src, a pair"},
          {"rte", 'r', "PATTERN", "the gateways to prefer towards --dst"},
          {"whole-peer", 0, {}, "with --rte: --dst stands for all NIDs of the peers it matches"},
          {"origin", 0, "PATTERN", "on a router: prefer --dst when forwarding from these"},
          {"portal", 0, "PORTALS", "only for these: numbers, ranges, mdt, ost, mgs, ldlm"},
          {"priority|prio", 'p', "N", "lower is preferred; 0 unless given"},
          {"expedite", 0, {}, "let these messages overtake others"},
          {"idx", 'i', "N", "insert it before this rule; last unless given"},
          {"name", 0, "NAME", "call it this"}},
     .example = "--src o2ib --priority 0"},
    {.name = "udsp del",
     .run = del,
     .summary = "Delete selection rules",
     .errors = change_errors,
     .options = {{"idx", 'i', "N", "this rule"},
                 {"name", 0, "NAME", "the rule of this name"},
                 {"all", 'a', {}, "every rule"}},
     .example = "--idx 0"},
    {.name = "udsp move",
     .run = move,
     .summary = "Give a selection rule another place in the list",
     .errors = {"move", "udsp", ErrorLayout::classic, status_from_errno},
     .options = {{"idx", 'i', "N", "this rule"},
                 {"name", 0, "NAME", "the rule of this name"},
                 {"to", 't', "N", "its new index; past the end is last"}},
     .example = "--name fast-fabric --to 0"},
    {.name = "udsp show",
     .run = show,
     .summary = "List the selection rules",
     .errors = {"show", "udsp", ErrorLayout::classic, status_from_errno},
     .options = {{"idx", 'i', "N", "only this rule"},
                 {"name", 0, "NAME", "only the rule of this name"},
                 {"verbose", 'v', "[N]", "add what each matches now, and how much it steered"}}},
    {.name = "debug nidlist",
     .run = test_list,
     .summary = "Check a pattern, and test a NID against it",
     .errors = {"debug", "nidlist"},
     .operands = "PATTERN [NID]",
     .example = "'10.0.0.[1-9/2]@tcp *@o2ib' 10.0.0.3@tcp"},
};

} // namespace
} // namespace lnetctl
