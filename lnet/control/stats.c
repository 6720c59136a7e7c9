// SPDX-License-Identifier: GPL-2.0
#include "lnet/path/selector.h"
#include "lnet/control/netlink.h"
#include "lnet/topology/ni.h"

#define FAILURE(cause) (LNET_STAT_FAILURE + LNET_FAIL_##cause)

/* In the order to show them. */
static const struct {
	const char *name;
	unsigned int stat;
	u32 flags;
} counters[] = {
	{ "msgs_alloc", LNET_STAT_MSGS_ALLOC },
	{ "msgs_max", LNET_STAT_MSGS_MAX },
	{ "rst_alloc", LNET_STAT_RST_ALLOC },
	{ "errors", LNET_STAT_ERRORS },
	{ "send_count", LNET_STAT_SEND_COUNT },
	{ "resend_count", LNET_STAT_RESEND_COUNT },
	{ "response_timeout_count", LNET_STAT_RESPONSE_TIMEOUT_COUNT },
	{ "local_interrupt_count", FAILURE(LOCAL_INTERRUPT) },
	{ "local_dropped_count", FAILURE(LOCAL_DROPPED) },
	{ "local_aborted_count", FAILURE(LOCAL_ABORTED) },
	{ "local_no_route_count", FAILURE(LOCAL_NO_ROUTE) },
	{ "local_timeout_count", FAILURE(LOCAL_TIMEOUT) },
	{ "local_error_count", FAILURE(LOCAL_ERROR) },
	{ "remote_dropped_count", FAILURE(REMOTE_DROPPED) },
	{ "remote_error_count", FAILURE(REMOTE_ERROR) },
	{ "remote_timeout_count", FAILURE(REMOTE_TIMEOUT) },
	{ "network_timeout_count", FAILURE(NETWORK_TIMEOUT) },
	{ "failed_resends", LNET_STAT_FAILED_RESENDS },
	{ "successful_resends", LNET_STAT_SUCCESSFUL_RESENDS },
	{ "recv_count", LNET_STAT_RECV_COUNT },
	{ "route_count", LNET_STAT_ROUTE_COUNT },
	{ "drop_count", LNET_STAT_DROP_COUNT },
	{ "send_length", LNET_STAT_SEND_LENGTH },
	{ "recv_length", LNET_STAT_RECV_LENGTH },
	{ "route_length", LNET_STAT_ROUTE_LENGTH },
	{ "drop_length", LNET_STAT_DROP_LENGTH },
	{ "abandoned_count", FAILURE(ABANDONED), LNET_VALUE_VERBOSE },
	{ "failovers", LNET_STAT_FAILOVERS, LNET_VALUE_VERBOSE },
	{ "duplicates", LNET_STAT_DUPLICATES, LNET_VALUE_VERBOSE },
	{ "takeovers", LNET_STAT_TAKEOVERS, LNET_VALUE_VERBOSE },
	{ "signals_sent", LNET_STAT_SIGNALS_SENT, LNET_VALUE_VERBOSE },
	{ "signals_received", LNET_STAT_SIGNALS_RECEIVED, LNET_VALUE_VERBOSE },
	{ "recovery_pings", LNET_STAT_RECOVERY_PINGS, LNET_VALUE_VERBOSE },
	{ "path_probes", LNET_STAT_PATH_PROBES, LNET_VALUE_VERBOSE },
	{ "protocol_errors", LNET_STAT_PROTOCOL_ERRORS, LNET_VALUE_VERBOSE },
	{ "limit_refusals", LNET_STAT_LIMIT_REFUSALS, LNET_VALUE_VERBOSE },
	{ "window_waits", LNET_STAT_WINDOW_WAITS, LNET_VALUE_VERBOSE },
	{ "window_excesses", LNET_STAT_WINDOW_EXCESSES, LNET_VALUE_VERBOSE },
	{ "slots_expired", LNET_STAT_SLOTS_EXPIRED, LNET_VALUE_VERBOSE },
	{ "missing_ack_inquiries", LNET_STAT_MISSING_ACK_INQUIRIES, LNET_VALUE_VERBOSE },
	{ "missing_acks_charged", LNET_STAT_MISSING_ACKS_CHARGED, LNET_VALUE_VERBOSE },
	{ "forwards_rescued", LNET_STAT_FORWARDS_RESCUED, LNET_VALUE_VERBOSE },
	{ "forwards_balanced", LNET_STAT_FORWARDS_BALANCED, LNET_VALUE_VERBOSE },
	{ "forwards_by_rule", LNET_STAT_FORWARDS_BY_RULE, LNET_VALUE_VERBOSE },
	{ "discovery_holds", LNET_STAT_DISCOVERY_HOLDS, LNET_VALUE_VERBOSE },
	{ "nacks_sent", LNET_STAT_NACKS_SENT, LNET_VALUE_VERBOSE },
	{ "nacks_received", LNET_STAT_NACKS_RECEIVED, LNET_VALUE_VERBOSE },
	{ "adverts_sent", LNET_STAT_ADVERTS_SENT, LNET_VALUE_VERBOSE },
	{ "adverts_accepted", LNET_STAT_ADVERTS_ACCEPTED, LNET_VALUE_VERBOSE },
	{ "adverts_repeated", LNET_STAT_ADVERTS_REPEATED, LNET_VALUE_VERBOSE },
	{ "adverts_refused", LNET_STAT_ADVERTS_REFUSED, LNET_VALUE_VERBOSE },
	{ "buffer_drops", LNET_STAT_BUFFER_DROPS, LNET_VALUE_VERBOSE },
	{ "loop_drops", LNET_STAT_LOOP_DROPS, LNET_VALUE_VERBOSE },
	{ "asymmetric_arrivals", LNET_STAT_ASYMMETRIC_ARRIVALS, LNET_VALUE_VERBOSE },
	{ "asymmetric_drops", LNET_STAT_ASYMMETRIC_DROPS, LNET_VALUE_VERBOSE },
	{ "peers_aged_out", LNET_STAT_PEERS_AGED_OUT, LNET_VALUE_VERBOSE },
	{ "nid_refusals", LNET_STAT_NID_REFUSALS, LNET_VALUE_VERBOSE },
	{ "misdirected", LNET_STAT_MISDIRECTED, LNET_VALUE_VERBOSE },
	{ "claims_refused", LNET_STAT_CLAIMS_REFUSED, LNET_VALUE_VERBOSE },
	{ "parking_refusals", LNET_STAT_PARKING_REFUSALS, LNET_VALUE_VERBOSE },
	{ "answer_refusals", LNET_STAT_ANSWER_REFUSALS, LNET_VALUE_VERBOSE },
	{ "slot_refusals", LNET_STAT_SLOT_REFUSALS, LNET_VALUE_VERBOSE },
	{ "hold_refusals", LNET_STAT_HOLD_REFUSALS, LNET_VALUE_VERBOSE },
	{ "advert_overflows", LNET_STAT_ADVERT_OVERFLOWS, LNET_VALUE_VERBOSE },
	{ "forwards_postponed", LNET_STAT_FORWARDS_POSTPONED, LNET_VALUE_VERBOSE },
	{ "early_sends", LNET_STAT_EARLY_SENDS, LNET_VALUE_VERBOSE },
	{ "unreported_failures", LNET_STAT_UNREPORTED_FAILURES, LNET_VALUE_VERBOSE },
};

static int get(struct lnet_nl_request *request)
{
	struct sk_buff *skb = lnet_nl_reply(request, ARRAY_SIZE(counters) * 96);
	struct lnet_stats total;
	unsigned int i;

	if (!skb)
		return -ENOMEM;
	lnet_stats_read(request->lnet, &total);
	for (i = 0; i < ARRAY_SIZE(counters); i++)
		if (lnet_nla_put_value(skb, LNET_A_LIST_VALUE, counters[i].name,
				       total.value[counters[i].stat], counters[i].flags))
			return -EMSGSIZE;
	return 0;
}

const struct lnet_nl_op lnet_nl_stats_get = { .cmd = LNET_CMD_STATS_GET, .run = get };

static int reset(struct lnet_nl_request *request)
{
	lnet_stats_reset(request->lnet);
	udsp_store_reset(&request->lnet->selector->rules);
	return 0;
}

const struct lnet_nl_op lnet_nl_stats_reset = {
	.cmd = LNET_CMD_STATS_RESET,
	.flags = LNET_NL_CHANGES,
	.run = reset,
};
