/* SPDX-License-Identifier: GPL-2.0 */
/* Our use of the wire handle and of an ACK's spare bytes; docs/protocol.md allocates the bits. */
#ifndef LNET_LOGIC_TAG_H
#define LNET_LOGIC_TAG_H

#include <lnet/logic/header.h>

#define LNET_TAG_SESSION_MASK ((1ULL << 48) - 1)
/* Set in every session, so that a tag differs from stock's handles in either byte order. */
#define LNET_TAG_SESSION_MARK 0x80ULL
#define LNET_TAG_INDEXES 16384U

enum lnet_tag_flag {
	LNET_TAG_RELIABLE = 0x01, /* confirm it, and deliver it once */
	LNET_TAG_WANTS_ACK = 0x02, /* the caller asked for an ACK */
	LNET_TAG_RESENT = 0x04, /* a copy, a query, or the answer to either */
	LNET_TAG_EXPEDITED = 0x08,
	/* The rest are LNET_TAG_REPORT. */
};

struct lnet_tag {
	uint64_t session;
	uint32_t sequence; /* counts the uses of the index */
	uint16_t index;
	uint16_t incarnation; /* the receiver's, as the sender knows it */
	uint8_t flags;
};

/* What an ACK means. All but the first two go only to a node that announced the capability. */
enum lnet_signal {
	LNET_SIGNAL_STOCK_ACK,
	LNET_SIGNAL_ACK,
	/* About a PUT or GET, from its receiver: */
	LNET_SIGNAL_TAKEN, /* it arrived, and no response will follow */
	LNET_SIGNAL_BUSY, /* it is being received or answered */
	LNET_SIGNAL_UNSEEN,
	LNET_SIGNAL_AGAIN, /* there was no memory to remember it by */
	LNET_SIGNAL_REBOOTED, /* it was meant for another incarnation, which may have had it */
	/* About a PUT or GET, from its sender: */
	LNET_SIGNAL_QUERY,
	/* About a REPLY, from its receiver, and then from its sender: */
	LNET_SIGNAL_REPLY_TAKEN,
	LNET_SIGNAL_REPLY_BUSY,
	LNET_SIGNAL_REPLY_UNSEEN,
	LNET_SIGNAL_REPLY_QUERY,
	/* About a PUT or GET, from its receiver: its first copy was meant for another, and refused. */
	LNET_SIGNAL_MISDIRECTED,
	LNET_SIGNAL_ECHO, /* the ACK of a probe */
	/* This and all above are routing's, as is the rest of such a header. */
	LNET_SIGNAL_ROUTING = 0x40,
};

enum lnet_arrival_state {
	LNET_ARRIVAL_UNUSED,
	LNET_ARRIVAL_OPEN, /* a copy came, and failed */
	LNET_ARRIVAL_RECEIVING,
	LNET_ARRIVAL_ANSWERING, /* a GET whose REPLY is not confirmed yet */
	LNET_ARRIVAL_ACKED,
	LNET_ARRIVAL_TAKEN,
};

/* What a receiver remembers of the latest message in one of a sender's indexes. */
struct lnet_arrival_record {
	uint32_t sequence;
	uint32_t length : 24; /* accepted */
	uint32_t state : 6;
	uint32_t interrupted : 1; /* the copy that was being received has broken off */
	uint32_t stalled : 1; /* or it stands still */
};

enum lnet_copy_kind {
	LNET_COPY_FIRST,
	LNET_COPY_RIVAL, /* another holds the descriptor, and may never finish */
	LNET_COPY_REPEAT, /* of a message that was delivered */
	LNET_COPY_STALE, /* its sender has moved on */
	LNET_COPY_FOR_ANOTHER, /* an earlier incarnation, or another node */
};

/* What a node makes of a message that is arriving. */
enum lnet_reception {
	LNET_WANTED,
	LNET_UNWANTED, /* nothing takes it, or a rule drops it */
	LNET_DUPLICATE, /* another copy counts instead */
	LNET_UNRECORDED, /* there was no memory to remember it by */
};

/* What is left to do when its payload is in, or has broken off. */
enum lnet_arrival_action {
	LNET_FORGET, /* after any event that its descriptor is owed */
	LNET_AWAIT_ANOTHER_COPY,
	LNET_TAKE_ACK,
	LNET_DELIVER_PUT,
	LNET_DELIVER_REPLY,
	LNET_ANSWER_GET,
	LNET_CONFIRM_GET, /* with no REPLY */
	LNET_ASK_AGAIN,
	LNET_REPEAT_ANSWER,
};

struct lnet_arrival_facts {
	uint8_t type, reception;
	bool reliable;
	bool recorded; /* it is one of the copies of a reliable message, or of a REPLY */
	bool fetched; /* a GET whose data the driver has returned itself */
	bool failed;
};

LNET_C_BEGIN

enum lnet_arrival_action lnet_arrival_next(struct lnet_arrival_facts facts);

/* False if the handle is no tag of ours. */
bool lnet_tag_decode(struct lnet_tag *tag, const struct lnet_wire_handle *handle);
void lnet_tag_encode(const struct lnet_tag *tag, struct lnet_wire_handle *handle);

/* @incarnation is the receiver's. */
enum lnet_copy_kind lnet_arrival_judge(const struct lnet_arrival_record *record,
				       const struct lnet_tag *tag, uint16_t incarnation);
/* What to tell a sender that asks after @tag, or repeats it. */
enum lnet_signal lnet_arrival_answer(const struct lnet_arrival_record *record,
				     const struct lnet_tag *tag, uint16_t incarnation);

LNET_C_END

static inline bool lnet_handle_is_none(const struct lnet_wire_handle *handle)
{
	return (handle->word[0] & handle->word[1]) == ~(uint64_t)0;
}

static inline uint8_t lnet_hdr_signal(const struct lnet_hdr *ack)
{
	return ack->spare[0];
}

static inline bool lnet_hdr_is_query(const struct lnet_hdr *hdr)
{
	return hdr->type == LNET_MSG_ACK && (lnet_hdr_signal(hdr) == LNET_SIGNAL_QUERY ||
					     lnet_hdr_signal(hdr) == LNET_SIGNAL_REPLY_QUERY);
}

/* The incarnation of whoever sent one of our ACKs, or a REPLY to a reliable GET. */
static inline uint16_t lnet_hdr_incarnation(const struct lnet_hdr *hdr)
{
	return (uint16_t)(hdr->spare[2] | hdr->spare[3] << 8);
}

static inline void lnet_hdr_set_signal(struct lnet_hdr *hdr, uint8_t signal, uint16_t incarnation)
{
	hdr->spare[0] = signal;
	hdr->spare[2] = (uint8_t)incarnation;
	hdr->spare[3] = (uint8_t)(incarnation >> 8);
}

#endif
