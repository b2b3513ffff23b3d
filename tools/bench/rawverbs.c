// SPDX-License-Identifier: GPL-2.0
/*
 * The link's limit: RDMA Reads or Writes of one size, at one depth, with no RPC
 * and no work for the peer's processor.
 *
 *	rawverbs serve ADDRESS PORT BYTES
 *	rawverbs read|write ADDRESS PORT BYTES DEPTH MILLISECONDS
 *
 * The server offers one buffer to one client. Both ends sleep on events, since
 * polling would take the processor from a software device. perftest's event
 * mode has no Writes, and hangs at depth 32.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rdma/rdma_verbs.h>

#define MAX_BYTES (64 << 20)
#define MAX_DEPTH 1024
#define MAX_MS 600000
#define SPARE_SECONDS 120
#define REFUSED_TRIES 100

/* The private data of the server's accept, big-endian. */
struct offer {
	uint64_t address;
	uint32_t key;
};

struct load {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct offer offer;
	bool write;
	unsigned int depth;
};

static unsigned int parse_number(const char *text, unsigned int most)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || !value || value > most)
		errx(2, "'%s' is not a number from 1 to %u", text, most);
	return value;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static struct rdma_cm_id *new_endpoint(const char *address, const char *port, int flags,
				       unsigned int depth)
{
	struct rdma_addrinfo *info, hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(address, port, &hints, &info))
		errx(1, "cannot resolve %s port %s", address, port);
	if (rdma_create_ep(&id, info, NULL, &attr))
		err(1, "no RDMA endpoint for %s", address);
	rdma_freeaddrinfo(info);
	return id;
}

static struct ibv_mr *buffer(struct rdma_cm_id *id, size_t bytes, int access)
{
	void *data = calloc(1, bytes);
	struct ibv_mr *mr = data ? ibv_reg_mr(id->pd, data, bytes, access) : NULL;

	if (!mr)
		err(1, "cannot register %zu bytes", bytes);
	return mr;
}

static void serve(const char *address, const char *port, size_t bytes)
{
	struct rdma_cm_id *id, *listener = new_endpoint(address, port, RAI_PASSIVE, 1);
	struct rdma_cm_event *event;
	struct offer offer = {};
	struct rdma_conn_param param = {
		.private_data = &offer, .private_data_len = sizeof(offer),
		.responder_resources = RDMA_MAX_RESP_RES, .initiator_depth = RDMA_MAX_INIT_DEPTH,
	};
	struct ibv_mr *mr;

	alarm(MAX_MS / 1000 + SPARE_SECONDS);
	if (rdma_listen(listener, 1) || rdma_get_request(listener, &id))
		err(1, "cannot listen");
	mr = buffer(id, bytes,
		    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	offer.address = htobe64((uintptr_t)mr->addr);
	offer.key = htobe32(mr->rkey);
	if (rdma_accept(id, &param))
		err(1, "cannot accept");
	if (rdma_get_cm_event(id->channel, &event))
		err(1, "cannot wait for the client to leave");
	rdma_disconnect(id);
}

/* The server may have only just been started. */
static struct rdma_cm_id *connect_to(const char *address, const char *port, unsigned int depth)
{
	for (int tries = 1; ; tries++) {
		struct rdma_cm_id *id = new_endpoint(address, port, 0, depth);

		if (!rdma_connect(id, NULL))
			return id;
		if (errno != ECONNREFUSED || tries == REFUSED_TRIES)
			err(1, "cannot connect to %s", address);
		rdma_destroy_ep(id);
		usleep(200000);
	}
}

static void post_transfer(const struct load *load)
{
	typeof(rdma_post_read) *verb = load->write ? rdma_post_write : rdma_post_read;

	if (verb(load->id, NULL, load->mr->addr, load->mr->length, load->mr, 0,
		 be64toh(load->offer.address), be32toh(load->offer.key)))
		err(1, "cannot post");
}

/* Returns how many transfers it made. The last ones end after the deadline. */
static unsigned long transfer_until(const struct load *load, double deadline)
{
	unsigned long posted, done;
	struct ibv_wc wc;

	for (posted = 0; posted < load->depth; posted++)
		post_transfer(load);
	for (done = 0; done < posted; done++) {
		if (rdma_get_send_comp(load->id, &wc) != 1)
			err(1, "cannot wait for a completion");
		if (wc.status)
			errx(1, "a transfer failed: %s", ibv_wc_status_str(wc.status));
		if (now() < deadline) {
			post_transfer(load);
			posted++;
		}
	}
	return done;
}

static void measure(char **argv)
{
	struct load load = { .write = !strcmp(argv[1], "write") };
	size_t bytes = parse_number(argv[4], MAX_BYTES);
	double start, seconds = parse_number(argv[6], MAX_MS) / 1e3;
	const struct rdma_conn_param *accepted;
	unsigned long ios;

	load.depth = parse_number(argv[5], MAX_DEPTH);
	alarm(1.5 * seconds + SPARE_SECONDS);
	load.id = connect_to(argv[2], argv[3], load.depth);
	accepted = &load.id->event->param.conn;
	if (accepted->private_data_len < sizeof(load.offer))
		errx(1, "the server offered no buffer");
	memcpy(&load.offer, accepted->private_data, sizeof(load.offer));
	/* iWARP places the data of a Read as if the peer wrote it. */
	load.mr = buffer(load.id, bytes, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	transfer_until(&load, now() + seconds / 2);
	start = now();
	ios = transfer_until(&load, start + seconds);
	printf("bytes=%zu ios=%lu iops=%.3f\n", bytes, ios, ios / (now() - start));
	rdma_disconnect(load.id);
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "serve"))
		serve(argv[2], argv[3], parse_number(argv[4], MAX_BYTES));
	else if (argc == 7 && (!strcmp(argv[1], "read") || !strcmp(argv[1], "write")))
		measure(argv);
	else
		errx(2, "usage: rawverbs serve|read|write ADDRESS PORT BYTES [DEPTH MILLISECONDS]");
	return 0;
}
