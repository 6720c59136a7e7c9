// SPDX-License-Identifier: GPL-2.0
// Peers: what is asked for, what the kernel has, and how they are shown.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

struct PeerSpec {
    lnet_nid primary{};
    std::vector<lnet_nid> nids; // may repeat the primary
    bool multi_rail = true;
    bool locked = false;
    bool learnt = false;        // from traffic, a route or Lustre, and not configured
    bool lists_primary = false; // a file named the primary among the NIDs too
};

struct Peer {
    PeerSpec spec;
    std::vector<Attributes> nis; // as spec.nids, in which those of one net are together
};

Request add_request(const PeerSpec &peer);
// With no NIDs, the whole peer.
Request delete_request(const PeerSpec &peer, bool force);
// Gives it back the flags that it had when it was read.
Request flags_request(const Peer &peer);

// Asks for what that @verbosity shows. With a @nid, only the peer that has it.
std::vector<Peer> read_peers(Socket &socket, int verbosity = 0, const lnet_nid *nid = nullptr);

// Of an enum lnet_peer_status.
const char *status_text(uint32_t status);

// Entries of the list under `peer:`.
void describe(Node &entry, const Peer &peer, int verbosity);
// Nothing, unless the peer sets windows and was read verbosely.
void describe_window(Node &entry, const Peer &peer);
// Of a peer that was read at this verbosity.
constexpr int peer_export_verbosity = 3;
void describe_for_export(Node &entry, const Peer &peer);
void describe_for_backup(Node &entry, const Peer &peer);
// What a full export has in a peer's entry, and in one under `peer ni`.
const std::vector<std::string> &exported_peer_keys();
const std::vector<std::string> &exported_peer_ni_keys();

} // namespace lnetctl
