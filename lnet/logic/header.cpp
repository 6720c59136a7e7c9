// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/header.h>
#include <lnet/logic/nid.h>

#include "lnet/logic/bytes.hpp"

namespace lnet {
namespace {

constexpr size_t body_size = 40;
constexpr size_t ack_spare = 12, get_spare = 4, reply_spare = 24;

bool decode_nids(lnet_hdr &hdr, const uint8_t *wire, lnet_hdr_form form)
{
    if (form == LNET_HDR_NID4) {
        lnet_nid_from_nid4(&hdr.dst.nid, load_le<uint64_t>(wire));
        lnet_nid_from_nid4(&hdr.src.nid, load_le<uint64_t>(wire + 8));
        return !lnet_nid_is_any(&hdr.dst.nid) && !lnet_nid_is_any(&hdr.src.nid);
    }
    hdr.dst.nid = load<lnet_nid>(wire);
    hdr.src.nid = load<lnet_nid>(wire + sizeof(lnet_nid));
    return lnet_nid_is_valid(&hdr.dst.nid) && lnet_nid_is_valid(&hdr.src.nid);
}

bool decode_body(lnet_hdr &hdr, const uint8_t *body)
{
    hdr.handle = {{load_le<uint64_t>(body), load_le<uint64_t>(body + 8)}};
    hdr.match_bits = hdr.type == LNET_MSG_REPLY ? 0 : load_le<uint64_t>(body + 16);
    hdr.hdr_data = 0;
    hdr.portal = hdr.offset = hdr.length = 0;
    __builtin_memset(hdr.spare, 0, sizeof(hdr.spare));

    switch (hdr.type) {
    case LNET_MSG_ACK:
        hdr.length = load_le<uint32_t>(body + 24);
        __builtin_memcpy(hdr.spare, body + body_size - ack_spare, ack_spare);
        return hdr.payload_length == 0;
    case LNET_MSG_PUT:
        hdr.hdr_data = load<uint64_t>(body + 24);
        hdr.portal = load_le<uint32_t>(body + 32);
        hdr.offset = load_le<uint32_t>(body + 36);
        return hdr.payload_length <= LNET_MTU;
    case LNET_MSG_GET:
        hdr.portal = load_le<uint32_t>(body + 24);
        hdr.offset = load_le<uint32_t>(body + 28);
        hdr.length = load_le<uint32_t>(body + 32);
        __builtin_memcpy(hdr.spare, body + body_size - get_spare, get_spare);
        return hdr.payload_length == 0;
    case LNET_MSG_REPLY:
        __builtin_memcpy(hdr.spare, body + body_size - reply_spare, reply_spare);
        return hdr.payload_length <= LNET_MTU;
    default:
        return false;
    }
}

void encode_body(const lnet_hdr &hdr, uint8_t *body)
{
    store_le(body, hdr.handle.word[0]);
    store_le(body + 8, hdr.handle.word[1]);
    store_le(body + 16, hdr.match_bits);

    switch (hdr.type) {
    case LNET_MSG_ACK:
        store_le(body + 24, hdr.length);
        __builtin_memcpy(body + body_size - ack_spare, hdr.spare, ack_spare);
        break;
    case LNET_MSG_PUT:
        store(body + 24, hdr.hdr_data);
        store_le(body + 32, hdr.portal);
        store_le(body + 36, hdr.offset);
        break;
    case LNET_MSG_GET:
        store_le(body + 24, hdr.portal);
        store_le(body + 28, hdr.offset);
        store_le(body + 32, hdr.length);
        __builtin_memcpy(body + body_size - get_spare, hdr.spare, get_spare);
        break;
    default:
        __builtin_memcpy(body + body_size - reply_spare, hdr.spare, reply_spare);
    }
}

} // namespace
} // namespace lnet

using namespace lnet;

bool lnet_hdr_decode(lnet_hdr *hdr, const void *wire, lnet_hdr_form form)
{
    const auto *start = static_cast<const uint8_t *>(wire);
    const uint8_t *body = start + form - body_size;

    hdr->dst.pid = load_le<uint32_t>(body - 16);
    hdr->src.pid = load_le<uint32_t>(body - 12);
    hdr->type = load_le<uint32_t>(body - 8);
    hdr->payload_length = load_le<uint32_t>(body - 4);
    return decode_nids(*hdr, start, form) && decode_body(*hdr, body);
}

bool lnet_hdr_encode(const lnet_hdr *hdr, void *wire, lnet_hdr_form form)
{
    auto *start = static_cast<uint8_t *>(wire);
    uint8_t *body = start + form - body_size;

    if (form == LNET_HDR_NID16) {
        store(start, hdr->dst.nid);
        store(start + sizeof(lnet_nid), hdr->src.nid);
    } else if (lnet_nid_is_large(&hdr->dst.nid) || lnet_nid_is_large(&hdr->src.nid)) {
        return false;
    } else {
        store_le(start, lnet_nid_to_nid4(&hdr->dst.nid));
        store_le(start + 8, lnet_nid_to_nid4(&hdr->src.nid));
    }
    store_le(body - 16, hdr->dst.pid);
    store_le(body - 12, hdr->src.pid);
    store_le(body - 8, hdr->type);
    store_le(body - 4, hdr->payload_length);
    encode_body(*hdr, body);
    return true;
}
