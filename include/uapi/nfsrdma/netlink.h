/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Generic netlink: how 'nfsrdma path' hands the client its rules, and how 'nfsrdma disconnect'
 * tells the server. /proc lists what they have set.
 */
#ifndef UAPI_NFSRDMA_NETLINK_H
#define UAPI_NFSRDMA_NETLINK_H

#define NFSRDMA_GENL_NAME	"nfsrdma"
#define NFSRDMA_GENL_VERSION	1

/* The longest host name (RFC 1035), and the characters that a rule allows in one. */
#define NFSRDMA_NAME_LENGTH	253
#define NFSRDMA_NAME_CHARACTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

/* Release 0.2.0 had command 1, which replaced all rules at once. */
enum {
	/* This adds a rule to the network namespace of the socket. */
	NFSRDMA_CMD_ADD_RULE = 2,
	/* This command needs only the attribute NFSRDMA_RULE_A_ID. */
	NFSRDMA_CMD_DELETE_RULE,
};

enum nfsrdma_rule_use {
	NFSRDMA_RULE_ADD,
	NFSRDMA_RULE_AVOID,	/* The path is not used, although it was found or mounted. */
	NFSRDMA_RULE_CLASS,
	NFSRDMA_RULE_STANDBY,	/* The path is used only if no other works. */
	NFSRDMA_RULE_USE_COUNT
};

/* /proc shows the values of enum nfsrdma_rule_use as these words. */
#define NFSRDMA_RULE_USE_WORDS	{ "add", "avoid", "class", "standby" }

/* An address is a struct sockaddr_in or sockaddr_in6, whose port is ignored. */
enum {
	NFSRDMA_RULE_A_UNSPEC,
	NFSRDMA_RULE_A_ID,		/* u64: the id of the rule's record in /proc */
	NFSRDMA_RULE_A_USE,		/* u8: enum nfsrdma_rule_use */
	NFSRDMA_RULE_A_NAME,		/* string: the rule is for mounts of this host name */
	/* address: the rule is for mounts of this address. It needs this or a name. */
	NFSRDMA_RULE_A_SERVER,
	NFSRDMA_RULE_A_ADDRESS,		/* address: the server's end of the path */
	NFSRDMA_RULE_A_SOURCE,		/* address, optional: this host's end of the path */
	/* string, optional: the interface that has this host's end */
	NFSRDMA_RULE_A_INTERFACE,
	NFSRDMA_RULE_A_CLASS,		/* u8: the traffic class for the server, in a class rule */
	NFSRDMA_RULE_A_OF_MOUNT,	/* flag, only for display: a mount option made the rule */
	NFSRDMA_RULE_A_MAX = NFSRDMA_RULE_A_OF_MOUNT
};

#define NFSRDMA_SERVER_GENL_NAME	"nfsrdma_server"

#define NFSRDMA_MAX_BANS	1024
#define NFSRDMA_MAX_BAN_SECONDS	86400

enum {
	NFSRDMA_SERVER_CMD_UNSPEC,
	NFSRDMA_SERVER_CMD_DISCONNECT,	/* This ends the connections and trunks of a client. */
	/* This ends a client's connections and trunks, and refuses its new ones. */
	NFSRDMA_SERVER_CMD_BAN,
};

enum {
	NFSRDMA_SERVER_A_UNSPEC,
	/* struct in6_addr, with IPv4 mapped: the address of any of the client's rails */
	NFSRDMA_SERVER_A_CLIENT,
	NFSRDMA_SERVER_A_SECONDS,	/* u32: how long a ban lasts. Zero lifts one. */
	NFSRDMA_SERVER_A_MAX = NFSRDMA_SERVER_A_SECONDS
};

#endif /* UAPI_NFSRDMA_NETLINK_H */
