// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/echo.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <tuple>
#include <unistd.h>
#include <utility>

#include "utils/lnetctl/cli/clock.hpp"

namespace lnetctl {
namespace {

struct Address {
    explicit Address(const lnet_nid &nid)
    {
        if (nid.size) {
            v6 = {.sin6_family = AF_INET6};
            memcpy(&v6.sin6_addr, nid.addr, sizeof(v6.sin6_addr));
        } else {
            v4 = {.sin_family = AF_INET};
            memcpy(&v4.sin_addr, nid.addr, sizeof(v4.sin_addr));
        }
    }

    union {
        sockaddr any;
        sockaddr_in v4;
        sockaddr_in6 v6 = {};
    };
};

int open_socket(bool ipv6)
{
    return socket(ipv6 ? AF_INET6 : AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK,
                  ipv6 ? int(IPPROTO_ICMPV6) : int(IPPROTO_ICMP));
}

// Of a packet that is all zeroes but for this header. The kernel does IPv6's.
uint16_t checksum(const icmphdr &header)
{
    const uint32_t sum = htons(header.type << 8) + header.un.echo.id + header.un.echo.sequence;
    const uint32_t folded = (sum & 0xffff) + (sum >> 16);
    return uint16_t(~(folded + (folded >> 16)));
}

} // namespace

bool Echoes::are_allowed()
{
    const int socket = open_socket(false);
    return socket >= 0 && !close(socket);
}

// If any of this fails, nothing is ever answered.
Echoes::Echoes(const lnet_nid &from, const lnet_nid &to)
    : ipv6_(to.size), socket_(open_socket(ipv6_)), id_(uint16_t(getpid())), heard_s_(now_s())
{
    const Address near(from), far(to);
    const int whole = IP_PMTUDISC_DO;

    if (!setsockopt(socket_, ipv6_ ? SOL_IPV6 : SOL_IP, ipv6_ ? IPV6_MTU_DISCOVER : IP_MTU_DISCOVER,
                    &whole, sizeof(whole)) &&
        !bind(socket_, &near.any, sizeof(near)))
        std::ignore = connect(socket_, &far.any, sizeof(far));
}

Echoes::~Echoes()
{
    close(socket_);
}

uint32_t Echoes::mtu() const
{
    uint32_t mtu = 0;
    socklen_t size = sizeof(mtu);

    getsockopt(socket_, ipv6_ ? SOL_IPV6 : SOL_IP, ipv6_ ? IPV6_MTU : IP_MTU, &mtu, &size);
    return std::min<uint32_t>(mtu, IP_MAXPACKET);
}

void Echoes::send(uint32_t size)
{
    const size_t outer = ipv6_ ? sizeof(ip6_hdr) : sizeof(iphdr);
    std::vector<char> packet(std::max<size_t>(size, outer + sizeof(icmphdr)) - outer);
    icmphdr header{.type = uint8_t(ipv6_ ? ICMP6_ECHO_REQUEST : ICMP_ECHO)};

    header.un.echo = {id_, htons(uint16_t(first_ + sent_s_.size()))};
    header.checksum = ipv6_ ? 0 : checksum(header);
    memcpy(packet.data(), &header, sizeof(header));
    skip();
    ::send(socket_, packet.data(), packet.size(), 0);
}

void Echoes::skip()
{
    sent_s_.push_back(now_s());
    times_.push_back(INFINITY);
}

void Echoes::receive()
{
    uint8_t packet[128];

    for (ssize_t length; (length = recv(socket_, packet, sizeof(packet), 0)) > 0;) {
        const size_t start = ipv6_ ? 0 : 4 * size_t(packet[0] & 0xf);
        icmphdr header{};

        if (size_t(length) >= start + sizeof(header))
            memcpy(&header, packet + start, sizeof(header));

        const uint16_t index = ntohs(header.un.echo.sequence) - first_;
        if (header.type == (ipv6_ ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY) &&
            header.un.echo.id == id_ && index < times_.size()) {
            heard_s_ = now_s();
            times_[index] = std::min(times_[index], heard_s_ - sent_s_[index]);
        }
    }
}

void Echoes::listen(std::span<Echoes *const> all, double deadline_s, bool hasty)
{
    const auto is_owed = [](const Echoes *one) {
        return std::ranges::count(one->times_, INFINITY);
    };
    std::vector<pollfd> sockets;

    for (const Echoes *one : all)
        sockets.push_back({.fd = one->socket_, .events = POLLIN});
    while (now_s() < deadline_s && (!hasty || std::ranges::any_of(all, is_owed))) {
        const double left_s = std::max(deadline_s - now_s(), 0.0) + 1e-6;
        const timespec timeout{time_t(left_s), long(std::fmod(left_s, 1) * 1e9)};

        ppoll(sockets.data(), sockets.size(), &timeout, nullptr);
        for (size_t i = 0; i < all.size(); i++)
            if (sockets[i].revents)
                all[i]->receive();
    }
}

std::vector<double> Echoes::take_times()
{
    first_ += uint16_t(sent_s_.size());
    sent_s_.clear();
    return std::exchange(times_, {});
}

} // namespace lnetctl
