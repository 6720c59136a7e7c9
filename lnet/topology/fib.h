/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's IP routes and rules. Modules can change them only as `ip` does, by rtnetlink. */
#ifndef LNET_TOPOLOGY_FIB_H
#define LNET_TOPOLOGY_FIB_H

#include <linux/net.h>
#include <linux/workqueue.h>
#include <lnet/logic/rails.h>

#define LNET_FIB_ENTRIES_MAX 65536

/* One thread at a time uses it, which must have CAP_NET_ADMIN. */
struct lnet_fib {
	struct socket *requests, *news;
	void *buffer;
};

/* One of LNet's. With no device, it leaves the choice to later rules. */
struct lnet_fib_route {
	u32 table;
	struct lnet_host_route is;
};

/* One of LNet's. A port of 0 is any, and with neither it is not only for TCP. */
struct lnet_fib_rule {
	struct lnet_ip source;
	u32 table;
	u16 source_port, port;
};

/* A growing array. Zeroed, it is empty; kvfree() its items. */
struct lnet_fib_list {
	void *items;
	unsigned int count, room;
};

/* -E2BIG beyond LNET_FIB_ENTRIES_MAX. */
int lnet_fib_list_add(struct lnet_fib_list *list, const void *item, size_t size);

/* Until it is closed, @on_news is called in any context when links, routes or rules change. */
int lnet_fib_open(struct lnet_fib *fib, struct net *ns, void (*on_news)(struct sock *sk),
		  void *owner);
void lnet_fib_close(struct lnet_fib *fib);
/* Whether anybody else has changed anything since the last call. */
bool lnet_fib_take_news(struct lnet_fib *fib);

/* @host gets the main table's struct lnet_host_route, and may be NULL. */
int lnet_fib_read_routes(struct lnet_fib *fib, u8 family, struct lnet_fib_list *host,
			 struct lnet_fib_list *ours);
int lnet_fib_read_rules(struct lnet_fib *fib, u8 family, struct lnet_fib_list *ours);
/* Adding a route replaces its table's for that prefix. */
int lnet_fib_change_route(struct lnet_fib *fib, u8 family, const struct lnet_fib_route *route,
			  bool add);
int lnet_fib_change_rule(struct lnet_fib *fib, u8 family, const struct lnet_fib_rule *rule,
			 bool add);

#endif
