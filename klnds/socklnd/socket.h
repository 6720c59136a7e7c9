/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel TCP sockets. None holds a reference on its namespace, and no call waits for the network. */
#ifndef SOCKLND_SOCKET_H
#define SOCKLND_SOCKET_H

#include <lnet/driver.h>
#include <net/tcp.h>

#include "logic/wire.h"

struct socklnd_hooks {
	void (*data_ready)(struct sock *sk);
	void (*write_space)(struct sock *sk);
	void (*state_change)(struct sock *sk);
};

struct socklnd_socket {
	struct socket *sock;
	struct socklnd_hooks original;
};

/* On the interface's address, whichever device has it, and through times when none does. */
int socklnd_socket_listen(struct socklnd_socket *socket, const struct lnet_iface *iface, u16 port,
			  int backlog);
int socklnd_socket_accept(struct socklnd_socket *socket, const struct socklnd_socket *listener);
/* Starts to connect, from the highest reserved port that is free below those that it is to skip. */
int socklnd_socket_dial(struct socklnd_socket *socket, const struct lnet_iface *from,
			const struct lnet_nid *to, enum socklnd_type type, u8 ports_skipped);
void socklnd_socket_set_tos(struct socklnd_socket *socket, const struct lnet_iface *iface,
			    enum socklnd_type type);

/* The hooks find @owner in sk_user_data. Once these return, no earlier hook is running. */
void socklnd_socket_hook(struct socklnd_socket *socket, const struct socklnd_hooks *hooks,
			 void *owner);
void socklnd_socket_unhook(struct socklnd_socket *socket);

/* Resets the connection: nothing more is sent, though what has arrived can still be read. */
void socklnd_socket_abort(struct socklnd_socket *socket);
/* Abortive too, so that no timer outlives the namespace. */
void socklnd_socket_close(struct socklnd_socket *socket);

/* Sets the address in @nid to that of one end, and returns its port. */
int socklnd_socket_address(const struct socklnd_socket *socket, bool peer, struct lnet_nid *nid);
/* Bytes read, or an error: the end of the stream is -ECONNRESET. */
int socklnd_socket_read(struct socklnd_socket *socket, void *buffer, size_t size);
int socklnd_socket_read_iter(struct socklnd_socket *socket, struct msghdr *msg);
/* After an outage, TCP would else wait as long again. TCP_RTO_MAX_MS needs Linux 6.15. */
void socklnd_socket_limit_backoff(struct socklnd_socket *socket);
/* Sends an empty segment that the peer's TCP must answer, whatever is stuck ahead of it. */
void socklnd_socket_probe(struct socklnd_socket *socket);
/* Jiffies since anything came from the peer. */
u32 socklnd_socket_quiet(const struct socklnd_socket *socket);

static inline struct tcp_sock *socklnd_tcp(const struct socklnd_socket *socket)
{
	return tcp_sk(socket->sock->sk);
}

static inline bool socklnd_socket_is_open(const struct socklnd_socket *socket)
{
	return READ_ONCE(socket->sock->sk->sk_state) == TCP_ESTABLISHED;
}

static inline bool socklnd_socket_has_unacked(const struct socklnd_socket *socket)
{
	const struct tcp_sock *tp = socklnd_tcp(socket);

	return READ_ONCE(tp->write_seq) != READ_ONCE(tp->snd_una);
}

static inline u32 socklnd_socket_unsent(const struct socklnd_socket *socket)
{
	const struct tcp_sock *tp = socklnd_tcp(socket);

	return READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_nxt);
}

#endif
