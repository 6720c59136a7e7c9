// SPDX-License-Identifier: GPL-2.0
/*
 * Many changes as one. STAGE only stores steps; COMMIT runs them in one hold of lnet->mutex, and
 * if one fails, runs the undo steps of those before it.
 */
#include "lnet/control/client.h"
#include "lnet/control/family.h"

static_assert(sizeof(struct lnet_nl_batch) <= LNET_STAGE_OVERHEAD);

static const struct nla_policy step_policy[] = {
	[LNET_A_STEP_COMMAND] = { .type = NLA_U8 },
	[LNET_A_STEP_ATTRIBUTES] = { .type = NLA_NESTED },
	[LNET_A_STEP_UNDO] = { .type = NLA_FLAG },
};

static const struct lnet_nl_op *op_of(const struct nlattr *step)
{
	const struct nlattr *cmd = nla_find_nested(step, LNET_A_STEP_COMMAND);
	const struct lnet_nl_op *op = cmd ? lnet_nl_find_op(nla_get_u8(cmd)) : NULL;

	if (!op || !op->run || op->cmd == LNET_CMD_COMMIT ||
	    (op->flags & (LNET_NL_CHANGES | LNET_NL_UNLOCKED)) != LNET_NL_CHANGES)
		return NULL;
	return op;
}

static bool is_undo(const struct nlattr *step)
{
	return nla_find_nested(step, LNET_A_STEP_UNDO);
}

static int prepare_step(struct lnet_nl_request *request, const struct nlattr *step)
{
	const struct nlattr *attrs = nla_find_nested(step, LNET_A_STEP_ATTRIBUTES);
	const struct lnet_nl_op *op = op_of(step);

	if (!op || !attrs)
		return lnet_nl_refuse(request, -EINVAL, step, "that cannot be a step");
	if (op->prepare)
		op->prepare(&(struct lnet_nl_request){ .head = nla_data(attrs),
						       .length = nla_len(attrs) });
	return 0;
}

static int stage(struct lnet_nl_request *request)
{
	struct lnet_nl_client *client;
	struct lnet_nl_batch *batch;
	const struct nlattr *step;
	int rest, error = -ENOMEM;

	lnet_nl_for_each(step, request, LNET_A_TRANSACTION_STEP, rest)
		if (prepare_step(request, step))
			return -EINVAL;

	client = lnet_nl_client_get(request);
	if (!client)
		return -ENOMEM;
	batch = kvmalloc(sizeof(*batch) + request->length, GFP_KERNEL_ACCOUNT);
	if (batch) {
		batch->length = request->length;
		memcpy(batch->attrs, request->head, request->length);
		error = 0;
		if (!lnet_nl_client_stage(client, batch)) {
			kvfree(batch);
			error = lnet_nl_refuse(request, -E2BIG, NULL,
					       "the transaction passes 128 MiB");
		}
	}
	lnet_nl_client_put(client);
	return error;
}

static const struct nla_policy stage_policy[] = {
	[LNET_A_TRANSACTION_STEP] = NLA_POLICY_NESTED(step_policy),
};

const struct lnet_nl_op lnet_nl_stage = {
	.cmd = LNET_CMD_STAGE,
	.flags = LNET_NL_CHANGES | LNET_NL_UNLOCKED,
	LNET_NL_POLICY(stage_policy),
	.run = stage,
};

static int run_step(const struct lnet_nl_request *commit, const struct nlattr *step,
		    struct netlink_ext_ack *extack)
{
	const struct nlattr *attrs = nla_find_nested(step, LNET_A_STEP_ATTRIBUTES);
	const struct lnet_nl_op *op = op_of(step);
	struct lnet_nl_request request = *commit;
	int error;

	request.head = nla_data(attrs);
	request.length = nla_len(attrs);
	request.extack = extack;
	request.attrs = kcalloc(op->maxattr + 1, sizeof(*request.attrs), GFP_KERNEL);
	if (!request.attrs)
		return -ENOMEM;
	error = nla_parse_nested(request.attrs, op->maxattr, attrs, op->policy, extack);
	if (!error)
		error = op->run(&request);
	nlmsg_free(request.reply);
	kfree(request.attrs);

