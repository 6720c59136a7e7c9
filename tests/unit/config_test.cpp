// SPDX-License-Identifier: GPL-2.0
// The forms that a configuration file may take, and what lnetctl prints.
#include <gtest/gtest.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/plan.hpp"

namespace lnetctl {
namespace {

// What importing it on an empty node would ask of the kernel.
std::string meaning(const std::string &text)
{
    std::vector<Failure> conflicts;
    std::string all;
    const Transaction plan = plan_import(parse_config(text), {}, conflicts);
    for (const Transaction::Step &step : plan.steps())
        all += step.what + "\n" + step.request.payload();
    return all;
}

std::string mistake(const std::string &text)
{
    try {
        parse_config(text);
    } catch (const Mistake &found) {
        return std::to_string(found.place.line) + ":" + std::to_string(found.place.column) + ": " +
               found.description;
    }
    return "accepted";
}

const std::string plain = R"(net:
    - net type: tcp1
      local NI(s):
        - interfaces:
              0: eth0
          tunables:
              peer_credits: 16
          lnd tunables:
              conns_per_peer: 2
          CPT: "[0,1]"
peer:
    - primary nid: 10.0.0.1@tcp1
      Multi-Rail: True
      peer ni:
        - nid: 10.0.0.1@tcp1
        - nid: 10.0.0.2@tcp1
route:
    - net: o2ib
      gateway: 10.0.0.1@tcp1
routing:
    enable: 1
global:
    numa_range: 5
)";

TEST(Config, FormsOfOneFileMeanTheSame)
{
    std::string windows = "\xef\xbb\xbf";
    for (const char c : plain)
        windows += c == '\n' ? std::string("\r\n") : std::string{c};
    const std::string reordered = R"(---
NUMA: {range: "5"}
Route:
- {gateway: 10.0.0.1@TCP1, hop: -1, priority: 0, net: o2ib0, state: up, health_sensitivity: 1}
---
routing:
- cpt[0]: {tiny: {npages: 0}}
- enable: 3
peer:
- {peer_ni: [nid: "10.0.0.[1-2]@tcp1"], multi-rail: yes, primary nid: 10.0.0.1@tcp1}
- primary nid: 0@lo
net:
- net type: lo
  local NI(s): [nid: 0@lo]
- local NI(s):
  - nid: tcp1
    status: up
    statistics: {send_count: 4}
    tunables: {<<: &shared {peer_credits: 16}, conns_per_peer: 2, credits: -1}
    LND tunables:
    tcp bonding: 0
    interfaces: [eth0]
    CPT: [0, 1]
  net type: tcp1
statistics: {errors: 0}
)";
    EXPECT_NE(meaning(plain).find("add LNet NI tcp1(eth0)"), std::string::npos);
    EXPECT_EQ(meaning(windows), meaning(plain));
    EXPECT_EQ(meaning(reordered), meaning(plain));
    EXPECT_EQ(meaning("numa:\n\u00a0range:\u00a05\n"), meaning("numa: {range: 5}"));
    EXPECT_EQ(meaning("# nothing\n"), "");
}

TEST(Config, EachNiKeepsItsOwnCptsAndDriverTunables)
{
    const Config config = parse_config(R"(net:
- net type: tcp
  local NI(s):
  - {interfaces: {0: a}, CPT: "[0]", lnd tunables: {conns_per_peer: 4}}
  - {interfaces: {1: "c[2]", 0: b}, CPT: "[1]", lnd tunables: {conns_per_peer: 2}, tunables: {credits: 9}}
)");
    std::string found;
    for (const NiSpec &ni : config.nis)
        found += ni.interface + std::to_string(ni.cpts) + std::to_string(ni.options[0].number) +
                 std::to_string(ni.tunable[3].value_or(0)) + " ";
    EXPECT_EQ(found, "a149 b229 c429 ");
}

