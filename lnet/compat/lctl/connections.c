// SPDX-License-Identifier: GPL-2.0
/* The ioctls that list and close a net's connections. They cover all of its NIs. */
#include <linux/inetdevice.h>
#include <linux/slab.h>

#include "lnet/compat/lctl/ioctl.h"
#include "lnet/topology/ni.h"

#define NET_TYPE_TCP 2

#define lnet_for_each_ni_on(ni, lnet, net)      \
	lnet_for_each_ni(ni, lnet)              \
		if (lnet_ni_net(ni) != (net)) { \
		} else

/* Counts connections and neighbours, and keeps one of either. */
struct census {
	u32 wanted;
	bool by_neighbour;
	u32 connections, neighbours;
	struct lnet_processid last;
	struct lnet_connection found;
	u32 matches;
};

static void count(void *context, const struct lnet_connection *connection)
{
	struct census *census = context;

	if (!lnet_nid_equal(&census->last.nid, &connection->neighbour.nid) ||
	    census->last.pid != connection->neighbour.pid)
		census->neighbours++;
	census->last = connection->neighbour;
	census->connections++;
	if ((census->by_neighbour ? census->neighbours : census->connections) - 1 != census->wanted)
		return;
	census->found = *connection;
	census->matches++;
}

static void take_census(struct lnet_ni *ni, struct census *census)
{
	lnet_nid_set_any(&census->last.nid);
	if (ni->driver->visit_connections)
		ni->driver->visit_connections(&ni->iface, count, census);
}

/* All ones for an IPv6 address. */
static u32 address_of(const struct lnet_nid *nid)
{
	return (u32)lnet_narrow(nid);
}

static int get_connection(struct lnet *lnet, struct lnet_ioctl_data *data, bool by_neighbour)
{
	struct census census = { .wanted = data->count, .by_neighbour = by_neighbour };
	const struct lnet_connection *found = &census.found;
	struct lnet_ni *ni;

	lnet_for_each_ni_on(ni, lnet, data->net)
	{
		take_census(ni, &census);
		if (census.matches)
			break;
	}
	if (!census.matches)
		return -ENOENT;

	data->nid4 = lnet_narrow(&found->neighbour.nid);
	if (data->net >> 16 != NET_TYPE_TCP) {
		data->count = census.matches;
		data->words[0] = found->mtu;
		return 0;
	}
	data->words[0] = address_of(&found->address);
	data->words[1] = found->port;
	data->words[2] = address_of(&ni->iface.nid);
	if (by_neighbour) {
		data->count = 0;
		data->words[3] = census.matches;
		data->words[4] = found->neighbour.pid;
	} else {
		data->count = found->send_buffer;
		data->flags = found->nagle;
		data->words[3] = found->use;
		data->words[4] = 0;
		data->words[5] = found->receive_buffer;
		data->words[6] = found->neighbour.pid;
	}
	return 0;
}

static u32 netmask_of(const struct lnet_iface *iface)
{
	const struct in_device *inet = NULL;
	const struct in_ifaddr *ifa;
	struct net_device *dev;
	u32 mask = 0;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(iface->ns, READ_ONCE(iface->ifindex));
	if (dev)
		inet = __in_dev_get_rcu(dev);
	if (inet)
		in_dev_for_each_ifa_rcu(ifa, inet)
			if (ntohl(ifa->ifa_local) == address_of(&iface->nid))
				mask = ntohl(ifa->ifa_mask);
	rcu_read_unlock();
	return mask;
}

static int get_interface(struct lnet *lnet, struct lnet_ioctl_data *data)
{
	struct census census = {};
	struct lnet_ni *ni;
	u32 index = 0;

	lnet_for_each_ni_on(ni, lnet, data->net)
	{
		if (index++ != data->count)
			continue;
		take_census(ni, &census);
		data->words[0] = address_of(&ni->iface.nid);
		data->words[1] = netmask_of(&ni->iface);
		data->words[2] = census.neighbours;
		data->words[3] = census.connections;
		return 0;
	}
	return -ENOENT;
}

