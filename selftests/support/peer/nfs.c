// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "nfs.h"

#define NFS_PROGRAM		100003
#define NFS_TCP_PORT		"2049"
#define LAST_FRAGMENT		0x80000000u
#define AUTH_SYS		1
#define FILE_SYNC		2
#define ATTRIBUTES_SIZE		84
#define ACCESS_TIME_WORD	15
/* Below the smallest I/O limit that nfsd picks for itself on a small machine. */
#define TCP_IO_SIZE		(32 * KIB)

static struct handle top, data_file, link_file, list_directory, scratch_file;
static char unique_name[32];
static uint32_t next_xid;
static int tcp = -1;

void nfs_connect(void)
{
	const struct addrinfo *server = target_address(NFS_TCP_PORT);
	const int on = 1;

	tcp = socket(server->ai_family, SOCK_STREAM, 0);
	require_success(tcp >= 0, "socket");
	setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	/* Reserved ports are too few to let each case leave one in TIME_WAIT. */
	setsockopt(tcp, SOL_SOCKET, SO_LINGER, &(struct linger){ true, 0 }, sizeof(struct linger));
	/* For "secure" exports. Where it fails, the server says whether it minds. */
	bindresvport(tcp, NULL);
	require_success(!connect(tcp, server->ai_addr, server->ai_addrlen), "NFS over TCP");

	require_success(getrandom(&next_xid, sizeof(next_xid), GRND_INSECURE) > 0, "getrandom");
	snprintf(unique_name, sizeof(unique_name), "peer-%08x", next_xid);
}

const char *scratch_name(void)
{
	return unique_name;
}

static void receive_over_tcp(struct stream *stream, size_t length)
{
	require(recv(tcp, extend(stream, length), length, MSG_WAITALL) == (ssize_t)length,
		"nfsd closed the TCP connection");
}

struct message ask_over_tcp(const struct stream *call)
{
	struct stream record = {};
	struct message reply = {};

	put32(&record, LAST_FRAGMENT | call->length);
	put_bytes(&record, call->data, call->length);
	require_success(send(tcp, record.data, record.length, MSG_NOSIGNAL) ==
			(ssize_t)record.length, "send");
	/* nfsd sends each message as one fragment. Its NFSv4.1 callbacks are not relayed. */
	do {
		record.length = 0;
		reply.stream.length = 0;
		receive_over_tcp(&record, 4);
		receive_over_tcp(&reply.stream, word_at(&record, 0) & ~LAST_FRAGMENT);
	} while (word_at(&reply.stream, RPC_DIRECTION) != RPC_REPLY);
	free(record.data);
	return reply;
}

static struct message start_rpc(uint32_t xid, uint32_t program, uint32_t version,
				uint32_t procedure)
{
	const uint32_t words[] = { xid, RPC_CALL, 2, program, version, procedure };
	struct message call = {};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put32(&call.stream, words[i]);
	return call;
}

struct message build_null_callback(uint32_t xid)
{
	struct message call = start_rpc(xid, CALLBACK_PROGRAM, 1, 0);

	extend(&call.stream, 16);		/* no credential, no verifier */
	return call;
}

static struct message start_call(uint32_t version, uint32_t procedure)
{
	static const uint8_t root_credential[20];
	struct message call = start_rpc(next_xid++, NFS_PROGRAM, version, procedure);

	put32(&call.stream, AUTH_SYS);
	put_opaque(&call.stream, root_credential, sizeof(root_credential));
	extend(&call.stream, 8);		/* no verifier */
	return call;
}

void put_handle(struct stream *stream, struct handle handle)
{
	put_opaque(stream, handle.bytes, handle.length);
}

static struct handle get_handle(struct stream *stream)
{
	uint32_t length = get32(stream);

	return (struct handle){ get_bytes(stream, padded(length)), length };
}

/* Returns the reply with its cursor after the NFS status. */
static struct message must_succeed(struct message call, const char *what)
{
	struct message reply = ask_over_tcp(&call.stream);

