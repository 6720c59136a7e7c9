/* SPDX-License-Identifier: GPL-2.0 */
/* What `peer show` and `explain` say of windows and waiting. */
#ifndef LNET_CONTROL_WINDOW_REPORT_H
#define LNET_CONTROL_WINDOW_REPORT_H

struct lnet_explanation;
struct lnet_path_spec;
struct lnet_peer;
struct lnet_peer_ni;
struct sk_buff;

/* Adds nothing for a peer that sets no windows. */
int lnet_nl_put_window(struct sk_buff *skb, int type, struct lnet_peer *peer);
/* What a PUT that took the path in @why would first have to wait for, in words. */
const char *lnet_explain_wait(struct lnet_peer_ni *target, const struct lnet_path_spec *message,
			      const struct lnet_explanation *why);

#endif
