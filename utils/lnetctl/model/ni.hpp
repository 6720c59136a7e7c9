// SPDX-License-Identifier: GPL-2.0
// Local interfaces: what is asked for, what the kernel has, and how they are shown.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

struct Tunable {
    const char *key, *option;
    int attribute;
    int min;
};

inline constexpr Tunable tunables[] = {
    {"peer_timeout", "peer-timeout", LNET_A_NI_PEER_TIMEOUT, 0},
    {"peer_credits", "peer-credits", LNET_A_NI_PEER_CREDITS, 1},
    {"peer_buffer_credits", "peer-buffer-credits", LNET_A_NI_PEER_BUFFER_CREDITS, 0},
    {"credits", "credits", LNET_A_NI_CREDITS, 1},
};
constexpr size_t tunable_count = std::size(tunables);

// What is absent is left to the kernel.
struct NiSpec {
    uint32_t net = 0;
    std::string interface;
    std::optional<lnet_nid> nid;
    uint64_t cpts = 0;
    std::optional<int32_t> tunable[tunable_count];
    std::vector<NamedValue> options;
    bool drained = false; // no file says so

    // As "tcp(eth0)".
    std::string name() const;
    // Is it the same interface, whatever its tunables?
    bool names(const NiSpec &running) const;
    // Takes "eth0" or "eth0[0,1]".
    void set_interface(std::string_view what, std::string_view text);
    // -1, and 0 where that is no value, mean the default, as in stock.
    void set_tunable(size_t index, int64_t value);
    void set_option(const std::string &name, int64_t value);
    // If it names no interface, gives it the first that is up, as the kernel would.
    void choose_interface();
    // Its own values of the options that @wanted names.
    std::vector<NamedValue> present_values(const std::vector<NamedValue> &wanted) const;
};

// "[0,1]"; the brackets may be missing.
uint64_t parse_cpts(std::string_view what, std::string_view text);
// The NIs of the entries of an ip2nets string that match this node.
std::vector<NiSpec> select_by_address(std::string_view what, std::string_view ip2nets);

Request add_request(const NiSpec &ni);
Request delete_request(const NiSpec &ni);
Request options_request(const NiSpec &ni, const std::vector<NamedValue> &options);

std::vector<Attributes> read_nis(Socket &socket, bool with_policy = false);
NiSpec spec_of(const Attributes &ni);
// Without 0@lo.
std::vector<NiSpec> read_ni_specs(Socket &socket);

// The list under `net:`. @instance is the reply to INSTANCE_GET.
Node describe_nets(const std::vector<Attributes> &nis, const Attributes &instance, int verbosity);
Node export_nets(const std::vector<Attributes> &nis, const Attributes &instance, bool backup);
// What a full export has in an NI's entry.
const std::vector<std::string> &exported_ni_keys();

} // namespace lnetctl
