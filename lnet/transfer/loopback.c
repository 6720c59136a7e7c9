// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>

#include "lnet/transfer/arrival.h"
#include "lnet/transfer/loopback.h"

static void copy_payload(struct lnet_xfer *rx, const struct lnet_xfer *tx)
{
	struct bvec_iter position = { .bi_size = tx->offset + rx->length };
	struct iov_iter sink;
	struct bio_vec piece;

	if (!rx->length)
		return;
	lnet_xfer_iter(rx, &sink, READ);
	bvec_iter_advance(tx->bvec, &position, tx->offset);
	for_each_bvec(piece, tx->bvec, position, position)
	{
		void *source = bvec_kmap_local(&piece);

		WARN_ON_ONCE(_copy_to_iter(source, piece.bv_len, &sink) != piece.bv_len);
		kunmap_local(source);
	}
}

static void receive(struct lnet_xfer *rx)
{
	copy_payload(rx, rx->cookie);
	lnet_rx_done(rx);
}

enum lnet_tx_status lnet_loopback_send(struct lnet_xfer *tx)
{
	struct lnet_processid from = { tx->iface->nid, LNET_PID_LUSTRE };
	enum lnet_rx_status status = LNET_RX_REFUSED;
	struct lnet_ni *ni = lnet_ni_of(tx->iface);
	struct lnet_xfer *rx;

	rcu_read_lock();
	ni = lnet_ni_find(ni->lnet, &tx->hop.nid);
	if (ni && !lnet_ni_tryget(ni))
		ni = NULL;
	rcu_read_unlock();
	if (ni) {
		status = lnet_receive_begin(ni, &tx->hdr, &from, 0, tx, &rx, true);
		lnet_ni_put(ni);
	}

	if (status == LNET_RX_PAUSED)
		return LNET_TX_PENDING;
	if (status == LNET_RX_READY)
		receive(rx);
	else
		lnet_xfer_fail(tx, -EHOSTUNREACH, LNET_FAIL_ABANDONED, false);
	return LNET_TX_FINISHED;
}

static void resume_work(struct work_struct *work)
{
	struct lnet_xfer *rx = &container_of(work, struct lnet_msg, work)->xfer;
	struct lnet_xfer *tx = rx->cookie;

	receive(rx);
	lnet_tx_done(tx);
}

void lnet_loopback_resume(struct lnet_xfer *rx)
{
	struct lnet_msg *msg = lnet_msg_of(rx);

	INIT_WORK(&msg->work, resume_work);
	queue_work(lnet_wq, &msg->work);
}

static int loopback_start(struct lnet_iface *iface, struct netlink_ext_ack *extack)
{
	iface->tunables = (struct lnet_tunables){};
	return 0;
}

static void loopback_stop(struct lnet_iface *iface)
{
}

const struct lnet_driver lnet_loopback_driver = {
	.type = LNET_TYPE_LO,
	.start = loopback_start,
	.stop = loopback_stop,
	.release = loopback_stop,
	.send = lnet_loopback_send,
	.rx_resume = lnet_loopback_resume,
};
