/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of nfsrdma metrics. Every name gets the prefix nfsrdma_. */
#ifndef PROMETHEUS_H
#define PROMETHEUS_H

#include "kernel/health.h"

/* A metric that shows one key of a status record. It is a counter if its name ends in _total. */
struct metric {
	enum key key;
	const char *name;
	const char *help;
};

/* prometheus.c */
void print_heading(FILE *out, const char *name, const char *help);
__attribute__((sentinel)) void print_series(FILE *out, const char *name, ...);
void print_value(FILE *out, const struct record *record, enum key key);

/* metrics_health.c */
void print_mount_metrics(FILE *out, const struct healths *healths);
void print_client_metrics(FILE *out, const struct snapshot *snapshot);

#endif /* PROMETHEUS_H */
