// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/ping.hpp"

#include <cstring>

#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr size_t window = 64;

Request request_for(const Inquiry &inquiry, const lnet_nid &target)
{
    Request request(inquiry.discover ? LNET_CMD_DISCOVER : LNET_CMD_PING);
    request.nid(LNET_A_PING_TARGET, target).flag(LNET_A_PING_FORCE, inquiry.force);
    if (inquiry.source)
        request.nid(LNET_A_PING_SOURCE, *inquiry.source);
    if (inquiry.timeout_ms)
        request.u32(LNET_A_PING_TIMEOUT_MS, inquiry.timeout_ms);
    return request;
}

} // namespace

std::vector<Attributes> ask_all(const std::vector<Request> &requests)
{
    struct Awaited {
        uint32_t sequence;
        size_t index;
    };
    std::vector<Attributes> answers(requests.size());
    std::vector<Awaited> awaited;
    Socket socket;

    const auto may_start = [&](size_t index) {
        for (const Awaited &other : awaited)
            if (requests[other.index].payload() == requests[index].payload())
                return false;
        return awaited.size() < window;
    };
    for (size_t next = 0; next < requests.size() || !awaited.empty();) {
        if (next < requests.size() && may_start(next)) {
            const Request &request = requests[next];
            socket.start(
                request,
                (request.command() == LNET_CMD_PING ? "cannot ping " : "cannot discover ") +
                    nid_text(Attributes(request.payload()).nid(LNET_A_PING_TARGET)));
            awaited.push_back({socket.sequence(), next++});
            continue;
        }
        const std::optional<Message> answer = socket.receive(-1);
        std::erase_if(awaited, [&](const Awaited &one) {
            if (!answer || one.sequence != answer->sequence)
                return false;
            answers[one.index] = answer->attributes;
            return true;
        });
    }
    return answers;
}

std::vector<Request> requests_of(const Inquiry &inquiry)
{
    std::vector<Request> requests;
    requests.reserve(inquiry.targets.size());
    for (const lnet_nid &target : inquiry.targets)
        requests.push_back(request_for(inquiry, target));
    return requests;
}

std::vector<Attributes> collect_answers(const Inquiry &inquiry)
{
    return ask_all(requests_of(inquiry));
}

int run_inquiry(const Inquiry &inquiry)
{
    const std::string verb = inquiry.discover ? "discover" : "ping";
    Node answered = Node::new_list(), failed = Node::new_list();

    for (const Attributes &answer : collect_answers(inquiry)) {
        if (const int error = answer.s32(LNET_A_PING_ERROR)) {
            failed.item()
                .null(verb)
                .number("errno", error)
                .tagged("descr", "failed to " + verb + " " +
                                     nid_text(answer.nid(LNET_A_PING_TARGET)) + ": " +
                                     strerror(-error));
            continue;
        }
        Node &nids = answered.item()
                         .text("primary nid", nid_text(answer.nid(LNET_A_PING_PRIMARY)))
                         .boolean("Multi-Rail", answer.has(LNET_A_PING_MULTI_RAIL))
                         .list("peer_ni");
        for (const lnet_nid &nid : answer.nids(LNET_A_PING_NIDS))
            nids.item().text("nid", nid_text(nid));
    }

    const int status = failed.empty() ? 0 : status_failed;
    print(Node().add(verb, std::move(answered)).add("manage", std::move(failed)), Layout::compact);
    return status;
}

} // namespace lnetctl
