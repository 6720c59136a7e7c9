// SPDX-License-Identifier: GPL-2.0
/* What is known of each path. */
#include <uapi/lnet/rules.h>

#include "lnet/control/family.h"
#include "lnet/path/path.h"
#include "lnet/control/peer_report.h"
#include "lnet/topology/ni.h"

enum {
	CURSOR_PEER,
	CURSOR_PATH
};

struct entry {
	struct lnet_path_status status;
	struct lnet_nid primary;
};

static int put_estimate(struct sk_buff *skb, int type, const struct lnet_estimate *estimate)
{
	return estimate->samples ? nla_put_u32(skb, type, estimate->value) : 0;
}

static int put_age(struct sk_buff *skb, int type, u64 time, u64 now)
{
	return time ? nla_put_u64_64bit(skb, type, now - time, LNET_A_PATH_PAD) : 0;
}

/* A path that carries only bulk has no short round trip of its own, but its packets do. */
static int put_packets(struct lnet_nl_dump *dump, const struct lnet_path_status *path)
{
	struct lnet_ni *ni = lnet_ni_find(dump->lnet, &path->source);
	struct lnet_packets packets = {};

	lockdep_assert_held(&dump->lnet->mutex);
	if (!path->first_hop && ni && ni->driver->count_packets)
		ni->driver->count_packets(&ni->iface, &path->hop, &packets);
	if (nla_put_u32(dump->skb, LNET_A_PATH_LEAST_US,
			min_not_zero(path->gauge.least_us, packets.least_us)))
		return -EMSGSIZE;
	return packets.size &&
	       (nla_put_u32(dump->skb, LNET_A_PATH_PACKET_SIZE, packets.size) ||
		nla_put_u64_64bit(dump->skb, LNET_A_PATH_PACKETS, packets.sent, LNET_A_PATH_PAD) ||
		nla_put_u64_64bit(dump->skb, LNET_A_PATH_PACKETS_RESENT, packets.resent,
				  LNET_A_PATH_PAD));
}

static int fill(struct lnet_nl_dump *dump, void *object)
{
	const struct entry *entry = object;
	const struct lnet_path_status *path = &entry->status;
	const struct lnet_gauge *gauge = &path->gauge;
	struct sk_buff *skb = dump->skb;
	u64 now = lnet_now_us();

	return lnet_nla_put_nid(skb, LNET_A_PATH_PRIMARY, &entry->primary) ||
	       lnet_nla_put_nid(skb, LNET_A_PATH_SOURCE, &path->source) ||
	       (path->first_hop && lnet_nla_put_nid(skb, LNET_A_PATH_GATEWAY, &path->hop)) ||
	       lnet_nla_put_nid(skb, LNET_A_PATH_DESTINATION, &path->destination) ||
	       nla_put_u32(skb, LNET_A_PATH_STATE, path->state) ||
	       nla_put_string(skb, LNET_A_PATH_CAUSE, lnet_path_cause_text(path->cause)) ||
	       nla_put_u32(skb, LNET_A_PATH_CAUSE_NUMBER, path->cause) ||
	       put_age(skb, LNET_A_PATH_AGE_US, path->since, now) ||
	       put_age(skb, LNET_A_PATH_HEARD_US, gauge->heard_at, now) ||
	       put_age(skb, LNET_A_PATH_OVERDUE_US, path->doubted_at, now) ||
	       nla_put_u32(skb, LNET_A_PATH_DEATHS, lnet_recent_deaths(path, now)) ||
	       put_age(skb, LNET_A_PATH_FIRST_DEATH_US, path->first_died_at, now) ||
	       nla_put_u32(skb, LNET_A_PATH_PEAK_NS_PER_KIB, gauge->peak_ns_per_kib) ||
	       put_age(skb, LNET_A_PATH_AT_PEAK_US, gauge->at_peak_at, now) ||
	       (path->doubted_at && path->silence.reported_at >= path->doubted_at &&
		nla_put_u32(skb, LNET_A_PATH_REPORT, path->silence.cause)) ||
	       (path->silence.cause != LNET_CAUSE_DIALLING &&
		put_age(skb, LNET_A_PATH_REPORTED_US, path->silence.reported_at, now)) ||
	       put_packets(dump, path) ||
	       put_estimate(skb, LNET_A_PATH_ROUND_TRIP_US, &gauge->delay_us) ||
	       put_estimate(skb, LNET_A_PATH_NS_PER_KIB, &gauge->ns_per_kib) ||
	       nla_put_u32(skb, LNET_A_PATH_LOST_PPM, gauge->lost_ppm) ||
	       nla_put_u32(skb, LNET_A_PATH_IN_FLIGHT, gauge->awaited) ||
	       nla_put_u64_64bit(skb, LNET_A_PATH_CARRIED, lnet_gauge_carried(gauge, now),
				 LNET_A_PATH_PAD);
}

/* Under RCU. A path shows its first hop's state, if that is the worse. */
static void take_in_first_hop(struct lnet_path_status *status)
{
	struct lnet_path *first = lnet_path_of(status->first_hop);

	spin_lock(&first->set->lock);
	if (first->status.state > status->state) {
		status->state = first->status.state;
		status->cause = first->status.cause;
		status->since = first->status.since;
	}
	spin_unlock(&first->set->lock);
}

static bool get_entry(struct lnet_peer *peer, unsigned long index, struct entry *entry)
{
	const struct lnet_path *path;
	struct lnet_paths *set;
	bool found = false;

	rcu_read_lock();
	entry->primary = lnet_peer_nis(peer)->primary;
	set = rcu_dereference(peer->paths);
	if (set) {
		spin_lock(&set->lock);
		list_for_each_entry(path, &set->paths, node) {
			found = !index--;
			if (found) {
				entry->status = path->status;
				break;
			}
		}
		spin_unlock(&set->lock);
	}
	if (found && entry->status.first_hop)
		take_in_first_hop(&entry->status);
	rcu_read_unlock();
	return found;
}

/* Puts the reference to @peer. */
static int dump_peer(struct lnet_nl_dump *dump, struct lnet_peer *peer)
{
	struct entry entry;
	int error = 0;

	if (dump->cursor[CURSOR_PEER] != peer->id)
		dump->cursor[CURSOR_PATH] = 0;
	dump->cursor[CURSOR_PEER] = peer->id;
	while (!error && get_entry(peer, dump->cursor[CURSOR_PATH], &entry)) {
		error = lnet_nl_dump_one(dump, fill, &entry);
		dump->cursor[CURSOR_PATH] += !error;
	}
	lnet_peer_put(peer);
	return error;
}

static int dump_paths(struct lnet_nl_dump *dump)
{
	const struct lnet_nid *named = lnet_nla_nid(dump->attrs[LNET_A_PATH_DESTINATION]);
	unsigned long id = dump->cursor[CURSOR_PEER];
	struct lnet_peer *peer;
	int error = 0;

	if (named) {
		peer = lnet_peer_lookup(dump->lnet, named);
		return peer ? dump_peer(dump, peer) :
			      lnet_nl_refuse(dump, -ENOENT, NULL, "no peer has that NID");
	}
	for (; !error && (peer = lnet_peer_get_from(dump->lnet, &id)); id++)
		error = dump_peer(dump, peer);
	return error;
}

static const struct nla_policy policy[] = {
	[LNET_A_PATH_DESTINATION] = LNET_NLA_NID,
};

const struct lnet_nl_op lnet_nl_path_dump = {
	.cmd = LNET_CMD_PATH_DUMP,
	LNET_NL_POLICY(policy),
	.dump = dump_paths,
};