TEST(Config, ADriverFromElsewhereGetsItsOwnOptions)
{
    const Config config =
        parse_config("net: [{net type: kfi, lnd tunables: {auth_key: 7, traffic_class: bulk}}]");
    ASSERT_EQ(config.nis.at(0).options.size(), 1U);
    EXPECT_EQ(config.nis[0].options[0].name, "auth_key");
    EXPECT_EQ(config.nis[0].options[0].number, 7);
    EXPECT_EQ(config.warnings.size(), 1U);
}

TEST(Config, LearntPeersReturnOnlyWithoutDiscoveryAndYieldToOthers)
{
    const std::string peers = R"(peer:
- {primary nid: 1@gni, learnt: true, peer ni: [2@gni]}
- {primary nid: 3@gni, learnt: true, peer ni: [4@gni]}
- {primary nid: 5@gni, learnt: true, peer ni: [4@gni]}
- {primary nid: 2@gni}
)";
    const auto steps = [](const std::string &text) {
        std::vector<Failure> conflicts;
        std::string all;
        const Transaction plan = plan_import(parse_config(text), {}, conflicts);
        for (const Transaction::Step &step : plan.steps())
            all += step.what + "; ";
        return all;
    };
    EXPECT_EQ(steps(peers), "add peer 2@gni; ");
    EXPECT_EQ(steps(peers + "global: {discovery: 0}"),
              "set discovery to 0; add learnt peer 3@gni; add peer 2@gni; ");
}

TEST(Config, ATransactionsSizeIsKnownBeforehand)
{
    const std::string bytes(60000, 'x');
    Transaction plan;
    while ((plan.steps().size() + 10) * bytes.size() < LNET_TRANSACTION_BYTES_MAX)
        plan.add("", Request().text(1, bytes));
    EXPECT_NO_THROW(plan.check_size());
    plan.add("", Request(), std::vector(11, Request().text(1, bytes)));
    EXPECT_THROW(plan.check_size(), Failure);
}

TEST(Config, AMistakeHasAPlaceAndAFix)
{
    const char *const cases[][3] = {
        {"nets:\n", "1:1: invalid key 'nets'", "did you mean 'net'?"},
        {"global:\n  discovery:\n", "2:13: no value", "remove the line"},
        {"global:\n  discovery: foo\n", "2:14: invalid value", "true, false"},
        {"global:\n  numa_range: 010\n", "2:15: invalid value", "leading zero"},
        {"global:\n  retry_count: 9\n  transaction_timeout: 5\n", "2:16:", "above"},
        {"global: {budget_max: 8, budget_min: 9}\n", "1:22:", "budget_min must not"},
        {"buffers: {tiny: 16777217}\n", "1:17: invalid value", "16777216"},
        {"net: [{net type: o2ib, tunables: {conns_per_peer: 128}}]\n", "1:51:", "127"},
        {"peer: [{primary nid: 1@gni, learnt: yes, lock_prim: yes}]\n", "1:8:", "configured"},
        {"global:\n  retry_count: 1\n  retry_count: 2\n", "3:3:", "line 2"},
        {"global:\n\tdiscovery: 0\n", "2:1:", "not tabs"},
        {"global:\n  discovery:0\n", "2:3:", "dash"},
        {"route:\n- net: tcp1\n  gateway: 1.1.1.1@tcp\n  net: tcp2\n", "4:3:", "dash"},
        {"net:\n- net type: tcp\n  interfaces:\n    0:eth0\n", "4:5:", "space after"},
        {"route:\n- net: tcp1\n", "2:3:", "needs 'gateway'"},
        {"route:\n- {net: tcp1, gateway: '1.[0-255].[0-255].[0-255]@tcp'}\n", "2:24:", ""},
        {"net: [net type: tcp1]\nroute: [{net: tcp1, gateway: 1.1.1.1}]\n", "2:9:", "local net"},
        {"net:\n- {net type: tcp, tunables: {credit: 1}}\n", "2:30:", "'credits'"},
        {"net:\n- {net type: tcp, interfaces: [a, a]}\n", "2:3:", "twice"},
        {"net:\n- {net type: tcp, CPT: []}\n", "2:24: invalid value", "number"},
        {"peer:\n- primary nid: 1@gni\n- {primary nid: 2@gni, peer ni: [1@gni]}\n",
         "3:34:", "line 2"},
        {"ip2nets:\n- net-spec: tcp\n  ip-range:\n    0: *.*.*.*\n", "4:", "quote"},
        {"udsp:\n- {src: tcp, rte: 1@gni}\n", "2:3: invalid value", "rte"},
        {"global: {discovery: \xff}\n", "1:21:", "UTF-8"},
    };
    for (const auto &[text, start, fix] : cases) {
        const std::string found = mistake(text);
        EXPECT_TRUE(found.starts_with(start) && found.find(fix) != found.npos) << text << found;
    }
}

