// SPDX-License-Identifier: GPL-2.0
/* Sending a ping or a push, and hearing its end on time. */
#include "lnet/monitor/claims.h"
#include "lnet/monitor/discovery.h"
#include "lnet/topology/identity.h"
#include "lnet/transfer/responder.h"

#define BRIEF_SIZE 32

struct ping {
	struct lnet *lnet;
	refcount_t ref; /* its starter's, its descriptor's and its work's */
	struct lnet_ping_spec spec; /* but for its pointers */
	lnet_ping_done_t done;
	void *context;
	struct lnet_handle_md handle;
	void *buffer;
	struct delayed_work work; /* runs once: at the timeout, or sooner */

	spinlock_t lock; /* guards the rest, until @ended is set */
	bool ended;
	int error;
	unsigned int length;
	struct lnet_description response;
	struct lnet_nid neighbour; /* that brought it */
};

static void ping_put(struct ping *ping)
{
	struct lnet *lnet = ping->lnet;

	if (!refcount_dec_and_test(&ping->ref))
		return;
	kfree(ping->buffer);
	kfree(ping);
	percpu_ref_put(&lnet->active);
}

static void ping_end(struct ping *ping, int error, const struct lnet_event *response)
{
	spin_lock(&ping->lock);
	if (!ping->ended) {
		ping->ended = true;
		ping->error = error;
		if (response) {
			ping->length = response->mlength;
			ping->response.remote = response->source.nid;
			ping->response.local = response->target.nid;
			ping->response.doubts = lnet_identity_doubts(ping->lnet);
			ping->neighbour = response->sender;
		}
		if (cancel_delayed_work(&ping->work))
			queue_delayed_work(lnet_wq, &ping->work, 0);
	}
	spin_unlock(&ping->lock);
}

static void on_event(struct lnet_event *event)
{
	struct ping *ping = event->md_user_ptr;

	if (event->status)
		ping_end(ping, event->status, NULL);
	else if (event->type == LNET_EVENT_REPLY || event->type == LNET_EVENT_ACK)
		ping_end(ping, 0, event);
	if (event->unlinked) {
		ping_end(ping, -ETIMEDOUT, NULL);
		ping_put(ping);
	}
}

static int learn_as(struct ping *ping, const struct lnet_nid *nid, bool asked)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_learn(ping->lnet, nid);
	int error = -EPROTO;

	if (IS_ERR(pni))
		return PTR_ERR(pni);
	if (asked || lnet_claim_of_description_holds(pni, &ping->neighbour))
		error = lnet_peer_absorb(pni, &ping->response);
	lnet_peer_ni_put(pni);
	return error;
}

/* The NID that was named may be one that its peer no longer has. */
static int learn(struct ping *ping, const struct lnet_ping_info *info)
{
	int error;

	ping->response.info = info;
	error = learn_as(ping, &ping->spec.target, true);
	if (error == -EPROTO || error == -ESTALE)
		error = learn_as(ping, &ping->response.remote, false);
	return error;
}

static void ping_finish(struct work_struct *work)
{
	struct ping *ping = container_of(work, struct ping, work.work);
	struct lnet_ping_info *info = NULL;
	struct lnet *lnet = ping->lnet;
	int error;

	ping_end(ping, -ETIMEDOUT, NULL);
	error = percpu_ref_is_dying(&lnet->active) ? -ESHUTDOWN : ping->error;
	lnet_md_unlink(lnet, ping->handle);

	if (!error && ping->spec.strict_target && !ping->spec.any_answer &&
	    !lnet_nid_equal(&ping->response.remote, &ping->spec.target))
		error = ping->spec.learn ? -EREMCHG : -EHOSTUNREACH;
	if (!error && !ping->spec.brief && !ping->spec.push) {
		info = lnet_responder_decode(lnet, ping->buffer, ping->length);
		error = PTR_ERR_OR_ZERO(info);
		if (error)
			info = NULL;
		else if (ping->spec.learn && !lnet_nid_is_lo(&ping->response.remote))
			error = learn(ping, info);
	}
	ping->done(ping->context, error, error ? NULL : info);
	kfree(info);
	ping_put(ping);
}

