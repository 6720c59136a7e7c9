// SPDX-License-Identifier: GPL-2.0
/* Portals and the contract of their events, over 0@lo. */
#include <linux/delay.h>
#include <linux/vmalloc.h>
#include <lnet/api.h>

#include "lnet/portal/entry.h"
#include "tests/kunit/instance.h"

#define PORTAL 10
#define SIZE 100
#define BITS 0x1234
#define EVENTS_MAX 8

struct buffer {
	struct lnet *lnet;
	struct lnet_handle_md handle;
	bool unlinks_itself;
	unsigned int handling_ms;
	atomic_t handlers, overlaps;
	struct completion unlinked;
	unsigned int count;
	struct lnet_event event[EVENTS_MAX];
	char data[SIZE];
};

static const struct lnet_processid self = { { .type = LNET_TYPE_LO }, LNET_PID_LUSTRE };
static const struct lnet_processid anyone = { { .type = LNET_TYPE_ANY }, LNET_PID_ANY };

static void record(struct lnet_event *event)
{
	struct buffer *buffer = event->md_user_ptr;

	/* Warns in an interrupt, or under a spinlock. */
	might_sleep();
	if (atomic_inc_return(&buffer->handlers) > 1)
		atomic_inc(&buffer->overlaps);
	if (buffer->handling_ms)
		msleep(buffer->handling_ms);
	atomic_dec(&buffer->handlers);

	if (buffer->count < EVENTS_MAX)
		buffer->event[buffer->count] = *event;
	buffer->count++;
	if (event->unlinked)
		complete(&buffer->unlinked);
	else if (buffer->unlinks_itself)
		lnet_md_unlink(buffer->lnet, event->md_handle);
}

static struct buffer *buffer_new(struct kunit *test, struct lnet_md *md, char fill)
{
	struct buffer *buffer = kunit_kzalloc(test, sizeof(*buffer), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	buffer->lnet = test->priv;
	init_completion(&buffer->unlinked);
	memset(buffer->data, fill, SIZE);
	md->start = md->start ?: buffer->data;
	md->user_ptr = buffer;
	md->handler = record;
	return buffer;
}

static struct buffer *bind(struct kunit *test, struct lnet_md md)
{
	struct buffer *buffer = buffer_new(test, &md, 's');

	KUNIT_ASSERT_EQ(test, lnet_md_bind(test->priv, &md, LNET_UNLINK, &buffer->handle), 0);
	return buffer;
}

static struct buffer *attach_at(struct kunit *test, const struct lnet_processid *id,
				enum lnet_ins_pos position, struct lnet_md md)
{
	struct lnet_me *me = lnet_me_attach(test->priv, PORTAL, id, BITS, 0, LNET_UNLINK, position);
	struct buffer *buffer = buffer_new(test, &md, 't');

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, me);
	KUNIT_ASSERT_EQ(test, LNetMDAttach(me, &md, LNET_UNLINK, &buffer->handle), 0);
	return buffer;
}

static struct buffer *attach(struct kunit *test, unsigned int length, unsigned int options)
{
	return attach_at(test, &anyone, LNET_INS_AFTER,
			 (struct lnet_md){ .length = length, .threshold = 1, .options = options });
}

static struct buffer *submit(struct kunit *test, unsigned int length, struct lnet_request request)
{
	bool answered = request.ack || request.type == LNET_MSG_GET;
	struct buffer *buffer =
		bind(test, (struct lnet_md){ .length = length, .threshold = 1 + answered });

	request.target = request.target.pid ? request.target : self;
	request.portal = PORTAL;
	request.match_bits = request.match_bits ?: BITS;
	KUNIT_ASSERT_EQ(test, lnet_submit(test->priv, buffer->handle, &request), 0);
	return buffer;
}

static struct buffer *put(struct kunit *test, unsigned int length, bool ack)
{
	return submit(test, length, (struct lnet_request){ .type = LNET_MSG_PUT, .ack = ack });
}

