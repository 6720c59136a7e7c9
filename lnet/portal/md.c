// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/rhashtable.h>
#include <linux/vmalloc.h>
#include <linux/wait_bit.h>

#include "lnet/portal/entry.h"

#define TABLES_MAX 256U
/* Enough for a request or a reply. */
#define SMALL_ENTRIES 2

/* A cookie's low bits are the CPU that made it, and pick the table: every change writes to that. */
struct lnet_mds {
	unsigned int count;
	struct {
		struct rhashtable by_cookie;
	} ____cacheline_aligned table[];
};

/* Shared by all instances, so that a handle never outlives one and then fits the next. */
static DEFINE_PER_CPU(u64, cookies_made);

static struct kmem_cache *small_mds;

/* Cookies never come from the wire, so they need no keyed hash. */
static u32 hash_cookie(const void *key, u32 length, u32 seed)
{
	return hash_64(*(const u64 *)key + seed, 32);
}

static int compare_cookie(struct rhashtable_compare_arg *arg, const void *object)
{
	return READ_ONCE(((const struct lnet_libmd *)object)->cookie) != *(const u64 *)arg->key;
}

static const struct rhashtable_params md_table = {
	.head_offset = offsetof(struct lnet_libmd, hash),
	.key_offset = offsetof(struct lnet_libmd, cookie),
	.key_len = sizeof(u64),
	.hashfn = hash_cookie,
	.obj_cmpfn = compare_cookie,
	.min_size = 128,
};

static struct rhashtable *table_of(const struct lnet *lnet, u64 cookie)
{
	return &lnet->mds->table[cookie & (lnet->mds->count - 1)].by_cookie;
}

static struct lnet_libmd *md_find(struct lnet *lnet, struct lnet_handle_md handle)
{
	return rhashtable_lookup(table_of(lnet, handle.cookie), &handle.cookie, md_table);
}

/* Under RCU. NULL if the handle names none. */
static struct lnet_libmd *md_find_and_lock(struct lnet *lnet, struct lnet_handle_md handle)
{
	struct lnet_libmd *md = md_find(lnet, handle);

	if (!md)
		return NULL;
	spin_lock(&md->lock);
	if (likely(READ_ONCE(md->cookie) == handle.cookie)) {
		__release(&md->lock); /* sparse cannot follow a conditional lock */
		return md;
	}
	spin_unlock(&md->lock);
	return NULL;
}

static int md_count_entries(const struct lnet_md *spec)
{
	if (spec->options & LNET_MD_KIOV)
		return spec->length <= LNET_MAX_IOV ? spec->length : -EINVAL;
	if (!spec->length)
		return 0;
	if (spec->length > INT_MAX)
		return -EINVAL;
	if (!is_vmalloc_addr(spec->start))
		return virt_addr_valid(spec->start) ? 1 : -EINVAL;
	return DIV_ROUND_UP(offset_in_page(spec->start) + spec->length, PAGE_SIZE);
}

static int md_copy_pages(struct lnet_libmd *md, const struct bio_vec *pages)
{
	for (unsigned int i = 0; i < md->nr_bvec; i++) {
		if ((u64)pages[i].bv_offset + pages[i].bv_len > PAGE_SIZE)
			return -EINVAL;
		md->bvec[i] = pages[i];
		md->length += pages[i].bv_len;
	}
	return 0;
}

static void md_find_pages(struct lnet_libmd *md, void *at, unsigned int length)
{
	bool scattered = is_vmalloc_addr(at);

	md->length = length;
	for (struct bio_vec *entry = md->bvec; length; entry++) {
		entry->bv_page = scattered ? vmalloc_to_page(at) : virt_to_page(at);
		entry->bv_offset = offset_in_page(at);
		entry->bv_len = length;
		if (scattered)
			entry->bv_len = min_t(unsigned int, length, PAGE_SIZE - entry->bv_offset);
		at += entry->bv_len;
		length -= entry->bv_len;
	}
}

