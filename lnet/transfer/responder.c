// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/claims.h"
#include "lnet/monitor/discovery.h"
#include "lnet/topology/identity.h"
#include "lnet/topology/route.h"
#include "lnet/transfer/responder.h"

static u32 own_features(struct lnet *lnet)
{
	return LNET_PING_NI_STATUS | LNET_PING_MULTI_RAIL |
	       (lnet_offers_forwarding(lnet) && !READ_ONCE(lnet->router_drained) ?
			0 :
			LNET_PING_NOT_ROUTER) |
	       (lnet_setting(lnet, discovery_disabled) ? 0 : LNET_PING_DISCOVERY);
}

static u32 own_capabilities(const struct lnet *lnet)
{
	bool notices = lnet_setting(lnet, router_nacks) || lnet_setting(lnet, router_adverts);

	return (lnet_setting(lnet, exactly_once) ?
			LNET_CAN_CONFIRM | LNET_CAN_ECHO | LNET_CAN_TELL_ROUTES :
			0) |
	       (notices ? LNET_CAN_NOTIFY : 0) |
	       (lnet_setting(lnet, exactly_once) && lnet_setting(lnet, router_nacks) ?
			LNET_CAN_POSTPONE :
			0) |
	       (lnet_setting(lnet, receiver_windows) ? LNET_CAN_SET_WINDOWS : 0) |
	       (lnet_setting(lnet, reserved_connection) ? LNET_CAN_RESERVE : 0);
}

/* Returns how many there are, which may exceed @room. */
static unsigned int list_nis(struct lnet *lnet, struct lnet_ping_entry *entries, unsigned int room)
{
	const struct lnet_ni *ni;
	unsigned int count = 0;

	rcu_read_lock();
	lnet_for_each_ni(ni, lnet) {
		if (lnet_nid_is_lo(&ni->iface.nid))
			continue;
		if (count < room)
			entries[count] =
				(struct lnet_ping_entry){ ni->iface.nid, lnet_ni_is_up(ni) };
		count++;
	}
	rcu_read_unlock();
	return count;
}

void *lnet_responder_describe(struct lnet *lnet, const struct lnet_arrival *ping, bool with_trailer,
			      size_t *length)
{
	struct lnet_ping_info info = {
		.sequence = atomic_read_acquire(&lnet->ping_sequence),
		.features = own_features(lnet),
		.capabilities = with_trailer ? own_capabilities(lnet) : 0,
		.incarnation = lnet->incarnation,
	};
	unsigned int room = list_nis(lnet, NULL, 0);
	void *wire = NULL;
	u8 *extra;

	info.entries =
		kmalloc(room * sizeof(*info.entries) + LNET_PING_EXTRA_MAX, LNET_GFP_WRITEBACK);
	if (!info.entries)
		return NULL;
	info.extra = extra = (u8 *)(info.entries + room);
	if (ping)
		info.extra_length = lnet_hooks.pinged(ping->ni, &ping->send.msg.xfer.hdr.src.nid,
						      extra, LNET_PING_EXTRA_MAX);
	/* An NI that has come since they were counted is announced by a push. */
	info.count = min(list_nis(lnet, info.entries, room), room);

	wire = lnet_alloc(lnet, LNET_GFP_WRITEBACK, kmalloc,
			  LNET_PING_SIZE(info.count) - LNET_PING_EXTRA_MAX + info.extra_length);
	if (wire)
		*length = lnet_ping_encode(&info, wire);
	kfree(info.entries);
	return wire;
}

struct lnet_ping_info *lnet_responder_decode(struct lnet *lnet, const void *wire, size_t length)
{
	u32 room = lnet_ping_room(lnet);
	struct lnet_ping_info *info;
	enum lnet_ping_result result;

	info = kmalloc(sizeof(*info) + room * sizeof(*info->entries), LNET_GFP_WRITEBACK);
	if (!info)
		return ERR_PTR(-ENOMEM);
	info->entries = (struct lnet_ping_entry *)(info + 1);
	result = lnet_ping_decode(info, room, wire, length);
	if (result == LNET_PING_OK)
		return info;