/* Waits for the last event, and checks that there were @count and only it says `unlinked`. */
static void expect_end(struct kunit *test, struct buffer *buffer, unsigned int count)
{
	KUNIT_ASSERT_NE(test, wait_for_completion_timeout(&buffer->unlinked, 60 * HZ), 0);
	KUNIT_ASSERT_EQ(test, buffer->count, count);
	KUNIT_EXPECT_EQ(test, atomic_read(&buffer->overlaps), 0);
	for (unsigned int i = 0; i < count; i++)
		KUNIT_EXPECT_EQ(test, buffer->event[i].unlinked, i == count - 1);
}

static const struct lnet_event *event_of(struct kunit *test, const struct buffer *buffer,
					 enum lnet_event_kind kind)
{
	unsigned int i = 0;

	while (i < buffer->count && buffer->event[i].type != kind)
		i++;
	KUNIT_ASSERT_LT(test, i, buffer->count);
	return &buffer->event[i];
}

static void put_is_delivered_and_acknowledged(struct kunit *test)
{
	struct buffer *target = attach(test, SIZE, LNET_MD_OP_PUT);
	struct buffer *source =
		submit(test, 60,
		       (struct lnet_request){ .type = LNET_MSG_PUT, .ack = true, .hdr_data = 77 });
	const struct lnet_event *event;

	expect_end(test, target, 1);
	event = event_of(test, target, LNET_EVENT_PUT);
	KUNIT_EXPECT_EQ(test, event->status, 0);
	KUNIT_EXPECT_EQ(test, event->pt_index, PORTAL);
	KUNIT_EXPECT_EQ(test, event->match_bits, BITS);
	KUNIT_EXPECT_EQ(test, event->hdr_data, 77);
	KUNIT_EXPECT_EQ(test, event->mlength, 60);
	KUNIT_EXPECT_PTR_EQ(test, event->md_start, (void *)target->data);
	KUNIT_EXPECT_MEMEQ(test, &event->initiator, &self, sizeof(self));
	KUNIT_EXPECT_EQ(test, target->data[59], 's');
	KUNIT_EXPECT_EQ(test, target->data[60], 't');

	expect_end(test, source, 2);
	KUNIT_EXPECT_EQ(test, event_of(test, source, LNET_EVENT_SEND)->status, 0);
	KUNIT_EXPECT_EQ(test, event_of(test, source, LNET_EVENT_ACK)->mlength, 60);
}

static void get_reads_at_the_remote_offset(struct kunit *test)
{
	struct buffer *target = attach(test, SIZE, LNET_MD_OP_GET | LNET_MD_MANAGE_REMOTE), *sink;

	target->data[30] = 'x';
	sink = submit(test, 20, (struct lnet_request){ .type = LNET_MSG_GET, .offset = 30 });
	expect_end(test, sink, 2);
	KUNIT_EXPECT_EQ(test, event_of(test, sink, LNET_EVENT_REPLY)->mlength, 20);
	KUNIT_EXPECT_MEMEQ(test, sink->data, "xttttttttttttttttttts", 21);
	expect_end(test, target, 1);
	KUNIT_EXPECT_EQ(test, event_of(test, target, LNET_EVENT_GET)->offset, 30);
}

static void truncation_shows_at_both_ends(struct kunit *test)
{
	struct buffer *target = attach(test, 10, LNET_MD_OP_PUT | LNET_MD_TRUNCATE);
	struct buffer *source = put(test, 50, true);

	expect_end(test, target, 1);
	KUNIT_EXPECT_EQ(test, target->event[0].rlength, 50);
	KUNIT_EXPECT_EQ(test, target->event[0].mlength, 10);
	KUNIT_EXPECT_EQ(test, target->data[10], 't');
	expect_end(test, source, 2);
	KUNIT_EXPECT_EQ(test, event_of(test, source, LNET_EVENT_ACK)->mlength, 10);
}

