// SPDX-License-Identifier: GPL-2.0
#include "lnet/setup/syntax.h"
#include <lnet/logic/text.hpp>

namespace lnet {
namespace {

constexpr size_t word_size = 96;
constexpr uint64_t most_spellings = 1 << 20;

bool is_one_of(char c, const char *set)
{
    for (; *set; set++)
        if (c == *set)
            return true;
    return false;
}

void skip_spaces(Scanner &in)
{
    while (is_one_of(in.peek(), " \t\r\n"))
        in.skip();
}

Scanner take_before(Scanner &in, const char *stops)
{
    size_t length = 0;
    while (in.position() + length < in.end() && !is_one_of(in.peek(length), stops))
        length++;
    return in.take_until(in.position() + length);
}

Scanner take_word(Scanner &in)
{
    const Scanner word = take_before(in, " \t");
    skip_spaces(in);
    return word;
}

// Without its comment and its separator. It may be empty.
Scanner take_entry(Scanner &in)
{
    skip_spaces(in);
    const Scanner entry = take_before(in, "#;\r\n");
    take_before(in, ";\r\n");
    if (!in.done())
        in.skip();
    return entry;
}

void copy(Scanner from, Writer &to)
{
    for (; !from.done(); from.skip())
        to.put(from.peek());
}

size_t length_of(const Scanner &in)
{
    return in.end() - in.position();
}

struct Range {
    uint32_t first = 0, last = 0, step = 1;

    uint64_t count() const { return uint64_t(last - first) / step + 1; }

    [[nodiscard]] bool scan(Scanner &in, uint32_t max)
    {
        const size_t start = in.position();
        if (!in.number(first, max))
            return false;
        last = first;
        if (in.take('-') && (!in.number(last, max) || (in.take('/') && !in.number(step, max))))
            return false;
        if (first > last || !step)
            return in.fail_at(start, "a range must rise, in steps of 1 or more");
        return true;
    }
};

bool scan_cpts(Scanner &in, uint64_t &cpts)
{
    cpts = 0;
    if (!in.take('['))
        return in.fail("expected '[' before the CPTs");
    do {
        Range range;
        skip_spaces(in);
        if (!range.scan(in, LNET_CPTS_MAX - 1))
            return false;
        for (uint32_t cpt = range.first; cpt <= range.last; cpt += range.step)
            cpts |= uint64_t(1) << cpt;
        skip_spaces(in);
    } while (in.take(','));
    return in.take(']') || in.fail("expected ']'");
}

bool scan_optional_cpts(Scanner &in, uint64_t &cpts)
{
    skip_spaces(in);
    if (in.peek() == '[' && !scan_cpts(in, cpts))
        return false;
    skip_spaces(in);
    return true;
}

class NetworksParser {
public:
    NetworksParser(const char *text, lnet_networks_item *items) : text_(text), items_(items) {}

    long parse(Scanner in)
    {
        do {
            if (!scan_net(in))
                return -1;
        } while (in.take(','));
        return in.finish() ? count_ : -1;
    }

private:
    bool scan_net(Scanner &in)
    {
        skip_spaces(in);
        Scanner name = take_before(in, "([, \t\r\n");
        const uint32_t net = lnet_net_parse(text_ + name.position(), length_of(name));
        if (net == LNET_NET_ANY)
            return name.fail("expected a net, such as tcp or o2ib1");

        const long first = count_;
        skip_spaces(in);
        if (!(in.take('(') ? scan_interfaces(in, net) : add(in, {0, net, {}})))
            return false;
        uint64_t cpts = 0;
        if (!scan_optional_cpts(in, cpts))
            return false;
        for (long i = first; items_ && i < count_; i++)
            if (!items_[i].cpts)
                items_[i].cpts = cpts;
        return true;
    }