static int md_numa_node(const struct lnet_libmd *md, const struct lnet_md *spec)
{
	int node = md->nr_bvec ? page_to_nid(md->bvec[0].bv_page) : NUMA_NO_NODE;
	const struct lnet_libmd *bulk;

	if (spec->options & LNET_MD_BULK_HANDLE) {
		rcu_read_lock();
		bulk = md_find(md->lnet, spec->bulk_handle);
		if (bulk)
			node = bulk->numa_node;
		rcu_read_unlock();
	}
	return node;
}

static int md_describe(struct lnet_libmd *md, const struct lnet_md *spec)
{
	if (!(spec->options & LNET_MD_KIOV))
		md_find_pages(md, spec->start, spec->length);
	else if (md_copy_pages(md, spec->start))
		return -EINVAL;

	if (spec->options & LNET_MD_MAX_SIZE && (spec->max_size < 0 || spec->max_size > md->length))
		return -EINVAL;
	if (!md->attached && md->length > LNET_MTU)
		return -EINVAL;

	md->start = spec->start;
	md->user_ptr = spec->user_ptr;
	md->handler = spec->handler;
	md->options = spec->options;
	md->max_size = spec->max_size;
	md->numa_node = md_numa_node(md, spec);
	return 0;
}

static void md_construct(void *object)
{
	struct lnet_libmd *md = object;

	*md = (struct lnet_libmd){ .unlinking = true, .waiting = LIST_HEAD_INIT(md->waiting) };
	spin_lock_init(&md->lock);
}

static bool md_is_small(bool attached, unsigned int entries)
{
	return !attached && entries <= SMALL_ENTRIES;
}

static struct lnet_libmd *md_alloc(bool attached, unsigned int entries)
{
	struct lnet_libmd *md;

	if (md_is_small(attached, entries))
		return kmem_cache_alloc(small_mds, LNET_GFP_WRITEBACK);
	md = kmalloc(struct_size(md, bvec, entries), LNET_GFP_WRITEBACK);
	if (md)
		md_construct(md);
	return md;
}

static void md_free_now(struct rcu_head *head)
{
	kfree(container_of(head, struct lnet_libmd, rcu));
}

/* Not kfree_rcu(), which takes seconds and a worker: with no other memory, the next needs this. */
void lnet_md_put(struct lnet_libmd *md)
{
	if (!refcount_dec_and_test(&md->ref))
		return;
	if (md_is_small(md->attached, md->nr_bvec))
		kmem_cache_free(small_mds, md);
	else
		call_rcu(&md->rcu, md_free_now);
}

static void md_publish(struct lnet_libmd *md, const struct lnet_md *spec, struct lnet_me *me)
{
	spin_lock(&md->lock);
	md->me = me;
	md->unlinking = md->aborted = md->handling = md->contended = false;
	md->threshold = spec->threshold;
	md->offset = 0;
	spin_unlock(&md->lock);
}

struct lnet_libmd *lnet_md_create(struct lnet *lnet, const struct lnet_md *spec,
				  enum lnet_unlink unlink, struct lnet_me *me)
{
	int entries = md_count_entries(spec);
	struct lnet_libmd *md;
	int error, cpu;

	if (entries < 0 || (spec->length && !spec->start))
		return ERR_PTR(-EINVAL);
	md = md_alloc(me, entries);
	if (!md)
		return ERR_PTR(-ENOMEM);
	WRITE_ONCE(md->lnet, lnet);
	refcount_set(&md->ref, 1);
	md->attached = me;
	md->auto_unlink = unlink == LNET_UNLINK;
	md->nr_bvec = entries;
	md->length = 0;

	cpu = get_cpu();
	WRITE_ONCE(md->cookie,
		   this_cpu_inc_return(cookies_made) * roundup_pow_of_two(NR_CPUS) + cpu);
	put_cpu();

