// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/node.hpp"

namespace lnetctl {
namespace {

void describe_trials(Node &list, const Verdicts &verdicts)
{
    for (const auto &[ends, verdict] : verdicts) {
        Node &item = list.item().text("from", ends.first).text("to", ends.second);
        item.text("verdict", verdict.fault   ? text_of(*verdict.fault)
                             : verdict.sound ? "sound"
                                             : "unclear");
        if (std::isfinite(verdict.least))
            item.decimal("least ms", verdict.least * 1e3, 3);
        if (verdict.s_per_byte > 0)
            item.decimal("Mbit/s", 8e-6 / verdict.s_per_byte, 1);
    }
}

int doctor(const Arguments &arguments)
{
    const Filter filter(arguments);
    Socket socket;
    const Verdicts verdicts = arguments.has("passive")
                                  ? Verdicts{}
                                  : try_first_hops(socket, paths_in_service(Snapshot(socket)));
    Node root;
    const int status = filter.report(root, examine_node(Snapshot(socket), verdicts));
    if (arguments.verbosity())
        describe_trials(root.list("tried"), verdicts);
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
                 {"passive", 'p', {}, "send no echoes, and judge by traffic alone"},
                 {"verbose", 'v', "[N]", "add what the echoes show of each first hop"}},
     .example = "--fail-on error --mute slow=10.0.0.7@tcp"},
};

} // namespace
} // namespace lnetctl
