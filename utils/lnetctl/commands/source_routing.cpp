// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/source_routing.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/ni.hpp"

namespace lnetctl {
namespace {

int set_up(const Arguments &)
{
    Socket socket;
    for (const NiSpec &ni : read_ni_specs(socket))
        if (net_text(ni.net).starts_with("tcp"))
            set_up_source_routing(ni.interface);
    return 0;
}

const Commands commands{
    {.name = "setup-mrrouting",
     .run = set_up,
     .summary = "Set up source routing for every tcp NI, as `net add` does",
     .errors = {"configure", "routing"}},
};

} // namespace
} // namespace lnetctl
