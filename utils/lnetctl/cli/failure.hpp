// SPDX-License-Identifier: GPL-2.0
// Refusals. Commands throw them; the dispatcher prints them as stock's error blocks.
#pragma once

#include <cerrno>
#include <string>

namespace lnetctl {

// The exit status of most refusals, whatever their errno.
constexpr int status_refused = 234;
constexpr int status_failed = 255;
// In place of a status: 256 less the errno.
constexpr int status_from_errno = -1;

struct Failure {
    int error; // a positive errno
    std::string description;
    int status = 0; // 0: the command's usual one
};

enum class ErrorLayout {
    document, // between "---" and "...", as `net add` reports
    classic,  // as `udsp add` and `set` report
};

struct ErrorBlock {
    const char *operation = "manage";
    const char *object = "lnet";
    ErrorLayout layout = ErrorLayout::document;
    int status = status_refused;
};

// Prints to standard error, and returns the exit status.
int report(const ErrorBlock &block, const Failure &failure);
// One line on standard error.
void warn(const std::string &text);

} // namespace lnetctl
