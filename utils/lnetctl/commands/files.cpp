// SPDX-License-Identifier: GPL-2.0
// Importing and exporting a configuration file.
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/file.hpp"
#include "utils/lnetctl/config/late.hpp"
#include "utils/lnetctl/config/plan.hpp"

namespace lnetctl {
namespace {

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
    if (arguments.has("late") && (arguments.file() == "-" || arguments.has("del") ||
                                  arguments.has("show") || arguments.has("exec")))
        throw Failure{EINVAL, "--late needs a named file to add"};
    Config config =
        load_config(arguments.file(), arguments.has("show") ? Purpose::show : Purpose::configure);

    if (arguments.has("exec"))
        return run_inquiries(config);
    if (arguments.has("show")) {
        Socket socket;
        print(describe_node(socket, config, false), Layout::wide);
        return 0;
    }
    const bool removing = arguments.has("del");
    bool incomplete = false;
    if (arguments.has("late")) {
        Socket socket;
        incomplete = put_off_absent(config, read_ni_specs(socket));
    }
    const int status =
        config.blocks & configuration_blocks ? change_what_can_be(config, removing) : 0;
    if (incomplete)
        add_later(arguments.file());
    return status || removing ? status : run_inquiries(config);
}

int export_file(const Arguments &arguments)
{
    const std::string path = arguments.file();
    Socket socket;
    const Node root =
        describe_node(socket, {.blocks = configuration_blocks}, arguments.has("backup"));
    if (path == "-")
        print(root, Layout::wide);
    else
        replace_file(path, json_output() ? root.json() : root.yaml(Layout::wide));
    return 0;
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
                 {"late", 0, {}, "add absent interfaces when they appear, from the background"},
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
};

} // namespace
} // namespace lnetctl
