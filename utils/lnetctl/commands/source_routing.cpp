// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/source_routing.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/transaction.hpp"

namespace lnetctl {
namespace {

int set_up(const Arguments &)
{
    Socket socket;
    Transaction transaction;
    for (const NiSpec &ni : read_ni_specs(socket)) {
        const NamedValue *skip = find_value(ni.options, "skip_mr_route_setup");
        if (skip && skip->number)
            transaction.add("set up routing for " + ni.name(),
                            options_request(ni, {{skip->name, 0}}), {options_request(ni, {*skip})});
    }
    transaction.commit(socket);
    name_routing_tables(socket);
    return 0;
}

const Commands commands{
    {.name = "setup-mrrouting",
     .run = set_up,
     .summary = "Set up source routing for the NIs that were added without",
     .errors = {"configure", "routing"}},
};

} // namespace
} // namespace lnetctl
