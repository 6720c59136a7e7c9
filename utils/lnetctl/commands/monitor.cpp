// SPDX-License-Identifier: GPL-2.0
// Events as they happen: the entries of one YAML list, or a JSON object a line.
#include <lnet/logic/path.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

Node describe(const Attributes &event)
{
    const std::string kind = event.text(LNET_A_EVENT_KIND);
    const int32_t value = event.s32(LNET_A_EVENT_VALUE);
    Node entry;
    entry.text("time", time_text(event.u64(LNET_A_EVENT_TIME)))
        .text("event", kind)
        .text("nid", nid_text(event.nid(LNET_A_EVENT_NID)));
    if (event.has(LNET_A_EVENT_NET))
        entry.text("net", net_text(event.u32(LNET_A_EVENT_NET)));
    if (event.has(LNET_A_EVENT_SOURCE))
        entry.text("from", nid_text(event.nid(LNET_A_EVENT_SOURCE)));
    if (event.has(LNET_A_EVENT_GATEWAY))
        entry.text("via", nid_text(event.nid(LNET_A_EVENT_GATEWAY)));
    if (kind == "path")
        entry.text("state", lnet_path_state_text(value));
    else if (kind.ends_with("health"))
        entry.number("health", value);
    else if (kind == "link" || kind == "route")
        entry.text("state", value ? "up" : "down");
    else if (kind == "peer changed")
        entry.number("nids", value);
    if (event.has(LNET_A_EVENT_CAUSE))
        entry.text("cause", event.text(LNET_A_EVENT_CAUSE));
    return entry;
}

void print_entry(Node entry)
{
    if (json_output()) {
        print(entry, Layout::compact);
        return;
    }
    Node root;
    root.list("events").add({}, std::move(entry));
    const std::string text = root.yaml(Layout::compact);
    write_output(text.substr(text.find('\n') + 1));
}

bool has_private_instance(Socket &socket)
{
    try {
        return socket.call(Request(LNET_CMD_INSTANCE_GET), "").has(LNET_A_INSTANCE_PRIVATE);
    } catch (const Failure &failure) {
        if (failure.error != ENETDOWN)
            throw;
        return false;
    }
}

int monitor(const Arguments &arguments)
{
    int64_t left = arguments.optional_number("count", 1, INT64_MAX).value_or(INT64_MAX);
    Socket socket;
    bool is_private = has_private_instance(socket);
    socket.subscribe(LNET_GENL_EVENTS);
    fputs("ready\n", stderr);

    while (left) {
        std::optional<Message> message;
        try {
            message = socket.receive(-1);
        } catch (const Failure &failure) {
            if (failure.error != ENOBUFS)
                throw;
            print_entry(std::move(Node().text("event", "lost").text("cause", failure.description)));
        }
        if (!message)
            continue;
        // The host's events reach a namespace even when it has an LNet of its own.
        const bool from_private = message->attributes.has(LNET_A_EVENT_PRIVATE);
        is_private = is_private || from_private;
        if (from_private == is_private) {
            print_entry(describe(message->attributes));
            left--;
        }
    }
    return 0;
}

const Commands commands{
    {.name = "monitor",
     .run = monitor,
     .summary = "Print changes of health, links, peers, routes and paths as they happen",
     .errors = {"show", "monitor"},
     .options = {{"count", 'c', "N", "stop after this many"}}},
};

} // namespace
} // namespace lnetctl
