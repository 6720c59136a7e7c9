// SPDX-License-Identifier: GPL-2.0
/*
 * Giving a caller its buffer back while the peer is silent. Lustre cannot give a request up, or turn
 * to another server, until the SEND event has come. So a small PUT whose only event that is travels
 * from a copy, and can be reported while it is still being held for its receiver.
 */
#include <lnet/late.h>

#include "lnet/path/evidence.h"
#include "lnet/transfer/event.h"

/* Stock too holds anything larger until the peer has read it. */
#define PAYLOAD_MAX (SZ_16K - 1)
#define SILENCE_MS 500
/* Beyond this many to one peer, callers wait, as they would for a full socket. */
#define EARLY_SENDS_MAX 1024

/* Under RCU. */
static bool is_silent(const struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	const u64 now = lnet_now_ms();

	for (unsigned int i = 0; i < nis->count; i++)
		if (now < READ_ONCE(nis->ni[i]->health.last_heard) + SILENCE_MS)
			return false;
	return true;
}

/* Referenced, or NULL. Without a connection the caller soon gets an error, which serves it better. */
static struct lnet_peer *silent_peer_of(const struct lnet_request_msg *request)
{
	struct lnet *lnet = request->send.msg.lnet;
	const struct lnet_peer_ni *pni;
	struct lnet_peer *peer;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, &request->early.target.nid);
	peer = pni ? lnet_peer_of(pni) : NULL;
	if (peer && !(is_silent(peer) && lnet_paths_are_connected(peer) &&
		      atomic_read(&peer->early_sends) < EARLY_SENDS_MAX &&
		      !lnet_has_too_many_msgs(lnet) && refcount_inc_not_zero(&peer->ref)))
		peer = NULL;
	rcu_read_unlock();
	return peer;
}

static void look(struct work_struct *work)
{
	struct lnet_request_msg *request =
		container_of(work, struct lnet_request_msg, early.work.work);
	struct lnet_peer *peer = silent_peer_of(request);
	struct lnet_msg *msg = &request->send.msg;
	struct lnet_libmd *md = NULL;
	bool again;

	spin_lock(&msg->lock);
	again = request->early.md && !peer;
	if (again) {
		queue_delayed_work(lnet_wq, &request->early.work, msecs_to_jiffies(SILENCE_MS / 2));
	} else if (request->early.md) {
		atomic_inc(&peer->early_sends);
		if (request->early.late)
			refcount_inc(&request->early.late->ref);
		swap(md, request->early.md);
		swap(peer, request->early.peer);
	}
	spin_unlock(&msg->lock);

	if (md) {
		lnet_stat_inc(msg->lnet, LNET_STAT_EARLY_SENDS);
		lnet_md_delist(md, &msg->op);
		lnet_event_sent_early(request, md);
		lnet_md_put(md);
	}
	if (peer)
		lnet_peer_put(peer);
	if (!again)
		lnet_msg_put(msg);
}

/* Else its driver alone holds it, and for no longer than stock's would. */
static bool will_be_held(const struct lnet_send *send)
{
	return !READ_ONCE(send->choice.hop->is_self) &&
	       (send->choice.has_alternative ||
		lnet_peer_ni_can(send->choice.dst, LNET_CAN_CONFIRM));
}

void lnet_request_addressed(struct lnet_request_msg *request)
{
	struct lnet_send *send = &request->send;
	struct lnet_msg *msg = &send->msg;

	if (request->wants_response || msg->op.length > PAYLOAD_MAX || !will_be_held(send))
		return;
	msg->buffer =
		lnet_alloc(msg->lnet, GFP_NOWAIT | __GFP_NOWARN, kmalloc, msg->op.length ?: 1);
	if (!msg->buffer)
		return;
	if (msg->op.length)
		lnet_xfer_read(&msg->xfer, msg->buffer, msg->op.length);
	lnet_msg_map(msg);

	request->copied = true;
	request->early.md = msg->op.md;
	request->early.peer = NULL;
	request->early.source = msg->xfer.hdr.src;
	request->early.target =
		(struct lnet_processid){ send->choice.dst->nid, msg->xfer.hdr.dst.pid };
	msg->op.md = NULL;
	refcount_inc(&msg->ref);
	INIT_DELAYED_WORK(&request->early.work, look);
	queue_delayed_work(lnet_wq, &request->early.work, msecs_to_jiffies(SILENCE_MS));
}

static void count_failure(struct lnet_request_msg *request, int error)
{
	lnet_stat_inc(request->send.msg.lnet, LNET_STAT_UNREPORTED_FAILURES);
	if (request->early.late)
		atomic_inc(&request->early.late->by_errno[error < LNET_LATE_ERRNOS ? error : EIO]);
}

struct lnet_libmd *lnet_early_end(struct lnet_request_msg *request, int error)
{
	struct lnet_msg *msg = &request->send.msg;
	struct lnet_libmd *md = NULL;

	spin_lock(&msg->lock);
	swap(md, request->early.md);
	spin_unlock(&msg->lock);
	if (cancel_delayed_work(&request->early.work))
		lnet_msg_put(msg);
	if (likely(md))
		return md;
	if (error)
		count_failure(request, abs(error));
	lnet_late_failures_put(request->early.late);
	atomic_dec(&request->early.peer->early_sends);
	lnet_peer_put(request->early.peer);
	return NULL;
}
