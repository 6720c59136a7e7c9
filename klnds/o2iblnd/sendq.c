// SPDX-License-Identifier: GPL-2.0
#include "sendq.h"

#include "path.h"

#define REQUESTS_MIN 128U
#define REQUESTS_PER_CREDIT 8U
/* Bounds what an expedited message can find ahead of it. */
#define WINDOW_PER_CREDIT SZ_256K

static void adjust_stride(struct o2ib_sendq *queue, const struct o2ib_entry *entry)
{
	const u32 now = lnet_now_us();

	WRITE_ONCE(queue->stride,
		   o2ib_next_stride(queue->stride, entry->covers,
				    min(now - entry->staged_us, now - queue->covered_us)));
	queue->covered_us = now;
}

static void on_completion(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_entry *entry = container_of(wc->wr_cqe, struct o2ib_entry, cqe);
	struct o2ib_conn *conn = wc->qp->qp_context;
	struct o2ib_sendq *queue = &conn->sendq;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		o2ib_conn_fail(conn, o2ib_fault_of_completion(wc->status));
		return;
	}
	if (!entry->local)
		o2ib_conn_heard(conn);
	if (entry->covers)
		adjust_stride(queue, entry);
	if (entry->timed)
		queue->round_trip_us = lnet_now_us() - queue->asked_us;
	smp_store_release(&queue->completed, entry->number + 1);
	/* Pairs with o2ib_sendq_want(): one of us sees the other's store. */
	smp_mb();
	if (READ_ONCE(queue->wanted))
		o2ib_conn_kick(conn);
}

void o2ib_sendq_want(struct o2ib_conn *conn, bool wanted)
{
	struct o2ib_sendq *queue = &conn->sendq;

	WRITE_ONCE(queue->wanted, wanted);
	if (!wanted)
		return;
	/* Pairs with on_completion(). */
	smp_mb();
	if (READ_ONCE(queue->completed) != queue->retired)
		o2ib_conn_kick(conn);
}

int o2ib_sendq_init(struct o2ib_conn *conn)
{
	const struct ib_device_attr *limits = &conn->ib->attrs;
	struct o2ib_sendq *queue = &conn->sendq;
	struct mem_cgroup *memcg = conn->path->port->iface->memcg;
	u32 depth = conn->terms.depth;
	u32 sends = o2ib_option(conn->path->port->iface, O2IB_OPT_CONCURRENT_SENDS);

	queue->nr_entries = rounddown_pow_of_two(
		min_t(u32, max(REQUESTS_MIN, REQUESTS_PER_CREDIT * depth), limits->max_qp_wr));
	queue->nr_buffers = min(sends, 2 * depth) + O2IB_NOOPS_MAX;
	queue->max_sges = min(O2IB_SGES_MAX, limits->max_send_sge);
	queue->stride = O2IB_STRIDE_MIN;
	queue->window = WINDOW_PER_CREDIT * depth;
	queue->entries = lnet_charged(memcg, GFP_KERNEL, kvcalloc, queue->nr_entries,
				      sizeof(*queue->entries));
	queue->buffers = lnet_charged(memcg, GFP_KERNEL, kcalloc, queue->nr_buffers,
				      sizeof(*queue->buffers));
	if (!queue->entries || !queue->buffers)
		return -ENOMEM;
	for (u32 i = 0; i < queue->nr_buffers; i++)
		if (o2ib_buffer_alloc(&queue->buffers[i], conn->ib, DMA_TO_DEVICE, memcg))
			return -ENOMEM;
	return 0;
}

void o2ib_sendq_destroy(struct o2ib_conn *conn)
{
	struct o2ib_sendq *queue = &conn->sendq;

	for (u32 i = 0; queue->buffers && i < queue->nr_buffers; i++)
		o2ib_buffer_free(&queue->buffers[i], conn->ib, DMA_TO_DEVICE);
	kfree(queue->buffers);
	kvfree(queue->entries);
}

static struct o2ib_entry *entry_of(struct o2ib_sendq *queue, u32 number)
{
	return &queue->entries[number & (queue->nr_entries - 1)];
}

static void signal_last(struct o2ib_sendq *queue)
{
	struct o2ib_entry *entry = entry_of(queue, queue->next - 1);

	queue->staged[queue->nr_staged - 1].wr.send_flags |= IB_SEND_SIGNALED;
	if (!queue->unsignalled)
		return;
	entry->covers = queue->unsignalled;
	entry->staged_us = lnet_now_us();
	queue->unsignalled = 0;
}

void o2ib_sendq_post(struct o2ib_conn *conn)
{
	struct o2ib_sendq *queue = &conn->sendq;

	if (!queue->nr_staged)
		return;
	/* The credits that these messages return must have their buffers. */
	o2ib_recvq_post(conn);
	signal_last(queue);
	queue->nr_staged = 0;
	/* After a chain was refused, a later one's completion would vouch for it. */
	if (likely(!o2ib_conn_failed(conn)) && ib_post_send(conn->qp, &queue->staged[0].wr, NULL))
		o2ib_conn_fail(conn, O2IB_FAULT_LOCAL);
}

struct ib_sge *o2ib_sendq_sges(struct o2ib_conn *conn)
{
	struct o2ib_sendq *queue = &conn->sendq;

	if (queue->nr_staged == O2IB_CHAIN_MAX)
		o2ib_sendq_post(conn);
	return queue->sges[queue->nr_staged];
}

static union o2ib_request *stage(struct o2ib_conn *conn, enum ib_wr_opcode opcode, bool signal)
{
	struct ib_sge *sges = o2ib_sendq_sges(conn);
	struct o2ib_sendq *queue = &conn->sendq;
	union o2ib_request *request = &queue->staged[queue->nr_staged];
	struct o2ib_entry *entry = entry_of(queue, queue->next);

