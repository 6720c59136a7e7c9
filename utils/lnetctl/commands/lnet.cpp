// SPDX-License-Identifier: GPL-2.0
// Starting and stopping LNet.
#include <lnet/version.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/model/source_routing.hpp"

namespace lnetctl {
namespace {

int configure(const Arguments &arguments)
{
    Request request(LNET_CMD_CONFIGURE);
    request.flag(LNET_A_INSTANCE_FROM_PARAMETERS, arguments.has("all"))
        .flag(LNET_A_INSTANCE_LARGE_NIDS, arguments.has("large"))
        .flag(LNET_A_INSTANCE_PRIVATE, arguments.has("private"));
    Socket().call(request, "cannot configure LNet");
    return 0;
}

int unconfigure(const Arguments &)
{
    Socket socket;
    socket.call(Request(LNET_CMD_UNCONFIGURE), "cannot unconfigure LNet");
    name_routing_tables(socket);
    return 0;
}

int version(const Arguments &)
{
    printf("lnetctl %s, for version %d of %s\n", LNET_RELEASE, LNET_GENL_VERSION, LNET_GENL_NAME);
    return 0;
}

constexpr ErrorBlock errors{"configure", "lnet", ErrorLayout::document, status_from_errno};

const Commands commands{
    {.name = "lnet configure",
     .run = configure,
     .summary = "Start LNet",
     .errors = errors,
     .options = {{"all", 'a', {}, "bring up the nets and routes of the module's parameters"},
                 {"large", 'l', {}, "let interfaces take IPv6 addresses"},
                 {"private", 0, {}, "give this network namespace an LNet of its own"}},
     .example = "--all"},
    {.name = "lnet unconfigure", .run = unconfigure, .summary = "Stop LNet", .errors = errors},
    {.name = "version", .run = version, .summary = "Show the release, and the kernel interface"},
};

} // namespace
} // namespace lnetctl
