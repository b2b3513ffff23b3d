/* SPDX-License-Identifier: GPL-2.0 */
/* The records of /proc/net/nfsrdma. docs/monitoring.md describes them. */
#ifndef NFSRDMA_STATUS_H
#define NFSRDMA_STATUS_H

#include <linux/seq_file.h>
#include <net/net_namespace.h>

struct nfsrdma_record {
	unsigned long id;
	/* Prints one line. It does not run once nfsrdma_status_remove() has returned. */
	void (*show)(struct seq_file *file, struct nfsrdma_record *record);
};

int nfsrdma_status_add(struct net *net, struct nfsrdma_record *record);
void nfsrdma_status_remove(struct net *net, struct nfsrdma_record *record);

#endif /* NFSRDMA_STATUS_H */
