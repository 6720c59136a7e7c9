// SPDX-License-Identifier: GPL-2.0
// ICMP echoes between two NIDs' addresses. Unlike a message, one that is lost stays lost and holds
// nothing up, so they show what a cable does to packets.
#pragma once

#include <span>
#include <vector>

#include <lnet/types.h>

namespace lnetctl {

class Echoes {
public:
    // It needs CAP_NET_RAW.
    static bool are_allowed();

    Echoes(const lnet_nid &from, const lnet_nid &to);
    Echoes(const Echoes &) = delete;
    Echoes &operator=(const Echoes &) = delete;
    ~Echoes();

    // The largest packet that this node would send; 0 if it has no IP route there.
    uint32_t mtu() const;
    // A packet of @size bytes with its IP header, which must not be split; 0 for the smallest.
    void send(uint32_t size = 0);
    // Counts one as lost without sending it.
    void skip();
    // When the last answer came, or else when this was made.
    double heard_s() const { return heard_s_; }
    // Takes answers until @deadline_s. If @hasty, only until each has had all of its own.
    static void listen(std::span<Echoes *const> all, double deadline_s, bool hasty);

    // Seconds for each that was sent since the last call, in order; infinite if it was lost.
    std::vector<double> take_times();

private:
    void receive();

    const bool ipv6_;
    const int socket_;
    const uint16_t id_;
    double heard_s_;
    uint16_t first_ = 0; // the sequence number of sent_s_[0]
    std::vector<double> sent_s_, times_;
};

} // namespace lnetctl