static void misfits_are_dropped_without_an_event(struct kunit *test)
{
	static const struct lnet_request misfits[] = {
		{ .type = LNET_MSG_PUT, .offset = 1 },
		{ .type = LNET_MSG_PUT, .offset = U32_MAX },
		{ .type = LNET_MSG_PUT, .match_bits = BITS + 1 },
	};
	struct buffer *target = attach(test, 10, LNET_MD_OP_PUT | LNET_MD_MANAGE_REMOTE);

	for (int i = 0; i < ARRAY_SIZE(misfits); i++)
		expect_end(test, submit(test, 10, misfits[i]), 1);
	KUNIT_EXPECT_EQ(test, target->count, 0);

	KUNIT_EXPECT_EQ(test, lnet_md_unlink(test->priv, target->handle), 0);
	KUNIT_EXPECT_EQ(test, target->count, 1);
	KUNIT_EXPECT_EQ(test, event_of(test, target, LNET_EVENT_UNLINK)->status, 0);
	KUNIT_EXPECT_EQ(test, lnet_md_unlink(test->priv, target->handle), -ENOENT);
}

static void requests_pack_until_too_little_is_left(struct kunit *test)
{
	struct buffer *target =
		attach_at(test, &anyone, LNET_INS_AFTER,
			  (struct lnet_md){ .length = SIZE,
					    .threshold = LNET_MD_THRESH_INF,
					    .max_size = 40,
					    .options = LNET_MD_OP_PUT | LNET_MD_MAX_SIZE });

	for (int i = 0; i < 4; i++)
		expect_end(test, put(test, 25, false), 1);
	expect_end(test, target, 3);
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, target->event[i].offset, 25 * i);
}

static void a_reply_buffer_stays_for_early_and_real_replies(struct kunit *test)
{
	const unsigned int options = LNET_MD_OP_PUT | LNET_MD_MANAGE_REMOTE | LNET_MD_TRUNCATE;
	struct lnet_md md = { .length = SIZE, .threshold = LNET_MD_THRESH_INF, .options = options };
	struct lnet_me *me =
		lnet_me_attach(test->priv, PORTAL, &self, BITS, 0, LNET_UNLINK, LNET_INS_AFTER);
	struct buffer *target = buffer_new(test, &md, 't');
	const struct lnet_event *real = &target->event[2];

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, me);
	KUNIT_ASSERT_EQ(test, LNetMDAttach(me, &md, LNET_RETAIN, &target->handle), 0);
	for (int i = 0; i < 2; i++)
		expect_end(test, put(test, 10, false), 1);
	expect_end(test,
		   submit(test, 50, (struct lnet_request){ .type = LNET_MSG_PUT, .offset = 80 }),
		   1);
	KUNIT_EXPECT_EQ(test, lnet_md_unlink(test->priv, target->handle), 0);
	expect_end(test, target, 4);
	KUNIT_EXPECT_EQ(test, target->event[1].offset, 0);
	KUNIT_EXPECT_EQ(test, real->offset + real->mlength, SIZE);
	KUNIT_EXPECT_EQ(test, real->md_options, options);
	KUNIT_EXPECT_EQ(test, lnet_md_unlink(test->priv, (struct lnet_handle_md){ U64_MAX }),
			-ENOENT);
}

static void entries_match_in_order(struct kunit *test, const struct lnet_processid *id)
{
	struct lnet_md md = { .length = SIZE, .threshold = 1, .options = LNET_MD_OP_PUT };
	struct buffer *second = attach_at(test, id, LNET_INS_AFTER, md);
	struct buffer *third = attach_at(test, id, LNET_INS_AFTER, md);
	struct buffer *first = attach_at(test, id, LNET_INS_BEFORE, md);
	struct buffer *order[] = { first, second, third };
	const struct lnet_processid *other_kind = id == &self ? &anyone : &self;

	for (int i = 0; i < ARRAY_SIZE(order); i++) {
		expect_end(test, put(test, i + 1, false), 1);
		expect_end(test, order[i], 1);
		KUNIT_EXPECT_EQ(test, order[i]->event[0].mlength, i + 1);
	}
	KUNIT_EXPECT_PTR_EQ(test,
			    lnet_me_attach(test->priv, PORTAL, other_kind, 0, 0, LNET_UNLINK,
					   LNET_INS_AFTER),
			    ERR_PTR(-EPERM));
}

