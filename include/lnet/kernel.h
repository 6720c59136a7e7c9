/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs among kernels. It gives an older one what a current one has, so that the rest of
 * the code need not ask. lnet/probes.mk finds out what is lacking.
 */
#ifndef LNET_KERNEL_H
#define LNET_KERNEL_H

#include <linux/bvec.h>
#include <linux/compiler.h>
#include <linux/socket.h>
#include <linux/uio.h>

#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized __attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

/* Memory */

#ifndef ITER_SOURCE
#define ITER_SOURCE WRITE
#define ITER_DEST READ
#endif

#ifdef KERNEL_LACKS_kunmap_local
#define kmap_local_page kmap_atomic
#define kunmap_local kunmap_atomic
#endif

#ifdef KERNEL_LACKS_bvec_kmap_local
#define bvec_kmap_local(bvec) (kmap_local_page((bvec)->bv_page) + (bvec)->bv_offset)
#endif

/* Without that export, only a task can be told whom to charge. */
#if defined(KERNEL_LACKS_int_active_memcg) && defined(CONFIG_MEMCG)
#include <linux/sched/mm.h>

#define set_active_memcg(memcg)                                       \
	({                                                            \
		struct mem_cgroup *previous_ = current->active_memcg; \
		current->active_memcg = (memcg);                      \
		previous_;                                            \
	})
#endif

/* Timers and work */

#ifdef KERNEL_LACKS_timer_delete_sync
#define timer_delete_sync del_timer_sync
#endif

#ifdef KERNEL_LACKS_hrtimer_setup
#define hrtimer_setup(timer, callback, clock, mode) \
	do {                                        \
		hrtimer_init(timer, clock, mode);   \
		(timer)->function = (callback);     \
	} while (0)
#endif

#ifdef KERNEL_LACKS_system_dfl_wq
#define system_dfl_wq system_unbound_wq
#endif

#ifdef KERNEL_LACKS_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/* Trees. These two came together. */

#ifdef KERNEL_LACKS_rb_add_cached
#include <linux/rbtree.h>

static inline struct rb_node *rb_add_cached(struct rb_node *node, struct rb_root_cached *tree,
					    bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **place = &tree->rb_root.rb_node, *above = NULL;
	bool first = !tree->rb_leftmost || less(node, tree->rb_leftmost);

	while (*place) {
		above = *place;
		place = less(node, above) ? &above->rb_left : &above->rb_right;
	}
	rb_link_node(node, above, place);
	rb_insert_color_cached(node, tree, first);
	return first ? node : NULL;
}

static inline struct rb_node *rb_find_add(struct rb_node *node, struct rb_root *tree,
					  int (*compare)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **place = &tree->rb_node, *above = NULL;

	while (*place) {
		int order = compare(node, *place);

		if (!order)
			return *place;
		above = *place;
		place = order < 0 ? &above->rb_left : &above->rb_right;
	}
	rb_link_node(node, above, place);
	rb_insert_color(node, tree);
	return NULL;
}
#endif

/* Netlink */

#ifdef KERNEL_LACKS_nla_strscpy
#define nla_strscpy(to, attribute, size)                             \
	({                                                           \
		size_t whole_ = nla_strlcpy(to, attribute, size);    \
		whole_ < (size) ? (ssize_t)whole_ : (ssize_t)-E2BIG; \
	})
#endif

#ifdef KERNEL_LACKS_NL_SET_ERR_ATTR_MISS
#define NL_SET_ERR_ATTR_MISS(extack, nest, type) \
	NL_SET_ERR_MSG(extack, "a required attribute is missing")
#endif

#ifdef KERNEL_LACKS_GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type)                                   \
	({                                                                \
		if (!(info)->attrs[type])                                 \
			NL_SET_ERR_ATTR_MISS((info)->extack, NULL, type); \
		!(info)->attrs[type];                                     \
	})
#endif

