// SPDX-License-Identifier: GPL-2.0
/*
 * The question is a service lookup (SIDR) for LNet's port number among the datagram services. The
 * peer's connection manager answers that it has none, keeps no state and tells nobody.
 */
#include "echo.h"

#define RESOLVE_TIMEOUT_MS 1000

static int on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_echoes *echoes = id->context;
	struct rdma_conn_param nothing = {};

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		rdma_resolve_route(id, RESOLVE_TIMEOUT_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		rdma_connect_locked(id, &nothing);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_ESTABLISHED:
		/* A negative status is a local error; any other is the peer's. */
		if (event->status >= 0)
			WRITE_ONCE(echoes->alive_until, lnet_now_ms() + O2IB_ECHO_GRACE_MS);
		break;
	default:
		break;
	}
	return 0;
}

void o2ib_echoes_init(struct o2ib_echoes *echoes)
{
	echoes->sent_at = lnet_now_ms();
	echoes->alive_until = echoes->sent_at;
}

static void cancel(struct rdma_cm_id **id)
{
	if (*id)
		rdma_destroy_id(*id);
	*id = NULL;
}

void o2ib_echo_send(struct o2ib_echoes *echoes, const struct o2ib_port *port,
		    const struct lnet_nid *nid)
{
	const struct o2ib_device *device = port->device;
	union lnet_address from = lnet_address_of(&port->iface->nid, 0);
	union lnet_address to = lnet_address_of(nid, o2ib_params.service);
	const s32 tos = o2ib_option(port->iface, O2IB_OPT_TOS);
	struct rdma_cm_id **place = &echoes->ids[echoes->next++ % O2IB_ECHOES_MAX], *id;

	/* InfiniBand does not lose packets, and there each lookup would ask the subnet manager. */
	if (!rdma_protocol_roce(device->ib, device->listener->port_num))
		return;
	cancel(place);
	echoes->sent_at = lnet_now_ms();
	id = rdma_create_id(device->ns, on_event, echoes, RDMA_PS_UDP, IB_QPT_UD);
	if (IS_ERR(id))
		return;
	*place = id;
	if (tos >= 0)
		rdma_set_service_type(id, tos);
	rdma_resolve_addr(id, (struct sockaddr *)&from, (struct sockaddr *)&to, RESOLVE_TIMEOUT_MS);
}

void o2ib_echoes_cancel(struct o2ib_echoes *echoes)
{
	for (int i = 0; i < O2IB_ECHOES_MAX; i++)
		cancel(&echoes->ids[i]);
}
