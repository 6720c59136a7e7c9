// SPDX-License-Identifier: GPL-2.0
// Commands that read or write a configuration file.
#include <unistd.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/file.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/config/refusals.hpp"
#include "utils/lnetctl/config/rehearsal.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {
namespace {

std::string path_of(const Arguments &arguments)
{
    if (arguments.operands().size() > 1)
        throw Failure{EINVAL, "unexpected argument " + quote(arguments.operands()[1])};
    return arguments.operands().empty() ? "-" : arguments.operands()[0];
}

void add_matched_nis(Config &config)
{
    for (const NiSpec &ni : match_address_rules(config.address_rules, host_addresses()))
        config.nis.push_back(ni);
}

int run_inquiries(const Config &config)
{
    int status = 0;
    for (const Inquiry &inquiry : config.inquiries)
        status = std::max(status, run_inquiry(inquiry));
    return status;
}

int change_what_can_be(Config &config, bool removing)
{
    Socket socket;
    // Settings alone need no running LNet.
    const bool needs_state = removing || (config.blocks & configuration_blocks) != block_global;
    std::vector<Failure> failures;
    if (!needs_state) {
        Transaction plan;
        plan_settings(plan, config.settings, {});
        plan.commit(socket);
        return 0;
    }

    const State state = read_state(socket);
    try {
        add_matched_nis(config);
    } catch (const Failure &failure) {
        failures.push_back(failure);
    }
    fit_to_node(config.nis, state.cpt_count);
    const Transaction plan =
        removing ? plan_removal(config, state) : plan_import(config, state, failures);
    for (const Failure &failure : plan.commit_each(socket))
        failures.push_back(failure);

    for (const Failure &failure : failures)
        report({removing ? "del" : "add", "import"}, failure);
    return failures.empty() ? 0 : status_refused;
}

int import_file(const Arguments &arguments)
{
    if (arguments.has("add") + arguments.has("del") + arguments.has("show") +
            arguments.has("exec") >
        1)
        throw Failure{EINVAL, "give only one of --add, --del, --show and --exec"};
    Config config =
        load_config(path_of(arguments), arguments.has("show") ? Purpose::show : Purpose::configure);

    if (arguments.has("exec"))
        return run_inquiries(config);
    if (arguments.has("show")) {
        Socket socket;
        print(describe_node(socket, config, false), Layout::wide);
        return 0;
    }
    const bool removing = arguments.has("del");
    const int status =
        config.blocks & configuration_blocks ? change_what_can_be(config, removing) : 0;
    return status || removing ? status : run_inquiries(config);
}

int export_file(const Arguments &arguments)
{
    const std::string path = path_of(arguments);
    Socket socket;
    const Node root =
        describe_node(socket, {.blocks = configuration_blocks}, arguments.has("backup"));
    if (path == "-")
        print(root, Layout::wide);
    else
        replace_file(path, json_output() ? root.json() : root.yaml(Layout::wide));
    return 0;
}

int check(const Arguments &arguments)
{
    const Config config = load_config(path_of(arguments));
    refuse_if_empty(config);
    refuse_if_driverless(config, {});
    rehearse_anywhere(config);
    Node root;
    root.map("check")
        .number("nis", int64_t(config.nis.size()))
        .number("ip2nets", int64_t(config.address_rules.size()))
        .number("routes", int64_t(config.routes.size()))
        .number("peers", int64_t(config.peers.size() + config.learnt_peers.size()))
        .number("rules", int64_t(config.rules.size()))
        .number("settings", int64_t(config.settings.size()))
        .boolean("routing", config.routing.value_or(false));
    print(root, Layout::classic);
    return 0;
}

bool interfaces_are_up(Config config)
{
    try {
        add_matched_nis(config);
    } catch (const Failure &) {
        return false;
    }
    const std::vector<HostAddress> addresses = host_addresses();
    for (const NiSpec &ni : config.nis) {
        bool is_up = false;
        for (const HostAddress &address : addresses)
            is_up = is_up || (ni.interface.empty() ? !ni.nid || same_address(*ni.nid, address.nid)
                                                   : ni.interface == address.interface);
        if (!is_up)
            return false;
    }
    return true;
}

// If the time runs out, the change that needs the interface says so.
void await_interfaces(const Config &config, int64_t seconds)
{
    constexpr int checks_per_second = 5;
    const Config nets{.nis = config.nis, .address_rules = config.address_rules};
    for (int64_t left = seconds * checks_per_second; left && !interfaces_are_up(nets); left--)
        usleep(1000000 / checks_per_second);
}

int apply(const Arguments &arguments)
{
    constexpr int attempts = 5;
    Config config = load_config(path_of(arguments));
    refuse_if_empty(config);
    Socket socket;
    await_interfaces(config, arguments.optional_number("wait", 0, 86400).value_or(0));
    add_matched_nis(config);

    for (int attempt = 1;; attempt++) {
        const State state = read_state(socket);
        for (NiSpec &ni : config.nis)
            ni.choose_interface();
        fit_to_node(config.nis, state.cpt_count);
        if (!arguments.has("prune"))
            refuse_if_fragment_deletes(config, state);
        // Only a real change may make the kernel look for a driver.
        if (arguments.has("dry-run"))
            refuse_if_driverless({.nis = config.nis}, state.nis);
        const Transaction plan = plan_apply(config, state);
        rehearse_here(plan, state);
        try {
            if (!arguments.has("dry-run"))
                plan.commit(socket, state.generation);
        } catch (const Failure &failure) {
            if (failure.error == EAGAIN && attempt < attempts)
                continue;
            throw;
        }
        Node root;
        Node &changes = root.list("changes");
        for (const Transaction::Step &step : plan.steps())
            changes.text({}, step.what);
        print(root, Layout::compact);
        return 0;
    }
}

const Commands commands{
    {.name = "import",
     .run = import_file,
     .summary = "Add what a file describes\nThe whole file is checked first. Then whatever can be "
                "brought up is, and the rest is named.",
     .errors = {"add", "import"},
     .options = {{"add", 'a', {}, "add it, as by default"},
                 {"del", 'd', {}, "delete it"},
                 {"show", 's', {}, "show what the file names"},
                 {"exec", 'e', {}, "only run its ping and discover blocks"},
                 {"old-api", 'o', {}, "accepted, and without effect"}},
     .operands = "[FILE]",
     .example = "/etc/lnet.conf"},
    {.name = "export",
     .run = export_file,
     .summary = "Write the running configuration",
     .errors = {"show", "export"},
     .options = {{"backup", 'b', {}, "without state and counters"}},
     .operands = "[FILE]",
     .example = "--backup /etc/lnet.conf"},
    {.name = "check",
     .run = check,
     .summary = "Check that a file could be applied, with no module or privilege",
     .errors = {"check", "file"},
     .operands = "[FILE]",
     .example = "/etc/lnet.conf"},
    {.name = "apply",
     .run = apply,
     .summary = "Make the node match a file, all or nothing\nOnly what differs is touched, and "
                "the changes are listed.",
     .errors = {"configure", "apply"},
     .options = {{"dry-run", 'n', {}, "only list the changes, or say why they would be refused"},
                 {"prune", 0, {}, "delete what the file leaves out, even if it has no nets"},
                 {"wait", 'w', "SECONDS", "wait this long for the file's interfaces to come up"}},
     .operands = "[FILE]",
     .example = "--dry-run /etc/lnet.conf"},
};

} // namespace
} // namespace lnetctl
