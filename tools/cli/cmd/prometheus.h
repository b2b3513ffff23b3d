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
void print_histogram_heading(FILE *out, const char *name, const char *help);
__attribute__((sentinel)) void print_series(FILE *out, const char *name, ...);
void print_seconds(FILE *out, u64 microseconds);
void print_value(FILE *out, const struct record *record, enum key key);
void print_total(FILE *out, const char *name, const char *help, size_t value);

/* metrics_health.c */
void print_mount_metrics(FILE *out, const struct healths *healths);
void print_client_metrics(FILE *out, const struct snapshot *snapshot);

/* metrics_latency.c */
void print_mount_latencies(FILE *out, const struct healths *healths);
void print_nfsd_latency(FILE *out, const struct record *nfsd);

/* metrics_rails.c */
void print_rail_metrics(FILE *out, const struct snapshot *snapshot);
void print_port_metrics(FILE *out);

#endif /* PROMETHEUS_H */
