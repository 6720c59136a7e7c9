/* SPDX-License-Identifier: GPL-2.0 */
/* What is kept for a user's socket between requests, until it closes. */
#ifndef LNET_CONTROL_CLIENT_H
#define LNET_CONTROL_CLIENT_H

#include "lnet/control/netlink.h"

struct lnet_nl_client;

/* One STAGE request's attributes. */
struct lnet_nl_batch {
	struct list_head node;
	int length;
	u32 attrs[];
};

int lnet_nl_clients_init(void);
void lnet_nl_clients_exit(void);

/* The request's sender; NULL for want of memory. */
struct lnet_nl_client *lnet_nl_client_get(const struct lnet_nl_request *request);
void lnet_nl_client_put(struct lnet_nl_client *client);

/* Consumes @skb, which is dropped if the socket has closed. */
void lnet_nl_client_send(struct lnet_nl_client *client, struct sk_buff *skb);

/* Keeps @batch, unless that would pass LNET_TRANSACTION_BYTES_MAX. */
bool lnet_nl_client_stage(struct lnet_nl_client *client, struct lnet_nl_batch *batch);
/* Moves all that is staged to @batches. */
void lnet_nl_client_unstage(struct lnet_nl_client *client, struct list_head *batches);
void lnet_nl_batches_free(struct list_head *batches);

#endif
