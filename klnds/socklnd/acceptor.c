// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "acceptor.h"
#include "connect.h"
#include "module.h"
#include "params.h"

#define ACCEPTS_PER_RUN 32
#define RETRY_MS 100

/* The listeners on one address, which interfaces of several nets may share. */
struct door {
	struct list_head node;
	struct lnet_nid address;
	struct socklnd_socket listeners[2];
	unsigned int nr_listeners;
};

struct socklnd_acceptor {
	struct list_head node; /* guarded by acceptors_mutex */
	struct net *ns;
	struct work_struct work;
	struct timer_list timer;

	struct mutex mutex; /* guards what follows */
	struct list_head ifaces; /* empty: the acceptor is on its way in or out, and does nothing */
	struct list_head doors; /* changed under acceptors_mutex too */
	struct list_head greetings; /* the shunned, and then the oldest first */
	unsigned int nr_greetings;
};

static DEFINE_MUTEX(acceptors_mutex);
static LIST_HEAD(acceptors);

static struct socklnd_iface *find_iface(struct socklnd_acceptor *acceptor,
					const struct lnet_nid *nid)
{
	struct socklnd_iface *iface;

	lockdep_assert_held(&acceptor->mutex);
	list_for_each_entry(iface, &acceptor->ifaces, acceptor_node)
		if (lnet_nid_equal(&iface->core->nid, nid))
			return iface;
	return NULL;
}

/* Against the interface that it asked for, else one with the address it reached, else any. */
static void count_rejection(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting,
			    enum socklnd_counter why)
{
	struct socklnd_iface *blamed = find_iface(acceptor, &greeting->target), *iface;
	struct lnet_nid address;

	socklnd_socket_address(&greeting->socket, false, &address);
	list_for_each_entry(iface, &acceptor->ifaces, acceptor_node)
		if (!blamed && !memcmp(iface->core->nid.addr, address.addr, sizeof(address.addr)))
			blamed = iface;
	if (!blamed)
		blamed = list_first_entry(&acceptor->ifaces, struct socklnd_iface, acceptor_node);
	socklnd_count(blamed, why);

	lnet_nid_set_net(&address, lnet_nid_net(&blamed->core->nid));
	socklnd_socket_address(&greeting->socket, true, &address);
	pr_notice_ratelimited("ksocklnd: connection from %s: %s\n", lnet_nid_text(&address),
			      socklnd_counter_names[why]);
}

static void drop(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting)
{
	acceptor->nr_greetings--;
	socklnd_greeting_free(greeting);
}

static void reject(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting,
		   enum socklnd_counter why)
{
	if (greeting->phase < SOCKLND_PARTING)
		count_rejection(acceptor, greeting, why);
	drop(acceptor, greeting);
}

static void reject_version(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting)
{
	struct socklnd_hello hello = {
		.src = { greeting->target, LNET_PID_LUSTRE },
		.version = lnet_nid_is_large(&greeting->target) ? SOCKLND_VERSION_NID16 :
								  SOCKLND_VERSION_NID4,
		.type = SOCKLND_REFUSED,
	};

	if (greeting->phase == SOCKLND_READING_REQUEST)
		socklnd_greeting_say_version(greeting);
	else
		socklnd_greeting_say(greeting, NULL, &hello);
	count_rejection(acceptor, greeting, SOCKLND_REJECTED_GARBAGE);
	greeting->phase = SOCKLND_PARTING;
}

static enum socklnd_counter why_unfinished(const struct socklnd_greeting *greeting)
{
	bool spoke = greeting->size || greeting->phase != SOCKLND_READING_REQUEST;

	return spoke ? SOCKLND_REJECTED_TRUNCATED : SOCKLND_REJECTED_SILENT;
}

