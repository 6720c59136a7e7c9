// SPDX-License-Identifier: GPL-2.0
// Changes that the kernel makes all together or not at all.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"

namespace lnetctl {

class Transaction {
public:
    struct Step {
        std::string what; // as "add peer 10.0.0.1@tcp"
        Request request;
        std::vector<Request> undo;
    };

    void add(std::string what, Request request, std::vector<Request> undo = {});
    const std::vector<Step> &steps() const { return steps_; }
    // Throws a Failure if the kernel would find it too large to commit.
    void check_size() const;
    // With a @generation, fails with EAGAIN if the configuration has changed since it was read.
    void commit(Socket &socket, std::optional<uint32_t> generation = std::nullopt) const;
    // Makes those that can be made, with no undoing, and says why the others could not.
    std::vector<Failure> commit_each(Socket &socket) const;

private:
    std::vector<Step> steps_;
};

} // namespace lnetctl
