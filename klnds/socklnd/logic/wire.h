/* SPDX-License-Identifier: GPL-2.0 */
/* What crosses a connection: a request, a hello each way, then frames. We send in host order. */
#ifndef SOCKLND_LOGIC_WIRE_H
#define SOCKLND_LOGIC_WIRE_H

#include <lnet/logic/header.h>

#define SOCKLND_REQUEST_MAX 28
#define SOCKLND_HELLO_MAX 120
#define SOCKLND_FRAME_SIZE 24
/* A frame, and the header of its message. */
#define SOCKLND_HEAD_MAX (SOCKLND_FRAME_SIZE + LNET_HDR_NID16)

#define SOCKLND_VERSION_NID4 3
#define SOCKLND_VERSION_NID16 4

#define SOCKLND_COOKIE_KEEPALIVE 1
#define SOCKLND_COOKIE_FIRST 2

/* A connection's use, as one of its ends sees it. */
enum socklnd_type {
	SOCKLND_ANY,
	SOCKLND_CONTROL,
	SOCKLND_BULK_IN,
	SOCKLND_BULK_OUT,
	SOCKLND_RESERVED, /* for expedited messages; only dialled to a peer known to be ours */
	SOCKLND_TYPES
};
/* The type in a hello that refuses the connection. */
#define SOCKLND_REFUSED 0xffffffffU

struct socklnd_hello {
	struct lnet_processid src, dst;
	uint64_t incarnation;
	uint32_t version;
	uint32_t type;
	bool swapped; /* the sender's byte order is not ours */
};
static_assert(sizeof(struct socklnd_hello) == 72, "one layout for C and C++");

struct socklnd_cookies {
	uint64_t first, count;
};

struct socklnd_frame {
	uint64_t request; /* a cookie to acknowledge after the payload, or 0 */
	struct socklnd_cookies acknowledged[2];
	bool has_message;
};
static_assert(sizeof(struct socklnd_frame) == 48, "one layout for C and C++");

enum socklnd_parse {
	SOCKLND_PARSE_DONE,
	SOCKLND_PARSE_MORE, /* call again with *needed bytes in all, which never overshoots */
	SOCKLND_PARSE_VERSION, /* the peer may be told which version we speak */
	SOCKLND_PARSE_GARBAGE,
};

LNET_C_BEGIN

/* The encoders return the size. A null @target makes the answer to an unknown version. */
size_t socklnd_request_encode(const struct lnet_nid *target, void *wire);
enum socklnd_parse socklnd_request_decode(struct lnet_nid *target, const void *wire, size_t size,
					  size_t *needed);

size_t socklnd_hello_encode(const struct socklnd_hello *hello, void *wire);
enum socklnd_parse socklnd_hello_decode(struct socklnd_hello *hello, const void *wire, size_t size,
					size_t *needed);
/* The same connection's type at its other end. */
enum socklnd_type socklnd_type_mirror(enum socklnd_type type);

/* These write, or read, SOCKLND_FRAME_SIZE bytes. */
void socklnd_frame_encode_message(uint64_t request, void *wire);
void socklnd_frame_encode_noop(uint64_t acknowledged, void *wire);
bool socklnd_frame_decode(struct socklnd_frame *frame, const void *wire, bool swapped);

LNET_C_END

#endif
