// SPDX-License-Identifier: GPL-2.0
#include <lnet/address.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "iface.h"
#include "params.h"
#include "socket.h"

#define RESERVED_PORTS 512
#define LONGEST_BACKOFF (4 * HZ)

/* Returns its size. */
static int make_address(union lnet_address *address, const struct lnet_nid *nid, u16 port,
			int ifindex)
{
	*address = lnet_address_of(nid, port);
	if (!lnet_nid_is_large(nid))
		return sizeof(address->v4);
	address->v6.sin6_scope_id = ifindex;
	return sizeof(address->v6);
}

static void set_buffer_sizes(struct sock *sk)
{
	int tx = min_t(int, READ_ONCE(socklnd_params.tx_buffer_size), INT_MAX / 2);
	int rx = READ_ONCE(socklnd_params.rx_buffer_size);

	if (rx)
		sock_set_rcvbuf(sk, rx);
	if (tx) {
		lock_sock(sk);
		sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
		WRITE_ONCE(sk->sk_sndbuf, max_t(int, 2 * tx, SOCK_MIN_SNDBUF));
		release_sock(sk);
	}
}

static void set_keepalive(struct sock *sk)
{
	int idle = READ_ONCE(socklnd_params.keepalive_idle);
	int interval = READ_ONCE(socklnd_params.keepalive_intvl);
	int count = READ_ONCE(socklnd_params.keepalive_count);

	if (!idle || !interval || !count)
		return;
	tcp_sock_set_keepidle(sk, idle);
	tcp_sock_set_keepintvl(sk, interval);
	tcp_sock_set_keepcnt(sk, count);
	sock_set_keepalive(sk);
}

static void set_options(struct sock *sk)
{
	/* Dirty pages are written back through this socket. */
	sk->sk_allocation = LNET_GFP_WRITEBACK;
	lnet_sk_use_task_frag(sk, false);
	if (!READ_ONCE(socklnd_params.nagle))
		tcp_sock_set_nodelay(sk);
	set_buffer_sizes(sk);
	set_keepalive(sk);
}

void socklnd_socket_set_tos(struct socklnd_socket *socket, const struct lnet_iface *iface,
			    enum socklnd_type type)
{
	int tos = type == SOCKLND_RESERVED ? iface->options[SOCKLND_OPTION_RESERVED_TOS] : -1;
	struct socket *sock = socket->sock;

	if (tos < 0)
		tos = iface->options[SOCKLND_OPTION_TOS];
	if (tos < 0)
		return;
	if (lnet_nid_is_large(&iface->nid))
		lnet_sk_set_option(sock->sk, SOL_IPV6, IPV6_TCLASS, tos);
	else
		ip_sock_set_tos(sock->sk, tos);
}

static int create(struct socklnd_socket *socket, const struct lnet_iface *iface, int family)
{
	int error = lnet_on_account(iface->memcg, sock_create_kern(iface->ns, family, SOCK_STREAM,
								   IPPROTO_TCP, &socket->sock));
	struct sock *sk;

	if (error)
		return error;
	sk = socket->sock->sk;
	socket->original.data_ready = sk->sk_data_ready;
	socket->original.write_space = sk->sk_write_space;
	socket->original.state_change = sk->sk_state_change;
	sock_set_reuseaddr(sk);
	return 0;
}

int socklnd_socket_listen(struct socklnd_socket *socket, const struct lnet_iface *iface, u16 port,
			  int backlog)
{
	union lnet_address address;
	int size = make_address(&address, &iface->nid, port, 0);
	int error = create(socket, iface, address.v4.sin_family);

	if (error)
		return error;
	ip_sock_set_freebind(socket->sock->sk);
	error = kernel_bind(socket->sock, (struct sockaddr_unsized *)&address, size);
	if (!error)
		error = kernel_listen(socket->sock, backlog);
	if (error)
		sock_release(socket->sock);
	return error;
}

int socklnd_socket_accept(struct socklnd_socket *socket, const struct socklnd_socket *listener)
{
	int error = kernel_accept(listener->sock, &socket->sock, O_NONBLOCK);

	if (error)
		return error;
	/* It has inherited the listener's hooks. */
	socket->original = listener->original;
	socklnd_socket_unhook(socket);
	set_options(socket->sock->sk);
	return 0;
}

static u16 port_for(enum socklnd_type type)
{
	struct lnet_accept_params params;

	lnet_accept_params(&params);
	return type == SOCKLND_BULK_IN || type == SOCKLND_BULK_OUT ? params.bulk_port : params.port;
}

/* -EADDRINUSE asks for another port. */
static int dial_from(struct socklnd_socket *socket, const struct lnet_iface *from, u16 from_port,
		     const struct lnet_nid *to, enum socklnd_type type)
{
	int ifindex = READ_ONCE(from->ifindex);
	union lnet_address address;
	int error, size;

	size = make_address(&address, &from->nid, from_port, ifindex);
	error = create(socket, from, address.v4.sin_family);
	if (error)
		return error;
	error = kernel_bind(socket->sock, (struct sockaddr_unsized *)&address, size);
	if (error)
		goto release;

	set_options(socket->sock->sk);
	socklnd_socket_set_tos(socket, from, type);
	size = make_address(&address, to, port_for(type), ifindex);
	error = kernel_connect(socket->sock, (struct sockaddr_unsized *)&address, size, O_NONBLOCK);
	if (!error || error == -EINPROGRESS)
		return 0;
	if (error == -EADDRNOTAVAIL)
		error = -EADDRINUSE;
release:
	sock_release(socket->sock);
	return error;
}