	get_bytes(&reply.stream, 4 * RPC_ACCEPT_STATUS);
	require(!get32(&reply.stream), "%s over TCP: the RPC was refused", what);
	require(!get32(&reply.stream), "%s over TCP: NFS error %u", what,
		word_at(&reply.stream, RPC_NFS_STATUS));
	return reply;
}

static struct message call3(uint32_t procedure, struct handle file)
{
	struct message call = start_call(3, procedure);

	put_handle(&call.stream, file);
	return call;
}

static struct message range3(uint32_t procedure, struct handle file, uint64_t offset,
			     uint32_t size)
{
	struct message call = call3(procedure, file);

	put64(&call.stream, offset);
	put32(&call.stream, size);
	return call;
}

static struct message write3(struct handle file, uint64_t offset, uint32_t size)
{
	struct message call = range3(NFS3_WRITE, file, offset, size);

	put32(&call.stream, FILE_SYNC);
	put_item(&call, pattern(offset, size), size);
	return call;
}

static struct message readdir3(uint32_t size)
{
	struct message call = call3(NFS3_READDIR, list_directory);

	extend(&call.stream, 16);		/* from the start */
	put32(&call.stream, size);
	return call;
}

/* CREATE, MKDIR, or SYMLINK with a target of @size bytes. */
static struct message make3(uint32_t procedure, struct handle parent, const char *name,
			    uint32_t size)
{
	struct message call = call3(procedure, parent);

	put_string(&call.stream, name);
	if (procedure == NFS3_CREATE)
		put32(&call.stream, 0);		/* UNCHECKED */
	put32(&call.stream, true);
	put32(&call.stream, 0777);
	extend(&call.stream, 20);		/* no attribute but the mode */
	if (procedure == NFS3_SYMLINK)
		put_item(&call, pattern(0, size), size);
	return call;
}

static struct handle make(uint32_t procedure, struct handle parent, const char *name)
{
	struct message reply = must_succeed(make3(procedure, parent, name, LINK_SIZE), name);

	require(get32(&reply.stream), "no handle for %s", name);
	return get_handle(&reply.stream);
}

static struct handle scratch(void)
{
	if (!scratch_file.length)
		scratch_file = make(NFS3_CREATE, top, unique_name);
	return scratch_file;
}

struct handle create_file(void)
{
	static unsigned int count;
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "%s-%u", unique_name, count++);
	return make(NFS3_CREATE, top, name);
}

void try_to_write(struct handle file)
{
	struct message call = write3(file, 0, 1);

	ask_over_tcp(&call.stream);
}

static struct handle file_for(const struct step *step)
{
	switch (step->operation) {
	case READ_FAILING:
		return list_directory;
	case READLINK:
		return link_file;
	case READ_BACK:
	case WRITE:
		return scratch();
	default:
		return data_file;
	}
}

/* Different for each step, so that results in the wrong order show. */
static uint64_t read_offset(const struct step *step, unsigned int index)
{
	if (step->operation == READ_NEAR_END)
		return DATA_SIZE - LAST_BYTES;
	return step->operation == READ_AT_END ? DATA_SIZE : 1001 * index;
}

static struct message build_call3(const struct step *step)
{
	switch (step->operation) {
	case END:
		return start_call(3, NFS3_NULL);
	case READLINK:
		return call3(NFS3_READLINK, link_file);
	case READDIR:
		return readdir3(step->size);
	case WRITE:
		return write3(scratch(), 0, step->size);
	case SYMLINK:
		return make3(NFS3_SYMLINK, top, unique_name, step->size);
	default:
		return range3(NFS3_READ, file_for(step), read_offset(step, 0), step->size);
	}
}

struct compound start_compound(uint32_t minor_version)
{
	struct compound compound = { .call = start_call(4, NFS4_COMPOUND) };

	put32(&compound.call.stream, 0);	/* no tag */
	put32(&compound.call.stream, minor_version);
	put32(&compound.call.stream, 0);	/* no operation yet */
	compound.count_word = compound.call.stream.length / 4 - 1;
	return compound;
}

