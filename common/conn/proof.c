// SPDX-License-Identifier: GPL-2.0
/* How each end of a joining connection shows that it has the trunk's secret. */
#include <linux/siphash.h>

#include <nfsrdma/rails.h>

/**
 * nfsrdma_join_proof - compute the proof for a join
 * @join: all of it but the proof. Its type keeps one end's proof from serving the other.
 * @key: the trunk's
 * @client: the client's address on the joining connection
 * @server: the server's address on it
 *
 * Context: Any.
 * Return: SipHash-2-4 of the transcript. A guess costs a handshake, so 64 bits are plenty.
 */
u64 nfsrdma_join_proof(const struct nfsrdma_join *join, const struct nfsrdma_trunk_key *key,
		       const struct sockaddr_storage *client, const struct sockaddr_storage *server)
{
	struct in6_addr from = nfsrdma_ip_of(client), to = nfsrdma_ip_of(server);
	u8 text[NFSRDMA_TRANSCRIPT_SIZE];
	siphash_key_t secret;

	memcpy(&secret, key->secret, sizeof(secret));
	le64_to_cpus(&secret.key[0]);
	le64_to_cpus(&secret.key[1]);
	nfsrdma_join_transcript(join, (struct nfsrdma_ip *)&from, (struct nfsrdma_ip *)&to, text);
	return siphash(text, sizeof(text), &secret);
}
EXPORT_SYMBOL_GPL(nfsrdma_join_proof);