int socklnd_socket_dial(struct socklnd_socket *socket, const struct lnet_iface *from,
			const struct lnet_nid *to, enum socklnd_type type, u8 ports_skipped)
{
	int error = -EADDRINUSE;

	if (from->nid.size != to->size)
		return -EAFNOSUPPORT;
	for (u16 i = 0; i < RESERVED_PORTS && error == -EADDRINUSE; i++)
		error = dial_from(socket, from,
				  PROT_SOCK - 1 - (i + ports_skipped) % RESERVED_PORTS, to, type);
	return error;
}

void socklnd_socket_hook(struct socklnd_socket *socket, const struct socklnd_hooks *hooks,
			 void *owner)
{
	struct sock *sk = socket->sock->sk;

	/* A connection's hooks run under the first lock; a listener's take the second. */
	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	sk->sk_user_data = owner;
	sk->sk_data_ready = hooks->data_ready;
	sk->sk_write_space = hooks->write_space ?: socket->original.write_space;
	sk->sk_state_change = hooks->state_change ?: socket->original.state_change;
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

void socklnd_socket_unhook(struct socklnd_socket *socket)
{
	socklnd_socket_hook(socket, &socket->original, NULL);
}

void socklnd_socket_abort(struct socklnd_socket *socket)
{
	struct sock *sk = socket->sock->sk;

	socklnd_socket_unhook(socket);
	if (READ_ONCE(sk->sk_state) != TCP_CLOSE)
		tcp_abort(sk, ECONNABORTED);
}

void socklnd_socket_close(struct socklnd_socket *socket)
{
	socklnd_socket_unhook(socket);
	sock_no_linger(socket->sock->sk);
	sock_release(socket->sock);
}

int socklnd_socket_address(const struct socklnd_socket *socket, bool peer, struct lnet_nid *nid)
{
	const struct sock *sk = socket->sock->sk;
	__be32 v4 = peer ? sk->sk_daddr : sk->sk_rcv_saddr;

	memset(nid->addr, 0, sizeof(nid->addr));
	memcpy(nid->addr, &v4, sizeof(v4));
	nid->size = 0;
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(&sk->sk_v6_daddr)) {
		memcpy(nid->addr, peer ? &sk->sk_v6_daddr : &sk->sk_v6_rcv_saddr,
		       sizeof(nid->addr));
		nid->size = sizeof(nid->addr) - sizeof(v4);
	}
#endif
	return ntohs(peer ? sk->sk_dport : inet_sk(sk)->inet_sport);
}

int socklnd_socket_read_iter(struct socklnd_socket *socket, struct msghdr *msg)
{
	struct socket *sock = socket->sock;

	return sock->ops->recvmsg(sock, msg, msg_data_left(msg), MSG_DONTWAIT) ?: -ECONNRESET;
}

static int copy_out(read_descriptor_t *sink, struct sk_buff *skb, unsigned int offset, size_t size)
{
	size = min(size, sink->count);
	if (skb_copy_bits(skb, offset, sink->arg.data + sink->written, size))
		return -EFAULT;
	sink->written += size;
	sink->count -= size;
	return size;
}

static noinline int read_by_recvmsg(struct socklnd_socket *socket, void *buffer, size_t size)
{
	struct kvec vec = { buffer, size };
	struct msghdr msg = {};

	iov_iter_kvec(&msg.msg_iter, ITER_DEST, &vec, 1, size);
	return socklnd_socket_read_iter(socket, &msg);
}

int socklnd_socket_read(struct socklnd_socket *socket, void *buffer, size_t size)
{
	read_descriptor_t sink = { .arg.data = buffer, .count = size };
	struct sock *sk = socket->sock->sk;

	lock_sock(sk);
	tcp_read_sock(sk, &sink, copy_out);
	release_sock(sk);
	/* Only recvmsg() says why there is nothing. */
	return sink.written ?: read_by_recvmsg(socket, buffer, size);
}

void socklnd_socket_limit_backoff(struct socklnd_socket *socket)
{
	struct sock *sk = socket->sock->sk;
	struct inet_connection_sock *icsk = inet_csk(sk);
	u32 longest;

	if (likely(!READ_ONCE(icsk->icsk_retransmits)))
		return;
	spin_lock_bh(&sk->sk_lock.slock);
	longest = max_t(u32, LONGEST_BACKOFF, 2 * __tcp_set_rto(tcp_sk(sk)));
	if (!sock_owned_by_user(sk) && icsk->icsk_pending == ICSK_TIME_RETRANS &&
	    icsk->icsk_backoff && icsk->icsk_rto > longest) {
		icsk->icsk_backoff--;
		icsk->icsk_rto = longest;
		inet_csk_reset_xmit_timer(sk, ICSK_TIME_RETRANS, longest, TCP_RTO_MAX);
	}
	spin_unlock_bh(&sk->sk_lock.slock);
}

/* Ending repair mode sends one, even if that was never begun. It also forgets SO_REUSEADDR. */
void socklnd_socket_probe(struct socklnd_socket *socket)
{
	lnet_sk_set_option(socket->sock->sk, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF);
	sock_set_reuseaddr(socket->sock->sk);
}

u32 socklnd_socket_quiet(const struct socklnd_socket *socket)
{
	const struct tcp_sock *tp = socklnd_tcp(socket);
	u32 acknowledged = READ_ONCE(tp->rcv_tstamp);
	u32 received = READ_ONCE(tp->inet_conn.icsk_ack.lrcvtime);
	u32 now;

	/* Neither stamp may be later than the clock. */
	smp_rmb();
	now = tcp_jiffies32;
	return min(now - acknowledged, now - received);
}