struct stream *add_operation(struct compound *compound, uint32_t operation)
{
	struct stream *stream = &compound->call.stream;

	set_word(stream, compound->count_word, word_at(stream, compound->count_word) + 1);
	put32(stream, operation);
	return stream;
}

/* The anonymous state ID, all zeros, needs no OPEN. */
static void add_io(struct compound *compound, uint32_t operation, uint64_t offset, uint32_t word)
{
	struct stream *stream = add_operation(compound, operation);

	extend(stream, STATEID_SIZE);
	put64(stream, offset);
	put32(stream, word);
}

static struct message build_call4(const struct step *steps)
{
	struct compound compound = start_compound(0);
	uint64_t written = 0;

	for (unsigned int i = 0; i < MAX_ITEMS && steps[i].operation != END; i++) {
		const struct step *step = &steps[i];

		if (!i || step->operation != steps[i - 1].operation)
			put_handle(add_operation(&compound, OP_PUTFH), file_for(step));
		if (step->operation == READLINK) {
			add_operation(&compound, OP_READLINK);
		} else if (step->operation == WRITE) {
			add_io(&compound, OP_WRITE, written, FILE_SYNC);
			put_item(&compound.call, pattern(written, step->size), step->size);
			written += step->size;
		} else {
			add_io(&compound, OP_READ, read_offset(step, i), step->size);
		}
	}
	/* Puts bytes after the last item, in both the Call and the reply. */
	add_operation(&compound, OP_GETFH);
	return compound.call;
}

struct message build_call(const struct request *request)
{
	return request->version == 4 ? build_call4(request->step) : build_call3(request->step);
}

static void find_result3(uint32_t procedure, struct message *reply)
{
	struct stream *stream = &reply->stream;

	if ((procedure != NFS3_READ && procedure != NFS3_READLINK) || get32(stream))
		return;
	if (get32(stream))
		get_bytes(stream, ATTRIBUTES_SIZE);
	if (procedure == NFS3_READ)
		get_bytes(stream, 8);		/* count, end of file */
	get_item(reply);
}

/* Returns the handle from the last GETFH. */
static struct handle find_results4(struct message *reply)
{
	struct stream *stream = &reply->stream;
	struct handle handle = {};

	get_bytes(stream, 8);			/* status, empty tag */
	for (uint32_t count = get32(stream); count; count--) {
		uint32_t operation = get32(stream);

		if (get32(stream))
			break;
		if (operation == OP_READ)
			get32(stream);		/* end of file */
		if (operation == OP_READ || operation == OP_READLINK)
			get_item(reply);
		else if (operation == OP_WRITE)
			get_bytes(stream, 16);	/* count, stability, verifier */
		else if (operation == OP_GETFH)
			handle = get_handle(stream);
	}
	return handle;
}

void find_results(const struct stream *call, struct message *reply)
{
	reply->stream.cursor = 4 * RPC_NFS_STATUS;
	if (word_at(call, RPC_VERSION) == 4)
		find_results4(reply);
	else
		find_result3(word_at(call, RPC_PROCEDURE), reply);
}

void fill_results(const struct request *request, struct message *reply)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < MAX_ITEMS && request->step[i].operation != END; i++) {
		const struct step *step = &request->step[i];
		const struct item *item = &reply->item[found];
		size_t offset = 0, length = LINK_SIZE;

		if (step->operation >= READ && step->operation <= READ_AT_END) {
			offset = read_offset(step, i);
			length = MIN(step->size, DATA_SIZE - offset);
		} else if (step->operation != READLINK) {
			continue;
		}
		require(found++ < reply->items && item->length == length,
			"over TCP, step %u does not return %zu bytes", i, length);
		memcpy(reply->stream.data + item->offset, pattern(offset, length), length);
	}
	require(found == reply->items, "%u results over TCP, not %u", reply->items, found);
}

