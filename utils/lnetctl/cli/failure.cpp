// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/failure.hpp"

#include <cstdio>

#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

int report(const ErrorBlock &block, const Failure &failure)
{
    const std::string description = double_quoted(failure.description);

    fflush(stdout);
    if (json_output())
        fprintf(stderr, "{\"%s\": [{%s: {\"errno\": %d, \"descr\": %s}}]}\n", block.operation,
                double_quoted(block.object).c_str(), -failure.error, description.c_str());
    else if (block.layout == ErrorLayout::document)
        fprintf(stderr, "---\n%s:\n-     %s:\n      errno: %d\n      descr: ! %s\n...\n",
                block.operation, block.object, -failure.error, description.c_str());
    else
        fprintf(stderr, "%s:\n    - %s:\n          errno: %d\n          descr: %s\n",
                block.operation, block.object, -failure.error, description.c_str());

    const int status = failure.status ? failure.status : block.status;
    return status == status_from_errno ? 256 - failure.error : status;
}

void warn(const std::string &text)
{
    fflush(stdout);
    fprintf(stderr, "lnetctl: %s\n", printable(text).c_str());
}

} // namespace lnetctl
