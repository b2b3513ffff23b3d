// SPDX-License-Identifier: GPL-2.0
/* Takes out the mount options that bear on the choice of transport, and keeps the rest. */
#include <ctype.h>
#include <stdlib.h>

#include "helper.h"
#include "parser.h"

#define MAX_RETRY_MINUTES	1000000
#define MAX_WAIT_SECONDS	86400

static const char *const netids[] = { "rdma", "rdma6", "tcp", "tcp6", "udp", "udp6", NULL };
static const char *const netid_flags[] = { "rdma", "tcp", "udp", NULL };
/* The first two are the names in VAST's client, and the others those in eNFS. */
static const char *const port_lists[] = {
	"remoteports", "localports", "remoteaddrs", "localaddrs", NULL
};

static const char *find(const char *const *words, const char *word)
{
	while (*words && !streq(*words, word))
		words++;
	return *words;
}

static int number_of(const char *name, const char *value, int most)
{
	u64 number;

	if (!parse_number(value, &number) || number > (u64)most)
		die(MNT_EX_USAGE, "%s= takes a whole number from 0 to %d, not '%s'", name, most,
		    value);
	return number;
}

/*
 * Stores an option of ours, and returns false for one that is meant for mount.nfs. If an option is
 * repeated, the last one wins, as it does there.
 */
static bool take(struct request *request, const char *name, char *value)
{
	if (streq(name, "proto") || find(netid_flags, name)) {
		request->netid = find(netids, streq(name, "proto") ? value : name);
		if (!request->netid)
			die(MNT_EX_USAGE, "proto= takes rdma, rdma6, tcp, tcp6, udp or udp6, not '%s'",
			    value);
	} else if (streq(name, "port")) {
		request->port = number_of(name, value, UINT16_MAX);
	} else if (streq(name, "retry")) {
		request->retry_minutes = number_of(name, value, MAX_RETRY_MINUTES);
	} else if (streq(name, "rdmawait")) {
		request->wait_seconds = number_of(name, value, MAX_WAIT_SECONDS);
	} else if (streq(name, "bg") || streq(name, "fg")) {
		request->background = streq(name, "bg");
	} else if (find(port_lists, name)) {
		ports_parse(request, name, value);
	} else if (streq(name, "remoteports_offset")) {
		request->remote_offset = number_of(name, value, MAX_PORTS);
	} else if (isdigit((u8)*name) && strpbrk(name, ".:")) {
		die(MNT_EX_USAGE, "'%s' is no option; for ports, join several with '~'", name);
	} else {
		return vendors_take(request, name, value);
	}
	return true;
}

/* A mount that asks for @tls never tries RDMA, since RPC-over-RDMA has no TLS. */
static void choose_transport(struct request *request, bool tls)
{
	if (request->netid)
		request->transport = strncmp(request->netid, "rdma", 4) ? NOT_RDMA : ONLY_RDMA;
	if (tls && request->transport == ONLY_RDMA)
		die(MNT_EX_USAGE, "xprtsec= needs TCP, so it cannot go with proto=%s",
		    request->netid);
	if (tls)
		request->transport = NOT_RDMA;
}

/* Parses the mount's @options, which may be NULL, into @request. */
void options_parse(struct request *request, char *options)
{
	size_t name_size, value_size;
	char *name, *value;
	bool tls = false;
	int end = !options;

	request->port = -1;
	request->retry_minutes = -1;
	request->wait_seconds = -1;
	request->remote_offset = -1;
	while (!end && !(end = mnt_optstr_next_option(&options, &name, &name_size, &value,
						      &value_size))) {
		char *key = need(strndup(name, name_size));
		char *text = need(strndup(value ?: "", value_size));

		request->remount |= streq(key, "remount");
		if (streq(key, "xprtsec"))
			tls = !streq(text, "none");
		if (!take(request, key, text))
			request_pass_on(request, key, value ? text : NULL);
		free(key);
		free(text);
	}
	/* libmount ends the list in silence at a quote that is never closed. */
	if (end < 0 || (options && options[strspn(options, ",")]))
		die(MNT_EX_USAGE, "cannot make out the options from '%s' on", options);
	choose_transport(request, tls);
}

/*
 * mount.nfs does not say which option it has found incorrect. If it has @said that one is, this
 * adds each option that the kernel rejects to that message.
 */
void options_name_rejected(const struct request *request, struct objection *said)
{
	char *of_nfs = NULL, *rest, *name, *value;
	size_t name_size, value_size;

	if (!strstr(said->text, "incorrect mount option") || !request->options ||
	    mnt_split_optstr(request->options, NULL, NULL, &of_nfs, 0, 0) || !of_nfs)
		return;
	rest = of_nfs;
	while (!mnt_optstr_next_option(&rest, &name, &name_size, &value, &value_size)) {
		struct objection before = *said;
		char *key = need(strndup(name, name_size));
		char *text = value ? need(strndup(value, value_size)) : NULL;

		if (parser_rejects(key, text))
			object(said, "%s; the kernel rejects '%s%s%s'", before.text, key,
			       text ? "=" : "", text ?: "");
		free(key);
		free(text);
	}
	free(of_nfs);
}
