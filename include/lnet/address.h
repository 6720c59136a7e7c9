/* SPDX-License-Identifier: GPL-2.0 */
/* NIDs, as sockets and the RDMA connection manager name them. */
#ifndef LNET_ADDRESS_H
#define LNET_ADDRESS_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>
#include <lnet/driver.h>

union lnet_address {
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline union lnet_address lnet_address_of(const struct lnet_nid *nid, u16 port)
{
	union lnet_address address;

	memset(&address, 0, sizeof(address));
	if (lnet_nid_is_large(nid)) {
		address.v6.sin6_family = AF_INET6;
		address.v6.sin6_port = htons(port);
		memcpy(&address.v6.sin6_addr, nid->addr, sizeof(address.v6.sin6_addr));
	} else {
		address.v4.sin_family = AF_INET;
		address.v4.sin_port = htons(port);
		memcpy(&address.v4.sin_addr, nid->addr, sizeof(address.v4.sin_addr));
	}
	return address;
}

/* @nid has the same family, and keeps its net. Returns the port. */
static inline u16 lnet_address_take(struct lnet_nid *nid, const union lnet_address *address)
{
	if (lnet_nid_is_large(nid)) {
		memcpy(nid->addr, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
		return ntohs(address->v6.sin6_port);
	}
	memcpy(nid->addr, &address->v4.sin_addr, sizeof(address->v4.sin_addr));
	return ntohs(address->v4.sin_port);
}

#endif