/* Stock's push buffer has no room for a trailer. */
static bool takes_trailer(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni;
	const struct lnet_peer *peer;
	bool takes;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, nid);
	peer = pni ? lnet_peer_of(pni) : NULL;
	takes = peer && READ_ONCE(peer->capabilities);
	rcu_read_unlock();
	return takes;
}

static int ping_bind(struct ping *ping)
{
	struct lnet *lnet = ping->lnet;
	size_t length = ping->spec.padding ? ping->spec.padding :
			ping->spec.brief   ? BRIEF_SIZE :
					     LNET_PING_SIZE(lnet_ping_room(lnet));

	/* Zeroed, since a peer that fills it by RDMA may claim to have written more than it did. */
	if (ping->spec.push)
		ping->buffer = lnet_responder_describe(
			lnet, NULL, takes_trailer(lnet, &ping->spec.target), &length);
	else
		ping->buffer = lnet_alloc(lnet, LNET_GFP_WRITEBACK, kzalloc, length);
	if (!ping->buffer)
		return -ENOMEM;

	return lnet_md_bind(lnet,
			    &(struct lnet_md){ .start = ping->buffer,
					       .length = length,
					       .threshold = 2,
					       .options = LNET_MD_TRUNCATE | LNET_MD_TRACK_RESPONSE,
					       .user_ptr = ping,
					       .handler = on_event },
			    LNET_UNLINK, &ping->handle);
}

/* Without a timeout of its own it outwaits the core's, which also places the blame. */
static unsigned long timeout_of(const struct ping *ping)
{
	return ping->spec.timeout_ms ?
		       msecs_to_jiffies(ping->spec.timeout_ms) :
		       lnet_jiffies_until(lnet_transaction_timeout_ms(ping->lnet) + 500, 0);
}

int lnet_ping_send(struct lnet *lnet, const struct lnet_ping_spec *spec, lnet_ping_done_t done,
		   void *context)
{
	struct lnet_request request = {
		.type = spec->push || spec->padding ? LNET_MSG_PUT : LNET_MSG_GET,
		.target = { spec->target, LNET_PID_LUSTRE },
		.source = spec->source,
		.via = spec->via,
		.portal = LNET_RESERVED_PORTAL,
		.match_bits = spec->padding   ? LNET_PROBE_MATCH_BITS :
			      spec->routes_to ? LNET_ROUTES_MATCH_BITS | spec->routes_to :
						LNET_PING_MATCH_BITS,
		.ack = true,
		.strict_source = !spec->push,
		.strict_target = spec->strict_target,
		.probe = spec->probe,
	};
	struct ping *ping = lnet_alloc(lnet, LNET_GFP_WRITEBACK, kzalloc, sizeof(*ping));
	int error;

	if (!ping)
		return -ENOMEM;
	if (!percpu_ref_tryget_live(&lnet->active)) {
		kfree(ping);
		return -ESHUTDOWN;
	}
	ping->lnet = lnet;
	ping->spec = *spec;
	ping->done = done;
	ping->context = context;
	refcount_set(&ping->ref, 3);
	spin_lock_init(&ping->lock);
	INIT_DELAYED_WORK(&ping->work, ping_finish);

	error = ping_bind(ping);
	if (error) {
		refcount_set(&ping->ref, 1);
		ping_put(ping);
		return error;
	}

	/* Stopping the instance may already have unlinked it. */
	spin_lock(&ping->lock);
	queue_delayed_work(lnet_wq, &ping->work, ping->ended ? 0 : timeout_of(ping));
	spin_unlock(&ping->lock);

	error = lnet_submit(lnet, ping->handle, &request);
	if (error)
		ping_end(ping, error, NULL);
	ping_put(ping);
	return 0;
}