static void wildcard_entries_match_in_order(struct kunit *test)
{
	entries_match_in_order(test, &anyone);
}

static void unique_entries_match_in_order(struct kunit *test)
{
	entries_match_in_order(test, &self);
}

static long attach_local(void *test)
{
	return (long)attach_at(
		test, &anyone, LNET_INS_LOCAL,
		(struct lnet_md){ .length = SIZE, .threshold = 1, .options = LNET_MD_OP_PUT });
}

static void every_partitions_entries_are_used(struct kunit *test)
{
	struct buffer *first =
		(void *)work_on_cpu(cpumask_first(cpu_online_mask), attach_local, test);
	struct buffer *last =
		(void *)work_on_cpu(cpumask_last(cpu_online_mask), attach_local, test);

	expect_end(test, put(test, SIZE, true), 2);
	expect_end(test, put(test, SIZE, true), 2);
	expect_end(test, first, 1);
	expect_end(test, last, 1);
}

static struct buffer *attach_in_partition(struct kunit *test, unsigned int partition)
{
	struct buffer *buffer;

	migrate_disable();
	partition = this_cpu_xchg(lnet_partition, partition);
	buffer = attach_at(test, &anyone, LNET_INS_LOCAL,
			   (struct lnet_md){ .length = SIZE,
					     .threshold = LNET_MD_THRESH_INF,
					     .options = LNET_MD_OP_PUT });
	this_cpu_write(lnet_partition, partition);
	migrate_enable();
	return buffer;
}

static void a_service_on_some_partitions_is_loaded_evenly(struct kunit *test)
{
	const struct lnet_hdr hdr = { .type = LNET_MSG_PUT, .portal = PORTAL, .match_bits = BITS };
	const unsigned int partitions = lnet_nr_partitions;
	struct buffer *third, *fourth;
	int error;

	instance_exit(test);
	lnet_nr_partitions = 8;
	error = instance_init(test);
	lnet_nr_partitions = partitions;
	KUNIT_ASSERT_EQ(test, error, 0);
	third = attach_in_partition(test, 2);
	fourth = attach_in_partition(test, 3);

	for (u32 client = 0; client < 1000; client++) {
		const struct lnet_nid nid = { .type = 2, .addr = { 10, 0, client >> 8, client } };
		struct lnet_operation op = {};
		const struct lnet_matching matching = { .hdr = &hdr, .initiator = &nid, .op = &op };

		KUNIT_ASSERT_EQ(test, lnet_entries_match(test->priv, &matching), LNET_MATCH_OK);
		lnet_md_event(op.md, &(struct lnet_event){ .type = LNET_EVENT_PUT });
	}
	KUNIT_EXPECT_GT(test, third->count, 450);
	KUNIT_EXPECT_GT(test, fourth->count, 450);
}

static void lazy_portal_holds_a_put_for_its_buffer(struct kunit *test)
{
	struct buffer *source;

	lnet_portal_set_lazy(test->priv, PORTAL, true);
	source = put(test, 5, true);
	KUNIT_EXPECT_EQ(test, source->count, 0);
	expect_end(test, attach(test, SIZE, LNET_MD_OP_PUT), 1);
	expect_end(test, source, 2);
}

