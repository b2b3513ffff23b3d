// SPDX-License-Identifier: GPL-2.0
/* What a reader of the report needs to know about the host, the adapter and the mount. */
#include <glob.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <nfsrdma/version.h>

#include "cmd/status.h"
#include "kernel/modules.h"
#include "probe/adapter.h"
#include "util/json.h"
#include "verify.h"

#define SWIOTLB_PEAK	"/sys/kernel/debug/swiotlb/io_tlb_used_hiwater"
#define SWIOTLB_SLOT	2048.0

static bool json;

static void begin_section(const char *key, const char *heading)
{
	if (json)
		json_open(key, '{');
	else
		printf("\n%s\n", heading);
}

static void end_section(void)
{
	if (json)
		json_close('}');
}

/* Prints one fact. If it is not known, it is null in JSON and left out of the text. */
static void fact(const char *key, const char *text)
{
	if (json) {
		json_text(key, *text ? text : NULL);
	} else if (*text) {
		printf("  %-15s", key);
		put_text(stdout, text);
		putchar('\n');
	}
}

static void number_fact(const char *key, u32 number)
{
	if (json && number)
		json_number(key, number);
	else
		fact(key, number ? strf("%u", number).text : "");
}

static struct strbuf swiotlb_use(void)
{
	u64 slots;

	if (!parse_number(read_first_line(SWIOTLB_PEAK).text, &slots))
		return strf("%s", "");
	if (!slots)
		return strf("unused");
	return strf("up to %s used, by any device", format_bytes(slots * SWIOTLB_SLOT).text);
}

static void print_host(void)
{
	struct utsname system;

	uname(&system);
	begin_section("host", "Host");
	fact("nfsrdma", NFSRDMA_RELEASE);
	fact("kernel", system.release);
	fact("architecture", system.machine);
	number_fact("page_size", sysconf(_SC_PAGESIZE));
	number_fact("processors", sysconf(_SC_NPROCESSORS_ONLN));
	fact("swiotlb", swiotlb_use().text);
	end_section();
}

static void print_adapter_facts(const struct adapter *adapter)
{
	fact("device", *adapter->device.text || json ? adapter->device.text : "none found");
	number_fact("port", adapter->port);
	fact("driver", adapter->driver.text);
	fact("pci_id", adapter->pci_id.text);
	fact("board", adapter->board.text);
	fact("firmware", adapter->firmware.text);
	fact("iommu", adapter->iommu.text);
	fact("link_layer", adapter->link_layer.text);
	fact("rate", adapter->rate.text);
	number_fact("rdma_mtu", adapter->rdma_mtu);
	fact("interface", adapter->interface.text);
	number_fact("interface_mtu", adapter->interface_mtu);
}

/* The text leaves out the port that is @used for the mounted address, as it has just been shown. */
static void print_all_adapters(const struct adapter *used)
{
	struct rdma_ports ports;
	struct adapter adapter;

	rdma_ports_read(&ports, "/sys");
	if (json)
		json_open("adapters", '[');
	for_each_rdma_port(port, &ports) {
		bool is_used = streq(port->device.text, used->device.text) &&
			       port->number == used->port;

		if (is_used && !json)
			continue;
		adapter_of_port(&adapter, port);
		begin_section(NULL, "Further adapter");
		print_adapter_facts(is_used ? used : &adapter);
		fact("state", port->state.text);
		end_section();
	}
	if (json)
		json_close(']');
	rdma_ports_free(&ports);
}

static void print_adapters(const struct verify_target *target)
{
	struct adapter adapter;

	adapter_find(&adapter, target->unresolved ? NULL : &target->server,
		     journal->conn[DEVICE].text);
	begin_section("adapter", "Adapter");
	print_adapter_facts(&adapter);
	end_section();
	print_all_adapters(&adapter);
}

/* A PCI device's path in sysfs names each bridge above it, and so shows what two have in common. */
static void print_places(const char *key, const char *pattern)
{
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	if (json)
		json_open(key, '[');
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *path = realpath(found.gl_pathv[i], NULL);

		fact(json ? NULL : key, path ?: "");
		free(path);
	}
	if (json)
		json_close(']');
	globfree(&found);
}

static void print_gpu(void)
{
	struct strbuf version = read_first_line("/sys/module/" GPU_DRIVER "/version");
	struct strbuf state = gpu_provider_state();

	if (!json && !*version.text && (!*state.text || streq(state.text, "none")))
		return;
	begin_section("gpu", "GPUDirect Storage");
	fact("provider", state.text);
	fact("nvidia_fs", version.text);
	fact("nvidia", read_first_line("/sys/module/nvidia/version").text);
	print_places("gpus", "/sys/bus/pci/drivers/nvidia/*:*");
	print_places("adapters", "/sys/class/infiniband/*");
	end_section();
}

static void print_mount(const struct verify_target *target)
{
	const struct mount_facts *mount = &journal->mount;

	begin_section("mount", "Mount");
	fact("export", target->options->host);
	fact("options", target->options->mount_options ? target->options->mount_options + 1 : "");
	fact("version", mount->version.text);
	fact("security", mount->security.text);
	fact("transport", mount->transport.text);
	number_fact("rsize", mount->rsize);
	number_fact("wsize", mount->wsize);
	number_fact("connections", journal->xprt_count);
	number_fact("seed", target->seed);
	end_section();
}

static void print_server(void)
{
	const char *release = journal->conn[SERVER_RELEASE].text;

	if (!json && !*release)
		return;
	if (!json && streq(release, "other"))
		release = "none; it runs another transport";
	else if (!json && streq(release, "older"))
		release = "a release before 0.3.0";
	begin_section("server", "Server");
	fact("nfsrdma", release);
	end_section();
}

/* Returns a record that points to the @values which the journal has kept. */
static struct record record_of(const struct strbuf values[KEYS])
{
	struct record record = {};

	for (enum key key = 0; key < KEYS; key++)
		if (*values[key].text)
			record.values[key] = values[key].text;
	return record;
}

static void print_paths(void)
{
	struct record records[NFSRDMA_MAX_PATHS];
	struct snapshot snapshot = { .of[PATH_RECORD] = { records, journal->path_count } };
	struct paths paths;

	for (u32 i = 0; i < journal->path_count; i++)
		records[i] = record_of(journal->paths[i]);
	paths_sum(&paths, &snapshot);
	if (json)
		json_open("paths", '[');
	for_each_server(server, &paths) {
		if (json) {
			for_each_path(path, server)
				print_json_path(server, path);
		} else {
			putchar('\n');
			print_server_paths(server);
		}
	}
	if (json)
		json_close(']');
	paths_free(&paths);
}

static void print_connection(void)
{
	struct record conn = record_of(journal->conn);

	if (!conn.values[ID]) {
		fact("connection", "");
	} else if (json) {
		json_open("connection", '{');
		print_json_fields(&conn);
		json_close('}');
	} else {
		print_conn(&conn, &(struct mounts){});
	}
}

void print_facts(const struct verify_target *target)
{
	json = target->options->json;
	print_host();
	print_adapters(target);
	print_gpu();
	print_mount(target);
	print_server();
	print_paths();
	print_connection();
}
