/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOCKLND_PARAMS_H
#define SOCKLND_PARAMS_H

/* The module's parameters. Most can be written at any time: READ_ONCE() them. */
struct socklnd_params {
	unsigned int sock_timeout;
	unsigned int credits, peer_credits, peer_buffer_credits, peer_timeout;
	unsigned int conns_per_peer;
	unsigned int min_reconnectms, max_reconnectms;
	unsigned int min_bulk, zc_min_payload;
	unsigned int tx_buffer_size, rx_buffer_size;
	unsigned int nagle, linger_us, round_robin;
	unsigned int keepalive, keepalive_idle, keepalive_intvl, keepalive_count;
	unsigned int max_ungreeted, skip_mr_route_setup;
	int tos;
};

extern struct socklnd_params socklnd_params;

#endif