static void unlinking_a_busy_descriptor_waits_for_its_operation(struct kunit *test)
{
	struct buffer *source;

	lnet_portal_set_lazy(test->priv, PORTAL, true);
	source = put(test, 5, true);
	KUNIT_EXPECT_EQ(test, lnet_md_unlink(test->priv, source->handle), 0);
	KUNIT_EXPECT_EQ(test, source->count, 0);

	lnet_portal_set_lazy(test->priv, PORTAL, false);
	expect_end(test, source, 1);
	KUNIT_EXPECT_EQ(test, event_of(test, source, LNET_EVENT_SEND)->status, -ETIMEDOUT);
}

static void a_handler_may_unlink_its_own_descriptor(struct kunit *test)
{
	struct buffer *target = attach_at(
		test, &anyone, LNET_INS_AFTER,
		(struct lnet_md){ .length = SIZE, .threshold = 5, .options = LNET_MD_OP_PUT });

	target->unlinks_itself = true;
	expect_end(test, put(test, 1, false), 1);
	expect_end(test, target, 2);
	KUNIT_EXPECT_EQ(test, target->event[1].type, LNET_EVENT_UNLINK);
}

struct sender {
	struct work_struct work;
	struct buffer *source;
};

static void put_from_work(struct work_struct *work)
{
	struct buffer *source = container_of(work, struct sender, work)->source;
	struct lnet_request request = {
		.type = LNET_MSG_PUT, .target = self, .portal = PORTAL, .match_bits = BITS
	};

	lnet_submit(source->lnet, source->handle, &request);
}

static void one_descriptors_handlers_never_overlap(struct kunit *test)
{
	enum {
		SENDERS = 4
	};
	struct sender *senders = kunit_kcalloc(test, SENDERS, sizeof(*senders), GFP_KERNEL);
	struct buffer *target = attach_at(test, &anyone, LNET_INS_AFTER,
					  (struct lnet_md){ .length = SIZE,
							    .threshold = SENDERS,
							    .options = LNET_MD_OP_PUT });

	KUNIT_ASSERT_NOT_NULL(test, senders);
	target->handling_ms = 50;
	for (int i = 0; i < SENDERS; i++) {
		senders[i].source = bind(test, (struct lnet_md){ .length = 1, .threshold = 1 });
		INIT_WORK(&senders[i].work, put_from_work);
	}
	for (int i = 0; i < SENDERS; i++)
		queue_work(system_dfl_wq, &senders[i].work);
	for (int i = 0; i < SENDERS; i++) {
		flush_work(&senders[i].work);
		expect_end(test, senders[i].source, 1);
	}
	expect_end(test, target, SENDERS);
}

static void a_lost_response_unlinks_the_descriptor(struct kunit *test)
{
	struct buffer *target = attach(test, SIZE, LNET_MD_OP_PUT | LNET_MD_ACK_DISABLE), *source;
	struct lnet *lnet = test->priv;

	lnet->settings->transaction_timeout = 1;
	source = put(test, 1, true);
	expect_end(test, target, 1);
	expect_end(test, source, 2);
	KUNIT_EXPECT_EQ(test, source->event[0].type, LNET_EVENT_SEND);
	KUNIT_EXPECT_EQ(test, source->event[1].type, LNET_EVENT_UNLINK);
}

static void no_path_shows_in_the_send_event(struct kunit *test)
{
	struct lnet_request request = { .type = LNET_MSG_GET, .target.pid = LNET_PID_LUSTRE };
	struct buffer *sink;

	KUNIT_ASSERT_EQ(test, libcfs_strnid(&request.target.nid, "192.0.2.1@tcp"), 0);
	sink = submit(test, 1, request);
	expect_end(test, sink, 1);
	KUNIT_EXPECT_EQ(test, event_of(test, sink, LNET_EVENT_SEND)->status, -EHOSTUNREACH);
	KUNIT_EXPECT_EQ(test, lnet_submit(test->priv, sink->handle, &request), -ENOENT);
}