	kfree(info);
	lnet_stat_inc(lnet, result == LNET_PING_TOO_MANY ? LNET_STAT_LIMIT_REFUSALS :
							   LNET_STAT_PROTOCOL_ERRORS);
	return ERR_PTR(result == LNET_PING_TOO_MANY ? -E2BIG : -EPROTO);
}

static void list_gateway(void *context, struct lnet_peer_ni *gateway, struct udsp_route *route)
{
	struct lnet_ping_info *info = context;

	if (info->count <= LNET_ROUTES_LISTED)
		info->entries[info->count++] = (struct lnet_ping_entry){ gateway->nid, true };
}

static void *describe_routes(const struct lnet_ni *ni, u32 net, size_t *length)
{
	struct lnet_ping_entry entries[1 + LNET_ROUTES_LISTED] = { { ni->iface.nid, true } };
	struct lnet_ping_info info = { .features = LNET_PING_NI_STATUS,
				       .count = 1,
				       .entries = entries };
	void *wire;

	rcu_read_lock();
	lnet_routes_visit(ni->lnet, net, list_gateway, &info);
	rcu_read_unlock();
	wire = lnet_alloc(ni->lnet, LNET_GFP_WRITEBACK, kmalloc, LNET_PING_SIZE(info.count));
	if (wire)
		*length = lnet_ping_encode(&info, wire);
	return wire;
}

static bool asks_for_routes(const struct lnet_hdr *hdr)
{
	return hdr->type == LNET_MSG_GET && hdr->match_bits >> 32 == LNET_ROUTES_MATCH_BITS >> 32;
}

static bool match_ping(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	size_t length;

	if (!READ_ONCE(arrival->hop->is_self))
		WRITE_ONCE(arrival->ni->last_pinged, lnet_now_ms());
	msg->buffer = asks_for_routes(hdr) ?
			      describe_routes(arrival->ni, hdr->match_bits, &length) :
			      lnet_responder_describe(msg->lnet, arrival, true, &length);
	if (!msg->buffer || hdr->offset > length)
		return false;
	msg->op.offset = hdr->offset;
	msg->op.length = min_t(size_t, hdr->length, length - hdr->offset);
	return true;
}

static bool match_push(struct lnet_msg *msg)
{
	msg->op.length =
		min_t(u32, msg->xfer.hdr.payload_length,
		      msg->signal ? LNET_PROBE_SIZE : LNET_PING_SIZE(lnet_ping_room(msg->lnet)));
	/* Zeroed, since a peer that fills it by RDMA may claim to have written more than it did. */
	msg->buffer = msg->op.length ?
			      lnet_alloc(msg->lnet, LNET_GFP_WRITEBACK, kzalloc, msg->op.length) :
			      NULL;
	return msg->buffer;
}

bool lnet_responder_match(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;

	if (msg->xfer.hdr.match_bits != LNET_PING_MATCH_BITS && !msg->signal &&
	    !asks_for_routes(&msg->xfer.hdr))
		return false;
	return msg->xfer.hdr.type == LNET_MSG_GET ? match_ping(arrival) : match_push(msg);
}

void lnet_responder_pushed(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_ping_info *info = lnet_responder_decode(msg->lnet, msg->buffer, msg->op.length);
	struct lnet_description description = {
		.info = info,
		.remote = msg->xfer.hdr.src.nid,
		.local = msg->xfer.hdr.dst.nid,
		.doubts = lnet_identity_doubts(msg->lnet),
	};
	struct lnet_peer_ni *pni;

	if (IS_ERR(info))
		return;
	pni = lnet_peer_ni_learn(msg->lnet, &msg->xfer.hdr.src.nid);
	if (!IS_ERR(pni)) {
		if (lnet_claim_of_push_holds(pni, msg->xfer.hdr.src.pid, &arrival->hop->nid,
					     arrival->looped))
			lnet_peer_absorb(pni, &description);
		lnet_peer_ni_put(pni);
	}
	kfree(info);
}
