/* SPDX-License-Identifier: GPL-2.0 */
/* The header of a message, and its two forms on the wire. */
#ifndef LNET_LOGIC_HEADER_H
#define LNET_LOGIC_HEADER_H

#include <lnet/types.h>

enum lnet_msg_type {
	LNET_MSG_ACK,
	LNET_MSG_PUT,
	LNET_MSG_GET,
	LNET_MSG_REPLY,
	LNET_MSG_TYPES
};

/* Each form's value is its size in bytes. */
enum lnet_hdr_form {
	LNET_HDR_NID4 = 72,
	LNET_HDR_NID16 = 96
};

/* Names a request. Its response carries it back unchanged. */
struct lnet_wire_handle {
	uint64_t word[2];
};

/* In host order. Decoding and encoding keep every byte, as a router must. */
struct lnet_hdr {
	struct lnet_processid dst, src;
	uint32_t type;
	uint32_t payload_length;
	struct lnet_wire_handle handle;
	uint64_t match_bits; /* all but REPLY */
	uint64_t hdr_data; /* PUT */
	uint32_t portal; /* PUT, GET */
	uint32_t offset; /* PUT, GET */
	uint32_t length; /* GET: the sink's; ACK: what was accepted */
	uint8_t spare[24]; /* bytes that stock leaves unused: ACK 12, GET 4, REPLY 24 */
};
static_assert(sizeof(struct lnet_hdr) == 128, "one layout for C and C++");

LNET_C_BEGIN

/* False for a header that breaks the protocol: the connection must close. */
bool lnet_hdr_decode(struct lnet_hdr *hdr, const void *wire, enum lnet_hdr_form form);
/* False if a NID does not fit the form. */
bool lnet_hdr_encode(const struct lnet_hdr *hdr, void *wire, enum lnet_hdr_form form);

LNET_C_END

#endif
