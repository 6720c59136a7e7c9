// SPDX-License-Identifier: GPL-2.0
// lnetctl on another node, through a command such as ssh.
#pragma once

#include <string>
#include <sys/types.h>

#include <lnet/types.h>

namespace lnetctl {

class Remote {
public:
    // Runs `@shell ADDRESS lnetctl @arguments`.
    Remote(const std::string &shell, const lnet_nid &node, const std::string &arguments);
    Remote(const Remote &) = delete;
    Remote &operator=(const Remote &) = delete;
    // Ends its input, and waits for it.
    ~Remote();

    // What it prints on either stream, until that includes @mark or it ends.
    const std::string &read_until(const char *mark = nullptr);

private:
    pid_t child_ = -1;
    int socket_ = -1;
    std::string output_;
};

} // namespace lnetctl