static void vmalloc_memory_reaches_scattered_pages(struct kunit *test)
{
	struct lnet_request request = {
		.type = LNET_MSG_PUT, .target = self, .portal = PORTAL, .match_bits = BITS
	};
	u8 *page = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL), *from = vmalloc(2 * PAGE_SIZE);
	struct bio_vec pieces[] = { { virt_to_page(page), 3, 10 }, { virt_to_page(page), 5, 100 } };
	struct buffer *source, *target;

	KUNIT_ASSERT_NOT_NULL(test, from);
	memcpy(from + PAGE_SIZE - 4, "abcdefgh", 8);
	target = attach_at(test, &anyone, LNET_INS_AFTER,
			   (struct lnet_md){ .start = pieces,
					     .length = ARRAY_SIZE(pieces),
					     .threshold = 1,
					     .options = LNET_MD_OP_PUT | LNET_MD_KIOV });
	source = bind(test, (struct lnet_md){
				    .start = from + PAGE_SIZE - 4, .length = 8, .threshold = 1 });
	KUNIT_EXPECT_EQ(test, lnet_submit(test->priv, source->handle, &request), 0);
	expect_end(test, source, 1);
	expect_end(test, target, 1);
	KUNIT_EXPECT_MEMEQ(test, page + 10, "abc", 4);
	KUNIT_EXPECT_MEMEQ(test, page + 100, "defgh", 6);
	vfree(from);
}

static void bad_descriptors_are_refused(struct kunit *test)
{
	struct bio_vec *piece = kunit_kzalloc(test, sizeof(*piece), GFP_KERNEL);
	const struct lnet_md bad[] = {
		{ .start = piece, .length = 1, .options = LNET_MD_OP_PUT },
		{ .start = piece, .length = LNET_MTU + 1 },
		{ .start = NULL, .length = 1 },
		{ .start = piece, .length = LNET_MAX_IOV + 1, .options = LNET_MD_KIOV },
		{ .start = piece, .length = 1, .options = LNET_MD_KIOV },
		{ .start = piece, .length = 1, .max_size = 2, .options = LNET_MD_MAX_SIZE },
	};
	struct lnet_handle_md handle;

	*piece = (struct bio_vec){ virt_to_page(piece), PAGE_SIZE, 1 };
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, lnet_md_bind(test->priv, &bad[i], LNET_UNLINK, &handle),
				    -EINVAL, "descriptor %d", i);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(put_is_delivered_and_acknowledged),
	KUNIT_CASE(get_reads_at_the_remote_offset),
	KUNIT_CASE(truncation_shows_at_both_ends),
	KUNIT_CASE(misfits_are_dropped_without_an_event),
	KUNIT_CASE(requests_pack_until_too_little_is_left),
	KUNIT_CASE(a_reply_buffer_stays_for_early_and_real_replies),
	KUNIT_CASE(wildcard_entries_match_in_order),
	KUNIT_CASE(unique_entries_match_in_order),
	KUNIT_CASE(every_partitions_entries_are_used),
	KUNIT_CASE(a_service_on_some_partitions_is_loaded_evenly),
	KUNIT_CASE(lazy_portal_holds_a_put_for_its_buffer),
	KUNIT_CASE(unlinking_a_busy_descriptor_waits_for_its_operation),
	KUNIT_CASE(a_handler_may_unlink_its_own_descriptor),
	KUNIT_CASE(one_descriptors_handlers_never_overlap),
	KUNIT_CASE_SLOW(a_lost_response_unlinks_the_descriptor),
	KUNIT_CASE(no_path_shows_in_the_send_event),
	KUNIT_CASE(vmalloc_memory_reaches_scattered_pages),
	KUNIT_CASE(bad_descriptors_are_refused),
	{},
};

static struct kunit_suite suite = {
	.name = "lnet_events",
	.init = instance_init,
	.exit = instance_exit,
	.test_cases = cases,
};
kunit_test_suite(suite);
