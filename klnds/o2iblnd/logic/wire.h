/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of an established connection. Each end sends in its own byte order. */
#ifndef O2IB_LOGIC_WIRE_H
#define O2IB_LOGIC_WIRE_H

#include <lnet/logic/header.h>

#define O2IB_MESSAGE_MAX 4096U
#define O2IB_HEADER_SIZE 48U
#define O2IB_FRAGMENTS_MAX 257U

enum o2ib_type {
	O2IB_CONNREQ = 0xc0,
	O2IB_CONNACK = 0xc1,
	O2IB_NOOP = 0xd0,
	O2IB_IMMEDIATE = 0xd1,
	O2IB_PUT_REQ = 0xd2,
	O2IB_PUT_NAK = 0xd3,
	O2IB_PUT_ACK = 0xd4,
	O2IB_PUT_DONE = 0xd5,
	O2IB_GET_REQ = 0xd6,
	O2IB_GET_DONE = 0xd7,
};

/* One end of a connection. The stamp changes when its interface restarts. */
struct o2ib_end {
	uint64_t nid4, stamp;
};

/* An IPv6 NID's is its first eight bytes, of which the first is not 0. Stock has no such ends. */
static inline uint64_t o2ib_short_name(const struct lnet_nid *nid)
{
	return lnet_big_endian(lnet_nid_word(nid, 0));
}

/* Of the LNet headers that go to a neighbour. */
static inline enum lnet_hdr_form o2ib_form_for(const struct lnet_nid *hop)
{
	return lnet_nid_is_large(hop) ? LNET_HDR_NID16 : LNET_HDR_NID4;
}

/* Every message repeats these. */
struct o2ib_ends {
	struct o2ib_end local, remote;
};

/* A piece of a sink. The address means something only with the descriptor's key. */
struct o2ib_fragment {
	uint64_t address;
	uint32_t length;
};

/* A peer's sink, left in the message that brought it. */
struct o2ib_descriptor {
	const uint8_t *wire;
	uint32_t key, nr_fragments, length;
	bool swapped;
};

/* A sink of ours. */
struct o2ib_sink {
	const struct o2ib_fragment *fragments;
	uint32_t key, nr_fragments;
};

/* All of a message but the LNet header and payload that it may carry. */
struct o2ib_message {
	uint8_t type;
	uint8_t credits;
	uint32_t size; /* an IMMEDIATE's is given to the encoder; the others it works out */
	int32_t status; /* PUT_NAK, PUT_DONE, GET_DONE: bytes, or a negative errno */
	uint64_t cookie; /* the sender's own in a request, else the receiver's */
	uint64_t sink_cookie; /* PUT_ACK */
	union { /* PUT_ACK, GET_REQ */
		struct o2ib_descriptor descriptor; /* decoded */
		struct o2ib_sink sink; /* to encode */
	};
};
static_assert(sizeof(struct o2ib_message) == 56, "one layout for C and C++");

LNET_C_BEGIN

/* NULL, or what is wrong with it: the connection must then close. */
const char *o2ib_decode(struct o2ib_message *message, const void *wire, uint32_t received,
			const struct o2ib_ends *ends);
/* Returns the size. It leaves the LNet header, at O2IB_HEADER_SIZE, and any payload alone. */
uint32_t o2ib_encode(const struct o2ib_message *message, void *wire, const struct o2ib_ends *ends);
struct o2ib_fragment o2ib_fragment_at(const struct o2ib_descriptor *descriptor, uint32_t index);

/* Whether the LNet header that ends at @offset suits the message. NULL, or what is wrong. */
const char *o2ib_check_carried(const struct lnet_hdr *hdr, const struct o2ib_message *message,
			       uint32_t offset);

LNET_C_END

#endif
