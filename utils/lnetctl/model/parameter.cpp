// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/parameter.hpp"

#include <unistd.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/file.hpp"

namespace lnetctl {

int64_t module_parameter(const std::string &module, const std::string &name)
{
    const std::string folder = "/sys/module/" + module;
    if (access(folder.c_str(), F_OK))
        throw Failure{ENODEV, "the module is not loaded: run `modprobe " + module + "`"};
    const std::string text = read_file(folder + "/parameters/" + name);
    return parse_number(name, text.substr(0, text.find('\n')), INT32_MIN, UINT32_MAX);
}

} // namespace lnetctl