    bool scan_interfaces(Scanner &in, uint32_t net)
    {
        do {
            lnet_networks_item item{.cpts = 0, .net = net, .name = {}};
            skip_spaces(in);
            Scanner name = take_before(in, "()[], \t\r\n");
            if (name.done() || length_of(name) >= sizeof(item.name))
                return name.fail("expected an interface's name, of at most 15 characters");
            Writer writer(item.name, sizeof(item.name));
            copy(name, writer);
            if (!scan_optional_cpts(in, item.cpts) || !add(in, item))
                return false;
        } while (in.take(','));
        return in.take(')') || in.fail("expected ')'");
    }

    bool add(Scanner &in, const lnet_networks_item &item)
    {
        if (item.net >> 16 == LNET_TYPE_LO)
            return true;
        if (count_ == LNET_NETWORKS_ITEMS_MAX)
            return in.fail("there are more than 1024 interfaces");
        if (items_)
            items_[count_] = item;
        count_++;
        return true;
    }

    const char *text_;
    lnet_networks_item *items_;
    long count_ = 0;
};

// A word whose brackets multiply out as text: "tcp[1-3]", "10.0.0.1@[tcp,o2ib]".
class Expansion {
public:
    explicit Expansion(const Scanner &word) : word_(word) {}

    // 0 after an error.
    uint64_t count() const
    {
        uint64_t total = 1;
        Scanner in = word_;
        while (take_before(in, "["), in.take('[')) {
            const Scanner group = take_before(in, "]");
            if (!in.take(']'))
                return in.fail("expected ']'");
            total *= choose(group, 0, nullptr);
            if (total > most_spellings)
                return in.fail("the range is too large");
        }
        return total;
    }

    // The last bracket varies fastest. Returns the length.
    size_t spell(uint64_t index, char (&buffer)[word_size]) const
    {
        Writer out(buffer, word_size);
        uint64_t stride = count();
        Scanner in = word_;
        while (copy(take_before(in, "["), out), in.take('[')) {
            const Scanner group = take_before(in, "]");
            in.skip();
            const uint64_t choices = choose(group, 0, nullptr);
            if (!choices || stride < choices)
                break;
            stride /= choices;
            choose(group, index / stride % choices, &out);
        }
        return __builtin_strlen(buffer);
    }

private:
    // Counts a bracket's choices, and writes the one numbered @index.
    static uint64_t choose(Scanner group, uint64_t index, Writer *out)
    {
        uint64_t count = 0;
        do {
            Scanner item = take_before(group, ",");
            const bool is_range = item.digit(10) >= 0 && item.contains('-');
            Range range;
            if (is_range && (!range.scan(item, 65535) || !item.finish()))
                return 0;
            if (out && index >= count && index - count < range.count()) {
                if (is_range)
                    out->number(range.first + uint32_t(index - count) * range.step);
                else
                    copy(item, *out);
            }
            count += range.count();
        } while (group.take(','));
        return count;
    }

    Scanner word_;
};

bool is_number(Scanner word)
{
    if (word.done())
        return false;
    while (word.digit(10) >= 0)
        word.skip();
    return word.done();
}

// Takes ":priority" off the end. An IPv6 address has colons too, but they come before its '@'.
bool take_priority(Scanner &word, uint32_t &priority)
{
    Scanner rest = word;
    if (rest.contains('@'))
        take_before(rest, "@");
    take_before(rest, ":");
    word = word.take_until(rest.position());
    priority = 0;
    return !rest.take(':') || (rest.number(priority, INT32_MAX) && rest.finish());
}

class RoutesParser {
public:
    RoutesParser(lnet_routes_item *items, uint32_t limit) : items_(items), limit_(limit) {}

    long parse(Scanner in)
    {
        while (!in.done()) {
            const Scanner entry = take_entry(in);
            if (!entry.done() && !scan_entry(entry))
                return -1;
        }
        return count_;
    }

private:
    bool scan_entry(Scanner in)
    {
        const Scanner nets = take_word(in);
        lnet_routes_item item{.gateway = {}, .net = 0, .hops = -1, .priority = 0};
        if (Scanner rest = in, word = take_word(rest); is_number(word)) {
            uint32_t hops = 0;
            if (!word.number(hops, 255) || !hops)
                return in.fail("hops must be between 1 and 255");
            item.hops = int32_t(hops);
            in = rest;
        }
        if (in.done())
            return in.fail("expected a gateway");
        while (!in.done()) {
            Scanner gateways = take_word(in);
            if (!take_priority(gateways, item.priority) || !pair(nets, gateways, item))
                return false;
        }
        return true;
    }

