/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Just enough NFS. The target's own TCP service makes the files that the cases
 * use, says what a reply over RDMA has to hold, and answers relayed Calls.
 */
#ifndef PEER_NFS_H
#define PEER_NFS_H

#include "stream.h"

/* Word indexes in an RPC message. */
enum { RPC_XID, RPC_DIRECTION, RPC_PROGRAM = 3, RPC_VERSION, RPC_PROCEDURE };
enum { RPC_ACCEPT_STATUS = 5, RPC_NFS_STATUS };
enum { RPC_CALL, RPC_REPLY };
enum { RPC_GARBAGE_ARGS = 4 };

enum {
	NFS3_NULL = 0, NFS4_COMPOUND = 1, NFS3_LOOKUP = 3, NFS3_READLINK = 5, NFS3_READ = 6,
	NFS3_WRITE = 7, NFS3_CREATE = 8, NFS3_MKDIR = 9, NFS3_SYMLINK = 10, NFS3_READDIR = 16,
	NFS3_FSSTAT = 18,
};

enum {
	OP_GETFH = 10, OP_LOOKUP = 15, OP_OPEN = 18, OP_PUTFH = 22, OP_PUTROOTFH = 24, OP_READ = 25,
	OP_READLINK = 27, OP_WRITE = 38, OP_EXCHANGE_ID = 42, OP_CREATE_SESSION = 43,
	OP_SEQUENCE = 53, OP_RECLAIM_COMPLETE = 58,
};

#define CALLBACK_PROGRAM	0x40000000
#define STATEID_SIZE		16

/* Linux's nfsd gives a file the same handle in NFSv3 and NFSv4. */
struct handle {
	const uint8_t *bytes;
	uint32_t length;
};

struct compound {
	struct message call;
	size_t count_word;
};

/* The fixture: "data" and the target of "link" hold pattern(0, ...); "list" is a directory. */
#define DATA_SIZE	(MIB + 3)
/* What a READ_NEAR_END finds before the end of the file. */
#define LAST_BYTES	100
#define LINK_SIZE	3001
#define LIST_ENTRIES	40
#define LIST_NAME_SIZE	200

struct step {
	enum {
		END, READ, READ_NEAR_END, READ_AT_END, READ_FAILING, READ_BACK, READLINK, READDIR,
		WRITE, SYMLINK,
	} operation;
	uint32_t size;
};

/* An NFSv3 Call has one step, or none for NULL. An NFSv4.0 COMPOUND has any number. */
struct request {
	unsigned int version;
	struct step step[MAX_ITEMS];
};

#define V3(...)	{ 3, { { __VA_ARGS__ } } }
#define V4(...)	{ 4, { __VA_ARGS__ } }

/* Makes a new directory below the target's, and sets target.fixture. */
void create_fixture(void);

/* Gives a process its own TCP connection, XIDs and scratch name in the fixture. */
void nfs_connect(void);
const char *scratch_name(void);

struct message build_call(const struct request *request);
struct message build_null_callback(uint32_t xid);
struct message ask_over_tcp(const struct stream *call);

/* For other COMPOUNDs. The arguments of an operation go into the stream that is returned. */
struct compound start_compound(uint32_t minor_version);
struct stream *add_operation(struct compound *compound, uint32_t operation);
void put_handle(struct stream *stream, struct handle handle);

/* Over TCP: makes an empty file in the fixture; writes to a file, whatever comes of it. */
struct handle create_file(void);
void try_to_write(struct handle file);

/* Finds the DDP-eligible results in the @reply to @call. */
void find_results(const struct stream *call, struct message *reply);

/*
 * Requires each result that @request should bring, and sets its bytes to the fixture's.
 * Over TCP, Linux 6.12 returns wrong bytes for a READ that follows another.
 */
void fill_results(const struct request *request, struct message *reply);

/* Clears the one field of an NFSv3 reply that asking again can change. */
void forget_access_time(struct stream *reply);

/* If @call is an NFSv3 WRITE, nothing but a pad of zeros may follow its data. */
void require_clean_pad(struct stream call);

/* Takes the optional attributes out of an NFSv3 READ reply. */
void remove_attributes(struct stream *reply);

/* What the WRITEs or the SYMLINK of the case have stored, read over TCP. */
struct stream stored_data(void);
struct stream stored_link(void);

#endif
