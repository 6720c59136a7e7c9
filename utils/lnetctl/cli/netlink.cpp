// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/netlink.hpp"

#include <cstdlib>
#include <cstring>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>

namespace lnetctl {
namespace {

constexpr int dump_attempts = 4;
constexpr int buffer_size = 1 << 20;
// The kernel fills no more than this of a dump at once, and our other messages are smaller.
constexpr size_t datagram_size = 1 << 16;

[[noreturn]] void fail_in_library(int error)
{
    if (error == -NLE_NOMEM)
        throw Failure{ENOBUFS, "messages from the kernel were lost: they came too fast"};
    throw Failure{EIO, std::string("netlink: ") + nl_geterror(error)};
}

const nlattr *first_attribute(const std::string &payload)
{
    return reinterpret_cast<const nlattr *>(payload.data());
}

std::string_view content(const nlattr *attribute)
{
    return {static_cast<const char *>(nla_data(attribute)), size_t(nla_len(attribute))};
}

std::string_view payload_after(const nlmsghdr *header, size_t skipped)
{
    const std::string_view all(static_cast<const char *>(nlmsg_data(header)),
                               size_t(nlmsg_datalen(header)));
    return all.substr(std::min(skipped, all.size()));
}

template <typename T>
std::vector<T> elements(const std::vector<std::string_view> &arrays)
{
    std::vector<T> all;
    for (const std::string_view array : arrays)
        for (size_t at = 0; at + sizeof(T) <= array.size(); at += sizeof(T))
            memcpy(&all.emplace_back(), array.data() + at, sizeof(T));
    return all;
}

} // namespace

Request &Request::bytes(int type, const void *data, size_t size)
{
    if (size > UINT16_MAX - NLA_HDRLEN)
        throw Failure{E2BIG, "the request is too large"};
    const nlattr header{uint16_t(NLA_HDRLEN + size), uint16_t(type)};
    payload_.append(reinterpret_cast<const char *>(&header), sizeof(header));
    payload_.append(static_cast<const char *>(data), size);
    payload_.resize(NLA_ALIGN(payload_.size()));
    return *this;
}

Request &Request::text(int type, const std::string &value)
{
    return bytes(type, value.c_str(), value.size() + 1);
}

Request &Request::nest(int type, const Request &content)
{
    return bytes(type | NLA_F_NESTED, content.payload_.data(), content.payload_.size());
}

Request &Request::value(int type, const std::string &name, int64_t number)
{
    return nest(type, Request().text(LNET_A_VALUE_NAME, name).u64(LNET_A_VALUE_NUMBER, number));
}

const NamedValue *find_value(const std::vector<NamedValue> &values, std::string_view name)
{
    for (const NamedValue &value : values)
        if (value.name == name)
            return &value;
    return nullptr;
}

std::string_view Attributes::bytes(int type) const
{
    const nlattr *found = nla_find(first_attribute(payload_), int(payload_.size()), type);
    return found ? content(found) : std::string_view();
}

std::vector<std::string_view> Attributes::every(int type) const
{
    std::vector<std::string_view> found;
    int rest = int(payload_.size());
    for (const nlattr *at = first_attribute(payload_); nla_ok(at, rest); at = nla_next(at, &rest))
        if (nla_type(at) == type)
            found.push_back(content(at));
    return found;
}

uint64_t Attributes::u64(int type) const
{
    const std::string_view data = bytes(type);
    const auto read = [&](auto value) {
        memcpy(&value, data.data(), sizeof(value));
        return uint64_t(value);
    };
    switch (data.size()) {
    case 1:
        return read(uint8_t());
    case 2:
        return read(uint16_t());
    case 4:
        return read(uint32_t());
    case 8:
        return read(uint64_t());
    default:
        return 0;
    }
}

std::string Attributes::text(int type) const
{
    const std::string_view data = bytes(type);
    return std::string(data.substr(0, data.find('\0')));
}

lnet_nid Attributes::nid(int type) const
{
    const std::string_view data = bytes(type);
    lnet_nid nid{};
    if (data.size() == sizeof(nid))
        memcpy(&nid, data.data(), sizeof(nid));
    return nid;
}

std::vector<Attributes> Attributes::nests(int type) const
{
    std::vector<Attributes> all;
    for (const std::string_view payload : every(type))
        all.emplace_back(payload);
    return all;
}

std::vector<lnet_nid> Attributes::nids(int type) const
{
    return elements<lnet_nid>(every(type));
}

std::vector<uint64_t> Attributes::u64s(int type) const
{
    return elements<uint64_t>(every(type));
}

std::vector<NamedValue> Attributes::values(int type) const
{
    std::vector<NamedValue> all;
    for (const Attributes &value : nests(type))
        all.push_back({value.text(LNET_A_VALUE_NAME), int64_t(value.u64(LNET_A_VALUE_NUMBER)),
                       value.u32(LNET_A_VALUE_FLAGS)});
    return all;
}

struct Socket::Exchange {
    bool claims_replies = true;
    bool finished = false, interrupted = false;
    int error = 0;
    std::string reason;
    std::vector<Attributes> replies;

