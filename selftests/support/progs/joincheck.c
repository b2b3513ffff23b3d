// SPDX-License-Identifier: GPL-2.0
/*
 * Speaks the join of docs/reference/protocol.md, over IPv4. It shares no code with the modules, so
 * it also checks that page. See usage below.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

#define PORT		"20049"
#define MOST_SECONDS	300
#define MOST_MEMBERS	128
#define MOST_IN_CROWD	900
#define MOST_GUESTS	64

static const char usage[] =
"usage: joincheck create SERVER\n"
"           prints the new trunk's TRUNK, which is its id and its secret\n"
"       joincheck join SERVER TRUNK SERIAL [PROVED_FOR_SERVER]\n"
"           prints \"admitted\" if the server proves the secret too, or \"refused REASON\"\n"
"       joincheck rails SERVER\n"
"           creates a trunk, sends a membership Call, and prints \"addresses=N\" of its Reply\n"
"       joincheck crowd SERVER half-open|idle|trunks COUNT\n"
"           makes that many connections, or trunks with all the connections that they get,\n"
"           prints \"connections=N\", and keeps them.  They have no queue pairs.\n"
"       joincheck pose ADDRESS plain|admit\n"
"           accepts connections, with no word of trunks or with a made-up proof, and\n"
"           prints \"calls=N\" as each ends\n"
"JOINCHECK_FROM=ADDRESS:PORT chooses the source.\n";

enum { CREATE = 1, REQUEST, REQUEST_OR_CREATE, CREATED, ADMITTED };

struct handshake {
	uint8_t offer[16];
	char magic[4];
	uint8_t version, type, zero[2];
	uint32_t serial;
	uint8_t id[8];
	uint8_t secret_or_proof[16];
};

static const struct handshake blank = {
	.offer = "\xf6\xab\x0e\x18\1\0\3\3nfsx\1\1\1", .magic = "nfsg", .version = 1,
};

static uint64_t rotate(uint64_t word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static void sip_rounds(uint64_t v[4], int count)
{
	while (count--) {
		v[0] += v[1], v[1] = rotate(v[1], 13) ^ v[0], v[0] = rotate(v[0], 32);
		v[2] += v[3], v[3] = rotate(v[3], 16) ^ v[2];
		v[0] += v[3], v[3] = rotate(v[3], 21) ^ v[0];
		v[2] += v[1], v[1] = rotate(v[1], 17) ^ v[2], v[2] = rotate(v[2], 32);
	}
}

static uint64_t little_endian(const uint8_t *bytes, size_t length)
{
	uint64_t word = 0;

	memcpy(&word, bytes, length < 8 ? length : 8);
	return le64toh(word);
}

/* SipHash-2-4, by Aumasson and Bernstein. */
static uint64_t siphash(const uint8_t key[16], const uint8_t *text, size_t length)
{
	uint64_t k0 = little_endian(key, 8), k1 = little_endian(key + 8, 8);
	uint64_t v[4] = { k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d,
			  k0 ^ 0x6c7967656e657261, k1 ^ 0x7465646279746573 };

	for (size_t at = 0; at <= length; at += 8) {
		uint64_t word = little_endian(text + at, length - at);

		if (length - at < 8)
			word |= (uint64_t)length << 56;
		v[3] ^= word;
		sip_rounds(v, 2);
		v[0] ^= word;
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static void prove(struct handshake *join, const uint8_t secret[16], struct in_addr client,
		  struct in_addr server)
{
	uint8_t text[52] = { [30] = 0xff, 0xff, [46] = 0xff, 0xff };
	uint64_t proof;

	memcpy(text, (uint8_t *)join + sizeof(join->offer), 20);
	memcpy(text + 32, &client, 4);
	memcpy(text + 48, &server, 4);
	proof = htobe64(siphash(secret, text, sizeof(text)));
	memcpy(join->secret_or_proof, &proof, sizeof(proof));
}

static struct rdma_cm_id *open_with(const char *address, int flags, struct ibv_qp_init_attr *queues)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *found;
	struct sockaddr_in source = { .sin_family = AF_INET };
	const char *from = getenv("JOINCHECK_FROM");
	struct rdma_cm_id *id;
	char host[INET_ADDRSTRLEN];

	if (from) {
		if (sscanf(from, "%15[^:]:%hu", host, &source.sin_port) != 2 ||
		    !inet_aton(host, &source.sin_addr))
			errx(EXIT_USAGE, "JOINCHECK_FROM is not ADDRESS:PORT");
		source.sin_port = htons(source.sin_port);
		hints.ai_src_addr = (struct sockaddr *)&source;
		hints.ai_src_len = sizeof(source);
	}
	if (rdma_getaddrinfo(address, PORT, &hints, &found) ||
	    rdma_create_ep(&id, found, NULL, queues))
		err(EXIT_IO_ERROR, "%s", address);
	return id;
}

static struct rdma_cm_id *open_end(const char *address, int flags)
{
	return open_with(address, flags, &(struct ibv_qp_init_attr){ .cap = { 4, 4, 1, 1, 0 } });
}

static struct rdma_conn_param param_for(const struct handshake *ours, size_t length)
{
	return (struct rdma_conn_param){
		.private_data = ours, .private_data_len = length, .responder_resources = 1,
		.initiator_depth = 1, .retry_count = 7,
	};
}

/* Ends the program if the server refuses. */
static struct handshake ask(struct rdma_cm_id *id, const struct handshake *request)
{
	struct rdma_conn_param param = param_for(request, sizeof(*request));
	bool refused = rdma_connect(id, &param);
	struct handshake answer = {};

	if (!id->event || !id->event->param.conn.private_data ||
	    id->event->param.conn.private_data_len < (refused ? 8 : sizeof(answer)))
		errx(EXIT_IO_ERROR, "the server's answer is missing or short");
	memcpy(&answer, id->event->param.conn.private_data, refused ? 8 : sizeof(answer));
	if (refused) {
		printf("refused %u\n", memcmp(answer.offer, "nfsr", 4) ? 0 : answer.offer[7]);
		exit(0);
	}
	return answer;
}

/* Sends a Call with no credential and @count words of arguments. Returns its result's words. */
static const uint32_t *call(struct rdma_cm_id *id, uint32_t program, uint32_t version,
			    uint32_t procedure, int count)
{
	/* The RPC-over-RDMA header, the RPC header, and the membership Call of one connection. */
	const uint32_t message[] = { 1, 1, 1, 0, 0, 0, 0, 1, 0, 2, program, version, procedure,
				     0, 0, 0, 0, 1, 1, 1 };
	static uint32_t words[2][256];
	struct ibv_mr *mr = rdma_reg_msgs(id, words, sizeof(words));
	const int length = 17 + count;
	struct ibv_wc completion;

	for (int i = 0; i < length; i++)
		words[0][i] = htonl(message[i]);
	if (!mr || rdma_post_recv(id, NULL, words[1], sizeof(words[1]), mr) ||
	    rdma_post_send(id, NULL, words[0], length * sizeof(**words), mr, 0) ||
	    rdma_get_recv_comp(id, &completion) != 1 || completion.status)
		errx(EXIT_IO_ERROR, "a Call gets no Reply");
	return words[1] + 13;
}

static struct handshake ask_for_trunk(struct rdma_cm_id *id)
{
	struct handshake request = blank, answer;

	request.type = CREATE;
	request.serial = htonl(1);
	answer = ask(id, &request);
	if (memcmp(answer.magic, "nfsg\1", 5) || answer.type != CREATED)
		errx(EXIT_WRONG_DATA, "the server gave no trunk");
	return answer;
}

static void rails(const char *server)
{
	struct rdma_cm_id *id = open_end(server, 0);
	const uint32_t *result;

	ask_for_trunk(id);
	result = call(id, 0x20020049, 1, 1, 3);
	if (result[0])
		errx(EXIT_WRONG_DATA, "the server has lost our connection");
	printf("addresses=%u\n", ntohl(result[1]));
	rdma_disconnect(id);
}

/* Returns whether the server has answered. With a @secret, the request gets its proof. */
static bool add_to_crowd(const char *server, struct handshake *request, const uint8_t *secret,
			 bool finishes)
{
	struct rdma_conn_param param = param_for(request, sizeof(*request));
	struct rdma_cm_id *id = open_with(server, 0, NULL);
	static uint32_t queue_pair = 0x10000;

	if (secret)
		prove(request, secret, id->route.addr.src_sin.sin_addr,
		      id->route.addr.dst_sin.sin_addr);
	param.qp_num = queue_pair++;
	if (rdma_connect(id, &param)) {
		rdma_destroy_ep(id);
		return false;
	}
	memcpy(request, id->event->param.conn.private_data, sizeof(*request));
	return !finishes || !rdma_establish(id);
}

static int add_trunk_to_crowd(const char *server)
{
	struct handshake trunk = blank;
	int members = 1;

	trunk.type = CREATE;
	trunk.serial = htonl(members);
	if (!add_to_crowd(server, &trunk, NULL, true))
		return 0;
	for (; members < MOST_MEMBERS; members++) {
		struct handshake request = blank;

		request.type = REQUEST;
		request.serial = htonl(members + 1);
		memcpy(request.id, trunk.id, sizeof(request.id));
		if (!add_to_crowd(server, &request, trunk.secret_or_proof, true))
			break;
	}
	return members;
}

static void crowd(const char *server, const char *kind, int count)
{
	int connections = 0;

	while (count-- && connections < MOST_IN_CROWD) {
		struct handshake plain = blank;

		if (!strcmp(kind, "trunks"))
			connections += add_trunk_to_crowd(server);
		else
			connections += add_to_crowd(server, &plain, NULL, !strcmp(kind, "idle"));
	}
	printf("connections=%d\n", connections);
	pause();
}

static void create(const char *server)
{
	struct rdma_cm_id *id = open_end(server, 0);
	struct handshake answer = ask_for_trunk(id);

	/*
	 * A server forgets a trunk whose only connection ends before it has seen that established.
	 */
	call(id, 100003, 3, 0, 0);
	rdma_disconnect(id);
	for (size_t i = 0; i < 24; i++)
		printf("%02x", i < 8 ? answer.id[i] : answer.secret_or_proof[i - 8]);
	putchar('\n');
}

static void join(const char *server, const char *trunk, const char *serial, const char *proved_for)
{
	struct rdma_cm_id *id = open_end(server, 0);
	struct in_addr client = id->route.addr.src_sin.sin_addr, claimed;
	struct handshake request = blank, answer;
	uint8_t key[24];

	for (size_t i = 0; i < sizeof(key); i++)
		if (strlen(trunk) != 2 * sizeof(key) ||
		    sscanf(trunk + 2 * i, "%2hhx", &key[i]) != 1)
			errx(EXIT_USAGE, "TRUNK is not what 'create' printed");
	if (!inet_aton(proved_for, &claimed))
		errx(EXIT_USAGE, "%s is no IPv4 address", proved_for);
	request.type = REQUEST;
	request.serial = htonl(parse_number("SERIAL", serial, 0, UINT32_MAX));
	memcpy(request.id, key, sizeof(request.id));
	prove(&request, key + 8, client, claimed);
	answer = ask(id, &request);
	rdma_disconnect(id);

	request.type = ADMITTED;
	prove(&request, key + 8, client, claimed);
	if (memcmp((char *)&answer + 16, (char *)&request + 16, sizeof(answer) - 16))
		errx(EXIT_WRONG_DATA, "the server's proof is wrong");
	puts("admitted");
}

/* The client's own proof is the best that a host without the secret has to offer. */
static void pose(const char *address, bool admits)
{
	struct rdma_cm_id *listener = open_end(address, RAI_PASSIVE), *id;
	static char buffer[65536];
	struct ibv_wc completion;

	if (rdma_listen(listener, 8))
		err(EXIT_IO_ERROR, "rdma_listen");
	puts("listening");
	for (int left = MOST_GUESTS; left && !rdma_get_request(listener, &id); left--) {
		struct ibv_mr *mr = rdma_reg_msgs(id, buffer, sizeof(buffer));
		struct handshake answer = blank;
		struct rdma_conn_param param = param_for(&answer, admits ? sizeof(answer) : 8);

		if (id->event->param.conn.private_data_len >= sizeof(answer))
			memcpy(&answer, id->event->param.conn.private_data, sizeof(answer));
		memcpy(answer.offer, blank.offer, sizeof(answer.offer));
		answer.type = ADMITTED;
		if (!mr || rdma_post_recv(id, NULL, buffer, sizeof(buffer), mr))
			err(EXIT_IO_ERROR, "cannot post a Receive");
		if (rdma_accept(id, &param))
			continue;
		sleep(1);
		printf("calls=%d\n",
		       ibv_poll_cq(id->recv_cq, 1, &completion) && !completion.status);
		rdma_disconnect(id);
	}
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	alarm(MOST_SECONDS);
	if (argc == 3 && !strcmp(argv[1], "create"))
		create(argv[2]);
	else if ((argc == 5 || argc == 6) && !strcmp(argv[1], "join"))
		join(argv[2], argv[3], argv[4], argv[5] ?: argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "rails"))
		rails(argv[2]);
	else if (argc == 5 && !strcmp(argv[1], "crowd"))
		crowd(argv[2], argv[3], parse_number("COUNT", argv[4], 1, MOST_IN_CROWD));
	else if (argc == 4 && !strcmp(argv[1], "pose"))
		pose(argv[2], !strcmp(argv[3], "admit"));
	else
		errx(EXIT_USAGE, "\n%s", usage);
	return 0;
}