	error = md_describe(md, spec);
	if (!error)
		error = rhashtable_insert_fast(table_of(lnet, md->cookie), &md->hash, md_table);
	if (error) {
		lnet_md_put(md);
		return ERR_PTR(error == -EINVAL ? error : -ENOMEM);
	}
	md_publish(md, spec, me);
	return md;
}

int lnet_md_bind(struct lnet *lnet, const struct lnet_md *spec, enum lnet_unlink unlink,
		 struct lnet_handle_md *handle)
{
	struct lnet_libmd *md;

	if (spec->options & (LNET_MD_OP_PUT | LNET_MD_OP_GET))
		return -EINVAL;
	md = lnet_md_create(lnet, spec, unlink, NULL);
	if (IS_ERR(md))
		return PTR_ERR(md);
	handle->cookie = md->cookie;
	return 0;
}
EXPORT_SYMBOL(lnet_md_bind);

static bool md_is_spent(const struct lnet_libmd *md)
{
	lockdep_assert_held(&md->lock);
	return !md->threshold ||
	       (md->options & LNET_MD_MAX_SIZE && md->offset + md->max_size > md->length);
}

static void md_begin(struct lnet_libmd *md)
{
	md->busy++;
	if (md->threshold > 0)
		md->threshold--;
	if (md->auto_unlink && md_is_spent(md))
		md->unlinking = true;
}

static void md_cancel_waiting(struct lnet_libmd *md)
{
	struct lnet_operation *op;

	lockdep_assert_held(&md->lock);
	list_for_each_entry(op, &md->waiting, node)
		lnet_hooks.unlinked(op);
}

/* Delivers the last event. Nothing can begin on @md any more, and no handler is running. */
static void md_retire(struct lnet_libmd *md, struct lnet_event *event)
{
	rhashtable_remove_fast(table_of(md->lnet, md->cookie), &md->hash, md_table);
	event->unlinked = 1;
	if (md->handler)
		md->handler(event);
	lnet_md_put(md);
}

static void md_sign_event(const struct lnet_libmd *md, struct lnet_event *event)
{
	event->md_handle.cookie = md->cookie;
	event->md_start = md->start;
	event->md_user_ptr = md->user_ptr;
	event->md_options = md->options;
}

static noinline void md_retire_idle(struct lnet_libmd *md)
{
	struct lnet_event event = { .type = LNET_EVENT_UNLINK };

	md_sign_event(md, &event);
	md_retire(md, &event);
}

void lnet_md_event(struct lnet_libmd *md, struct lnet_event *event)
{
	bool last, contended;

	/* Only as a check: yielding to whoever an event woke would break up a batch. */
	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_sleep();
	md_sign_event(md, event);

	spin_lock(&md->lock);
	while (md->handling) {
		md->contended = true;
		spin_unlock(&md->lock);
		wait_var_event(md, !READ_ONCE(md->handling) || !READ_ONCE(md->contended));
		spin_lock(&md->lock);
	}
	last = !--md->busy && md->unlinking;
	if (last)
		md_cancel_waiting(md);
	md->handling = true;
	if (md->aborted && !event->status)
		event->status = -ETIMEDOUT;
	spin_unlock(&md->lock);

	if (last) {
		md_retire(md, event);
		return;
	}
	if (md->handler)
		md->handler(event);

	/* Whoever unlinked it meanwhile, the handler included, has left the last event to us. */
	spin_lock(&md->lock);
	last = !md->busy && md->unlinking;
	contended = md->contended;
	WRITE_ONCE(md->contended, false);
	WRITE_ONCE(md->handling, last);
	spin_unlock(&md->lock);

	if (contended) {
		smp_mb(); /* wake_up_var() must see the waiter, or the waiter our stores */
		wake_up_var(md);
	}
	if (last)
		md_retire_idle(md);
}
LNET_EXPORT_FOR_TESTS(lnet_md_event);

