/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between the core and a network driver.
 *
 * A path is one local interface and one neighbour's NID, however many connections serve it.
 * Unless a comment says otherwise, calls in both directions are made in process context, may
 * sleep, and are made with no lock held (a socket's included) that sending might need.
 */
#ifndef LNET_DRIVER_H
#define LNET_DRIVER_H

#include <linux/bvec.h>
#include <linux/cpumask.h>
#include <linux/hash.h>
#include <linux/if.h>
#include <linux/jhash.h>
#include <linux/limits.h>
#include <linux/module.h>
#include <linux/netlink.h>
#include <linux/stringify.h>
#include <linux/uio.h>
#include <lnet/charge.h>
#include <lnet/clock.h>
#include <lnet/kernel.h>
#include <lnet/logic/header.h>
#include <lnet/logic/nid.h>
#include <lnet/logic/path.h>
#include <lnet/option_list.h>

/*
 * For what a message cannot go without. Dirty pages are written back this way, so it may use half
 * of the memory that the kernel keeps in reserve.
 */
#define LNET_GFP_WRITEBACK (GFP_NOIO | __GFP_HIGH)

#define LNET_UNSET S32_MIN
#define LNET_DRIVER_OPTIONS_MAX 16
#define LNET_DRIVER_COUNTERS_MAX 16

struct lnet_tunables {
	s32 peer_timeout;
	s32 peer_credits;
	s32 peer_buffer_credits;
	s32 credits;
};

/* A local interface. The core finds its device and address, and watches its link. */
struct lnet_iface {
	struct lnet_nid nid; /* holds the IPv4 or IPv6 address */
	struct net *ns; /* not referenced: the interface is stopped before it goes */
	struct mem_cgroup *memcg; /* for lnet_charged() */
	char name[IFNAMSIZ];
	int ifindex; /* READ_ONCE(): changes when the device comes back */
	int numa_node; /* these two are set by lnet_iface_place() */
	struct cpumask cpus; /* where its work belongs; never empty */
	int last_cpu; /* a race on it does no harm */
	u64 incarnation; /* wall-clock nanoseconds at the start */
	/* start() gives its defaults to those that are LNET_UNSET. */
	struct lnet_tunables tunables;
	s32 options[LNET_DRIVER_OPTIONS_MAX]; /* READ_ONCE() the LNET_OPTION_LIVE ones */
	atomic_long_t counters[LNET_DRIVER_COUNTERS_MAX];
	void *priv;
};

enum lnet_xfer_flag {
	/* Sending: dial even while backing off. */
	LNET_XFER_PROBE = BIT(0),
	/* Sending: complete only once the neighbour's transport has acknowledged it. */
	LNET_XFER_RECEIPT = BIT(1),
	/* Sending: may pass ordinary transfers that have not begun. */
	LNET_XFER_EXPEDITED = BIT(2),
	/*
	 * Sending a GET: the payload fields describe the sink, and the driver may fill it itself
	 * and call lnet_tx_fetched(). Receiving: such a GET. Its payload fields are the data to
	 * return, and no REPLY follows.
	 */
	LNET_XFER_FETCH = BIT(3),
	/* Receiving: nothing wants this message. Its length is then 0. */
	LNET_XFER_UNWANTED = BIT(4),
	/*
	 * Sending, with LNET_XFER_EXPEDITED: the neighbour runs this implementation, so send it on the
	 * path's reserved connection, which carries nothing else and has its own type of service.
	 * The first such transfer dials it, if the interface was given that type of service. Until
	 * it is open, or if it is refused, use the others.
	 */
	LNET_XFER_RESERVED = BIT(5),
	/*
	 * Receiving: the neighbour writes the payload itself, and could leave some of it out
	 * unnoticed. A buffer of the core's then holds nothing that came from another.
	 */
	LNET_XFER_UNCOUNTED = BIT(6),
	/* Sending: somebody waits for it, so keep it out of a queue of large transfers. */
	LNET_XFER_SMALL = BIT(7),
	/*
	 * Sending a confirmation: another message is likely to follow. The driver may keep its header
	 * for up to LNET_COMPANY_MS, to share that one's packet, and then calls lnet_ack_waited().
	 */
	LNET_XFER_UNHURRIED = BIT(8),
	/* Sending: the core may want to repeat it elsewhere, so copy it rather than keep its pages. */
	LNET_XFER_COPY = BIT(9),
};

/* One message on one hop. */
struct lnet_xfer {
	struct lnet_hdr hdr;
	struct lnet_iface *iface;
	struct lnet_processid hop; /* the neighbour it goes to or came from */
	unsigned int flags;
	/*
	 * @length bytes, from @offset into @bvec. An entry may span pages, and may be slab memory.
	 * A sender sends hdr.payload_length bytes; a receiver discards what exceeds @length.
	 */
	const struct bio_vec *bvec;
	unsigned int nr_bvec, offset, length;
	u64 deadline_ms; /* fail it if it has not begun to leave by then */
	/* The driver sets these before it reports a failure. */
	int error;
	enum lnet_failure failure;
	bool in_doubt; /* the neighbour may have received all of it */
	void *cookie; /* as given to lnet_rx_begin() */
	u64 priv[39]; /* the driver's; not initialised */
};

static inline void lnet_xfer_iter(const struct lnet_xfer *xfer, struct iov_iter *iter,
				  unsigned int direction)
{
	iov_iter_bvec(iter, direction, xfer->bvec, xfer->nr_bvec, xfer->offset + xfer->length);
	if (xfer->offset)
		iov_iter_advance(iter, xfer->offset);
}

/* Copies the first @size bytes, which are more than none. */
static inline void lnet_xfer_read(const struct lnet_xfer *xfer, void *to, unsigned int size)
{
	struct iov_iter iter __uninitialized;

	lnet_xfer_iter(xfer, &iter, ITER_SOURCE);
	WARN_ON_ONCE(_copy_from_iter(to, size, &iter) != size);
}

static inline u32 lnet_nid_hash(const struct lnet_nid *nid, u32 seed)
{
	u64 word;

	if (unlikely(nid->size))
		return jhash(nid, sizeof(*nid), seed);
	/* A message needs several of these, and jhash takes four times as long. */
	memcpy(&word, nid, sizeof(word));
	word = (word ^ seed) * GOLDEN_RATIO_64;
	return ((word ^ word >> 32 ^ seed) * GOLDEN_RATIO_64) >> 32;
}

static inline bool lnet_nid_same_address(const struct lnet_nid *a, const struct lnet_nid *b)
{
	return a->size == b->size && !memcmp(a->addr, b->addr, sizeof(a->addr));
}

static inline void lnet_xfer_fail(struct lnet_xfer *xfer, int error, enum lnet_failure failure,
				  bool in_doubt)
{
	xfer->error = error;
	xfer->failure = failure;
	xfer->in_doubt = in_doubt;
}

enum lnet_tx_status {
	LNET_TX_PENDING, /* lnet_tx_done() follows, perhaps already on another CPU */
	LNET_TX_FINISHED, /* sent, or failed if xfer->error is set: no call follows */
};

/* An open connection, as `lctl conn_list` shows it. A driver leaves at 0 what it does not have. */
struct lnet_connection {
	struct lnet_processid neighbour;
	struct lnet_nid address; /* of the far end; its net is ignored */
	u16 port;
	u8 use; /* as in TCP's hello */
	bool nagle;
	u32 mtu, send_buffer, receive_buffer;
};

typedef void (*lnet_connection_visitor_t)(void *context, const struct lnet_connection *connection);

/* Of the connections that are open to one neighbour. */
struct lnet_packets {
	u32 size; /* the largest, with its IP header */
	u32 least_us; /* their shortest recent round trip, or 0 */
	u64 sent, resent;
};

struct lnet_driver {
	struct module *owner;
	u8 type;
	bool large_nids;
	bool small_nids_first; /* even on a node that was configured for large ones */
	bool dials_itself; /* it takes pings of the node's own NIDs, which so test its listener */
	/* Names for iface->options and iface->counters, in the order to show them. */
	const struct lnet_driver_option *options;
	const char *const *counters;
	unsigned int nr_options, nr_counters;

	int (*start)(struct lnet_iface *iface, struct netlink_ext_ack *extack);
	/*
	 * Close everything, fail what is held, and refuse what send() is given from now on.
	 * release() follows when every transfer has ended; after it, no call may reach the core.
	 */
	void (*stop)(struct lnet_iface *iface);
	void (*release)(struct lnet_iface *iface);
	/* Seconds that a path may go without progress; 0 for lnet_iface_default_timeout(). */
	unsigned int (*timeout)(const struct lnet_iface *iface);
	/* Optional: the same for an interface that was given no `timeout` option. */
	unsigned int (*default_timeout)(void);
	/* Whether it was told to skip_mr_route_setup. It may be asked before start(). */
	bool (*leaves_routing_alone)(const struct lnet_iface *iface);

	/* Never waits for the network, and reports no other transfer from inside the call. */
	enum lnet_tx_status (*send)(struct lnet_xfer *xfer);
	/* A paused transfer may go on. May precede lnet_rx_begin()'s return; only schedules work. */
	void (*rx_resume)(struct lnet_xfer *xfer);
	/* A response is overdue: if the path is connected, make it prove that it works. */
	void (*probe)(struct lnet_iface *iface, const struct lnet_nid *hop);
	/* Give the path up as after lnet_path_silent(), but with no backoff. Only schedules work. */
	void (*reset)(struct lnet_iface *iface, const struct lnet_nid *hop);
	/* Optional. A neighbour's connections come together, and @visit does not sleep. */
	void (*visit_connections)(struct lnet_iface *iface, lnet_connection_visitor_t visit,
				  void *context);
	/* Optional. Adds to @packets. */
	void (*count_packets)(struct lnet_iface *iface, const struct lnet_nid *hop,
			      struct lnet_packets *packets);

	struct list_head node; /* the core's */
};

/* Lets the core load the driver of a net type on demand. */
#define MODULE_ALIAS_LNET_DRIVER(type) MODULE_ALIAS("lnet-driver-" __stringify(type))

int lnet_driver_register(struct lnet_driver *driver);
void lnet_driver_unregister(struct lnet_driver *driver);

#define LNET_COMPANY_MS 20
/* Notes in an unhurried confirmation how long it was kept, which is no delay of its path. */
void lnet_ack_waited(struct lnet_hdr *ack, u32 us);

/* Optional, before lnet_tx_done(): it has left this node, and no longer needs its credits. */
void lnet_tx_left(struct lnet_xfer *xfer);
/* The same from within its own send(). What waited for those credits goes once that has returned. */
void lnet_tx_left_at_once(struct lnet_xfer *xfer);
/* Its pages are free: it was sent, or it failed if xfer->error is set. */
void lnet_tx_done(struct lnet_xfer *xfer);
/* In place of lnet_tx_done(), for an LNET_XFER_FETCH whose sink now holds @length bytes. */
void lnet_tx_fetched(struct lnet_xfer *xfer, unsigned int length);
/*
 * The core wants it back: if it has not begun, fail it as abandoned, with -ECANCELED. Any context.
 * Ask as it is given to a connection, which may have reached another node than it was meant for.
 */
bool lnet_tx_cancelled(const struct lnet_xfer *xfer);

enum lnet_rx_status {
	LNET_RX_READY, /* move the payload, then call lnet_rx_done() */
	LNET_RX_PAUSED, /* the same, after exactly one rx_resume() */
	LNET_RX_REFUSED, /* a protocol error, or the interface is stopping: close the connection */
};

/*
 * A header has arrived. @flags may be LNET_XFER_FETCH or LNET_XFER_UNCOUNTED. *@xfer is set before
 * any rx_resume().
 */
enum lnet_rx_status lnet_rx_begin(struct lnet_iface *iface, const struct lnet_hdr *hdr,
				  const struct lnet_processid *hop, unsigned int flags,
				  void *cookie, struct lnet_xfer **xfer);
/* The payload has arrived, or xfer->error is set and nothing can write to the pages any more. */
void lnet_rx_done(struct lnet_xfer *xfer);
/*
 * For a driver that can stop writing to the pages without closing its connection. Call again and
 * again while a payload has stood still for LNET_RX_STALL_MS, and once if it moves on. True if
 * another copy waits to take its place: fail this one as abandoned, and read past the rest.
 */
#define LNET_RX_STALL_MS 250 /* longer than TCP takes to replace one lost packet */
bool lnet_rx_stalled(struct lnet_xfer *xfer, bool stalled);
/* A paused transfer's connection has closed: bring its rx_resume() forward. */
void lnet_rx_abandon(struct lnet_xfer *xfer);

/*
 * Call once a path has had something to deliver (SILENT), or a connection to make (DIALLING), for
 * LNET_SILENCE_MS and four round trips without any sign of life; or once one of its connections
 * has retransmitted in vain (STALLED). Call again as lnet_silence_step() says while that lasts,
 * and keep asking the path for a sign. True means that it has been condemned: abort the
 * connections, fail their transfers as LNET_FAIL_ABANDONED, do the same at once to those sent
 * while backing off, and call lnet_path_broken().
 */
#define LNET_SILENCE_MS 40
#define LNET_SILENCE_TICK_MS 20
bool lnet_path_silent(struct lnet_iface *iface, const struct lnet_nid *hop,
		      enum lnet_path_cause cause, u64 silent_us);

/* False if an administrator has asked that connections get their whole timeout. */
bool lnet_iface_fails_over(const struct lnet_iface *iface);

/* Whether what a closing leaves in doubt can be sent to @hop again. */
bool lnet_neighbour_confirms(const struct lnet_iface *iface, const struct lnet_nid *hop);

/*
 * The path's connections have closed, or could not be made, so what had left on them is in doubt.
 * Call it after failing their transfers, and before sending on new connections.
 */
void lnet_path_broken(struct lnet_iface *iface, const struct lnet_nid *hop);
/* May a connection from @address, whose net is ignored, call itself @nid? Does not sleep. */
bool lnet_neighbour_may_claim(const struct lnet_iface *iface, const struct lnet_nid *address,
			      const struct lnet_nid *nid);
/* A connection to @nid has that NID's own address at its far end. */
void lnet_neighbour_met(const struct lnet_iface *iface, const struct lnet_nid *nid);
/* The path has connected, perhaps to another node than before. Call it before sending on it. */
void lnet_path_up(struct lnet_iface *iface, const struct lnet_nid *hop);

/* Its device is on @node. The core has said that of the net device; start() may know better. */
void lnet_iface_place(struct lnet_iface *iface, int node);
/* Its CPUs in turn, to give a connection a home. */
int lnet_iface_next_cpu(struct lnet_iface *iface);

static inline int lnet_iface_cpu_after(const struct lnet_iface *iface, int cpu)
{
	cpu = cpumask_next(cpu, &iface->cpus);
	return cpu < nr_cpu_ids ? cpu : cpumask_first(&iface->cpus);
}

/* For queue_work_on(): this CPU, which is the quickest, unless it is not one of the interface's. */
static inline int lnet_iface_cpu_or(const struct lnet_iface *iface, int home)
{
	const int cpu = raw_smp_processor_id();

	return cpumask_test_cpu(cpu, &iface->cpus) ? cpu : home;
}

/* A port or device failed or recovered in a way that the net device does not show. Any context. */
void lnet_iface_set_fault(struct lnet_iface *iface, bool failed);
unsigned int lnet_iface_default_timeout(const struct lnet_iface *iface);

/* The accept* parameters, which sites set on lnet.ko. */
struct lnet_accept_params {
	enum {
		LNET_ACCEPT_SECURE,
		LNET_ACCEPT_ALL,
		LNET_ACCEPT_NONE
	} mode;
	u16 port, bulk_port;
	unsigned int backlog, timeout;
};

void lnet_accept_params(struct lnet_accept_params *params);

#endif
