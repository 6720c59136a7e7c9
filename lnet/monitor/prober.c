// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/prober.h"

/* Each waiting probe holds the instance. */
struct lnet_prober {
	struct lnet *lnet;
	struct delayed_work work;

	spinlock_t lock; /* guards the rest; nothing nests inside */
	struct list_head waiting[LNET_PROBE_KINDS];
	unsigned int count;
	u8 last_kind;
	struct lnet_pacer pacer;
};

bool lnet_probe_ask(struct lnet *lnet, struct lnet_probe *probe, enum lnet_probe_kind kind)
{
	struct lnet_prober *prober = lnet->prober;
	bool joins;

	spin_lock_bh(&prober->lock);
	joins = !probe->waiting && percpu_ref_tryget_live(&lnet->active);
	if (joins) {
		probe->waiting = true;
		probe->kind = kind;
		list_add_tail(&probe->node, &prober->waiting[kind]);
		prober->count++;
		queue_delayed_work(lnet_wq, &prober->work, 0);
	} else if (probe->waiting && kind < probe->kind) {
		probe->kind = kind;
		list_move_tail(&probe->node, &prober->waiting[kind]);
	}
	spin_unlock_bh(&prober->lock);
	return joins;
}

static struct lnet_probe *dequeue(struct lnet_prober *prober)
{
	struct lnet_probe *probe;

	lockdep_assert_held(&prober->lock);
	do {
		prober->last_kind = (prober->last_kind + 1) % LNET_PROBE_KINDS;
	} while (list_empty(&prober->waiting[prober->last_kind]));
	probe = list_first_entry(&prober->waiting[prober->last_kind], struct lnet_probe, node);
	list_del(&probe->node);
	probe->waiting = false;
	prober->count--;
	return probe;
}

/* NULL if none may go now. A stopping instance sends nothing, and so need not wait. */
static struct lnet_probe *next_probe(struct lnet_prober *prober)
{
	struct lnet_probe *probe = NULL;
	u32 wait_ms;

	spin_lock_bh(&prober->lock);
	wait_ms = lnet_pacer_delay(&prober->pacer, lnet_now_ms());
	if (prober->count && (!wait_ms || percpu_ref_is_dying(&prober->lnet->active)))
		probe = dequeue(prober);
	else if (prober->count)
		queue_delayed_work(lnet_wq, &prober->work, msecs_to_jiffies(wait_ms));
	spin_unlock_bh(&prober->lock);
	return probe;
}

static void send(struct lnet_prober *prober, const struct lnet_probe_ping *ping)
{
	int error;

	spin_lock_bh(&prober->lock);
	lnet_pacer_count(&prober->pacer, lnet_now_ms());
	spin_unlock_bh(&prober->lock);

	error = lnet_ping_start(prober->lnet, &ping->spec, ping->done, ping->context);
	if (error)
		ping->done(ping->context, error, NULL);
}

static void send_probes(struct work_struct *work)
{
	struct lnet_prober *prober = container_of(work, struct lnet_prober, work.work);
	struct lnet_probe *probe;

	while ((probe = next_probe(prober))) {
		struct lnet_probe_ping ping = {};

		if (probe->begin(probe, &ping))
			send(prober, &ping);
		percpu_ref_put(&prober->lnet->active);
		cond_resched();
	}
}

int lnet_prober_create(struct lnet *lnet)
{
	struct lnet_prober *prober = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*prober));

	if (!prober)
		return -ENOMEM;
	prober->lnet = lnet;
	INIT_DELAYED_WORK(&prober->work, send_probes);
	spin_lock_init(&prober->lock);
	for (int kind = 0; kind < LNET_PROBE_KINDS; kind++)
		INIT_LIST_HEAD(&prober->waiting[kind]);
	lnet->prober = prober;
	return 0;
}

void lnet_prober_destroy(struct lnet *lnet)
{
	if (!lnet->prober)
		return;
	cancel_delayed_work_sync(&lnet->prober->work);
	WARN_ON(lnet->prober->count);
	kfree(lnet->prober);
}
