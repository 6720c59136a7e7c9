// SPDX-License-Identifier: GPL-2.0
// Generic netlink. Whatever goes wrong is thrown as a Failure.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lnet/types.h>
#include <uapi/lnet/netlink.h>

#include "utils/lnetctl/cli/failure.hpp"

struct nl_sock;

namespace lnetctl {

// A command and its attributes; or, with no command, the content of a nest.
class Request {
public:
    explicit Request(uint8_t command = 0) : command_(command) {}

    Request &bytes(int type, const void *data, size_t size);
    Request &u8(int type, uint8_t value) { return bytes(type, &value, sizeof(value)); }
    Request &u32(int type, uint32_t value) { return bytes(type, &value, sizeof(value)); }
    Request &s32(int type, int32_t value) { return bytes(type, &value, sizeof(value)); }
    Request &u64(int type, uint64_t value) { return bytes(type, &value, sizeof(value)); }
    Request &nid(int type, const lnet_nid &value) { return bytes(type, &value, sizeof(value)); }
    Request &flag(int type, bool set = true) { return set ? bytes(type, "", 0) : *this; }
    Request &text(int type, const std::string &value);
    Request &nest(int type, const Request &content);
    // A named number.
    Request &value(int type, const std::string &name, int64_t number);

    uint8_t command() const { return command_; }
    const std::string &payload() const { return payload_; }

private:
    uint8_t command_;
    std::string payload_;
};

struct NamedValue {
    std::string name;
    int64_t number = 0;
    uint32_t flags = 0;
};

// Null if there is none.
const NamedValue *find_value(const std::vector<NamedValue> &values, std::string_view name);

// The attributes of a message or a nest. One that is absent reads as zero, or as empty.
class Attributes {
public:
    Attributes() = default;
    explicit Attributes(std::string_view payload) : payload_(payload) {}

    bool has(int type) const { return bytes(type).data() != nullptr; }
    std::string_view bytes(int type) const;
    uint8_t u8(int type) const { return uint8_t(u64(type)); }
    uint32_t u32(int type) const { return uint32_t(u64(type)); }
    int32_t s32(int type) const { return int32_t(u64(type)); }
    uint64_t u64(int type) const; // of any width
    std::string text(int type) const;
    lnet_nid nid(int type) const;
    Attributes nest(int type) const { return Attributes(bytes(type)); }

    // These gather an attribute that repeats, holds an array, or both.
    std::vector<Attributes> nests(int type) const;
    std::vector<lnet_nid> nids(int type) const;
    std::vector<uint64_t> u64s(int type) const;
    std::vector<NamedValue> values(int type) const;

private:
    std::vector<std::string_view> every(int type) const;

    std::string payload_;
};

struct Message {
    uint8_t command = 0;
    uint32_t sequence = 0;
    Attributes attributes;
};

class Socket {
public:
    // @module is what to tell the user to load if the family is missing.
    explicit Socket(const char *family = LNET_GENL_NAME, const char *module = "lnet");
    Socket(const Socket &) = delete;
    Socket &operator=(const Socket &) = delete;
    ~Socket();

    // The reply, if the command has one. A refusal reads "@context: the kernel's reason".
    Attributes call(const Request &request, const std::string &context);
    // Starts again, a few times, if the configuration changes meanwhile.
    std::vector<Attributes> dump(const Request &request, const std::string &context);
    // Of the last request: its sequence number, and its reply even if an error followed.
    uint32_t sequence() const { return sequence_; }
    const Attributes &last_reply() const { return reply_; }

    // As call(), but whatever answers it is left for receive().
    void start(const Request &request, const std::string &context);
    void subscribe(const char *group);
    // An event or a late answer. Nothing after the timeout (-1 for none), or a caught signal.
    std::optional<Message> receive(int timeout_ms);

private:
    struct Exchange;

    void exchange(const Request &request, int flags, Exchange &state, const std::string &context);
    void read(Exchange *state);

    nl_sock *socket_;
    const char *family_name_;
    int family_ = 0;
    uint32_t sequence_ = 0;
    Attributes reply_;
    std::vector<Message> unclaimed_;
};

} // namespace lnetctl
