// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/node.hpp"

namespace lnetctl {
namespace {

int doctor(const Arguments &arguments)
{
    const Filter filter(arguments);
    Socket socket;
    Node root;
    const int status = filter.report(root, examine_node(socket));
    print(root, Layout::compact);
    return status;
}

const Commands commands{
    {.name = "doctor",
     .run = doctor,
     .summary = "Name what is wrong, and suggest remedies\nThe exit status is 1 if it finds "
                "anything. It sends nothing.",
     .errors = {"show", "doctor"},
     .options = {mute_option, fail_on_option},
     .example = "--fail-on error --mute slow=10.0.0.7@tcp"},
};

} // namespace
} // namespace lnetctl
