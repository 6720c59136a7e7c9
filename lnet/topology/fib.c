// SPDX-License-Identifier: GPL-2.0
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <linux/sizes.h>
#include <lnet/kernel.h>
#include <net/ipv6.h>
#include <net/netlink.h>
#include <net/sock.h>
#include <uapi/lnet/source_routing.h>

#include "lnet/topology/fib.h"

/* The most that a dump puts in one datagram. */
#define BUFFER_SIZE SZ_32K
#define GROUP(name) BIT(RTNLGRP_##name - 1)
#define NEWS_GROUPS                                                                \
	(GROUP(LINK) | GROUP(IPV4_IFADDR) | GROUP(IPV4_ROUTE) | GROUP(IPV4_RULE) | \
	 GROUP(IPV6_ROUTE) | GROUP(IPV6_RULE))

struct reading {
	u8 family;
	u32 order;
	struct lnet_fib_list *host, *ours;
	int (*take)(struct reading *reading, const struct nlmsghdr *message);
};

int lnet_fib_list_add(struct lnet_fib_list *list, const void *item, size_t size)
{
	if (list->count == list->room) {
		unsigned int room = max(2 * list->room, 16U);
		void *items;

		if (room > LNET_FIB_ENTRIES_MAX)
			return -E2BIG;
		items = kvmalloc_array(room, size, GFP_KERNEL);
		if (!items)
			return -ENOMEM;
		if (list->count)
			memcpy(items, list->items, list->count * size);
		kvfree(list->items);
		list->items = items;
		list->room = room;
	}
	memcpy(list->items + list->count++ * size, item, size);
	return 0;
}

static int open_socket(struct socket **sock, struct net *ns, u32 groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };

	return sock_create_kern(ns, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE, sock) ?:
		       kernel_bind(*sock, (struct sockaddr_unsized *)&address, sizeof(address));
}

int lnet_fib_open(struct lnet_fib *fib, struct net *ns, void (*on_news)(struct sock *sk),
		  void *owner)
{
	int error = -ENOMEM;

	fib->buffer = kvmalloc(BUFFER_SIZE, GFP_KERNEL);
	if (fib->buffer)
		error = open_socket(&fib->requests, ns, 0) ?:
							     open_socket(&fib->news, ns, NEWS_GROUPS);
	if (error) {
		lnet_fib_close(fib);
		return error;
	}
	fib->news->sk->sk_user_data = owner;
	smp_store_release(&fib->news->sk->sk_data_ready, on_news); /* it reads the owner */
	return 0;
}

/* Leaving the groups waits for any broadcast that is under way. */
void lnet_fib_close(struct lnet_fib *fib)
{
	if (fib->news)
		sock_release(fib->news);
	if (fib->requests)
		sock_release(fib->requests);
	kvfree(fib->buffer);
	*fib = (struct lnet_fib){};
}

/* The kernel answers in the sender's own time, so there is never anything to wait for. */
static int receive(struct lnet_fib *fib, struct socket *sock)
{
	struct kvec vec = { fib->buffer, BUFFER_SIZE };
	struct msghdr msg = {};

	return kernel_recvmsg(sock, &msg, &vec, 1, BUFFER_SIZE, MSG_DONTWAIT);
}

bool lnet_fib_take_news(struct lnet_fib *fib)
{
	const struct nlmsghdr *message = fib->buffer;
	struct sockaddr_nl own;
	bool news = false;
	int size;

	kernel_getsockname(fib->requests, (struct sockaddr *)&own);
	while ((size = receive(fib, fib->news)) > 0 || size == -ENOBUFS) {
		news |= size < 0 || message->nlmsg_pid != own.nl_pid;
		cond_resched();
	}
	return news;
}

/* Reads to the end even after an error, or the next request would get the rest. */
static int read_answer(struct lnet_fib *fib, struct reading *reading)
{
	const struct nlmsghdr *message;
	int error = 0, size, rest;

	while ((size = receive(fib, fib->requests)) > 0) {
		nlmsg_for_each_msg(message, fib->buffer, size, rest) {
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				return error ?: min(*(const int *)nlmsg_data(message), 0);
			/* Routes' and rules' headers both begin with the family. */
			if (!error && reading &&
			    *(const u8 *)nlmsg_data(message) == reading->family)
				error = reading->take(reading, message);
		}
		cond_resched();
	}
	return size ?: -EIO;
}

/* With room for any request. */
static struct sk_buff *new_request(int type, int flags, const void *header, size_t size)
{
	struct sk_buff *skb = nlmsg_new(512, GFP_KERNEL);

	if (skb)
		memcpy(nlmsg_data(nlmsg_put(skb, 0, 0, type, size, NLM_F_REQUEST | flags)), header,
		       size);
	return skb;
}

