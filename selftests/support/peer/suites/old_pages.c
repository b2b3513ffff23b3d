// SPDX-License-Identifier: GPL-2.0
/*
 * What an RDMA client wrote or read must not stay in an nfsd thread's pages. The nfsd of
 * Linux 6.12 shows them to anybody over TCP, as the data of a second READ in one COMPOUND.
 */
#include "observe.h"
#include "requester.h"

/* No other test data has this byte. */
#define SECRET		'!'
#define SECRET_SIZE	(64 * KIB)
#define ROUNDS		8

struct old_page_case {
	const char *name;
	struct request request;
	struct layout layout;
};

static void exchange_with(struct link *link, const struct exchange *exchange)
{
	send_call(link, exchange);
	require(decode(&expect_arrival(link)->stream).type == RDMA_MSG, "a Call failed");
}

static void write_secret(struct link *link)
{
	static const struct request write = V3(WRITE, SECRET_SIZE);
	struct exchange exchange = prepare_call(link, &write,
						&(struct layout){ .read_segments = 1 });

	memset((void *)(uintptr_t)exchange.header.read[0].segment[0].offset, SECRET, SECRET_SIZE);
	exchange_with(link, &exchange);
}

static void require_no_secret_over_tcp(void)
{
	static const struct request reads = V4({ READ, 8 }, { READ, 16 * KIB });
	struct message call = build_call(&reads), reply = ask_over_tcp(&call.stream);
	size_t found = 0;

	find_results(&call.stream, &reply);
	require(reply.items == 2, "the READs over TCP failed");
	for (size_t i = 0; i < reply.item[1].length; i++)
		found += reply.stream.data[reply.item[1].offset + i] == SECRET;
	/* Replies over TCP leave handles and times behind, which may hold a few by chance. */
	require(found < 64, "TCP was shown %zu bytes of the RDMA client's", found);
}

/* A READ that is not a COMPOUND's last operation is copied into the thread's pages. */
static const struct old_page_case cases[] = {
	{ "written", V4({ READ, 32 * KIB }), { WRITE_CHUNK(1, 32 * KIB) } },
	{ "read-inline", V4({ READ_BACK, 7 * KIB }), {} },
};

static void run(size_t index)
{
	struct link *link = requester_connect(&offer_large, FEW_RECEIVES);

	for (int i = 0; i < ROUNDS; i++) {
		struct exchange read = prepare_call(link, &cases[index].request,
						    &cases[index].layout);

		write_secret(link);
		exchange_with(link, &read);
		require_no_secret_over_tcp();
	}
	link_close(link);
	require_aftermath(LOGS_NOTHING);
}

const struct suite old_pages = SUITE("old-pages");
