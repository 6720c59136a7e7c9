// SPDX-License-Identifier: GPL-2.0
// Routers' signals and ping trailers as bytes; docs/protocol.md has the layouts.
#include <lnet/logic/advert.h>
#include <lnet/logic/nid.h>

namespace {

constexpr uint8_t marker = 0xfe;
constexpr uint8_t flag_down = 0x01, flag_more = 0x02;
constexpr uint8_t flag_postponed = 0x08, flag_blames_nid = 0x04, type_mask = 0x03;
constexpr size_t advert_head = 6, nid_head = 8;

// What an ACK has room for, once it has a marker and a signal.
struct Body {
    uint8_t byte[38];
};

void store(uint8_t *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = uint8_t(value >> 8 * i);
}

uint64_t load(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= uint64_t(at[i]) << 8 * i;
    return value;
}

void pack(const Body &body, lnet_routing_signal signal, lnet_hdr &hdr)
{
    hdr = {.type = LNET_MSG_ACK};
    hdr.handle.word[0] = load(body.byte, 7) | uint64_t(marker) << 56;
    hdr.handle.word[1] = load(body.byte + 7, 8);
    hdr.match_bits = load(body.byte + 15, 8);
    hdr.length = uint32_t(load(body.byte + 23, 4));
    hdr.spare[0] = uint8_t(signal);
    __builtin_memcpy(hdr.spare + 1, body.byte + 27, 11);
}

bool unpack(Body &body, const lnet_hdr &hdr)
{
    store(body.byte, hdr.handle.word[0], 7);
    store(body.byte + 7, hdr.handle.word[1], 8);
    store(body.byte + 15, hdr.match_bits, 8);
    store(body.byte + 23, hdr.length, 4);
    __builtin_memcpy(body.byte + 27, hdr.spare + 1, 11);
    return hdr.handle.word[0] >> 56 == marker;
}

} // namespace

size_t lnet_advert_write(const lnet_advert *advert, uint8_t *wire, size_t room)
{
    const size_t nid_size = nid_head + advert->nid.size;

    if (nid_size > sizeof(lnet_nid) || room < advert_head + nid_size)
        return 0;
    wire[0] = (advert->down ? flag_down : 0) | (advert->more ? flag_more : 0);
    wire[1] = advert->life_s;
    store(wire + 2, advert->age_ms, 4);
    __builtin_memcpy(wire + advert_head, &advert->nid, nid_size);
    return advert_head + nid_size;
}

size_t lnet_advert_read(lnet_advert *advert, const uint8_t *wire, size_t length)
{
    if (length < advert_head + nid_head)
        return 0;
    const size_t nid_size = nid_head + wire[advert_head];
    if (nid_size > sizeof(lnet_nid) || length < advert_head + nid_size || !wire[1])
        return 0;

    *advert = {.age_ms = uint32_t(load(wire + 2, 4)),
               .life_s = wire[1] < LNET_ADVERT_LIFE_S ? wire[1] : uint8_t(LNET_ADVERT_LIFE_S),
               .down = (wire[0] & flag_down) != 0,
               .more = (wire[0] & flag_more) != 0};
    __builtin_memcpy(&advert->nid, wire + advert_head, nid_size);
    return lnet_nid_is_valid(&advert->nid) ? advert_head + nid_size : 0;
}

void lnet_advert_encode(const lnet_advert *advert, lnet_routing_signal signal, lnet_hdr *hdr)
{
    Body body = {};
    lnet_advert_write(advert, body.byte, sizeof(body.byte));
    pack(body, signal, *hdr);
}

bool lnet_advert_decode(lnet_advert *advert, const lnet_hdr *hdr)
{
    Body body;
    return unpack(body, *hdr) && lnet_advert_read(advert, body.byte, sizeof(body.byte));
}

void lnet_nack_encode(const lnet_nack *nack, lnet_hdr *hdr)
{
    Body body = {};
    body.byte[0] = (nack->type & type_mask) | (nack->blames_nid ? flag_blames_nid : 0) |
                   (nack->postponed ? flag_postponed : 0);
    __builtin_memcpy(body.byte + 1, &nack->nid, sizeof(lnet_nid));
    store(body.byte + 21, nack->handle.word[0], 8);
    store(body.byte + 29, nack->handle.word[1], 8);
    pack(body, LNET_SIGNAL_NACK, *hdr);
}

bool lnet_nack_decode(lnet_nack *nack, const lnet_hdr *hdr)
{
    Body body;
    if (!unpack(body, *hdr))
        return false;
    nack->type = body.byte[0] & type_mask;
    nack->blames_nid = body.byte[0] & flag_blames_nid;
    nack->postponed = body.byte[0] & flag_postponed;
    __builtin_memcpy(&nack->nid, body.byte + 1, sizeof(lnet_nid));
    nack->handle = {{load(body.byte + 21, 8), load(body.byte + 29, 8)}};
    return lnet_nid_is_valid(&nack->nid);
}

void lnet_backlog_encode(const lnet_backlog *backlog, lnet_hdr *hdr)
{
    Body body = {};
    store(body.byte, backlog->us, 4);
    __builtin_memcpy(body.byte + 4, &backlog->nid, sizeof(lnet_nid));
    pack(body, LNET_SIGNAL_BACKLOG, *hdr);
}

bool lnet_backlog_decode(lnet_backlog *backlog, const lnet_hdr *hdr)
{
    Body body;
    if (!unpack(body, *hdr))
        return false;
    backlog->us = uint32_t(load(body.byte, 4));
    __builtin_memcpy(&backlog->nid, body.byte + 4, sizeof(lnet_nid));
    return lnet_nid_is_valid(&backlog->nid);
}
