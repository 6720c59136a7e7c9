// SPDX-License-Identifier: GPL-2.0
#include "lnet/control/client.h"
#include "lnet/control/family.h"

/*
 * The namespace is not referenced: the open socket keeps it, and a ping that nobody awaits any
 * more must not.
 */
struct lnet_nl_client {
	struct kref kref; /* the list has one */
	u32 portid;
	/* Under clients_lock. */
	struct list_head node;
	struct net *ns; /* NULL once the socket has closed */
	struct list_head batches;
	size_t staged_bytes;
};

static DEFINE_SPINLOCK(clients_lock);
static LIST_HEAD(clients);

static struct lnet_nl_client *find(const struct net *ns, u32 portid)
{
	struct lnet_nl_client *client;

	lockdep_assert_held(&clients_lock);
	list_for_each_entry(client, &clients, node)
		if (client->ns == ns && client->portid == portid)
			return client;
	return NULL;
}

struct lnet_nl_client *lnet_nl_client_get(const struct lnet_nl_request *request)
{
	struct lnet_nl_client *spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	struct lnet_nl_client *client;

	if (!spare)
		return NULL;
	kref_init(&spare->kref);
	spare->ns = request->ns;
	spare->portid = request->info->snd_portid;
	INIT_LIST_HEAD(&spare->batches);

	spin_lock(&clients_lock);
	client = find(spare->ns, spare->portid);
	if (!client) {
		swap(client, spare);
		list_add(&client->node, &clients);
	}
	kref_get(&client->kref);
	spin_unlock(&clients_lock);
	kfree(spare);
	return client;
}

void lnet_nl_batches_free(struct list_head *batches)
{
	struct lnet_nl_batch *batch, *next;

	list_for_each_entry_safe(batch, next, batches, node)
		kvfree(batch);
}

static void free_client(struct kref *kref)
{
	struct lnet_nl_client *client = container_of(kref, struct lnet_nl_client, kref);

	lnet_nl_batches_free(&client->batches);
	kfree(client);
}

void lnet_nl_client_put(struct lnet_nl_client *client)
{
	kref_put(&client->kref, free_client);
}

void lnet_nl_client_send(struct lnet_nl_client *client, struct sk_buff *skb)
{
	struct net *ns;

	spin_lock(&clients_lock);
	ns = client->ns ? get_net(client->ns) : NULL;
	spin_unlock(&clients_lock);
	if (!ns) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_unicast(ns, skb, client->portid);
	put_net(ns);
}

bool lnet_nl_client_stage(struct lnet_nl_client *client, struct lnet_nl_batch *batch)
{
	bool fits;

	spin_lock(&clients_lock);
	fits = client->staged_bytes + sizeof(*batch) + batch->length <= LNET_TRANSACTION_BYTES_MAX;
	if (fits) {
		client->staged_bytes += sizeof(*batch) + batch->length;
		list_add_tail(&batch->node, &client->batches);
	}
	spin_unlock(&clients_lock);
	return fits;
}

void lnet_nl_client_unstage(struct lnet_nl_client *client, struct list_head *batches)
{
	spin_lock(&clients_lock);
	list_splice_init(&client->batches, batches);
	client->staged_bytes = 0;
	spin_unlock(&clients_lock);
}

static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *closed = data;
	struct lnet_nl_client *client;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;

	spin_lock(&clients_lock);
	client = find(closed->net, closed->portid);
	if (client) {
		list_del(&client->node);
		client->ns = NULL;
	}
	spin_unlock(&clients_lock);
	if (client)
		lnet_nl_client_put(client);
	return NOTIFY_DONE;
}

static struct notifier_block close_notifier = { .notifier_call = socket_closed };

int lnet_nl_clients_init(void)
{
	return netlink_register_notifier(&close_notifier);
}

/* No request runs any more, and none is unanswered. */
void lnet_nl_clients_exit(void)
{
	struct lnet_nl_client *client, *next;

	netlink_unregister_notifier(&close_notifier);
	list_for_each_entry_safe(client, next, &clients, node)
		lnet_nl_client_put(client);
}
