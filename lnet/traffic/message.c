// SPDX-License-Identifier: GPL-2.0
/* One message of a run: its buffer, its descriptor and its events. */
#include <linux/mm.h>

#include "lnet/traffic/pattern.h"
#include "lnet/traffic/run.h"

static void message_end(struct traffic_message *message)
{
	struct traffic_run *run = message->run;

	if (!message->answered && !message->outcome.error)
		message->outcome.error = ETIMEDOUT;
	spin_lock_irq(&run->job.wait.lock);
	message->outcome.ended_at = ktime_get_ns();
	list_add_tail(&message->ended_link, &run->ended);
	traffic_job_wake_locked(&run->job);
	spin_unlock_irq(&run->job.wait.lock);
}

/* The rails that count are those of the payload. */
static void message_note(struct traffic_message *message, const struct lnet_event *event)
{
	struct traffic_outcome *outcome = &message->outcome;

	if (event->type == LNET_EVENT_SEND && message->op != LNET_TRAFFIC_GET) {
		outcome->rail = event->source.nid;
		outcome->peer_rail = event->target.nid;
		message->answered |= message->op == LNET_TRAFFIC_PUT_NOACK;
	}
	if (event->type == LNET_EVENT_REPLY) {
		outcome->rail = event->target.nid;
		outcome->peer_rail = event->source.nid;
	}
	if (event->type == LNET_EVENT_REPLY || event->type == LNET_EVENT_ACK) {
		outcome->corrupt |= message->answered || event->mlength != outcome->size;
		message->answered = true;
	}
}

static void message_event(struct lnet_event *event)
{
	struct traffic_message *message = event->md_user_ptr;

	if (!event->status)
		message_note(message, event);
	else if (!message->outcome.error)
		message->outcome.error = abs(event->status);

	if (event->unlinked)
		message_end(message);
	else if (event->status)
		lnet_md_unlink(message->run->job.lnet, event->md_handle);
}

void traffic_message_submit(struct traffic_message *message, struct lnet_md *md, u64 match_bits)
{
	const struct traffic_run *run = message->run;
	const bool one_path = !lnet_nid_is_any(&run->via);
	const struct lnet_request request = {
		.type = message->op == LNET_TRAFFIC_GET ? LNET_MSG_GET : LNET_MSG_PUT,
		.target = run->target,
		.source = lnet_nid_is_any(&run->source) ? NULL : &run->source,
		.via = one_path ? &run->via : NULL,
		.late = run->late,
		.strict_source = one_path,
		.strict_target = one_path,
		.portal = run->job.portal,
		.offset = message->remote_offset,
		.match_bits = match_bits,
		.hdr_data = message->outcome.size | (run->checked ? 0 : TRAFFIC_UNCHECKED),
		.ack = message->op == LNET_TRAFFIC_PUT,
	};
	int err;

	md->threshold = message->op == LNET_TRAFFIC_PUT_NOACK ? 1 : 2;
	md->options |= LNET_MD_TRACK_RESPONSE | (run->expedited ? LNET_MD_EXPEDITE : 0);
	md->user_ptr = message;
	md->handler = message_event;
	md->bulk_handle.cookie = LNET_HANDLE_INVALID;
	message->handle.cookie = LNET_HANDLE_INVALID;
	message->answered = false;
	message->outcome.error = 0;
	message->outcome.corrupt = false;
	message->outcome.sent_at = ktime_get_ns();

	err = lnet_md_bind(run->job.lnet, md, LNET_UNLINK, &message->handle);
	if (err) {
		message->outcome.error = -err;
		message_end(message);
		return;
	}
	err = lnet_submit(run->job.lnet, message->handle, &request);
	if (err) {
		message->outcome.error = -err;
		lnet_md_unlink(run->job.lnet, message->handle);
	}
}

/* The contiguous piece of the buffer that starts @done bytes into the message. */
static void *message_piece(const struct traffic_message *message, u32 done, u32 *length)
{
	const u32 fragment = message->run->fragment ?: LNET_MTU;

	*length = min(fragment, message->outcome.size - done);
	return message->memory + done / fragment * PAGE_SIZE + message->start;
}

static u32 list_next(const struct traffic_list *list, u64 *turn)
{
	u32 index;

	*turn = div_u64_rem(*turn, list->count, &index);
	return list->item[index];
}

void traffic_message_send(struct traffic_message *message, u64 sequence)
{
	const struct traffic_run *run = message->run;
	u64 turn = sequence, match_bits;
	const u32 size = list_next(&run->sizes, &turn);
	enum traffic_kind kind = size > TRAFFIC_SMALL_SIZE ? TRAFFIC_LARGE_PUT : TRAFFIC_SMALL_PUT;
	struct lnet_md md = { .start = run->fragments, .options = LNET_MD_KIOV };

	message->outcome.size = size;
	message->op = list_next(&run->ops, &turn);
	message->start = list_next(&run->offsets, &turn);
	if (message->op == LNET_TRAFFIC_GET)
		kind = TRAFFIC_GET;
	match_bits = traffic_match_bits(kind, run->id, sequence);
	message->remote_offset = kind == TRAFFIC_GET ? traffic_get_offset(match_bits, size) : 0;

	for (u32 done = 0, length; done < size; done += length) {
		void *piece = message_piece(message, done, &length);

		/* For a GET too, or an earlier reply could pass for this one. */
		if (run->checked)
			traffic_fill(piece, length, match_bits, done);
		if (run->fragment)
			run->fragments[md.length++] = (struct bio_vec){
				.bv_page = vmalloc_to_page(piece),
				.bv_len = length,
				.bv_offset = message->start,
			};
	}
	if (!run->fragment)
		md = (struct lnet_md){ .start = message->memory + message->start, .length = size };
	traffic_message_submit(message, &md, match_bits);
}

void traffic_message_check(struct traffic_message *message)
{
	struct traffic_outcome *outcome = &message->outcome;

	if (message->op != LNET_TRAFFIC_GET || !message->run->checked || outcome->error)
		return;
	for (u32 done = 0, length; done < outcome->size; done += length) {
		const void *piece = message_piece(message, done, &length);

		if (!traffic_matches(piece, length, TRAFFIC_GET_SEED,
				     message->remote_offset + done))
			outcome->corrupt = true;
	}
}