    // An acknowledgement or the end of a dump: an errno, perhaps followed by the reason.
    void finish(const nlmsghdr *header)
    {
        const size_t fixed = header->nlmsg_type == NLMSG_ERROR ? sizeof(nlmsgerr) : sizeof(int);
        finished = true;
        error = -*static_cast<const int *>(nlmsg_data(header));
        if (header->nlmsg_flags & NLM_F_ACK_TLVS)
            reason = Attributes(payload_after(header, fixed)).text(NLMSGERR_ATTR_MSG);
    }
};

Socket::Socket(const char *family, const char *module)
    : socket_(nl_socket_alloc()), family_name_(family)
{
    const int error = socket_ ? genl_connect(socket_) : -NLE_FAILURE;
    family_ = error ? error : genl_ctrl_resolve(socket_, family);
    if (family_ < 0) {
        nl_socket_free(socket_);
        if (family_ != -NLE_OBJ_NOTFOUND)
            fail_in_library(family_);
        throw Failure{ENODEV, std::string("the ") + module + " module is not loaded, or is not " +
                                  "this implementation's; try `modprobe " + module + "`"};
    }
    const int on = 1;
    setsockopt(nl_socket_get_fd(socket_), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
    setsockopt(nl_socket_get_fd(socket_), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
    nl_socket_set_buffer_size(socket_, buffer_size, buffer_size);
    nl_socket_set_msg_buf_size(socket_, datagram_size);
    nl_socket_disable_msg_peek(socket_);
}

Socket::~Socket()
{
    nl_socket_free(socket_);
}

// Takes in one datagram.
void Socket::read(Exchange *state)
{
    sockaddr_nl sender{};
    unsigned char *buffer = nullptr;
    int rest = nl_recv(socket_, &sender, &buffer, nullptr);
    if (rest < 0)
        fail_in_library(rest);

    for (auto *header = reinterpret_cast<nlmsghdr *>(buffer);
         sender.nl_pid == 0 && nlmsg_ok(header, rest); header = nlmsg_next(header, &rest)) {
        const bool awaited = state && header->nlmsg_seq == sequence_;
        if (awaited && (header->nlmsg_flags & NLM_F_DUMP_INTR))
            state->interrupted = true;
        if (awaited && (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE))
            state->finish(header);
        if (header->nlmsg_type != family_)
            continue;
        Attributes attributes(payload_after(header, GENL_HDRLEN));
        if (awaited && state->claims_replies)
            state->replies.push_back(std::move(attributes));
        else
            unclaimed_.push_back(
                {genlmsg_hdr(header)->cmd, header->nlmsg_seq, std::move(attributes)});
    }
    free(buffer);
}

void Socket::exchange(const Request &request, int flags, Exchange &state,
                      const std::string &context)
{
    const std::string &payload = request.payload();
    nl_msg *message = nlmsg_alloc_size(NLMSG_HDRLEN + GENL_HDRLEN + payload.size());
    if (!message)
        throw Failure{ENOMEM, "out of memory"};
    void *attributes = genlmsg_put(message, NL_AUTO_PORT, ++sequence_, family_, int(payload.size()),
                                   flags, request.command(), LNET_GENL_VERSION);
    payload.copy(static_cast<char *>(attributes), payload.size());
    const int sent = nl_send_auto(socket_, message);
    nlmsg_free(message);
    if (sent < 0)
        fail_in_library(sent);

    while (!state.finished)
        read(&state);
    reply_ = state.replies.empty() ? Attributes() : state.replies.back();
    if (state.error)
        throw Failure{state.error,
                      (context.empty() ? "" : context + ": ") +
                          (state.reason.empty() ? strerror(state.error) : state.reason)};
}

Attributes Socket::call(const Request &request, const std::string &context)
{
    Exchange state;
    exchange(request, 0, state, context);
    return reply_;
}

void Socket::start(const Request &request, const std::string &context)
{
    Exchange state{.claims_replies = false};
    exchange(request, 0, state, context);
}

std::vector<Attributes> Socket::dump(const Request &request, const std::string &context)
{
    for (int attempt = 1;; attempt++) {
        Exchange state;
        exchange(request, NLM_F_DUMP, state, context);
        if (state.interrupted && attempt < dump_attempts)
            continue;
        if (state.interrupted)
            warn("the configuration kept changing while it was being read");
        return std::move(state.replies);
    }
}

void Socket::subscribe(const char *group)
{
    const int id = genl_ctrl_resolve_grp(socket_, family_name_, group);
    const int error = id < 0 ? id : nl_socket_add_membership(socket_, id);
    if (error)
        fail_in_library(error);
}

std::optional<Message> Socket::receive(int timeout_ms)
{
    while (unclaimed_.empty()) {
        pollfd waiting{.fd = nl_socket_get_fd(socket_), .events = POLLIN};
        if (poll(&waiting, 1, timeout_ms) <= 0)
            return std::nullopt;
        read(nullptr);
    }
    Message message = std::move(unclaimed_.front());
    unclaimed_.erase(unclaimed_.begin());
    return message;
}

} // namespace lnetctl
