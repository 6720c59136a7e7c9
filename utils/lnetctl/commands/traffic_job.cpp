// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/commands/traffic_job.hpp"

#include <cstdlib>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {

uint32_t parse_bytes(std::string_view what, const std::string &text, uint32_t min, uint32_t max)
{
    char *end = nullptr;
    const uint64_t number = strtoull(text.c_str(), &end, 10);
    const std::string_view unit = end;
    const int shift = unit == "k" || unit == "K" ? 10 : unit == "M" ? 20 : 0;

    if (!isdigit(uint8_t(text[0])) || (!unit.empty() && !shift))
        throw Failure{EINVAL, std::string(what) + ": " + quote(text) +
                                  " is not a number of bytes, such as 512, 4k or 1M"};
    if (number > max >> shift || number << shift < min)
        throw Failure{ERANGE, std::string(what) + ": " + quote(text) + " is not between " +
                                  std::to_string(min) + " and " + std::to_string(max) + " bytes"};
    return uint32_t(number << shift);
}

uint64_t parse_time(const Arguments &arguments, const std::string &option, uint64_t unit,
                    uint64_t otherwise)
{
    constexpr double most = 1e9;

    if (!arguments.has(option))
        return otherwise;
    const std::string &text = arguments.text(option);
    char *end = nullptr;
    const double value = strtod(text.c_str(), &end);
    if (text.empty() || *end || !(value >= 0 && value <= most))
        throw Failure{EINVAL,
                      "--" + option + ": " + quote(text) + " is not a number from 0 to 1000000000"};
    return uint64_t(std::ceil(value * double(unit)));
}

} // namespace lnetctl