/* Consumes @request. */
static int call(struct lnet_fib *fib, struct sk_buff *request, struct reading *reading)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr msg = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec vec;
	int sent;

	if (!request)
		return -ENOMEM;
	nlmsg_end(request, nlmsg_hdr(request));
	vec = (struct kvec){ request->data, request->len };
	sent = kernel_sendmsg(fib->requests, &msg, &vec, 1, vec.iov_len);
	nlmsg_free(request);
	return sent < 0 ? sent : read_answer(fib, reading);
}

static int dump(struct lnet_fib *fib, int type, struct reading *reading)
{
	const struct rtmsg header = { .rtm_family = reading->family };

	return call(fib, new_request(type, NLM_F_DUMP, &header, sizeof(header)), reading);
}

static int address_size(u8 family)
{
	return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static void read_address(struct lnet_ip *address, const struct nlattr *attr)
{
	*address = (struct lnet_ip){};
	if (attr)
		nla_memcpy(address, attr, sizeof(*address));
}

static void read_hop(struct lnet_host_route *route, int device, unsigned int flags,
		     const struct nlattr *attrs, int size)
{
	const struct nlattr *gateway = nla_find(attrs, size, RTA_GATEWAY);
	bool plain = !nla_find(attrs, size, RTA_VIA) && !nla_find(attrs, size, RTA_ENCAP);

	read_address(&route->gateway, gateway);
	route->has_gateway = gateway;
	route->onlink = flags & RTNH_F_ONLINK;
	route->device = plain ? device : 0;
}

/* Every device has a route to the link-local prefix, which makes none of them siblings. */
static bool can_copy(const struct rtmsg *header, const struct lnet_host_route *route,
		     const struct nlattr *options)
{
	const u8 *first = route->prefix.byte;
	bool link_local = header->rtm_family == AF_INET ? first[0] == 169 && first[1] == 254 :
							  first[0] == 0xfe && first[1] >> 6 == 2;

	return header->rtm_type == RTN_UNICAST && !header->rtm_tos && !header->rtm_src_len &&
	       !link_local && (!options || nla_len(options) <= sizeof(route->options));
}

static int take_hops(struct lnet_fib_list *host, struct lnet_host_route *route,
		     const struct nlattr *hops)
{
	const struct rtnexthop *hop = nla_data(hops);
	int error = 0, rest = nla_len(hops);

	for (; !error && rtnh_ok(hop, rest); hop = rtnh_next(hop, &rest)) {
		read_hop(route, hop->rtnh_ifindex, hop->rtnh_flags, rtnh_attrs(hop),
			 rtnh_attrlen(hop));
		if (!(hop->rtnh_flags & RTNH_F_DEAD))
			error = lnet_fib_list_add(host, route, sizeof(*route));
	}
	return error;
}

static u32 u32_or(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static int take_route(struct reading *reading, const struct nlmsghdr *message)
{
	const struct rtmsg *header = nlmsg_data(message);
	const struct nlattr *attrs = nlmsg_attrdata(message, sizeof(*header));
	const int size = nlmsg_attrlen(message, sizeof(*header));
	const struct nlattr *options = nla_find(attrs, size, RTA_METRICS);
	const struct nlattr *hops = nla_find(attrs, size, RTA_MULTIPATH);
	struct lnet_fib_route route;

	memset(&route, 0, sizeof(route));
	route.table = u32_or(nla_find(attrs, size, RTA_TABLE), header->rtm_table);
	route.is.bits = header->rtm_dst_len;
	read_address(&route.is.prefix, nla_find(attrs, size, RTA_DST));
	if (header->rtm_flags & RTM_F_CLONED)
		return 0;
	if (can_copy(header, &route.is, options)) {
		read_hop(&route.is, u32_or(nla_find(attrs, size, RTA_OIF), 0), header->rtm_flags,
			 attrs, size);
		if (options)
			route.is.options_size =
				nla_memcpy(route.is.options, options, sizeof(route.is.options));
	} else {
		hops = NULL;
	}

	if (header->rtm_protocol == LNET_RTPROT && route.table >= LNET_TABLE_FIRST)
		return lnet_fib_list_add(reading->ours, &route, sizeof(route));
	if (route.table != RT_TABLE_MAIN || !reading->host)
		return 0;
	route.is.metric = u32_or(nla_find(attrs, size, RTA_PRIORITY), 0);
	route.is.order = reading->order++;
	if (hops)
		return take_hops(reading->host, &route.is, hops);
	if (header->rtm_flags & RTNH_F_DEAD)
		return 0;
	return lnet_fib_list_add(reading->host, &route.is, sizeof(route.is));
}

int lnet_fib_read_routes(struct lnet_fib *fib, u8 family, struct lnet_fib_list *host,
			 struct lnet_fib_list *ours)
{
	return dump(fib, RTM_GETROUTE,
		    &(struct reading){ family, .host = host, .ours = ours, .take = take_route });
}

static u16 read_port(const struct nlattr *range)
{
	return range ? ((const struct fib_rule_port_range *)nla_data(range))->start : 0;
}

static int take_rule(struct reading *reading, const struct nlmsghdr *message)
{
	const struct nlattr *attrs = nlmsg_attrdata(message, sizeof(struct fib_rule_hdr));
	const int size = nlmsg_attrlen(message, sizeof(struct fib_rule_hdr));
	const struct nlattr *protocol = nla_find(attrs, size, FRA_PROTOCOL);
	struct lnet_fib_rule rule = {
		.table = u32_or(nla_find(attrs, size, FRA_TABLE), 0),
		.source_port = read_port(nla_find(attrs, size, FRA_SPORT_RANGE)),
		.port = read_port(nla_find(attrs, size, FRA_DPORT_RANGE)),
	};

	if (!protocol || nla_get_u8(protocol) != LNET_RTPROT || rule.table < LNET_TABLE_FIRST)
		return 0;
	read_address(&rule.source, nla_find(attrs, size, FRA_SRC));
	return lnet_fib_list_add(reading->ours, &rule, sizeof(rule));
}

int lnet_fib_read_rules(struct lnet_fib *fib, u8 family, struct lnet_fib_list *ours)
{
	return dump(fib, RTM_GETRULE, &(struct reading){ family, .ours = ours, .take = take_rule });
}

int lnet_fib_change_route(struct lnet_fib *fib, u8 family, const struct lnet_fib_route *route,
			  bool add)
{
	const struct lnet_host_route *is = &route->is;
	struct rtmsg header = {
		.rtm_family = family,
		.rtm_dst_len = is->bits,
		.rtm_protocol = LNET_RTPROT,
		.rtm_scope = RT_SCOPE_NOWHERE,
	};
	struct sk_buff *skb;

	if (add) {
		header.rtm_type = is->device ? RTN_UNICAST : RTN_THROW;
		header.rtm_scope = is->device && !is->has_gateway ? RT_SCOPE_LINK :
								    RT_SCOPE_UNIVERSE;
		header.rtm_flags = is->onlink ? RTNH_F_ONLINK : 0;
	}
	skb = new_request(add ? RTM_NEWROUTE : RTM_DELROUTE,
			  NLM_F_ACK | (add ? NLM_F_CREATE | NLM_F_REPLACE : 0), &header,
			  sizeof(header));
	if (!skb)
		return -ENOMEM;
	nla_put_u32(skb, RTA_TABLE, route->table);
	nla_put(skb, RTA_DST, address_size(family), &is->prefix);
	if (add && is->device)
		nla_put_u32(skb, RTA_OIF, is->device);
	if (add && is->has_gateway)
		nla_put(skb, RTA_GATEWAY, address_size(family), &is->gateway);
	if (add && is->options_size)
		nla_put(skb, RTA_METRICS, is->options_size, is->options);
	return call(fib, skb, NULL);
}

static void put_port(struct sk_buff *skb, int type, u16 port)
{
	const struct fib_rule_port_range range = { port, port };

	if (port)
		nla_put(skb, type, sizeof(range), &range);
}

int lnet_fib_change_rule(struct lnet_fib *fib, u8 family, const struct lnet_fib_rule *rule,
			 bool add)
{
	const struct fib_rule_hdr header = {
		.family = family,
		.src_len = 8 * address_size(family),
		.action = FR_ACT_TO_TBL,
	};
	struct sk_buff *skb = new_request(add ? RTM_NEWRULE : RTM_DELRULE,
					  NLM_F_ACK | (add ? NLM_F_CREATE : 0), &header,
					  sizeof(header));
	bool own = rule->source_port || rule->port;

	if (!skb)
		return -ENOMEM;
	nla_put_u8(skb, FRA_PROTOCOL, LNET_RTPROT);
	nla_put_u32(skb, FRA_PRIORITY, own ? LNET_RULE_PRIORITY_OWN : LNET_RULE_PRIORITY_ANY);
	nla_put_u32(skb, FRA_TABLE, rule->table);
	nla_put(skb, FRA_SRC, address_size(family), &rule->source);
	if (own)
		nla_put_u8(skb, FRA_IP_PROTO, IPPROTO_TCP);
	put_port(skb, FRA_SPORT_RANGE, rule->source_port);
	put_port(skb, FRA_DPORT_RANGE, rule->port);
	return call(fib, skb, NULL);
}