	lockdep_assert_held(&conn->lock);
	*entry =
		(struct o2ib_entry){ .cqe.done = on_completion,
				     .number = queue->next,
				     .local = opcode == IB_WR_REG_MR || opcode == IB_WR_LOCAL_INV };
	if (o2ib_sendq_is_empty(queue)) {
		queue->asked_us = lnet_now_us();
		queue->asked_at = lnet_now_ms();
		queue->moved_at = queue->asked_at;
		entry->timed = signal && !entry->local;
	}
	queue->next++;
	request->wr =
		(struct ib_send_wr){ .wr_cqe = &entry->cqe, .sg_list = sges, .opcode = opcode };
	if (queue->nr_staged++)
		request[-1].wr.next = &request->wr;
	if (signal)
		signal_last(queue);
	return request;
}

void *o2ib_sendq_buffer(struct o2ib_conn *conn)
{
	struct o2ib_sendq *queue = &conn->sendq;
	struct o2ib_buffer *buffer = &queue->buffers[queue->next_buffer];

	if (!queue->filling)
		ib_dma_sync_single_for_cpu(conn->ib, buffer->dma, O2IB_MESSAGE_MAX, DMA_TO_DEVICE);
	queue->filling = true;
	return buffer->data;
}

u32 o2ib_sendq_send(struct o2ib_conn *conn, struct o2ib_message *message)
{
	struct o2ib_sendq *queue = &conn->sendq;
	struct o2ib_buffer *buffer = &queue->buffers[queue->next_buffer];
	struct ib_send_wr *wr = &stage(conn, IB_WR_SEND, true)->wr;
	u32 size;

	message->credits = o2ib_credits_spend(&conn->credits, message->type);
	size = o2ib_encode(message, o2ib_sendq_buffer(conn), &conn->terms.ends);
	ib_dma_sync_single_for_device(conn->ib, buffer->dma, size, DMA_TO_DEVICE);
	wr->sg_list[0] = (struct ib_sge){ buffer->dma, size, conn->lkey };
	wr->num_sge = 1;

	entry_of(queue, queue->next - 1)->type = message->type;
	queue->filling = false;
	queue->busy_buffers++;
	if (++queue->next_buffer == queue->nr_buffers)
		queue->next_buffer = 0;
	conn->sent_at = lnet_now_ms();
	return queue->next - 1;
}

void o2ib_sendq_revoke(struct o2ib_conn *conn, u32 key)
{
	struct ib_send_wr *wr = &conn->sendq.staged[conn->sendq.nr_staged - 1].wr;

	wr->opcode = IB_WR_SEND_WITH_INV;
	wr->ex.invalidate_rkey = key;
}

/* No peer can use a source's key, so that stays valid until its region is next needed. */
void o2ib_sendq_register(struct o2ib_conn *conn, struct o2ib_region *region)
{
	const bool sink = region->direction == DMA_FROM_DEVICE;
	struct ib_reg_wr *reg;

	if (region->left_valid)
		stage(conn, IB_WR_LOCAL_INV, false)->wr.ex.invalidate_rkey = region->key;
	region->left_valid = !sink;
	region->key = sink ? region->sink.key : region->mr->lkey;
	reg = &stage(conn, IB_WR_REG_MR, false)->reg;
	reg->mr = region->mr;
	reg->key = region->key;
	reg->access = IB_ACCESS_LOCAL_WRITE | (sink ? IB_ACCESS_REMOTE_WRITE : 0);
}

u32 o2ib_sendq_invalidate(struct o2ib_conn *conn, const struct o2ib_region *region)
{
	stage(conn, IB_WR_LOCAL_INV, true)->wr.ex.invalidate_rkey = region->sink.key;
	return conn->sendq.next - 1;
}

void o2ib_sendq_write(struct o2ib_conn *conn, u32 nr_sges, u32 length, u64 address, u32 key,
		      bool last)
{
	struct o2ib_sendq *queue = &conn->sendq;
	struct ib_rdma_wr *write;

	write = &stage(conn, IB_WR_RDMA_WRITE, !length)->write;
	queue->unsignalled += length;
	if (!last && queue->unsignalled > READ_ONCE(queue->stride) / 2)
		signal_last(queue);
	write->wr.num_sge = nr_sges;
	write->remote_addr = address;
	write->rkey = key;
	entry_of(queue, queue->next - 1)->written = length;
	queue->written += length;
}

/* A write of no bytes needs no key, and a receiver that missed a packet answers it with a NAK. */
void o2ib_sendq_probe(struct o2ib_conn *conn)
{
	if (o2ib_sendq_room(&conn->sendq) > conn->sendq.nr_entries / 8)
		o2ib_sendq_write(conn, 0, 0, 0, 0, true);
}

void o2ib_sendq_retire(struct o2ib_conn *conn)
{
	struct o2ib_sendq *queue = &conn->sendq;
	/* Pairs with on_completion(). */
	u32 completed = smp_load_acquire(&queue->completed);

	lockdep_assert_held(&conn->lock);
	if (queue->retired == completed)
		return;
	for (; queue->retired != completed; queue->retired++) {
		const struct o2ib_entry *entry = entry_of(queue, queue->retired);

		queue->written -= entry->written;
		queue->busy_buffers -= !!entry->type;
		if (entry->type == O2IB_NOOP)
			o2ib_credits_noop_done(&conn->credits);
		if (entry->timed)
			o2ib_path_timed(conn->path, queue->round_trip_us);
	}
	queue->moved_at = lnet_now_ms();
}