/* True if the caller must deliver the last event. Does not sleep. */
static bool md_abort_and_unlock(struct lnet_libmd *md, int *error)
{
	bool idle;

	__acquire(&md->lock);
	if (md->me)
		lnet_me_detach(md);
	*error = md->unlinking && !md->busy ? -ENOENT : 0;
	idle = !md->unlinking && !md->busy && !md->handling;
	md->unlinking = md->aborted = true;
	md_cancel_waiting(md);
	spin_unlock(&md->lock);
	return idle;
}

/* The same, unless a walk has strayed to one that another instance has reused. */
static bool md_abort_if_of(struct lnet_libmd *md, const struct lnet *lnet)
{
	int error;

	spin_lock(&md->lock);
	if (READ_ONCE(md->lnet) != lnet) {
		spin_unlock(&md->lock);
		return false;
	}
	__release(&md->lock);
	return md_abort_and_unlock(md, &error);
}

void lnet_md_abort(struct lnet_libmd *md)
{
	if (md_abort_if_of(md, md->lnet))
		md_retire_idle(md);
}

int lnet_md_unlink(struct lnet *lnet, struct lnet_handle_md handle)
{
	struct lnet_libmd *md;
	int error = -ENOENT;
	bool idle;

	rcu_read_lock();
	md = md_find_and_lock(lnet, handle);
	idle = md && md_abort_and_unlock(md, &error);
	rcu_read_unlock();
	if (idle)
		md_retire_idle(md);
	return error;
}
EXPORT_SYMBOL(lnet_md_unlink);

static void md_enlist_locked(struct lnet_libmd *md, struct lnet_operation *op)
{
	lockdep_assert_held(&md->lock);
	refcount_inc(&md->ref);
	list_add_tail(&op->node, &md->waiting);
}

void lnet_md_enlist(struct lnet_operation *op)
{
	struct lnet_libmd *md = op->md;

	spin_lock(&md->lock);
	md_enlist_locked(md, op);
	if (md->aborted)
		lnet_hooks.unlinked(op);
	spin_unlock(&md->lock);
}

/* The caller inherits a reference to the descriptor. */
void lnet_md_delist(struct lnet_libmd *md, struct lnet_operation *op)
{
	spin_lock(&md->lock);
	list_del(&op->node);
	spin_unlock(&md->lock);
}

int lnet_md_begin_send(struct lnet *lnet, struct lnet_operation *op, struct lnet_handle_md handle)
{
	struct lnet_libmd *md;

	rcu_read_lock();
	md = md_find_and_lock(lnet, handle);
	if (md) {
		__acquire(&md->lock);
		if (!md->unlinking && !md->attached && md->threshold) {
			md_begin(md);
			md_enlist_locked(md, op);
			op->md = md;
			op->length = md->length;
		}
		spin_unlock(&md->lock);
	}
	rcu_read_unlock();
	return op->md ? 0 : -ENOENT;
}

bool lnet_md_begin_response(struct lnet_libmd *md, unsigned int length)
{
	bool accepted;

	if (length > md->length && !(md->options & LNET_MD_TRUNCATE))
		return false;
	spin_lock(&md->lock);
	accepted = !md->unlinking && md->threshold;
	if (accepted)
		md_begin(md);
	spin_unlock(&md->lock);
	return accepted;
}

enum lnet_match lnet_md_begin_match(struct lnet_libmd *md, const struct lnet_hdr *hdr,
				    struct lnet_operation *op)
{
	unsigned int wanted = hdr->type == LNET_MSG_PUT ? hdr->payload_length : hdr->length;
	enum lnet_match result = LNET_MATCH_NONE;
	unsigned int offset, room;

	spin_lock(&md->lock);
	if (md->unlinking || md_is_spent(md))
		goto unlock;

