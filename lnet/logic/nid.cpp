// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/address.hpp>

namespace lnet {
namespace {

constexpr NetType net_types[] = {
    {"tcp", 2, AddressForm::ip},
    {"o2ib", 5, AddressForm::ip},
    {"lo", LNET_TYPE_LO, AddressForm::zero},
    {"gni", 13, AddressForm::number},
    {"gip", 14, AddressForm::ipv4},
    {"ptlf", 15, AddressForm::number},
    {"kfi", 16, AddressForm::number},
    {"efa", 18, AddressForm::ip},
    {"bxi3f", 19, AddressForm::number},
};

constexpr uint8_t ipv6_size = 12;
constexpr int ipv6_groups = 8;

const NetType *find_net_type(uint32_t id)
{
    for (const NetType &type : net_types)
        if (type.id == id)
            return &type;
    return nullptr;
}

const NetType *scan_net(Scanner &in, uint32_t &net)
{
    const NetType *type = scan_net_type(in);
    uint32_t number = 0;

    if (!type || (!in.done() && !in.number(number, type->last_net())))
        return nullptr;
    net = uint32_t(type->id) << 16 | number;
    return in.finish() ? type : nullptr;
}

bool scan_ipv4(Scanner &in, uint8_t *bytes)
{
    for (int i = 0; i < 4; i++) {
        uint32_t value = 0;
        if (i && !in.take('.'))
            return in.fail("expected '.': an IPv4 address has four parts");
        if (!in.number(value, 255))
            return false;
        bytes[i] = uint8_t(value);
    }
    return in.finish();
}

bool scan_ipv6_group(Scanner &in, uint8_t *bytes)
{
    unsigned value = 0;
    int digits = 0;

    for (; digits < 4 && in.digit(16) >= 0; digits++, in.skip())
        value = value << 4 | unsigned(in.digit(16));
    bytes[0] = uint8_t(value >> 8);
    bytes[1] = uint8_t(value);
    return digits || in.fail("expected a hexadecimal digit");
}

bool scan_ipv6(Scanner &in, uint8_t *address)
{
    uint8_t bytes[16] = {};
    int size = 0;
    int gap = in.take("::") ? 0 : -1;

    while (!in.done()) {
        const bool dotted = !in.contains(':') && in.contains('.');
        const int width = dotted ? 4 : 2;

        if (size + width > (gap < 0 ? 16 : 14))
            return in.fail("the IPv6 address is too long");
        if (!(dotted ? scan_ipv4(in, bytes + size) : scan_ipv6_group(in, bytes + size)))
            return false;
        size += width;
        if (gap < 0 && size < 16 && in.take("::"))
            gap = size;
        else if (!in.done() && (!in.take(':') || in.done()))
            return in.fail("expected ':' and up to four hexadecimal digits");
    }
    if (gap < 0 && size < 16)
        return in.fail("the IPv6 address is too short");
    for (int i = 0; i < size; i++)
        address[i < gap ? i : i + 16 - size] = bytes[i];
    return true;
}

void write_ipv4(Writer &out, const uint8_t *bytes)
{
    for (int i = 0; i < 4; i++) {
        if (i)
            out.put('.');
        out.number(bytes[i]);
    }
}

// RFC 5952: the first of the longest runs of zeroes is left out.
void write_ipv6(Writer &out, const uint8_t *bytes)
{
    const auto group = [bytes](int i) { return uint32_t(bytes[2 * i] << 8 | bytes[2 * i + 1]); };
    int gap = -1;
    int gap_length = 1;

    for (int i = 0, run = 0; i < ipv6_groups; i++) {
        run = group(i) ? 0 : run + 1;
        if (run > gap_length) {
            gap = i + 1 - run;
            gap_length = run;
        }
    }
    if (gap == 0 && gap_length == 5 && group(5) == 0xffff) {
        out.put("::ffff:");
        write_ipv4(out, bytes + 12);
        return;
    }
    for (int i = 0; i < ipv6_groups; i++) {
        if (i == gap) {
            out.put("::");
            i += gap_length - 1;
            continue;
        }
        if (i && (gap < 0 || i != gap + gap_length))
            out.put(':');
        out.number(group(i), 16);
    }
}

void write_net(Writer &out, uint32_t net)
{
    const NetType *type = find_net_type(net >> 16);
    const uint32_t number = net & 0xffff;

    if (type) {
        out.put(type->name);
        if (number)
            out.number(number);
        return;
    }
    out.put('<');
    out.number(net >> 16);
    out.put(':');
    out.number(number);
    out.put('>');
}

} // namespace

const NetType &default_net_type()
{
    return net_types[0];
}

const NetType *scan_net_type(Scanner &in)
{
    for (const NetType &type : net_types)
        if (in.take(type.name))
            return &type;
    in.fail("expected a net type, such as tcp or o2ib");
    return nullptr;
}

bool scan_address(Scanner &in, const NetType &type, lnet_nid &nid)
{
    if (type.form == AddressForm::zero || type.form == AddressForm::number) {
        uint32_t word = 0;
        if (!in.number(word, type.last_number()))
            return false;
        set_address_word(nid, word);
        return in.finish();
    }
    if (!in.contains(':'))
        return scan_ipv4(in, nid.addr);
    if (type.form != AddressForm::ip)
        return in.fail("this type of net has no IPv6 addresses");
    nid.size = ipv6_size;
    return scan_ipv6(in, nid.addr);
}

} // namespace lnet

using namespace lnet;

bool lnet_nid_scan(lnet_nid *nid, const char *text, size_t length, lnet_text_error *error)
{
    Scanner in(text, length, *error);

    if (length == 3 && in.take("<?>")) {
        lnet_nid_set_any(nid);
        return true;
    }

    Scanner address = in.take_until(in.find('@'));
    uint32_t net = uint32_t(default_net_type().id) << 16;
    const NetType *type = in.take('@') ? scan_net(in, net) : &default_net_type();
    lnet_nid parsed = {};

    if (!type || !scan_address(address, *type, parsed))
        return false;
    lnet_nid_set_net(&parsed, net);
    *nid = parsed;
    return true;
}

bool lnet_nid_parse(lnet_nid *nid, const char *text, size_t length)
{
    lnet_text_error error;
    return lnet_nid_scan(nid, text, length, &error);
}

uint32_t lnet_net_parse(const char *text, size_t length)
{
    lnet_text_error error;
    Scanner in(text, length, error);
    uint32_t net = 0;

    return scan_net(in, net) ? net : LNET_NET_ANY;
}

char *lnet_nid_format(const lnet_nid *nid, char *buffer, size_t size)
{
    Writer out(buffer, size);
    const NetType *type = find_net_type(nid->type);

    if (lnet_nid_is_any(nid)) {
        out.put("<?>");
        return buffer;
    }
    if (nid->size == ipv6_size)
        write_ipv6(out, nid->addr);
    else if (type && (type->form == AddressForm::ipv4 || type->form == AddressForm::ip))
        write_ipv4(out, nid->addr);
    else
        out.number(address_word(*nid), type ? 10 : 16);
    out.put('@');
    write_net(out, lnet_nid_net(nid));
    return buffer;
}

char *lnet_net_format(uint32_t net, char *buffer, size_t size)
{
    Writer out(buffer, size);

    write_net(out, net);
    return buffer;
}

bool lnet_nid_is_valid(const lnet_nid *nid)
{
    if (lnet_nid_is_any(nid))
        return false;
    return nid->size == ipv6_size ||
           (nid->size == 0 && (lnet_nid_word(nid, 8) | lnet_nid_word(nid, 12)) == 0);
}