    bool pair(Scanner nets, Scanner gateways, lnet_routes_item item)
    {
        const uint64_t nr_nets = Expansion(nets).count();
        const uint64_t nr_gateways = Expansion(gateways).count();
        if (!nr_nets || !nr_gateways)
            return false;
        if (nr_nets * nr_gateways > limit_ - count_)
            return gateways.fail("there are too many routes");

        char word[word_size];
        for (uint64_t i = 0; i < nr_nets * nr_gateways; i++) {
            item.net = lnet_net_parse(word, Expansion(nets).spell(i / nr_gateways, word));
            if (item.net == LNET_NET_ANY)
                return nets.fail("expected a net, such as tcp or o2ib1");
            const size_t length = Expansion(gateways).spell(i % nr_gateways, word);
            if (!lnet_nid_parse(&item.gateway, word, length) || !lnet_nid_is_valid(&item.gateway))
                return gateways.fail("expected a gateway's NID");
            if (items_)
                items_[count_] = item;
            count_++;
        }
        return true;
    }

    lnet_routes_item *items_;
    uint32_t limit_;
    uint32_t count_ = 0;
};

bool scan_address_pattern(udsp_pattern &pattern, Scanner word)
{
    char text[256];
    if (length_of(word) + sizeof("@tcp") > sizeof(text))
        return word.fail("the pattern is too long");
    Writer out(text, sizeof(text));
    copy(word, out);
    out.put("@tcp");

    lnet_text_error error{};
    return udsp_pattern_parse(&pattern, text, __builtin_strlen(text), &error) ||
           word.fail_at(word.position() + error.offset, error.reason);
}

} // namespace
} // namespace lnet

using lnet::Scanner;

bool lnet_cpts_parse(uint64_t *cpts, const char *text, size_t length, lnet_text_error *error)
{
    Scanner in(text, length, *error);
    return lnet::scan_cpts(in, *cpts) && in.finish();
}

long lnet_networks_parse(const char *text, size_t length, lnet_networks_item *items,
                         lnet_text_error *error)
{
    return lnet::NetworksParser(text, items).parse(Scanner(text, length, *error));
}

long lnet_routes_parse(const char *text, size_t length, lnet_routes_item *items, uint32_t limit,
                       lnet_text_error *error)
{
    return lnet::RoutesParser(items, limit).parse(Scanner(text, length, *error));
}

bool lnet_address_pattern_parse(udsp_pattern *pattern, const char *text, size_t length,
                                lnet_text_error *error)
{
    return lnet::scan_address_pattern(*pattern, Scanner(text, length, *error));
}

bool lnet_ip2nets_select(lnet_ip2nets *result, const char *text, size_t length,
                         const lnet_nid *addresses, size_t count, lnet_text_error *error)
{
    lnet::Writer out(result->networks, sizeof(result->networks));
    size_t used = 0;

    for (Scanner in(text, length, *error); !in.done();) {
        Scanner entry = lnet::take_entry(in);
        if (entry.done())
            continue;
        Scanner networks = lnet::take_word(entry);
        if (lnet::NetworksParser(text, nullptr).parse(networks) < 0)
            return false;
        if (entry.done())
            return entry.fail("expected an address pattern");

        bool matched = false;
        while (!entry.done()) {
            if (!lnet::scan_address_pattern(result->scratch, lnet::take_word(entry)))
                return false;
            for (size_t i = 0; i < count; i++)
                matched = matched || udsp_pattern_covers(&result->scratch, &addresses[i]);
        }
        if (!matched)
            continue;
        if (used)
            out.put(',');
        used += lnet::length_of(networks) + 1;
        if (used > sizeof(result->networks))
            return networks.fail("the entries that match are longer than 4096 characters");
        lnet::copy(networks, out);
    }
    return true;
}
