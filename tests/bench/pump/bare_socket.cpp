// SPDX-License-Identifier: GPL-2.0
// What LNet's frames would cost on a plain TCP socket: a request, then an ACK's worth of bytes.
//   bare_socket BYTES COUNT [ADDRESS]     without an address, it answers one caller
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr uint16_t port = 9880;
constexpr size_t frame_head = 96;

void check(bool succeeded, const char *what)
{
    if (succeeded)
        return;
    std::perror(what);
    std::exit(EXIT_FAILURE);
}

int open_connection(const char *address)
{
    const int on = 1, own = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in end = {.sin_family = AF_INET, .sin_port = htons(port)};
    const auto *name = reinterpret_cast<const sockaddr *>(&end);

    check(setsockopt(own, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0, "TCP_NODELAY");
    if (address) {
        check(inet_pton(AF_INET, address, &end.sin_addr) == 1, address);
        check(connect(own, name, sizeof(end)) == 0, "connect");
        return own;
    }
    check(setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0, "SO_REUSEADDR");
    check(bind(own, name, sizeof(end)) == 0 && listen(own, 1) == 0, "listen");
    check(std::fputs("ready\n", stderr) >= 0, "stderr");
    return accept(own, nullptr, nullptr);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4)
        return EXIT_FAILURE;

    std::vector<char> frame(frame_head + std::strtoul(argv[1], nullptr, 10));
    const bool calling = argc == 4;
    const int connection = open_connection(calling ? argv[3] : nullptr);
    const auto say = [&](size_t size) {
        check(send(connection, frame.data(), size, 0) == ssize_t(size), "send");
    };
    const auto hear = [&](size_t size) {
        check(recv(connection, frame.data(), size, MSG_WAITALL) == ssize_t(size), "recv");
    };

    for (auto left = std::strtoul(argv[2], nullptr, 10); left; left--) {
        if (calling)
            say(frame.size());
        hear(calling ? frame_head : frame.size());
        if (!calling)
            say(frame_head);
    }
    return EXIT_SUCCESS;
}