/* Settles who the peer is. False if its hello cannot be meant for @iface, or be true. */
static bool identify(struct socklnd_greeting *greeting, const struct socklnd_iface *iface)
{
	struct socklnd_hello *hello = &greeting->hello;
	struct lnet_nid address = iface->core->nid;
	int port = socklnd_socket_address(&greeting->socket, true, &address);

	/* Anyone can use such a port, so what it says of itself does not count. */
	if (port >= PROT_SOCK)
		hello->src = (struct lnet_processid){ address, LNET_PID_USER_FLAG | port };
	return lnet_nid_is_valid(&hello->src.nid) &&
	       lnet_nid_net(&hello->src.nid) == lnet_nid_net(&address) &&
	       hello->src.nid.size == iface->core->nid.size &&
	       (!hello->src.nid.size || hello->version == SOCKLND_VERSION_NID16) &&
	       (port >= PROT_SOCK ||
		lnet_neighbour_may_claim(iface->core, &address, &hello->src.nid));
}

static void place(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting)
{
	struct socklnd_iface *iface = find_iface(acceptor, &greeting->target);

	if (greeting->hello.type == SOCKLND_REFUSED)
		reject(acceptor, greeting, SOCKLND_REJECTED_GARBAGE);
	else if (!iface || !identify(greeting, iface))
		reject(acceptor, greeting, SOCKLND_REJECTED_WRONG_NID);
	else if (!socklnd_connect_arrive(iface, greeting))
		reject(acceptor, greeting, SOCKLND_REJECTED_OVERFLOW);
	else
		acceptor->nr_greetings--;
}

static void advance(struct socklnd_acceptor *acceptor, struct socklnd_greeting *greeting,
		    bool expired)
{
	int error = socklnd_greeting_advance(greeting);

	if (!error && greeting->phase == SOCKLND_READING_REQUEST) {
		if (!find_iface(acceptor, &greeting->target)) {
			reject(acceptor, greeting, SOCKLND_REJECTED_WRONG_NID);
			return;
		}
		greeting->phase = SOCKLND_READING_HELLO;
		error = socklnd_greeting_advance(greeting);
	}

	if (!error && greeting->phase == SOCKLND_READING_HELLO)
		place(acceptor, greeting);
	else if (error == -EPROTONOSUPPORT)
		reject_version(acceptor, greeting);
	else if (error == -EPROTO)
		reject(acceptor, greeting, SOCKLND_REJECTED_GARBAGE);
	else if (error != -EAGAIN || expired)
		reject(acceptor, greeting, why_unfinished(greeting));
}

static struct socklnd_greeting *oldest(struct socklnd_acceptor *acceptor)
{
	return list_first_entry(&acceptor->greetings, struct socklnd_greeting, node);
}

static int accept_one(struct socklnd_acceptor *acceptor, const struct socklnd_socket *listener,
		      const struct lnet_accept_params *params)
{
	struct socklnd_greeting *greeting = socklnd_greeting_accept(listener, &acceptor->work);
	struct lnet_nid address;

	if (IS_ERR(greeting))
		return PTR_ERR(greeting);
	list_add_tail(&greeting->node, &acceptor->greetings);
	acceptor->nr_greetings++;

	if (params->mode != LNET_ACCEPT_ALL &&
	    socklnd_socket_address(&greeting->socket, true, &address) >= PROT_SOCK) {
		count_rejection(acceptor, greeting, SOCKLND_REJECTED_INSECURE);
		greeting->phase = SOCKLND_SHUNNED;
		list_move(&greeting->node, &acceptor->greetings);
	}
	advance(acceptor, greeting, false);

	/* The oldest makes room, so that those who say nothing cannot keep others out. */
	while (acceptor->nr_greetings > READ_ONCE(socklnd_params.max_ungreeted))
		reject(acceptor, oldest(acceptor), SOCKLND_REJECTED_OVERFLOW);
	return 0;
}

static void wake_in(struct socklnd_acceptor *acceptor, unsigned int ms)
{
	timer_reduce(&acceptor->timer, jiffies + msecs_to_jiffies(ms));
}

