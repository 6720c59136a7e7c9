// SPDX-License-Identifier: GPL-2.0
// Checking one configuration file, or a whole site's, with no module and no privilege.
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/refusals.hpp"
#include "utils/lnetctl/config/rehearsal.hpp"
#include "utils/lnetctl/doctor/site.hpp"

namespace lnetctl {
namespace {

void refuse_if_inapplicable(const Config &config)
{
    refuse_if_empty(config);
    refuse_if_driverless(config, {});
    rehearse_anywhere(config);
}

int check_file(const std::string &path)
{
    const Config config = load_config(path);
    refuse_if_inapplicable(config);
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

Site read_site(const std::vector<std::string> &paths)
{
    Site site;
    for (const std::string &path : paths) {
        const Config config = load_config(path);
        try {
            refuse_if_inapplicable(config);
        } catch (Failure &failure) {
            failure.description = path + ": " + failure.description;
            throw;
        }
        site.add(path, config);
    }
    return site;
}

int check(const Arguments &arguments)
{
    const Filter filter(arguments);
    const std::vector<std::string> paths =
        arguments.operands().empty() ? std::vector<std::string>{"-"} : arguments.operands();
    if (arguments.has("graph")) {
        write_output(read_site(paths).graph());
        return 0;
    }
    if (paths.size() == 1)
        return check_file(paths[0]);

    const Site site = read_site(paths);
    Node root;
    const int status = filter.report(root, site.examine());
    print(root.add("single failures", site.single_failures()), Layout::compact);
    return status;
}

const Commands commands{
    {.name = "check",
     .run = check,
     .summary =
         "Check that a file could be applied, with no module or privilege\nSeveral files are "
         "also checked together, as the nodes of one site.",
     .errors = {"check", "file"},
     .options = {{"graph", 'g', {}, "draw the site instead, for Graphviz"},
                 mute_option,
                 fail_on_option},
     .operands = "[FILE...]",
     .example = "client.yaml router1.yaml router2.yaml server.yaml"},
};

} // namespace
} // namespace lnetctl
