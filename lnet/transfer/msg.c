// SPDX-License-Identifier: GPL-2.0
#include <linux/mempool.h>

#include "lnet/transfer/arrival.h"

/* Enough for write-back to make progress with no other memory. */
#define RESERVED_MESSAGES 256

/* Each CPU keeps up to this many, which saves a twentieth of a loopback message's instructions. */
#define SPARES 32

/* Used with preemption off. */
struct spares {
	unsigned int count;
	struct lnet_msg *msg[SPARES];
};

static DEFINE_PER_CPU(struct spares, cpu_spares);
static struct kmem_cache *slab;
static mempool_t pools[LNET_RESERVE_NONE];

/* mempool's own pair is not for a slab with a constructor. */
static void *allocate(gfp_t flags, void *unused)
{
	return kmem_cache_alloc(slab, flags);
}

static void release(void *msg, void *unused)
{
	kmem_cache_free(slab, msg);
}

/* Having one also spares a message init_on_alloc, which would clear its driver's area too. */
static void construct(void *object)
{
	struct lnet_msg *msg = object;

	spin_lock_init(&msg->lock);
}

int lnet_msg_cache_init(size_t size)
{
	slab = kmem_cache_create("lnet_msg", size, 0, SLAB_HWCACHE_ALIGN, construct);
	if (!slab)
		return -ENOMEM;
	for (int i = 0; i < ARRAY_SIZE(pools); i++) {
		if (mempool_init(&pools[i], RESERVED_MESSAGES, allocate, release, NULL)) {
			lnet_msg_cache_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void lnet_msg_cache_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct spares *spares = per_cpu_ptr(&cpu_spares, cpu);

		while (spares->count)
			kmem_cache_free(slab, spares->msg[--spares->count]);
	}
	for (int i = 0; i < ARRAY_SIZE(pools); i++)
		mempool_exit(&pools[i]);
	kmem_cache_destroy(slab);
}

s64 lnet_msgs_affordable(void)
{
	return div_u64((u64)totalram_pages() * (PAGE_SIZE / 8), kmem_cache_size(slab));
}

bool lnet_reserve_is_spent(enum lnet_reserve reserve)
{
	return !READ_ONCE(pools[reserve].curr_nr);
}

static struct lnet_msg *take(struct lnet *lnet, enum lnet_reserve reserve)
{
	const bool may_sleep = reserve != LNET_RESERVE_NONE;
	struct spares *spares;
	struct lnet_msg *msg;

	/* A container must not use up the host's reserves. */
	if (unlikely(lnet->memcg))
		return lnet_alloc(lnet, (may_sleep ? GFP_NOIO : GFP_NOWAIT) | __GFP_NOWARN,
				  kmem_cache_alloc, slab);
	spares = get_cpu_ptr(&cpu_spares);
	msg = spares->count ? spares->msg[--spares->count] : NULL;
	put_cpu_ptr(&cpu_spares);
	if (!msg)
		msg = kmem_cache_alloc(slab, GFP_NOWAIT | __GFP_HIGH | __GFP_NOWARN);
	return msg || !may_sleep ? msg : mempool_alloc(&pools[reserve], LNET_GFP_WRITEBACK);
}

static void give_back(const struct lnet *lnet, struct lnet_msg *msg)
{
	struct spares *spares;
	bool kept;

	if (msg->reserve != LNET_RESERVE_NONE &&
	    READ_ONCE(pools[msg->reserve].curr_nr) < RESERVED_MESSAGES) {
		mempool_free(msg, &pools[msg->reserve]);
		return;
	}
	/* KASAN cannot see a spare's misuse, so let that crash. */
	msg->lnet = NULL;
	spares = get_cpu_ptr(&cpu_spares);
	kept = !lnet->memcg && spares->count < SPARES;
	if (kept)
		spares->msg[spares->count++] = msg;
	put_cpu_ptr(&cpu_spares);
	if (!kept)
		kmem_cache_free(slab, msg);
}

struct lnet_msg *lnet_msg_alloc(struct lnet *lnet, enum lnet_msg_kind kind,
				enum lnet_reserve reserve)
{
	struct lnet_msg *msg;
	s64 count;

	if (!percpu_ref_tryget_live(&lnet->active))
		return NULL;
	msg = take(lnet, reserve);
	if (unlikely(!msg)) {
		percpu_ref_put(&lnet->active);
		return NULL;
	}
	lnet_zero(msg, ref, op.node);
	msg->lnet = lnet;
	msg->kind = kind;
	msg->reserve = lnet->memcg ? LNET_RESERVE_NONE : reserve;
	refcount_set(&msg->ref, 1);

	/* The sum lags by up to a batch on each CPU, and so does the peak. */
	count = percpu_counter_read_positive(&lnet->msgs) + 1;
	if (count > READ_ONCE(lnet->msgs_max))
		WRITE_ONCE(lnet->msgs_max, count);
	percpu_counter_inc(&lnet->msgs);
	return msg;
}

void lnet_msg_put(struct lnet_msg *msg)
{
	struct lnet *lnet = msg->lnet;

	if (!refcount_dec_and_test(&msg->ref))
		return;
	if (unlikely(msg->buffer))
		kfree(msg->buffer);
	give_back(lnet, msg);
	percpu_counter_dec(&lnet->msgs);
	percpu_ref_put(&lnet->active);
}

void lnet_msg_map(struct lnet_msg *msg)
{
	struct lnet_xfer *xfer = &msg->xfer;
	bool moves_data = xfer->hdr.type != LNET_MSG_GET ||
			  (msg->kind == LNET_KIND_ARRIVAL && xfer->flags & LNET_XFER_FETCH);

	if (!msg->buffer) {
		xfer->bvec = msg->op.md->bvec;
		xfer->nr_bvec = msg->op.md->nr_bvec;
	} else {
		msg->buffer_vec = (struct bio_vec){
			.bv_page = virt_to_page(msg->buffer),
			.bv_offset = offset_in_page(msg->buffer),
			.bv_len = msg->op.offset + msg->op.length,
		};
		xfer->bvec = &msg->buffer_vec;
		xfer->nr_bvec = 1;
	}
	xfer->offset = msg->op.offset;
	xfer->length = moves_data ? msg->op.length : 0;
}

static void count_for_node(struct lnet_msg *msg, enum lnet_fate fate, unsigned int bytes)
{
	static const u8 stats[][2] = {
		[LNET_SENT] = { LNET_STAT_SEND_COUNT, LNET_STAT_SEND_LENGTH },
		[LNET_RECEIVED] = { LNET_STAT_RECV_COUNT, LNET_STAT_RECV_LENGTH },
		[LNET_DROPPED] = { LNET_STAT_DROP_COUNT, LNET_STAT_DROP_LENGTH },
		[LNET_FATES] = { LNET_STAT_ROUTE_COUNT, LNET_STAT_ROUTE_LENGTH },
	};
	const bool forwarded = msg->kind == LNET_KIND_FORWARD;
	const u8 *stat = stats[forwarded && fate == LNET_SENT ? LNET_FATES : fate];

	if (msg->counted || (forwarded && fate == LNET_RECEIVED))
		return;
	msg->counted = true;
	lnet_stat_inc(msg->lnet, stat[0]);
	lnet_stat_add(msg->lnet, stat[1], bytes);
}

void lnet_msg_count(struct lnet_msg *msg, struct lnet_ni *ni, struct lnet_peer_ni *hop,
		    enum lnet_fate fate)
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
	if (ni) {
		this_cpu_inc(ni->stats->messages[fate][hdr->type]);
		this_cpu_add(ni->stats->bytes[fate], bytes);
		atomic64_inc(&hop->messages[fate][hdr->type]);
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

enum lnet_life_event lnet_msg_next_news(struct lnet_msg *msg)
{
	unsigned int news;

	if (lnet_msg_has(msg, LNET_NEWS(ARRIVED)))
		return LNET_ON_ARRIVED;
	spin_lock(&msg->lock);
	news = msg->news;
	msg->resting = !news;
	WRITE_ONCE(msg->news, news & (LNET_NEWS_FINAL | (news - 1)));
	spin_unlock(&msg->lock);
	return news ? __ffs(news) : LNET_NO_EVENT;
}

void lnet_msg_keep_news(struct lnet_msg *msg, unsigned int kept)
{
	if (likely(!(READ_ONCE(msg->news) & ~kept)))
		return;
	spin_lock(&msg->lock);
	WRITE_ONCE(msg->news, msg->news & kept);
	spin_unlock(&msg->lock);
}

void lnet_msg_settle(struct lnet_msg *msg)
{
	if (msg->outgoing)
		lnet_send_follow(lnet_send_of(msg), lnet_msg_next_news(msg));
	else
		lnet_copy_settle(lnet_arrival_of(msg));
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

void lnet_msg_unlinked(struct lnet_operation *op)
{
	lnet_msg_notify(container_of(op, struct lnet_msg, op), LNET_NEWS(CANCELLED));
}