	result = LNET_MATCH_DROP;
	offset = md->options & LNET_MD_MANAGE_REMOTE ? hdr->offset : md->offset;
	if (offset > md->length)
		goto unlock;
	room = min(md->length - offset, LNET_MTU);
	if (md->options & LNET_MD_MAX_SIZE)
		room = min(room, md->max_size);
	if (wanted > room && !(md->options & LNET_MD_TRUNCATE))
		goto unlock;

	result = LNET_MATCH_OK;
	op->md = md;
	op->offset = offset;
	op->length = min(wanted, room);
	md->offset = offset + op->length;
	md_begin(md);
	if (md->unlinking)
		lnet_me_detach(md);
unlock:
	spin_unlock(&md->lock);
	return result;
}

int lnet_mds_create(struct lnet *lnet)
{
	unsigned int count = min_t(unsigned int, roundup_pow_of_two(nr_cpu_ids), TABLES_MAX);
	struct lnet_mds *mds =
		lnet_alloc(lnet, GFP_KERNEL, kvzalloc, struct_size(mds, table, count));

	if (!mds)
		return -ENOMEM;
	lnet->mds = mds;
	for (; mds->count < count; mds->count++)
		if (rhashtable_init(&mds->table[mds->count].by_cookie, &md_table))
			return -ENOMEM;
	return 0;
}

static void unlink_table(struct lnet *lnet, struct rhashtable *table)
{
	struct rhashtable_iter walk;
	struct lnet_libmd *md;

	rhashtable_walk_enter(table, &walk);
	rhashtable_walk_start(&walk);
	while ((md = rhashtable_walk_next(&walk))) {
		if (IS_ERR(md) || !md_abort_if_of(md, lnet))
			continue;
		rhashtable_walk_stop(&walk);
		md_retire_idle(md);
		rhashtable_walk_start(&walk);
	}
	rhashtable_walk_stop(&walk);
	rhashtable_walk_exit(&walk);
}

void lnet_mds_unlink_all(struct lnet *lnet)
{
	for (unsigned int i = 0; i < lnet->mds->count; i++)
		unlink_table(lnet, &lnet->mds->table[i].by_cookie);
}

static bool table_names_handler(struct rhashtable *table, lnet_handler_t handler)
{
	const struct lnet_libmd *md;
	struct rhashtable_iter walk;
	bool found = false;

	rhashtable_walk_enter(table, &walk);
	rhashtable_walk_start(&walk);
	while (!found && (md = rhashtable_walk_next(&walk)))
		found = !IS_ERR(md) && md->handler == handler;
	rhashtable_walk_stop(&walk);
	rhashtable_walk_exit(&walk);
	return found;
}

bool lnet_mds_name_handler(struct lnet *lnet, lnet_handler_t handler)
{
	for (unsigned int i = 0; i < lnet->mds->count; i++)
		if (table_names_handler(&lnet->mds->table[i].by_cookie, handler))
			return true;
	return false;
}

static bool has_descriptors(const struct lnet_mds *mds)
{
	for (unsigned int i = 0; i < mds->count; i++)
		if (atomic_read(&mds->table[i].by_cookie.nelems))
			return true;
	return false;
}

void lnet_mds_destroy(struct lnet *lnet)
{
	struct lnet_mds *mds = lnet->mds;

	if (!mds)
		return;
	/* A walk can miss entries while others leave. */
	while (has_descriptors(mds)) {
		lnet_mds_unlink_all(lnet);
		cond_resched();
	}
	for (unsigned int i = 0; i < mds->count; i++)
		rhashtable_destroy(&mds->table[i].by_cookie);
	kvfree(mds);
}

int lnet_md_cache_init(void)
{
	small_mds = kmem_cache_create(
		"lnet_md", sizeof(struct lnet_libmd) + SMALL_ENTRIES * sizeof(struct bio_vec), 0,
		SLAB_HWCACHE_ALIGN | SLAB_TYPESAFE_BY_RCU, md_construct);
	return small_mds ? 0 : -ENOMEM;
}

void lnet_md_cache_exit(void)
{
	kmem_cache_destroy(small_mds);
}
