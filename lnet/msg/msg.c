// SPDX-License-Identifier: GPL-2.0
#include "lnet/delivery/delivery.h"
#include "lnet/msg/cache.h"
#include "lnet/msg/send.h"
#include "lnet/path/evidence.h"
#include "lnet/portal/md.h"

struct lnet_msg *lnet_msg_alloc(struct lnet *lnet, enum lnet_reserve reserve)
{
	struct lnet_msg *msg;
	s64 count;

	if (!percpu_ref_tryget_live(&lnet->active))
		return NULL;
	if (unlikely(lnet->memcg)) {
		msg = lnet_msg_cache_charge(lnet->memcg, reserve != LNET_RESERVE_NONE);
		reserve = LNET_RESERVE_CHARGED;
	} else {
		msg = lnet_msg_cache_take(reserve);
	}
	if (unlikely(!msg)) {
		percpu_ref_put(&lnet->active);
		return NULL;
	}
	memset(msg, 0, offsetof(struct lnet_msg, lock));
	msg->lnet = lnet;
	msg->reserve = reserve;
	refcount_set(&msg->ref, 1);

	/* The sum lags by up to a batch on each CPU, and so does the peak. */
	count = percpu_counter_read_positive(&lnet->msgs) + 1;
	if (count > READ_ONCE(lnet->msgs_max))
		WRITE_ONCE(lnet->msgs_max, count);
	percpu_counter_inc(&lnet->msgs);
	return msg;
}

bool lnet_has_too_many_msgs(struct lnet *lnet)
{
	s64 affordable = totalram_pages() / 8 * (PAGE_SIZE / sizeof(struct lnet_msg));

	return percpu_counter_read(&lnet->msgs) > (lnet_setting(lnet, max_messages) ?: affordable);
}

void lnet_choice_release(struct lnet_choice *path)
{
	if (path->whole) {
		if (path->passage.began)
			lnet_choice_end(path, LNET_PASSAGE_UNKNOWN);
		lnet_path_put(path->whole);
	}
	if (path->ni)
		lnet_ni_put(path->ni);
	if (path->hop)
		lnet_peer_ni_put(path->hop);
	if (path->dst && path->dst != path->hop)
		lnet_peer_ni_put(path->dst);
	path->ni = NULL;
	path->hop = path->dst = NULL;
	path->whole = NULL;
	path->has_alternative = path->expedited = false;
}

void lnet_msg_put(struct lnet_msg *msg)
{
	struct lnet *lnet = msg->lnet;

	if (!refcount_dec_and_test(&msg->ref))
		return;
	if (msg->path.ni || msg->path.hop)
		lnet_choice_release(&msg->path);
	if (unlikely(msg->buffer))
		kfree(msg->buffer);
	lnet_msg_cache_return(msg, msg->reserve);
	percpu_counter_dec(&lnet->msgs);
	percpu_ref_put(&lnet->active);
}

void lnet_msg_map(struct lnet_msg *msg)
{
	struct lnet_xfer *xfer = &msg->xfer;
	bool moves_data = xfer->hdr.type != LNET_MSG_GET ||
			  (msg->incoming && xfer->flags & LNET_XFER_FETCH);

	if (msg->md) {
		xfer->bvec = msg->md->bvec;
		xfer->nr_bvec = msg->md->nr_bvec;
	} else {
		msg->buffer_vec = (struct bio_vec){
			.bv_page = virt_to_page(msg->buffer),
			.bv_offset = offset_in_page(msg->buffer),
			.bv_len = msg->md_offset + msg->md_length,
		};
		xfer->bvec = &msg->buffer_vec;
		xfer->nr_bvec = 1;
	}
	xfer->offset = msg->md_offset;
	xfer->length = moves_data ? msg->md_length : 0;
}

static void count_for_node(struct lnet_msg *msg, enum lnet_fate fate, unsigned int bytes)
{
	static const u8 stats[][2] = {
		[LNET_SENT] = { LNET_STAT_SEND_COUNT, LNET_STAT_SEND_LENGTH },
		[LNET_RECEIVED] = { LNET_STAT_RECV_COUNT, LNET_STAT_RECV_LENGTH },
		[LNET_DROPPED] = { LNET_STAT_DROP_COUNT, LNET_STAT_DROP_LENGTH },
		[LNET_FATES] = { LNET_STAT_ROUTE_COUNT, LNET_STAT_ROUTE_LENGTH },
	};
	const u8 *stat = stats[msg->forwarded && fate == LNET_SENT ? LNET_FATES : fate];

	if (msg->counted || (msg->forwarded && fate == LNET_RECEIVED))
		return;
	msg->counted = true;
	lnet_stat_inc(msg->lnet, stat[0]);
	lnet_stat_add(msg->lnet, stat[1], bytes);
}

void lnet_msg_count(struct lnet_msg *msg, enum lnet_fate fate)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	unsigned int bytes = hdr->payload_length;

	if (msg->signal) {
		if (fate != LNET_DROPPED)
			lnet_stat_inc(msg->lnet, fate == LNET_SENT ? LNET_STAT_SIGNALS_SENT :
								     LNET_STAT_SIGNALS_RECEIVED);
		return;
	}
	count_for_node(msg, fate, bytes);
	if (msg->path.ni) {
		this_cpu_inc(msg->path.ni->stats->messages[fate][hdr->type]);
		this_cpu_add(msg->path.ni->stats->bytes[fate], bytes);
		atomic64_inc(&msg->path.hop->messages[fate][hdr->type]);
	}
}

bool lnet_msg_tell(struct lnet_msg *msg, unsigned int news)
{
	bool claimed;

	spin_lock(&msg->lock);
	WRITE_ONCE(msg->news, msg->news | news);
	claimed = msg->resting;
	msg->resting = false;
	spin_unlock(&msg->lock);
	return claimed;
}

unsigned int lnet_msg_take_news(struct lnet_msg *msg)
{
	unsigned int news = READ_ONCE(msg->news);

	if (news & LNET_NEWS_PASSING) {
		spin_lock(&msg->lock);
		news = msg->news;
		WRITE_ONCE(msg->news, news & ~LNET_NEWS_PASSING);
		spin_unlock(&msg->lock);
	}
	return news;
}

bool lnet_msg_rest(struct lnet_msg *msg, unsigned int known)
{
	bool resting;

	spin_lock(&msg->lock);
	resting = !(msg->news & ~(known & ~LNET_NEWS_PASSING));
	msg->resting = resting;
	spin_unlock(&msg->lock);
	return resting;
}

void lnet_msg_settle(struct lnet_msg *msg)
{
	LIST_HEAD(runnable);

	if (msg->incoming) {
		lnet_arrival_settle(msg);
		return;
	}
	lnet_outcome_settle(msg, &runnable);
	lnet_send_run(&runnable);
}

static void settle_work(struct work_struct *work)
{
	lnet_msg_settle(container_of(work, struct lnet_msg, work));
}

void lnet_msg_notify(struct lnet_msg *msg, unsigned int news)
{
	if (!lnet_msg_tell(msg, news))
		return;
	INIT_WORK(&msg->work, settle_work);
	queue_work(lnet_wq, &msg->work);
}
