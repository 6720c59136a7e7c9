// SPDX-License-Identifier: GPL-2.0
#include <linux/mempool.h>
#include <linux/spinlock.h>
#include <linux/local_lock.h>

#include "lnet/msg/cache.h"
#include "lnet/msg/msg.h"

/* Enough for write-back to make progress with no other memory. */
#define RESERVED_MESSAGES 256
#define SPARES_MAX 62

/* Messages that this CPU freed last, and so has in its cache. */
struct spares {
	local_lock_t lock; /* guards the rest */
	unsigned int count;
	struct lnet_msg *msg[SPARES_MAX];
};

static DEFINE_PER_CPU(struct spares, spares) = { .lock = INIT_LOCAL_LOCK(lock) };
static struct kmem_cache *slab;
static mempool_t pools[LNET_RESERVE_NONE];

struct lnet_msg *lnet_msg_cache_take(enum lnet_reserve reserve)
{
	struct lnet_msg *msg = NULL;
	struct spares *own;

	local_lock(&spares.lock);
	own = this_cpu_ptr(&spares);
	if (likely(own->count))
		msg = own->msg[--own->count];
	local_unlock(&spares.lock);
	if (likely(msg))
		return msg;
	if (reserve == LNET_RESERVE_NONE)
		return kmem_cache_alloc(slab, GFP_NOWAIT | __GFP_HIGH | __GFP_NOWARN);
	return mempool_alloc(&pools[reserve], LNET_GFP_WRITEBACK);
}

struct lnet_msg *lnet_msg_cache_charge(struct mem_cgroup *memcg, bool may_sleep)
{
	gfp_t gfp = (may_sleep ? GFP_NOIO : GFP_NOWAIT) | __GFP_NOWARN;

	return lnet_charged(memcg, gfp, kmem_cache_alloc, slab);
}

bool lnet_reserve_is_spent(enum lnet_reserve reserve)
{
	return !READ_ONCE(pools[reserve].curr_nr);
}

static bool keep_as_spare(struct lnet_msg *msg, const mempool_t *pool)
{
	struct spares *own;
	bool kept;

	/* KASAN must see every free, and the reserve is refilled first. */
	if (IS_ENABLED(CONFIG_KASAN) || READ_ONCE(pool->curr_nr) < RESERVED_MESSAGES)
		return false;
	local_lock(&spares.lock);
	own = this_cpu_ptr(&spares);
	kept = own->count < SPARES_MAX;
	if (likely(kept))
		own->msg[own->count++] = msg;
	local_unlock(&spares.lock);
	return kept;
}

void lnet_msg_cache_return(struct lnet_msg *msg, enum lnet_reserve reserve)
{
	mempool_t *pool = &pools[reserve >= LNET_RESERVE_NONE ? LNET_RESERVE_OWN : reserve];

	if (unlikely(reserve == LNET_RESERVE_CHARGED))
		kmem_cache_free(slab, msg);
	else if (!keep_as_spare(msg, pool))
		mempool_free(msg, pool);
}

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
	spin_lock_init(&msg->reply_lock);
}

int lnet_msg_cache_init(void)
{
	slab = kmem_cache_create("lnet_msg", sizeof(struct lnet_msg), 0, SLAB_HWCACHE_ALIGN,
				 construct);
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
		struct spares *own = per_cpu_ptr(&spares, cpu);

		kmem_cache_free_bulk(slab, own->count, (void **)own->msg);
	}
	for (int i = 0; i < ARRAY_SIZE(pools); i++)
		mempool_exit(&pools[i]);
	kmem_cache_destroy(slab);
}