	/* It would point into a staged copy, not into the message being answered. */
	extack->bad_attr = NULL;
	cond_resched();
	return error;
}

/* Takes back the steps before @failed, last first. Returns how many undo steps failed. */
static u32 roll_back(const struct lnet_nl_request *commit, const struct nlattr **steps, u32 failed)
{
	struct netlink_ext_ack ignored = {};
	u32 end = failed, not_undone = 0;
	u32 done, undo;

	for (done = failed; done--;) {
		if (is_undo(steps[done]))
			continue;
		for (undo = done + 1; undo < end; undo++)
			not_undone += !!run_step(commit, steps[undo], &ignored);
		end = done;
	}
	return not_undone;
}

static int run_steps(struct lnet_nl_request *request, const struct nlattr **steps, u32 count)
{
	struct sk_buff *skb;
	u32 i, not_undone;
	int error = 0;

	for (i = 0; i < count; i++) {
		error = is_undo(steps[i]) ? 0 : run_step(request, steps[i], request->extack);
		if (error)
			break;
	}
	if (!error)
		return 0;

	not_undone = roll_back(request, steps, i);
	request->lnet->generation++;
	skb = lnet_nl_reply(request, 32);
	if (skb && !nla_put_u32(skb, LNET_A_TRANSACTION_FAILED_STEP, i) &&
	    !nla_put_u32(skb, LNET_A_TRANSACTION_NOT_UNDONE, not_undone))
		lnet_nl_send_reply(request);
	return error;
}

/* Counts them, and lists them unless @steps is NULL. */
static u32 list_steps(struct list_head *batches, const struct nlattr **steps)
{
	struct lnet_nl_batch *batch;
	const struct nlattr *step;
	u32 count = 0;
	int rest;

	list_for_each_entry(batch, batches, node) {
		nla_for_each_attr(step, (struct nlattr *)batch->attrs, batch->length, rest) {
			if (steps)
				steps[count] = step;
			count++;
		}
	}
	return count;
}

static int run_batches(struct lnet_nl_request *request, struct list_head *batches)
{
	const struct nlattr *generation = request->attrs[LNET_A_TRANSACTION_GENERATION];
	u32 count = list_steps(batches, NULL);
	const struct nlattr **steps;
	int error;

	if (lnet_nl_lacks(request, LNET_A_TRANSACTION_STEPS))
		return -EINVAL;
	if (count != nla_get_u32(request->attrs[LNET_A_TRANSACTION_STEPS]))
		return lnet_nl_refuse(request, -EINVAL, NULL, "another number of steps was staged");
	if (generation && nla_get_u32(generation) != request->lnet->generation)
		return lnet_nl_refuse(request, -EAGAIN, generation,
				      "the configuration was changed meanwhile");

	steps = kvcalloc(count, sizeof(*steps), GFP_KERNEL_ACCOUNT);
	if (!steps)
		return -ENOMEM;
	list_steps(batches, steps);
	error = run_steps(request, steps, count);
	kvfree(steps);
	return error;
}

static int commit(struct lnet_nl_request *request)
{
	struct lnet_nl_client *client = lnet_nl_client_get(request);
	LIST_HEAD(batches);
	int error;

	if (!client)
		return -ENOMEM;
	lnet_nl_client_unstage(client, &batches);
	lnet_nl_client_put(client);
	error = run_batches(request, &batches);
	lnet_nl_batches_free(&batches);
	return error;
}

static const struct nla_policy commit_policy[] = {
	[LNET_A_TRANSACTION_STEPS] = { .type = NLA_U32 },
	[LNET_A_TRANSACTION_GENERATION] = { .type = NLA_U32 },
};

const struct lnet_nl_op lnet_nl_commit = {
	.cmd = LNET_CMD_COMMIT,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(commit_policy),
	.run = commit,
};