void forget_access_time(struct stream *reply)
{
	const size_t attributes = RPC_NFS_STATUS + 2;

	if (reply->length >= 4 * attributes + ATTRIBUTES_SIZE && word_at(reply, attributes - 1))
		memset(reply->data + 4 * (attributes + ACCESS_TIME_WORD), 0, 8);
}

void require_clean_pad(struct stream call)
{
	uint32_t length;

	if (word_at(&call, RPC_VERSION) != 3 || word_at(&call, RPC_PROCEDURE) != NFS3_WRITE)
		return;
	call.cursor = 4 * (RPC_PROCEDURE + 2);
	skip_opaque(&call);			/* credential */
	get32(&call);
	skip_opaque(&call);			/* verifier */
	get_handle(&call);
	get_bytes(&call, 16);			/* offset, count, stability */
	length = get32(&call);
	require(call.length - call.cursor == padded(length), "bytes follow a WRITE's data");
	require_same("a WRITE's pad", call.data + call.cursor + length, "\0\0",
		     padded(length) - length);
}

void remove_attributes(struct stream *reply)
{
	const size_t start = 4 * (RPC_NFS_STATUS + 2);

	require(word_at(reply, RPC_NFS_STATUS + 1), "nfsd sent no attributes");
	set_word(reply, RPC_NFS_STATUS + 1, false);
	reply->length -= ATTRIBUTES_SIZE;
	memmove(reply->data + start, reply->data + start + ATTRIBUTES_SIZE, reply->length - start);
}

/* Appends the result of a READ or READLINK, and returns its length. */
static size_t fetch(struct stream *to, struct message call)
{
	struct message reply = must_succeed(call, "reading back");

	find_results(&call.stream, &reply);
	put_bytes(to, reply.stream.data + reply.item[0].offset, reply.item[0].length);
	free(reply.stream.data);
	return reply.item[0].length;
}

struct stream stored_data(void)
{
	struct stream data = {};

	while (fetch(&data, range3(NFS3_READ, scratch(), data.length, TCP_IO_SIZE)) == TCP_IO_SIZE)
		;
	return data;
}

struct stream stored_link(void)
{
	struct message lookup = call3(NFS3_LOOKUP, top), found;
	struct stream path = {};

	put_string(&lookup.stream, unique_name);
	found = must_succeed(lookup, "LOOKUP of the new link");
	fetch(&path, call3(NFS3_READLINK, get_handle(&found.stream)));
	return path;
}

static struct handle look_up_directory(void)
{
	struct compound compound = start_compound(0);
	char *path = strdup(target.directory);
	struct message reply;

	add_operation(&compound, OP_PUTROOTFH);
	for (char *name = strtok(path, "/"); name; name = strtok(NULL, "/"))
		put_string(add_operation(&compound, OP_LOOKUP), name);
	add_operation(&compound, OP_GETFH);
	reply = must_succeed(compound.call, "LOOKUP of the directory");
	reply.stream.cursor = 4 * RPC_NFS_STATUS;
	return find_results4(&reply);
}

void create_fixture(void)
{
	char name[NAME_MAX], *path;

	nfs_connect();
	top = make(NFS3_MKDIR, look_up_directory(), unique_name);
	link_file = make(NFS3_SYMLINK, top, "link");
	data_file = make(NFS3_CREATE, top, "data");
	for (uint32_t done = 0; done < DATA_SIZE; done += TCP_IO_SIZE)
		must_succeed(write3(data_file, done, MIN(DATA_SIZE - done, TCP_IO_SIZE)), "WRITE");
	list_directory = make(NFS3_MKDIR, top, "list");
	for (int i = 0; i < LIST_ENTRIES; i++) {
		snprintf(name, sizeof(name), "%0*d", LIST_NAME_SIZE + i, i);
		make(NFS3_CREATE, list_directory, name);
	}
	require_success(asprintf(&path, "%s/%s", target.directory, unique_name) > 0, "asprintf");
	target.fixture = path;
}