TEST(Config, BombsAreRefused)
{
    std::string aliases = "a0: &a0 [x, x]\n";
    for (int i = 1; i < 30; i++) {
        const std::string name = "a" + std::to_string(i), last = "*a" + std::to_string(i - 1);
        aliases.append(name)
            .append(": &")
            .append(name)
            .append(" [")
            .append(last)
            .append(", ")
            .append(last)
            .append("]\n");
    }
    EXPECT_NE(mistake(aliases).find("aliases stand for too much"), std::string::npos);
    EXPECT_NE(mistake(std::string(100000, '[')).find("nested"), std::string::npos);

    // Entries are counted before the text is parsed, or its first line would be at fault.
    std::string routes = "]\n";
    for (size_t i = 0; i <= max_config_routes; i++)
        routes += "- Gateway: x\n";
    EXPECT_EQ(mistake(routes), "65538:3: the file has more than 65,536 routes");

    // The total is found out first, or the second peer's claim to these NIDs would be.
    std::string ranges = "peer:\n";
    for (int i = 0; i < 4001; i++)
        ranges += "- {primary nid: " + std::to_string(i) +
                  "@gni, peer ni: [nid: '10.0.[0-3].[1-250]@tcp']}\n";
    EXPECT_NE(mistake(ranges).find("more than 4,000,000"), std::string::npos);
}

TEST(Output, TextReadsBackAsItself)
{
    for (const char *text : {"eth0", "a: b", "a #b", "x:", "*.1", "- x", "null", "~", "\"'\\",
                             "a\nb\x07", "\xc3\xa9", "\xe2\x80\xa8.", "{x}", "1e3"}) {
        Node root;
        root.text(text, text).tagged("tagged", text);
        for (const std::string &printed : {root.yaml(Layout::wide), root.json()}) {
            const Value read = parse_yaml(printed).children.at(0);
            ASSERT_EQ(read.children.size(), 2U) << printed;
            EXPECT_EQ(read.children[0].key, text);
            EXPECT_EQ(read.children[0].text, text);
            EXPECT_EQ(read.children[1].text, text);
        }
    }
    EXPECT_EQ(Node().text("a", "on").text("b", "12").text("c", "\xff").yaml(Layout::wide),
              "a: \"on\"\nb: \"12\"\nc: \"\\u00ff\"\n");
}

TEST(Arguments, PrefixesLevelsAndOperands)
{
    const std::vector<Option> options{
        {"prim_nid", 'k', "NID"}, {"priority", 0, "N"}, {"verbose", 'v', "[N]"}};
    const Arguments given(options, {"x", "--prim", "a", "--prio=0x10", "-v", "3", "y"});
    EXPECT_EQ(given.text("prim_nid"), "a");
    EXPECT_EQ(given.number("priority", 0, 99), 16);
    EXPECT_EQ(given.verbosity(), 3);
    EXPECT_EQ(given.operands(), (std::vector<std::string>{"x", "y"}));
    EXPECT_EQ(Arguments(options, {"-v", "-k", "a"}).verbosity(), 1);
    EXPECT_EQ(Arguments({}, {"name", "-1"}).operands().back(), "-1");
    EXPECT_THROW(Arguments(options, {"--pri", "1"}), Failure);
    EXPECT_THROW(Arguments(options, {"-k"}), Failure);
}

} // namespace
} // namespace lnetctl
