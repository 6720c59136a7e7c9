/* SPDX-License-Identifier: GPL-2.0 */
/* A connection until hellos have been exchanged. One work item, its owner, does all with it. */
#ifndef SOCKLND_GREETING_H
#define SOCKLND_GREETING_H

#include "logic/wire.h"
#include "socket.h"

enum socklnd_greeting_phase {
	SOCKLND_CONNECTING,
	SOCKLND_READING_REQUEST,
	SOCKLND_READING_HELLO,
	SOCKLND_PARTING, /* refused; a reset now could overtake the answer */
	SOCKLND_SHUNNED, /* refused unheard; a reset now would fail the connect() of a port probe */
};

struct socklnd_greeting {
	struct list_head node;
	struct socklnd_socket socket;
	struct work_struct *owner;
	unsigned long stirred; /* bit 0: the socket has news */
	enum socklnd_greeting_phase phase;
	u64 phase_ms; /* when it began; for an accepted connection, when that was */
	enum socklnd_type type; /* of a dial */
	struct lnet_nid target; /* from the request */
	struct socklnd_hello hello; /* the peer's */
	size_t size;
	u8 bytes[SOCKLND_HELLO_MAX];
};

/* These return an ERR_PTR() on failure. */
struct socklnd_greeting *socklnd_greeting_accept(const struct socklnd_socket *listener,
						 struct work_struct *owner);
struct socklnd_greeting *socklnd_greeting_dial(const struct lnet_iface *from,
					       const struct lnet_nid *to, enum socklnd_type type,
					       u8 ports_skipped, struct work_struct *owner);
/* From now on, news queues @owner, if there is one. */
void socklnd_greeting_set_owner(struct socklnd_greeting *greeting, struct work_struct *owner);
/* Takes it off its list, and closes the socket unless a connection has taken that. */
void socklnd_greeting_free(struct socklnd_greeting *greeting);

/*
 * 0 once the phase's work is done, -EAGAIN before. What cannot be parsed is -EPROTO, and another
 * version of the protocol -EPROTONOSUPPORT.
 */
int socklnd_greeting_advance(struct socklnd_greeting *greeting);
/* Sends @hello, after a request if there is a @target. */
int socklnd_greeting_say(struct socklnd_greeting *greeting, const struct lnet_nid *target,
			 const struct socklnd_hello *hello);
/* Answers a request in an unknown version. */
void socklnd_greeting_say_version(struct socklnd_greeting *greeting);

#endif