static void accept_some(struct socklnd_acceptor *acceptor, const struct socklnd_socket *listener,
			const struct lnet_accept_params *params)
{
	int error = 0;

	for (int n = 0; n < ACCEPTS_PER_RUN && !error; n++)
		error = accept_one(acceptor, listener, params);
	if (error && error != -EAGAIN)
		wake_in(acceptor, RETRY_MS);
}

static void serve(struct socklnd_acceptor *acceptor)
{
	struct socklnd_greeting *greeting, *next;
	struct lnet_accept_params params;
	u64 now = lnet_now_ms(), limit;
	struct door *door;

	lnet_accept_params(&params);
	limit = (u64)max(params.timeout, 1U) * MSEC_PER_SEC;
	list_for_each_entry_safe(greeting, next, &acceptor->greetings, node)
		advance(acceptor, greeting, now >= greeting->phase_ms + limit);

	/* Each new greeting queues the work again, so none is left in the backlog. */
	list_for_each_entry(door, &acceptor->doors, node)
		for (unsigned int i = 0; i < door->nr_listeners; i++)
			accept_some(acceptor, &door->listeners[i], &params);
	if (acceptor->nr_greetings)
		wake_in(acceptor,
			min_t(u64, oldest(acceptor)->phase_ms + limit - now, MSEC_PER_SEC));
}

static void acceptor_work(struct work_struct *work)
{
	struct socklnd_acceptor *acceptor = container_of(work, struct socklnd_acceptor, work);
	unsigned int scope = memalloc_noio_save();

	mutex_lock(&acceptor->mutex);
	if (!list_empty(&acceptor->ifaces))
		serve(acceptor);
	mutex_unlock(&acceptor->mutex);
	memalloc_noio_restore(scope);
	cond_resched();
}

static void acceptor_timer(struct timer_list *timer)
{
	queue_work(socklnd_control_wq, &container_of(timer, struct socklnd_acceptor, timer)->work);
}

static void connection_ready(struct sock *sk)
{
	struct socklnd_acceptor *acceptor;

	/* A connection that has not been accepted has this hook too, and may outlive its owner. */
	if (READ_ONCE(sk->sk_state) != TCP_LISTEN)
		return;
	read_lock_bh(&sk->sk_callback_lock);
	acceptor = sk->sk_user_data;
	if (acceptor)
		queue_work(socklnd_control_wq, &acceptor->work);
	read_unlock_bh(&sk->sk_callback_lock);
}

static const struct socklnd_hooks listener_hooks = { .data_ready = connection_ready };

/* It has no interface and no door, so its work touches nothing. */
static void destroy(struct socklnd_acceptor *acceptor)
{
	while (acceptor->nr_greetings)
		drop(acceptor, oldest(acceptor));
	timer_delete_sync(&acceptor->timer);
	cancel_work_sync(&acceptor->work);
	mutex_destroy(&acceptor->mutex);
	list_del(&acceptor->node);
	kfree(acceptor);
}

static void door_close(struct door *door)
{
	for (unsigned int i = 0; i < door->nr_listeners; i++)
		socklnd_socket_close(&door->listeners[i]);
	kfree(door);
}

static int add_listener(struct socklnd_acceptor *acceptor, struct door *door,
			const struct lnet_iface *core, u16 port, unsigned int backlog)
{
	struct socklnd_socket *listener = &door->listeners[door->nr_listeners];
	int error = socklnd_socket_listen(listener, core, port, backlog);

	if (error) {
		pr_err("ksocklnd: cannot listen on port %u of %s: %pe\n", port,
		       lnet_nid_text(&core->nid), ERR_PTR(error));
		return error;
	}
	door->nr_listeners++;
	socklnd_socket_hook(listener, &listener_hooks, acceptor);
	return 0;
}

static struct door *find_door(struct socklnd_acceptor *acceptor, const struct lnet_nid *address)
{
	struct door *door;

	lockdep_assert_held(&acceptors_mutex);
	list_for_each_entry(door, &acceptor->doors, node)
		if (lnet_nid_same_address(&door->address, address))
			return door;
	return NULL;
}

