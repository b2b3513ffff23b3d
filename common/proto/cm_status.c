// SPDX-License-Identifier: GPL-2.0
/* What the connection manager's answers mean, for the kernel and for the nfsrdma command. */
#include <nfsrdma/proto/negotiate.h>

/* Reasons for which InfiniBand's connection manager rejects a request. */
#define REJECTED_SERVICE_ID	8
#define REJECTED_MTU		26

enum nfsrdma_reason nfsrdma_connect_reason(int error)
{
	switch (error) {
	case -ENODEV:
	case -EADDRNOTAVAIL:
		return NFSRDMA_NO_DEVICE;
	case -ENETUNREACH:
	case -ENETDOWN:
	case -EAFNOSUPPORT:
		return NFSRDMA_NO_ROUTE;
	case -EHOSTUNREACH:
	case -EHOSTDOWN:
	case -ENODATA:
		return NFSRDMA_NO_HOST;
	case -EADDRINUSE:
		return NFSRDMA_PORT_TAKEN;
	case -ECONNREFUSED:
		return NFSRDMA_NO_LISTENER;
	case -ECONNRESET:
		return NFSRDMA_PEER_CLOSED;
	case -ETIMEDOUT:
		return NFSRDMA_NO_ANSWER;
	case -ENOMEM:
		return NFSRDMA_NO_MEMORY;
	default:
		return NFSRDMA_DEVICE_ERROR;
	}
}

/*
 * Returns why a connect request was rejected. Sets *@from_server if our server named the reason
 * itself, in the private @data.
 */
enum nfsrdma_reason nfsrdma_rejection_reason(bool iwarp, int status, const void *data, u32 length,
					     bool *from_server)
{
	enum nfsrdma_reason given = nfsrdma_refusal_decode(data, length);

	*from_server = given > NFSRDMA_CLOSED;
	if (*from_server)
		return given;
	/* For a closed port, Soft-iWARP reports -ECONNREFUSED, and adapters -ECONNRESET. */
	if (iwarp)
		return length ? NFSRDMA_REJECTED : NFSRDMA_NO_LISTENER;
	if (status == REJECTED_SERVICE_ID)
		return NFSRDMA_NO_LISTENER;
	return status == REJECTED_MTU ? NFSRDMA_PATH_MTU : NFSRDMA_REJECTED;
}

/*
 * Takes the client's IRD and ORD from a connect request's event, which gives them from the server's
 * point of view. On iWARP, a zero means that the handshake carried none (MPA version 1). A client
 * reads only to end the handshake.
 */
void nfsrdma_note_client_reads(struct nfsrdma_offer *client, bool iwarp, u32 initiator_depth,
			       u32 responder_resources)
{
	client->ird = iwarp && !initiator_depth ? NFSRDMA_READS_MAX : initiator_depth;
	client->ord = iwarp ? min(responder_resources, 1U) : responder_resources;
}

/*
 * Takes the server's IRD and ORD from its answer. iWARP drivers disagree on which of the two is
 * which there, and some give zeroes.
 */
void nfsrdma_note_server_reads(struct nfsrdma_offer *server, bool iwarp, u32 initiator_depth,
			       u32 responder_resources)
{
	u32 larger = max(initiator_depth, responder_resources);

	server->ird = iwarp ? min(initiator_depth, responder_resources) : initiator_depth;
	server->ord = iwarp ? larger ?: NFSRDMA_READS_MAX : responder_resources;
}
