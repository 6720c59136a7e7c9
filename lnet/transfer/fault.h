/* SPDX-License-Identifier: GPL-2.0 */
/* Fault rules on the message path. */
#ifndef LNET_TRANSFER_FAULT_H
#define LNET_TRANSFER_FAULT_H

#include <linux/jump_label.h>

struct lnet;
struct lnet_msg;
struct udsp_store;

/* On while any instance has a fault rule. */
DECLARE_STATIC_KEY_FALSE(lnet_faults_armed);

enum lnet_fault_verdict {
	LNET_FAULT_PASS,
	LNET_FAULT_DROP, /* on a send, lnet_xfer_fail() has been called */
	/* The rule holds it, by msg->queue and msg->due_ms, until it calls the function named below. */
	LNET_FAULT_DELAY,
};

/* With its credits taken and its header complete. Resumed by lnet_send_resume(). */
enum lnet_fault_verdict lnet_fault_on_send(struct lnet_msg *msg);
/* With only its header read. Resumed by lnet_receive_resume(). */
enum lnet_fault_verdict lnet_fault_on_receive(struct lnet_msg *msg);
/* Resumes what is delayed on an NI that is stopping. The caller holds lnet->mutex. */
void lnet_faults_flush(struct lnet *lnet);

int lnet_faults_create(struct lnet *lnet);
void lnet_faults_destroy(struct lnet *lnet);
struct udsp_store *lnet_drop_rules(struct lnet *lnet);
struct udsp_store *lnet_delay_rules(struct lnet *lnet);

#endif
