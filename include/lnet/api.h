/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The messaging interface. Structures, constants and the LNet*() calls are Lustre 2.17's, and act
 * on the host's instance. The lnet_*() calls do the same on any instance. All may sleep.
 */
#ifndef LNET_API_H
#define LNET_API_H

#include <lnet/logic/header.h>
#include <lnet/logic/nid.h>

struct lnet;
struct lnet_late_failures;
struct lnet_me;
struct net;

struct lnet_handle_md {
	u64 cookie;
};

#define LNET_HANDLE_INVALID (~0ULL)

enum lnet_unlink {
	LNET_RETAIN,
	LNET_UNLINK
};
enum lnet_ins_pos {
	LNET_INS_BEFORE,
	LNET_INS_AFTER,
	LNET_INS_LOCAL /* last in the caller's CPU partition; senders are spread over those */
};
enum lnet_ack_req {
	LNET_ACK_REQ,
	LNET_NOACK_REQ
};

enum lnet_event_kind {
	LNET_EVENT_GET = 1,
	LNET_EVENT_PUT,
	LNET_EVENT_REPLY,
	LNET_EVENT_ACK,
	LNET_EVENT_SEND,
	LNET_EVENT_UNLINK,
};

struct lnet_event {
	struct lnet_processid target;
	struct lnet_processid initiator; /* by the sender's primary NID */
	struct lnet_processid source; /* by the NID it used */
	struct lnet_nid sender; /* the last hop */
	enum lnet_event_kind type;
	unsigned int pt_index;
	u64 match_bits;
	unsigned int rlength; /* asked for */
	unsigned int mlength; /* moved */
	struct lnet_handle_md md_handle;
	void *md_start;
	void *md_user_ptr;
	unsigned int md_options;
	u64 hdr_data;
	u32 msg_type;
	int status;
	int unlinked; /* the descriptor's last event */
	unsigned int offset;
	unsigned long sequence; /* with LNET_MD_HOLD_SLOT, a PUT's slot; or 0 */
};
static_assert(BITS_PER_LONG != 64 || sizeof(struct lnet_event) == 184);

/*
 * Runs in process context with no lock of LNet's held, one call at a time for each descriptor,
 * possibly inside the call that caused it. It may unlink descriptors, but not send or attach.
 */
typedef void (*lnet_handler_t)(struct lnet_event *event);

#define LNET_MD_OP_PUT 0x1
#define LNET_MD_OP_GET 0x2
#define LNET_MD_MANAGE_REMOTE 0x4
#define LNET_MD_TRUNCATE 0x10
#define LNET_MD_ACK_DISABLE 0x20
#define LNET_MD_MAX_SIZE 0x80
#define LNET_MD_KIOV 0x100
#define LNET_MD_BULK_HANDLE 0x200
#define LNET_MD_TRACK_RESPONSE 0x400
#define LNET_MD_NO_TRACK_RESPONSE 0x800
/* Ours, from the top down. What is sent from it, a REPLY included, passes ordinary messages. */
#define LNET_MD_EXPEDITE 0x40000000
/* PUTs are delivered in fair turns, and each holds a slot until lnet_slot_release(). */
#define LNET_MD_HOLD_SLOT 0x20000000

#define LNET_MD_THRESH_INF (-1)

struct lnet_md {
	void *start; /* kmalloc or vmalloc memory; with LNET_MD_KIOV, an array of bio_vec */
	unsigned int length; /* bytes; with LNET_MD_KIOV, entries */
	int threshold;
	int max_size;
	unsigned int options;
	void *user_ptr;
	lnet_handler_t handler;
	struct lnet_handle_md bulk_handle;
};
static_assert(BITS_PER_LONG != 64 || sizeof(struct lnet_md) == 48);

int LNetNIInit(u32 pid);
int LNetNIFini(void);
struct lnet_me *LNetMEAttach(unsigned int portal, struct lnet_processid *match_id, u64 match_bits,
			     u64 ignore_bits, enum lnet_unlink unlink, enum lnet_ins_pos position);
int LNetMDAttach(struct lnet_me *me, const struct lnet_md *md, enum lnet_unlink unlink,
		 struct lnet_handle_md *handle);
int LNetMDBind(const struct lnet_md *md, enum lnet_unlink unlink, struct lnet_handle_md *handle);
int LNetMDUnlink(struct lnet_handle_md handle);
int LNetPut(struct lnet_nid *self, struct lnet_handle_md handle, enum lnet_ack_req ack,
	    struct lnet_processid *target, unsigned int portal, u64 match_bits, unsigned int offset,
	    u64 hdr_data);
int LNetGet(struct lnet_nid *self, struct lnet_handle_md handle, struct lnet_processid *target,
	    unsigned int portal, u64 match_bits, unsigned int offset, bool recovery);
int LNetSetLazyPortal(int portal);
int LNetClearLazyPortal(int portal);
int libcfs_strnid(struct lnet_nid *nid, const char *text);

/*
 * The running instance that serves @ns, or ERR_PTR(-ENETDOWN). It cannot be unconfigured until
 * lnet_close(). The caller keeps @ns alive meanwhile, and has seen all its descriptors unlinked.
 */
struct lnet *lnet_open(struct net *ns);
void lnet_close(struct lnet *lnet);

struct lnet_request {
	enum lnet_msg_type type; /* PUT or GET */
	struct lnet_processid target;
	const struct lnet_nid *source; /* a preference; may be NULL */
	const struct lnet_nid *via; /* with both strict flags, to try one path: its first hop */
	struct lnet_late_failures *late; /* may be NULL; must last until the SEND event */
	unsigned int portal;
	unsigned int offset;
	u64 match_bits;
	u64 hdr_data;
	bool ack; /* PUT: ask for an ACK */
	bool strict_source; /* no other source will do */
	bool strict_target; /* no other NID of the peer will do */
	bool probe; /* tests a path: never resent, and dials despite any backoff */
};

/* Follow it with LNetMDAttach(), on any instance. */
struct lnet_me *lnet_me_attach(struct lnet *lnet, unsigned int portal,
			       const struct lnet_processid *match_id, u64 match_bits,
			       u64 ignore_bits, enum lnet_unlink unlink,
			       enum lnet_ins_pos position);
int lnet_md_bind(struct lnet *lnet, const struct lnet_md *md, enum lnet_unlink unlink,
		 struct lnet_handle_md *handle);
int lnet_md_unlink(struct lnet *lnet, struct lnet_handle_md handle);
/* An error brings no event. After 0, failure shows in the SEND event. */
int lnet_submit(struct lnet *lnet, struct lnet_handle_md handle,
		const struct lnet_request *request);
int lnet_portal_set_lazy(struct lnet *lnet, unsigned int portal, bool lazy);

/* How many requests the node's senders share, or 0 to follow the delay. Does not sleep. */
int lnet_set_budget(struct lnet *lnet, unsigned int requests);
/* Its request has been served. Ignores 0, and a slot that has expired. A handler may call it. */
void lnet_slot_release(struct lnet *lnet, unsigned long slot);

#endif
