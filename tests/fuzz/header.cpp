// SPDX-License-Identifier: GPL-2.0
// Message headers, and the extensions that travel in them.
#include <lnet/logic/advert.h>
#include <lnet/logic/window.h>

#include "tests/fuzz/fuzz.hpp"

namespace {

void check_tag(const lnet_hdr &hdr)
{
    lnet_tag tag{};
    lnet_wire_handle again{};
    if (!lnet_tag_decode(&tag, &hdr.handle))
        return;
    REQUIRE(tag.index < LNET_TAG_INDEXES);
    lnet_tag_encode(&tag, &again);
    REQUIRE(!memcmp(&again, &hdr.handle, sizeof(again)));
}

void check_signals(const lnet_hdr &ack)
{
    lnet_hdr encoded{};
    lnet_grant grant{};
    lnet_grant_decode(&grant, &ack);

    if (lnet_advert advert{}, again{}; lnet_advert_decode(&advert, &ack)) {
        REQUIRE(lnet_nid_is_valid(&advert.nid));
        lnet_advert_encode(&advert, LNET_SIGNAL_ADVERT, &encoded);
        REQUIRE(lnet_advert_decode(&again, &encoded) && lnet_nid_equal(&again.nid, &advert.nid));
        REQUIRE(again.down == advert.down && again.life_s == advert.life_s);
    }
    if (lnet_nack nack{}, again{}; lnet_nack_decode(&nack, &ack)) {
        REQUIRE(lnet_nid_is_valid(&nack.nid));
        lnet_nack_encode(&nack, &encoded);
        REQUIRE(lnet_nack_decode(&again, &encoded) && lnet_nid_equal(&again.nid, &nack.nid));
        REQUIRE(!memcmp(&again.handle, &nack.handle, sizeof(nack.handle)));
    }
    if (lnet_backlog backlog{}, again{}; lnet_backlog_decode(&backlog, &ack)) {
        lnet_backlog_encode(&backlog, &encoded);
        REQUIRE(lnet_backlog_decode(&again, &encoded) && lnet_nid_equal(&again.nid, &backlog.nid));
        REQUIRE(again.us == backlog.us);
    }
}

} // namespace

void fuzz(std::string_view input)
{
    for (const lnet_hdr_form form : {LNET_HDR_NID4, LNET_HDR_NID16}) {
        lnet_hdr hdr{};
        if (input.size() < size_t(form) ||
            !lnet_hdr_decode(&hdr, first_bytes(input, form).data(), form))
            continue;
        std::vector<char> forwarded(form);
        REQUIRE(hdr.type < LNET_MSG_TYPES && lnet_hdr_encode(&hdr, forwarded.data(), form));
        REQUIRE(!memcmp(forwarded.data(), input.data(), form));
        check_tag(hdr);
        if (hdr.type == LNET_MSG_ACK)
            check_signals(hdr);
    }
}
