// SPDX-License-Identifier: GPL-2.0
#include "greeting.h"
#include "module.h"

static void stir(struct sock *sk)
{
	struct socklnd_greeting *greeting = sk->sk_user_data;

	if (!test_and_set_bit(0, &greeting->stirred))
		queue_work(socklnd_control_wq, greeting->owner);
}

static const struct socklnd_hooks hooks = { .data_ready = stir, .state_change = stir };

void socklnd_greeting_set_owner(struct socklnd_greeting *greeting, struct work_struct *owner)
{
	socklnd_socket_unhook(&greeting->socket);
	if (!owner)
		return;
	greeting->owner = owner;
	greeting->stirred = 1;
	socklnd_socket_hook(&greeting->socket, &hooks, greeting);
	queue_work(socklnd_control_wq, owner);
}

static struct socklnd_greeting *create(struct socklnd_socket *socket,
				       enum socklnd_greeting_phase phase, struct work_struct *owner)
{
	struct socklnd_greeting *greeting = kzalloc(sizeof(*greeting), GFP_NOIO);

	if (!greeting) {
		socklnd_socket_close(socket);
		return ERR_PTR(-ENOMEM);
	}
	INIT_LIST_HEAD(&greeting->node);
	greeting->socket = *socket;
	greeting->phase = phase;
	greeting->phase_ms = lnet_now_ms();
	socklnd_greeting_set_owner(greeting, owner);
	return greeting;
}

struct socklnd_greeting *socklnd_greeting_accept(const struct socklnd_socket *listener,
						 struct work_struct *owner)
{
	struct socklnd_socket socket;
	int error = socklnd_socket_accept(&socket, listener);

	return error ? ERR_PTR(error) : create(&socket, SOCKLND_READING_REQUEST, owner);
}

struct socklnd_greeting *socklnd_greeting_dial(const struct lnet_iface *from,
					       const struct lnet_nid *to, enum socklnd_type type,
					       u8 ports_skipped, struct work_struct *owner)
{
	struct socklnd_greeting *greeting;
	struct socklnd_socket socket;
	int error = socklnd_socket_dial(&socket, from, to, type, ports_skipped);

	if (error)
		return ERR_PTR(error);
	greeting = create(&socket, SOCKLND_CONNECTING, owner);
	if (!IS_ERR(greeting))
		greeting->type = type;
	return greeting;
}

void socklnd_greeting_free(struct socklnd_greeting *greeting)
{
	list_del(&greeting->node);
	if (greeting->socket.sock)
		socklnd_socket_close(&greeting->socket);
	kfree(greeting);
}

static int check_connected(struct socklnd_greeting *greeting)
{
	struct sock *sk = greeting->socket.sock->sk;

	switch (READ_ONCE(sk->sk_state)) {
	case TCP_SYN_SENT:
	case TCP_SYN_RECV:
		return -EAGAIN;
	case TCP_ESTABLISHED:
		return 0;
	default:
		return sock_error(sk) ?: -ECONNRESET;
	}
}

static enum socklnd_parse parse(struct socklnd_greeting *greeting, size_t *needed)
{
	if (greeting->phase == SOCKLND_READING_REQUEST)
		return socklnd_request_decode(&greeting->target, greeting->bytes, greeting->size,
					      needed);
	return socklnd_hello_decode(&greeting->hello, greeting->bytes, greeting->size, needed);
}

static int read_phase(struct socklnd_greeting *greeting)
{
	enum socklnd_parse result;
	size_t needed;

	while ((result = parse(greeting, &needed)) == SOCKLND_PARSE_MORE) {
		int got = socklnd_socket_read(&greeting->socket, greeting->bytes + greeting->size,
					      needed - greeting->size);

		if (got < 0)
			return got;
		greeting->size += got;
	}
	if (result != SOCKLND_PARSE_DONE)
		return result == SOCKLND_PARSE_VERSION ? -EPROTONOSUPPORT : -EPROTO;
	greeting->size = 0;
	/* The next phase's bytes may be there already. */
	set_bit(0, &greeting->stirred);
	return 0;
}

int socklnd_greeting_advance(struct socklnd_greeting *greeting)
{
	if (!test_and_clear_bit(0, &greeting->stirred))
		return -EAGAIN;
	switch (greeting->phase) {
	case SOCKLND_CONNECTING:
		return check_connected(greeting);
	case SOCKLND_PARTING:
		return socklnd_socket_is_open(&greeting->socket) ? -EAGAIN : 0;
	case SOCKLND_SHUNNED:
		return min(socklnd_socket_read(&greeting->socket, greeting->bytes, 1), 0);
	default:
		return read_phase(greeting);
	}
}

/* A new socket has room for it all. */
static int write_all(struct socklnd_greeting *greeting, void *bytes, size_t size)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec = { bytes, size };
	int sent = kernel_sendmsg(greeting->socket.sock, &msg, &vec, 1, size);

	if (sent == size)
		return 0;
	return sent < 0 && sent != -EAGAIN ? sent : -ENOBUFS;
}

int socklnd_greeting_say(struct socklnd_greeting *greeting, const struct lnet_nid *target,
			 const struct socklnd_hello *hello)
{
	u8 bytes[SOCKLND_REQUEST_MAX + SOCKLND_HELLO_MAX];
	size_t size = target ? socklnd_request_encode(target, bytes) : 0;

	size += socklnd_hello_encode(hello, bytes + size);
	return write_all(greeting, bytes, size);
}

void socklnd_greeting_say_version(struct socklnd_greeting *greeting)
{
	u8 bytes[SOCKLND_REQUEST_MAX];

	write_all(greeting, bytes, socklnd_request_encode(NULL, bytes));
}
