// SPDX-License-Identifier: GPL-2.0
#include "recvq.h"

#include "path.h"

static void on_completion(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_receive *receive = container_of(wc->wr_cqe, struct o2ib_receive, cqe);
	struct o2ib_conn *conn = wc->qp->qp_context;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		/* A reject flushes the receives before its event says whether to dial again. */
		if (READ_ONCE(conn->state) != O2IB_CONN_CONNECTING)
			o2ib_conn_fail(conn, o2ib_fault_of_completion(wc->status));
		return;
	}
	/* A write with immediate data uses up a buffer without filling it. */
	receive->length = wc->opcode == IB_WC_RECV ? min(wc->byte_len, O2IB_MESSAGE_MAX) : 0;
	receive->revoked = wc->wc_flags & IB_WC_WITH_INVALIDATE ? wc->ex.invalidate_rkey : 0;
	o2ib_conn_heard(conn);
	if (llist_add(&receive->node, &conn->recvq.filled))
		o2ib_conn_kick(conn);
}

static void make_ready(struct o2ib_recvq *queue, struct o2ib_receive *receive)
{
	receive->wr.next = queue->emptied;
	queue->emptied = &receive->wr;
}

int o2ib_recvq_init(struct o2ib_conn *conn)
{
	struct o2ib_recvq *queue = &conn->recvq;
	struct mem_cgroup *memcg = conn->path->port->iface->memcg;

	queue->count = o2ib_receive_buffers(conn->terms.depth);
	queue->receives =
		lnet_charged(memcg, GFP_KERNEL, kvcalloc, queue->count, sizeof(*queue->receives));
	if (!queue->receives)
		return -ENOMEM;
	for (u32 i = 0; i < queue->count; i++) {
		struct o2ib_receive *receive = &queue->receives[i];

		if (o2ib_buffer_alloc(&receive->buffer, conn->ib, DMA_FROM_DEVICE, memcg))
			return -ENOMEM;
		receive->cqe.done = on_completion;
		receive->sge = (struct ib_sge){ receive->buffer.dma, O2IB_MESSAGE_MAX, conn->lkey };
		receive->wr.wr_cqe = &receive->cqe;
		receive->wr.sg_list = &receive->sge;
		receive->wr.num_sge = 1;
		make_ready(queue, receive);
	}
	return 0;
}

void o2ib_recvq_destroy(struct o2ib_conn *conn)
{
	struct o2ib_recvq *queue = &conn->recvq;

	for (u32 i = 0; queue->receives && i < queue->count; i++)
		o2ib_buffer_free(&queue->receives[i].buffer, conn->ib, DMA_FROM_DEVICE);
	kvfree(queue->receives);
}

void o2ib_recvq_post(struct o2ib_conn *conn)
{
	struct ib_recv_wr *chain = conn->recvq.emptied;

	lockdep_assert_held(&conn->lock);
	conn->recvq.emptied = NULL;
	if (chain && unlikely(ib_post_recv(conn->qp, chain, NULL)))
		o2ib_conn_fail(conn, O2IB_FAULT_LOCAL);
}

void o2ib_receive_open(struct o2ib_conn *conn, struct o2ib_receive *receive)
{
	ib_dma_sync_single_for_cpu(conn->ib, receive->buffer.dma, O2IB_MESSAGE_MAX,
				   DMA_FROM_DEVICE);
	receive->users = 1;
	receive->type = O2IB_NOOP;
}

void o2ib_receive_put(struct o2ib_conn *conn, struct o2ib_receive *receive)
{
	lockdep_assert_held(&conn->lock);
	if (--receive->users)
		return;
	ib_dma_sync_single_for_device(conn->ib, receive->buffer.dma, O2IB_MESSAGE_MAX,
				      DMA_FROM_DEVICE);
	make_ready(&conn->recvq, receive);
	o2ib_credits_repost(&conn->credits, receive->type);
}