/* In a struct genl_family: the commands below @command have no policy, and take any attributes. */
#ifdef KERNEL_LACKS_resv_start_op
#define LNET_GENL_LAX_BELOW(command)
#else
#define LNET_GENL_LAX_BELOW(command) .resv_start_op = (command),
#endif

/* Sockets */

#ifdef KERNEL_LACKS_sa_data
#define sockaddr_unsized sockaddr
#endif

/* Kernels that still have this call lack some of the helpers that replaced it. */
#ifdef KERNEL_HAS_kernel_setsockopt
#include <net/ip.h>
#include <net/tcp.h>

#define lnet_sk_set_option(sk, level, name, value) \
	kernel_setsockopt((sk)->sk_socket, level, name, (char *)&(int){ value }, sizeof(int))
#define ip_sock_set_freebind(sk) lnet_sk_set_option(sk, SOL_IP, IP_FREEBIND, 1)
#define tcp_sock_set_cork(sk, on) lnet_sk_set_option(sk, SOL_TCP, TCP_CORK, on)
#define tcp_sock_set_keepcnt(sk, count) lnet_sk_set_option(sk, SOL_TCP, TCP_KEEPCNT, count)
#define tcp_sock_set_keepintvl(sk, s) lnet_sk_set_option(sk, SOL_TCP, TCP_KEEPINTVL, s)
/* The option stops at rmem_max. */
#define sock_set_rcvbuf(sk, size)                                                     \
	do {                                                                          \
		lock_sock(sk);                                                        \
		(sk)->sk_userlocks |= SOCK_RCVBUF_LOCK;                               \
		WRITE_ONCE((sk)->sk_rcvbuf,                                           \
			   2 * clamp_t(int, size, SOCK_MIN_RCVBUF / 2, INT_MAX / 2)); \
		release_sock(sk);                                                     \
	} while (0)
#else
#define lnet_sk_set_option(sk, level, name, value)                     \
	(sk)->sk_socket->ops->setsockopt((sk)->sk_socket, level, name, \
					 KERNEL_SOCKPTR(&(int){ value }), sizeof(int))
#endif

/* For walking a route's next hops. */
#ifdef KERNEL_HAS_rtnh_ok
#include <net/nexthop.h>
#else
#include <net/rtnh.h>
#endif

/* Kernels without the field go by sk_allocation, and so never share the task's page. */
#ifdef KERNEL_LACKS_sk_use_task_frag
#define lnet_sk_use_task_frag(sk, use) ((void)(use))
#else
#define lnet_sk_use_task_frag(sk, use) ((sk)->sk_use_task_frag = (use))
#endif

/*
 * tcp_sendmsg_locked() with MSG_SPLICE_PAGES, for whole bio_vecs of a page at most. Some kernels
 * that still have the older call define that flag, and copy all the same.
 */
#ifdef KERNEL_HAS_tcp_sendpage_locked
struct sock;
int tcp_sendpage_locked(struct sock *sk, struct page *page, int offset, size_t size, int flags);

static inline int lnet_tcp_splice_locked(struct sock *sk, struct msghdr *msg, size_t size)
{
	size_t total = 0;

	for (const struct bio_vec *piece = msg->msg_iter.bvec; total < size; piece++) {
		int more = total + piece->bv_len < size ? MSG_MORE | MSG_SENDPAGE_NOTLAST : 0;
		int sent = tcp_sendpage_locked(sk, piece->bv_page, piece->bv_offset, piece->bv_len,
					       msg->msg_flags | more);

		if (sent < 0)
			return total ? (int)total : sent;
		total += sent;
		if (sent < piece->bv_len)
			break;
	}
	return total;
}
#else
#define lnet_tcp_splice_locked(sk, msg, size) \
	((msg)->msg_flags |= MSG_SPLICE_PAGES, tcp_sendmsg_locked(sk, msg, size))
#endif

/* RDMA */

#ifdef KERNEL_LACKS_kernel_cap_flags
#define kernel_cap_flags device_cap_flags
#define IBK_SG_GAPS_REG IB_DEVICE_SG_GAPS_REG
#endif

#endif