struct choice {
	struct lnet_nid nid; /* may be the wildcard */
	u32 address; /* 0 for any */
	struct lnet_nid *chosen;
	u32 count, room;
};

static void choose(void *context, const struct lnet_connection *connection)
{
	const struct lnet_nid *nid = &connection->neighbour.nid;
	struct choice *choice = context;

	if ((lnet_nid_is_any(&choice->nid) || lnet_nid_equal(&choice->nid, nid)) &&
	    (!choice->address || choice->address == address_of(&connection->address)) &&
	    !(choice->count && lnet_nid_equal(&choice->chosen[choice->count - 1], nid)) &&
	    choice->count < choice->room)
		choice->chosen[choice->count++] = *nid;
}

/* Returns how many of @ni's neighbours @data names, or an errno. */
static int act_on_ni(struct lnet_ni *ni, const struct lnet_ioctl_data *data, bool reset)
{
	struct choice choice = { .nid = lnet_widen(data->nid4), .address = data->words[0] };
	struct census census = {};

	take_census(ni, &census);
	if (!census.neighbours)
		return 0;
	choice.room = census.neighbours;
	choice.chosen = kvmalloc_array(choice.room, sizeof(*choice.chosen), GFP_KERNEL);
	if (!choice.chosen)
		return -ENOMEM;
	ni->driver->visit_connections(&ni->iface, choose, &choice);
	for (u32 i = 0; i < choice.count; i++) {
		(reset ? ni->driver->reset : ni->driver->probe)(&ni->iface, &choice.chosen[i]);
		cond_resched();
	}
	kvfree(choice.chosen);
	return choice.count;
}

static int act(struct lnet *lnet, enum lnet_ioctl ioctl, const struct lnet_ioctl_data *data)
{
	struct lnet_ni *ni;
	bool found = false;

	lnet_for_each_ni_on(ni, lnet, data->net)
	{
		int count = act_on_ni(ni, data, ioctl != LNET_IOCTL_PUSH);

		if (count < 0)
			return count;
		found |= count;
	}
	/* As on stock, this alone may find nothing to do. */
	if (ioctl == LNET_IOCTL_DISCONNECT &&
	    (data->net >> 16 == NET_TYPE_TCP || data->nid4 == U64_MAX))
		return 0;
	return found ? 0 : -ENOENT;
}

/* A neighbour is dialled on demand, at its NID's address: all that can be asked for is just that. */
static int add_neighbour(const struct lnet_ioctl_data *data)
{
	struct lnet_accept_params accept;

	lnet_accept_params(&accept);
	return data->words[0] == (u32)data->nid4 && data->words[1] == accept.port ? 0 : -EOPNOTSUPP;
}

int lnet_ioctl_driver(struct lnet *lnet, enum lnet_ioctl ioctl, struct lnet_ioctl_data *data)
{
	const struct lnet_nid nid = lnet_widen(data->nid4);

	lockdep_assert_held(&lnet->mutex);
	if (!lnet_ni_first_on_net(lnet, data->net))
		return -EINVAL;
	switch (ioctl) {
	case LNET_IOCTL_GET_CONNECTION:
	case LNET_IOCTL_GET_NEIGHBOUR:
		return get_connection(lnet, data, ioctl == LNET_IOCTL_GET_NEIGHBOUR);
	case LNET_IOCTL_GET_INTERFACE:
		return get_interface(lnet, data);
	case LNET_IOCTL_DISCONNECT:
	case LNET_IOCTL_DELETE_NEIGHBOUR:
	case LNET_IOCTL_PUSH:
		return act(lnet, ioctl, data);
	case LNET_IOCTL_ADD_NEIGHBOUR:
		return add_neighbour(data);
	case LNET_IOCTL_CONFIRM_NID:
		return lnet_ni_find(lnet, &nid) ? 0 : -EINVAL;
	default:
		return -EINVAL;
	}
}
