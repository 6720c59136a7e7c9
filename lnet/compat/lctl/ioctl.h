/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/lnet. The layouts and numbers are lctl's. */
#ifndef LNET_COMPAT_LCTL_IOCTL_H
#define LNET_COMPAT_LCTL_IOCTL_H

#include "lnet/compat/parts.h"

enum lnet_ioctl {
	LNET_IOCTL_GET_NID = 50,
	LNET_IOCTL_FAIL = 51,
	LNET_IOCTL_DECLARE = 55,
	LNET_IOCTL_UNCONFIGURE = 56,
	LNET_IOCTL_DISTANCE = 58,
	LNET_IOCTL_CONFIGURE = 59,
	LNET_IOCTL_PING = 61,
	LNET_IOCTL_FAULT = 64,
	/* These ask about one net's driver. */
	LNET_IOCTL_CONFIRM_NID = 70,
	LNET_IOCTL_DISCONNECT = 71,
	LNET_IOCTL_PUSH = 72,
	LNET_IOCTL_GET_CONNECTION = 73,
	LNET_IOCTL_DELETE_NEIGHBOUR = 74,
	LNET_IOCTL_ADD_NEIGHBOUR = 75,
	LNET_IOCTL_GET_NEIGHBOUR = 76,
	LNET_IOCTL_ADD_INTERFACE = 78,
	LNET_IOCTL_DELETE_INTERFACE = 79,
	LNET_IOCTL_GET_INTERFACE = 80,
	/* These have a layout of their own. */
	LNET_IOCTL_ADD_ROUTE = 81,
	LNET_IOCTL_DELETE_ROUTE = 82,
	LNET_IOCTL_GET_ROUTE = 83,
};

#define LNET_IOCTL_DATA_VERSION 0x1000a

struct lnet_ioctl_header {
	u32 length, version;
};

struct lnet_ioctl_data {
	struct lnet_ioctl_header header;
	u64 nid4, number;
	u32 flags, count, net, words[7];
	u32 inline_length1;
	void *inline1;
	u32 inline_length2;
	void *inline2;
	u32 user_length1;
	void __user *user1;
	u32 user_length2;
	void __user *user2;
	u64 inlined[]; /* both inline buffers, each padded to 8 bytes */
};

/* NULL if it has another layout. */
static inline struct lnet_ioctl_data *lnet_ioctl_data(struct lnet_ioctl_header *header)
{
	if (header->version != LNET_IOCTL_DATA_VERSION ||
	    header->length < sizeof(struct lnet_ioctl_data))
		return NULL;
	return container_of(header, struct lnet_ioctl_data, header);
}

/* On a copy of the argument, for a caller that is allowed to. -ENOIOCTLCMD if it is not LNet's. */
int lnet_ioctl(unsigned int command, struct lnet_ioctl_header *header);
/* Between lnet_lctl_enter() and lnet_lctl_leave(). */
int lnet_ioctl_driver(struct lnet *lnet, enum lnet_ioctl ioctl, struct lnet_ioctl_data *data);

#endif