static int open_door(struct socklnd_acceptor *acceptor, const struct lnet_iface *core)
{
	struct lnet_accept_params params;
	struct door *door;
	int error;

	lnet_accept_params(&params);
	if (params.mode == LNET_ACCEPT_NONE || find_door(acceptor, &core->nid))
		return 0;
	door = kzalloc(sizeof(*door), GFP_KERNEL);
	if (!door)
		return -ENOMEM;
	door->address = core->nid;
	error = add_listener(acceptor, door, core, params.port, params.backlog);
	if (!error && params.bulk_port != params.port)
		error = add_listener(acceptor, door, core, params.bulk_port, params.backlog);
	if (error) {
		door_close(door);
		return error;
	}
	mutex_lock(&acceptor->mutex);
	list_add_tail(&door->node, &acceptor->doors);
	mutex_unlock(&acceptor->mutex);
	return 0;
}

/* The door of @address if no interface has that any more, taken off the list. */
static struct door *take_unused_door(struct socklnd_acceptor *acceptor,
				     const struct lnet_nid *address)
{
	struct door *door = find_door(acceptor, address);
	struct socklnd_iface *iface;

	lockdep_assert_held(&acceptor->mutex);
	list_for_each_entry(iface, &acceptor->ifaces, acceptor_node)
		if (lnet_nid_same_address(&iface->core->nid, address))
			return NULL;
	if (door)
		list_del(&door->node);
	return door;
}

static struct socklnd_acceptor *find_or_create(struct net *ns)
{
	struct socklnd_acceptor *acceptor;

	lockdep_assert_held(&acceptors_mutex);
	list_for_each_entry(acceptor, &acceptors, node)
		if (net_eq(acceptor->ns, ns))
			return acceptor;

	acceptor = kzalloc(sizeof(*acceptor), GFP_KERNEL);
	if (!acceptor)
		return NULL;
	acceptor->ns = ns;
	INIT_WORK(&acceptor->work, acceptor_work);
	timer_setup(&acceptor->timer, acceptor_timer, 0);
	mutex_init(&acceptor->mutex);
	INIT_LIST_HEAD(&acceptor->ifaces);
	INIT_LIST_HEAD(&acceptor->doors);
	INIT_LIST_HEAD(&acceptor->greetings);
	list_add(&acceptor->node, &acceptors);
	return acceptor;
}

int socklnd_acceptor_join(struct socklnd_iface *iface, struct netlink_ext_ack *extack)
{
	struct socklnd_acceptor *acceptor;
	int error;

	mutex_lock(&acceptors_mutex);
	acceptor = find_or_create(iface->core->ns);
	error = acceptor ? open_door(acceptor, iface->core) : -ENOMEM;
	if (error) {
		NL_SET_ERR_MSG(extack, "cannot listen on accept_port or accept_port_bulk");
		if (acceptor && list_empty(&acceptor->ifaces))
			destroy(acceptor);
	} else {
		iface->acceptor = acceptor;
		mutex_lock(&acceptor->mutex);
		list_add_tail(&iface->acceptor_node, &acceptor->ifaces);
		mutex_unlock(&acceptor->mutex);
		queue_work(socklnd_control_wq, &acceptor->work);
	}
	mutex_unlock(&acceptors_mutex);
	return error;
}

void socklnd_acceptor_leave(struct socklnd_iface *iface)
{
	struct socklnd_acceptor *acceptor = iface->acceptor;
	struct door *door;
	bool last;

	mutex_lock(&acceptors_mutex);
	mutex_lock(&acceptor->mutex);
	list_del(&iface->acceptor_node);
	door = take_unused_door(acceptor, &iface->core->nid);
	last = list_empty(&acceptor->ifaces);
	mutex_unlock(&acceptor->mutex);
	if (door)
		door_close(door);
	if (last)
		destroy(acceptor);
	mutex_unlock(&acceptors_mutex);
}
