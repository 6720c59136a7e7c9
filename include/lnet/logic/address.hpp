// SPDX-License-Identifier: GPL-2.0
// The parts of a NID's text, for the parsers of NIDs and of patterns.
#pragma once

#include <lnet/logic/text.hpp>

namespace lnet {

enum class AddressForm : uint8_t {
    zero,
    number,
    ipv4,
    ip, // either version
};

struct NetType {
    char name[6];
    uint8_t id;
    AddressForm form;

    // There is only one loopback net, with one address.
    constexpr uint32_t last_net() const { return id == LNET_TYPE_LO ? 0 : 0xffff; }
    constexpr uint32_t last_number() const { return form == AddressForm::zero ? 0 : UINT32_MAX; }
};

// The type of a NID that names no net.
const NetType &default_net_type();
// Null after an error.
const NetType *scan_net_type(Scanner &in);
// Consumes all of @in, and sets the NID's size and address.
[[nodiscard]] bool scan_address(Scanner &in, const NetType &type, lnet_nid &nid);

inline uint32_t address_word(const lnet_nid &nid)
{
    return uint32_t(lnet_nid_to_nid4(&nid));
}

inline void set_address_word(lnet_nid &nid, uint32_t word)
{
    for (int i = 0; i < 4; i++)
        nid.addr[i] = uint8_t(word >> (24 - 8 * i));
}

} // namespace lnet
