// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/text.hpp"

#include <arpa/inet.h>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <netdb.h>

#include <udsp/pattern.h>

#include "utils/lnetctl/cli/failure.hpp"

namespace lnetctl {
namespace {

[[noreturn]] void refuse(std::string_view what, std::string_view text, const std::string &why)
{
    throw Failure{EINVAL, std::string(what) + " " + quote(text) + ": " + why};
}

// "name@net" with the name's address, IPv4 for choice. Anything else comes back as it is.
std::string resolve_host(const std::string &item)
{
    const size_t at = item.find('@');
    const std::string host = item.substr(0, at);
    // The resolver would also take "10.1" and "0x7f" for addresses.
    in_addr number;
    if (at == item.npos || host.find_first_of(":[]*/") != host.npos ||
        host.find_first_not_of("0123456789.-") == host.npos || inet_aton(host.c_str(), &number))
        return item;

    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo *found = nullptr;
    if (getaddrinfo(host.c_str(), nullptr, &hints, &found))
        return item;
    const addrinfo *best = found;
    for (const addrinfo *entry = found; entry && best->ai_family != AF_INET; entry = entry->ai_next)
        if (entry->ai_family == AF_INET)
            best = entry;
    char address[NI_MAXHOST];
    const int error = getnameinfo(best->ai_addr, best->ai_addrlen, address, sizeof(address),
                                  nullptr, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    return error ? item : address + item.substr(at);
}

// Edits that turn one into the other, an exchange of neighbours being one.
size_t distance(std::string_view a, std::string_view b)
{
    const size_t width = b.size() + 1;
    std::vector<size_t> table((a.size() + 1) * width);
    for (size_t i = 0; i <= a.size(); i++) {
        for (size_t j = 0; j <= b.size(); j++) {
            size_t &cost = table[i * width + j];
            cost = i + j;
            if (!i || !j)
                continue;
            const bool differ = tolower(uint8_t(a[i - 1])) != tolower(uint8_t(b[j - 1]));
            cost = std::min(table[(i - 1) * width + j], table[i * width + j - 1]) + 1;
            cost = std::min(cost, table[(i - 1) * width + j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = std::min(cost, table[(i - 2) * width + j - 2] + 1);
        }
    }
    return table.back();
}

} // namespace

int64_t parse_number(std::string_view what, std::string_view text, int64_t min, int64_t max)
{
    const std::string digits(text);
    char *end = nullptr;
    errno = 0;
    const int64_t value = strtoll(digits.c_str(), &end, 0);
    if (digits.empty() || end != digits.c_str() + digits.size())
        refuse(what, text, "expected a whole number");
    if (errno || value < min || value > max)
        refuse(what, text,
               "must be between " + std::to_string(min) + " and " + std::to_string(max));
    return value;
}

uint32_t parse_net(std::string_view what, std::string_view text)
{
    const uint32_t net = lnet_net_parse(text.data(), text.size());
    if (net == LNET_NET_ANY)
        refuse(what, text, "cannot parse net: expected a type and a number, such as tcp or o2ib1");
    return net;
}

lnet_nid parse_nid(std::string_view what, std::string_view text)
{
    const std::string resolved = resolve_host(std::string(text));
    lnet_text_error error{};
    lnet_nid nid{};
    if (!lnet_nid_scan(&nid, resolved.data(), resolved.size(), &error))
        refuse_text(what, resolved, error);
    if (!lnet_nid_is_valid(&nid))
        refuse(what, text, "expected the NID of one interface");
    return nid;
}

std::vector<lnet_nid> parse_nids(std::string_view what, std::string_view text, uint32_t limit)
{
    std::string list;
    for (const std::string &item : split(text, ','))
        list += resolve_host(item) + ',';
    list.pop_back();

    lnet_text_error error{};
    const long count = udsp_expand_nids(list.data(), list.size(), nullptr, limit, &error);
    if (count < 0)
        refuse_text(what, list, error);
    std::vector<lnet_nid> nids(count);
    udsp_expand_nids(list.data(), list.size(), nids.data(), limit, &error);
    return nids;
}

void refuse_text(std::string_view what, std::string_view text, const lnet_text_error &error)
{
    refuse(what, text,
           std::string(error.reason) + ", at character " + std::to_string(error.offset + 1));
}

std::string nid_text(const lnet_nid &nid)
{
    char buffer[LNET_NID_TEXT_SIZE];
    return lnet_nid_format(&nid, buffer, sizeof(buffer));
}

std::string net_text(uint32_t net)
{
    char buffer[LNET_NID_TEXT_SIZE];
    return lnet_net_format(net, buffer, sizeof(buffer));
}

std::string lower_case(std::string text)
{
    for (char &c : text)
        c = char(tolower(uint8_t(c)));
    return text;
}

std::string quote(std::string_view text)
{
    constexpr size_t longest = 120;
    return "'" + std::string(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::vector<std::string> split(std::string_view text, char separator)
{
    std::vector<std::string> parts(1);
    bool in_brackets = false;
    for (const char c : text) {
        if (c == '[' || c == ']')
            in_brackets = c == '[';
        if (c == separator && !in_brackets)
            parts.emplace_back();
        else
            parts.back() += c;
    }
    return parts;
}

std::string suggestion(std::string_view word, const std::vector<std::string> &known)
{
    word = word.substr(0, 64);
    const std::string *best = nullptr;
    size_t least = word.size() / 4 + 2;
    for (const std::string &candidate : known) {
        const size_t edits = distance(word, candidate);
        if (edits < least) {
            least = edits;
            best = &candidate;
        }
    }
    return best ? "; did you mean " + quote(*best) + "?" : "";
}

std::string time_text(uint64_t nanoseconds)
{
    const auto seconds = time_t(nanoseconds / 1000000000);
    tm fields{};
    char text[64];
    const size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &fields));
    snprintf(text + length, sizeof(text) - length, ".%03dZ", int(nanoseconds / 1000000 % 1000));
    return text;
}

std::string since_text(uint64_t age_us)
{
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return time_text(uint64_t(now.tv_sec) * 1'000'000'000 + now.tv_nsec - 1000 * age_us);
}

} // namespace lnetctl
