// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/node.hpp"

namespace lnetctl {
namespace {

int doctor(const Arguments &arguments)
{
    const Filter filter(arguments);
    Socket socket;
    const Verdicts verdicts = arguments.has("passive")
                                  ? Verdicts{}
                                  : try_first_hops(socket, paths_in_service(Snapshot(socket)));
    Node root;
    const int status = filter.report(root, examine_node(Snapshot(socket), verdicts));
    print(root, Layout::compact);
    return status;
}

const Commands commands{
    {.name = "doctor",
     .run = doctor,
     .summary = "Name what is wrong, and suggest remedies\nThe exit status is 1 if it finds "
                "anything.",
     .errors = {"show", "doctor"},
     .options = {mute_option,
                 fail_on_option,
                 {"passive", 'p', {}, "send no echoes, and judge by traffic alone"}},
     .example = "--fail-on error --mute slow=10.0.0.7@tcp"},
};

} // namespace
} // namespace lnetctl
