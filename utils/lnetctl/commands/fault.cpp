// SPDX-License-Identifier: GPL-2.0
// Drop and delay rules.
#include <strings.h>

#include <lnet/logic/header.h>
#include <udsp/fault.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/rule.hpp"

namespace lnetctl {
namespace {

// By enum lnet_msg_type, and by enum lnet_failure; "random" stands where there is no failure.
const std::vector<std::string> type_names = {"ack", "put", "get", "reply"};
const std::vector<std::string> failure_names = {
    "random",         "local_interrupt", "local_dropped",  "local_aborted",
    "local_no_route", "local_error",     "local_timeout",  "remote_error",
    "remote_dropped", "remote_timeout",  "network_timeout"};

// How stock spells "*" and "*@net".
constexpr std::string_view any_nid = "<?>";
constexpr std::string_view any_address = "255.255.255.255@";

uint32_t index_of(const char *what, const std::string &word, const std::vector<std::string> &names)
{
    std::string known;

    for (size_t i = 0; i < names.size(); i++) {
        if (!strcasecmp(word.c_str(), names[i].c_str()))
            return uint32_t(i);
        known += (i ? ", " : "") + names[i];
    }
    throw Failure{EINVAL, std::string(what) + " " + quote(word) + ": expected one of " + known};
}

void set_pattern(Rule &rule, udsp_field field, const Arguments &arguments, const char *option)
{
    std::string text = arguments.text(option);
    lnet_nid nid;

    if (text == any_nid)
        text = "*";
    else if (text.starts_with(any_address))
        text.replace(0, any_address.size(), "*@");
    else if (lnet_nid_parse(&nid, text.data(), text.size()))
        text = nid_text(nid);
    rule.set_pattern(field, std::string("--") + option, text);
}

std::string pattern_text(const udsp_pattern &pattern)
{
    std::string text = pattern.text;

    if (text == "*")
        return std::string(any_nid);
    if (text.starts_with("*@") && lnet_net_parse(&text[2], text.size() - 2) != LNET_NET_ANY)
        text.replace(0, 2, any_address);
    return text;
}

// Seconds, or milliseconds before "ms".
uint32_t parse_latency(std::string_view text)
{
    if (text.ends_with("ms"))
        return parse_number("--latency", text.substr(0, text.size() - 2), 1,
                            UDSP_FAULT_SECONDS_MAX * 1000);
    if (text.ends_with('s'))
        text.remove_suffix(1);
    return parse_number("--latency", text, 1, UDSP_FAULT_SECONDS_MAX) * 1000;
}

void set_schedule(Rule &rule, const Arguments &arguments)
{
    const std::pair<const char *, udsp_fault_argument> numbers[] = {{"rate", UDSP_RATE},
                                                                    {"interval", UDSP_INTERVAL_S},
                                                                    {"count", UDSP_COUNT},
                                                                    {"seed", UDSP_SEED}};

    if (arguments.has("count") && !arguments.has("interval"))
        rule.give(UDSP_RATE, 1);
    for (const auto &[option, argument] : numbers)
        if (const auto value = arguments.optional_number(option, 0, UINT32_MAX))
            rule.give(argument, *value);
}

void set_drop_action(Rule &rule, const Arguments &arguments)
{
    uint32_t failures = 0;

    for (const std::string &name : arguments.all("health_error")) {
        const uint32_t failure = index_of("--health_error", name, failure_names);
        failures |= failure ? 1U << failure : UDSP_ALL_FAILURES;
    }
    if (failures)
        rule.give(UDSP_FAILURES, failures);
    if (arguments.has("random"))
        rule.give(UDSP_RANDOM, 1);
    if (arguments.has("drop_all"))
        rule.give(UDSP_DROP_ALL, 1);
}

template <lnet_rule_kind kind>
int add(const Arguments &arguments)
{
    Rule rule(kind);

    set_pattern(rule, UDSP_SRC, arguments, "source");
    set_pattern(rule, UDSP_DST, arguments, "dest");
    if (arguments.has("local_nid"))
        set_pattern(rule, UDSP_LOCAL, arguments, "local_nid");
    for (const std::string &portals : arguments.all("portal"))
        rule.add_portals("--portal", portals);
    for (const std::string &name : arguments.all("message"))
        rule.add_type(index_of("--message", name, type_names));
    set_schedule(rule, arguments);
    if (kind == LNET_RULE_DROP)
        set_drop_action(rule, arguments);
    else
        rule.give(UDSP_LATENCY_MS, parse_latency(arguments.text("latency")));
    rule.complete();
    Socket().call(add_request(rule), "cannot add the rule");
    return 0;
}

template <lnet_rule_kind kind>
int del(const Arguments &arguments)
{
    Rule model(kind);

    if (!arguments.has("all")) {
        set_pattern(model, UDSP_SRC, arguments, "source");
        set_pattern(model, UDSP_DST, arguments, "dest");
    }
    Socket().call(model.request(LNET_CMD_RULE_DEL).flag(LNET_A_RULE_ALL, arguments.has("all")),
                  "cannot delete the rule");
    return 0;
}

template <lnet_rule_kind kind>
int reset(const Arguments &)
{
    Socket().call(Rule(kind).request(LNET_CMD_RULE_RESET), "cannot reset the rules");
    return 0;
}

void describe_as_stock(Node &item, const Rule &rule)
{
    const udsp_rule &plain = rule.plain();
    const RuleCounters &counters = rule.counters();
    const bool drop = rule.kind() == LNET_RULE_DROP;

    item.text("rule_type", drop ? "drop" : "delay")
        .text("fa_src", pattern_text(*plain.pattern[UDSP_SRC]))
        .text("fa_dst", pattern_text(*plain.pattern[UDSP_DST]))
        .number("fa_ptl_mask", int64_t(plain.portals))
        .number("fa_msg_mask", plain.types)
        .number(drop ? "da_rate" : "la_rate", plain.argument[UDSP_RATE])
        .number(drop ? "da_interval" : "la_interval", plain.argument[UDSP_INTERVAL_S]);
    if (const uint32_t latency = plain.argument[UDSP_LATENCY_MS])
        item.decimal("la_latency", latency / 1000.0, latency % 1000 ? 3 : 0);
    item.number(drop ? "ds_dropped" : "ls_delayed", int64_t(counters.applied))
        .number("fs_count", int64_t(counters.matched));
    for (const int type : {LNET_MSG_PUT, LNET_MSG_ACK, LNET_MSG_GET, LNET_MSG_REPLY})
        item.number("fs_" + type_names[type], int64_t(counters.applied_to[type]));
}

void describe_the_rest(Node &item, const udsp_rule &rule)
{
    if (rule.pattern[UDSP_LOCAL])
        item.text("local_nid", rule.pattern[UDSP_LOCAL]->text);
    if (udsp_rule_has(&rule, UDSP_COUNT))
        item.number("count", rule.argument[UDSP_COUNT]);
    if (udsp_rule_has(&rule, UDSP_SEED))
        item.number("seed", rule.argument[UDSP_SEED]);
    if (rule.argument[UDSP_RANDOM])
        item.boolean("random", true);
    if (rule.argument[UDSP_DROP_ALL])
        item.boolean("drop_all", true);
    if (!rule.argument[UDSP_FAILURES])
        return;

    Node &failures = item.list("health_error");
    for (size_t failure = 0; failure < failure_names.size(); failure++)
        if (rule.argument[UDSP_FAILURES] >> failure & 1)
            failures.text("", failure_names[failure]);
}

template <lnet_rule_kind kind>
int show(const Arguments &arguments)
{
    Socket socket;
    Node root;
    Node &list = root.list("fault");

    for (const Rule &rule : read_rules(socket, kind)) {
        Node &item = list.item();
        describe_as_stock(item, rule);
        if (arguments.verbosity())
            describe_the_rest(item, rule.plain());
    }
    print(root, Layout::wide);
    return 0;
}

const Option source{"source", 's', "PATTERN", "the NIDs that sent the message"};
const Option dest{"dest", 'd', "PATTERN", "the NIDs that it is for"};
const Option all{"all", 'a', {}, "every rule"};
const Option verbose{"verbose", 'v', "[N]", "add the options that the plain form leaves out"};

std::vector<Option> options_with(std::initializer_list<Option> own)
{
    std::vector<Option> options = {
        source,
        dest,
        {"rate", 'r', "N", "one message in every N"},
        {"interval", 'i', "SECONDS", "one message in each interval"},
        {"portal", 'p', "PORTALS", "only PUTs and GETs for these; may be repeated"},
        {"message", 'm', "TYPE", "only put, ack, get or reply; may be repeated"},
        {"local_nid", 'o', "PATTERN", "only what these NIs receive"},
        {"count", 'c', "N", "stop after acting N times"},
        {"seed", 0, "N", "make the same random choices on every run"},
        {"rule_type", 't', "TYPE", "ignored"}};

    options.insert(options.end(), own);
    return options;
}

constexpr ErrorBlock errors(const char *operation)
{
    return {operation, "fault", ErrorLayout::document, status_failed};
}

const Commands commands{
    {.name = "fault drop add",
     .run = add<LNET_RULE_DROP>,
     .summary = "Lose or fail some messages",
     .errors = errors("add"),
     .options = options_with(
         {{"health_error", 'e', "ERROR", "fail the send with this error; may be repeated"},
          {"random", 'n', {}, "with --interval: drop half of the messages"},
          {"drop_all", 'x', {}, "drop every one, sent or received"}}),
     .example = "--source '*' --dest 10.0.0.2@tcp --rate 100"},
    {.name = "fault delay add",
     .run = add<LNET_RULE_DELAY>,
     .summary = "Hold some messages back",
     .errors = errors("add"),
     .options = options_with({{"latency", 'l', "TIME", "seconds, or milliseconds as in 50ms"}}),
     .example = "--source '*' --dest '*@tcp1' --rate 1 --latency 50ms"},
    {.name = "fault drop del",
     .run = del<LNET_RULE_DROP>,
     .summary = "Delete drop rules",
     .errors = errors("del"),
     .options = {source, dest, all},
     .example = "--all"},
    {.name = "fault delay del",
     .run = del<LNET_RULE_DELAY>,
     .summary = "Delete delay rules, and release their messages",
     .errors = errors("del"),
     .options = {source, dest, all},
     .example = "--all"},
    {.name = "fault drop show",
     .run = show<LNET_RULE_DROP>,
     .summary = "List the drop rules",
     .errors = errors("show"),
     .options = {verbose}},
    {.name = "fault delay show",
     .run = show<LNET_RULE_DELAY>,
     .summary = "List the delay rules",
     .errors = errors("show"),
     .options = {verbose}},
    // Stock needs some word after "reset", so scripts have one.
    {.name = "fault drop reset",
     .run = reset<LNET_RULE_DROP>,
     .summary = "Zero the drop rules' counters, and start their schedules again",
     .errors = errors("reset"),
     .operands = ""},
    {.name = "fault delay reset",
     .run = reset<LNET_RULE_DELAY>,
     .summary = "Zero the delay rules' counters, and start their schedules again",
     .errors = errors("reset"),
     .operands = ""},
};

} // namespace
} // namespace lnetctl
