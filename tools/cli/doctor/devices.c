// SPDX-License-Identifier: GPL-2.0
/* This machine's RDMA devices and their ports. */
#include <glob.h>
#include <stdlib.h>

#include "doctor.h"
#include "probe/host_fault.h"
#include "probe/params.h"

#define CHECK	"device"
#define DEVICES	"/sys/class/infiniband/"

struct port {
	struct strbuf device;
	struct strbuf name;
	struct strbuf state;
	struct strbuf link_layer;
	struct strbuf interface;
	u32 number;
	const struct nfsrdma_explanation *defect;
};

/* Reads a port's state from sysfs, which works even if user space has no driver for the device. */
static struct port read_port(const char *path)
{
	const char *device = path + strlen(DEVICES);
	struct strbuf state = read_first_line("%s/state", path);
	struct port port = {
		.device = strf("%.*s", (int)strcspn(device, "/"), device),
		/* The file holds a number and a word, such as "4: ACTIVE". */
		.state = strf("%s", state.text + strspn(state.text, "0123456789: ")),
		.link_layer = read_first_line("%s/link_layer", path),
		.interface = read_first_line("%s/gid_attrs/ndevs/0", path),
	};

	port.number = atoi(strrchr(path, '/') + 1);
	port.name = strf("%s port %u", port.device.text, port.number);
	if (!*port.interface.text)
		port.interface = read_first_line(DEVICES "%s/parent", port.device.text);
	return port;
}

static bool is_active(const struct port *port)
{
	return streq(port->state.text, "ACTIVE");
}

/*
 * Returns why the device @name could make no connection. Returns NFSRDMA_OK if it could, or if user
 * space cannot tell.
 */
static enum nfsrdma_reason find_defect(const char *name, bool only_serves)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	enum nfsrdma_reason reason = NFSRDMA_OK;
	struct ibv_context *device = NULL;
	struct nfsrdma_params params;

	for (struct ibv_device **each = list; each && *each && !device; each++)
		if (streq(ibv_get_device_name(*each), name))
			device = ibv_open_device(*each);
	if (device) {
		reason = client_params(&params, device, NULL);
		/* A server registers memory only on iWARP. */
		if (only_serves && reason == NFSRDMA_NO_FAST_REGISTRATION && !is_iwarp(device))
			reason = NFSRDMA_OK;
		ibv_close_device(device);
	}
	if (list)
		ibv_free_device_list(list);
	return reason;
}

static void report_down(const struct port *port, enum verdict verdict)
{
	finding(verdict, CHECK, "port_down", "%s is %s", port->name.text, port->state.text);
	if (streq(port->state.text, "INIT"))
		cure("start a subnet manager on the fabric, such as opensm");
	else if (streq(port->link_layer.text, "InfiniBand"))
		cure("check the cable and the switch's port");
	else
		cure("run 'ip link set %s up', and check the cable and the switch's port",
		     *port->interface.text ? port->interface.text : "INTERFACE");
}

static void report_gsi(const struct port *port)
{
	const char *device = port->device.text;

	/*
	 * A failed management queue pair is a fault even on a spare port, since nobody leaves a
	 * port in that state on purpose.
	 */
	finding(FAIL, CHECK, gsi_failed.word, "%s: %s", port->name.text, gsi_failed.cause);
	if (is_soft_roce(device))
		cure("run 'rdma link delete %s; rdma link add %s type rxe netdev %s'; "
		     "mounts then reconnect", device, device, port->interface.text);
	else
		cure("see the driver's messages, and reload it");
}

static void report_port(const struct port *port, enum verdict if_bad)
{
	if (!is_active(port)) {
		report_down(port, if_bad);
	} else if (port->defect == &gsi_failed) {
		report_gsi(port);
	} else if (port->defect) {
		finding(if_bad, CHECK, port->defect->word, "%s: %s", port->name.text,
			port->defect->cause);
		cure("%s", port->defect->cure);
	} else {
		finding(GOOD, CHECK, "ok", "%s is active: %s%s%s", port->name.text,
			port->link_layer.text, *port->interface.text ? ", " : "",
			port->interface.text);
	}
}

static void report_no_device(void)
{
	const char *word = nfsrdma_explain(NFSRDMA_NO_DEVICE)->word;

	if (in_first_namespace()) {
		finding(FAIL, CHECK, word, "this machine has no RDMA device");
		cure("load the adapter's RDMA driver or, for soft-RoCE, "
		     "run 'rdma link add rxe0 type rxe netdev INTERFACE'");
	} else {
		finding(FAIL, CHECK, word, "this network namespace has no RDMA device");
		cure("mount on the host and pass the folder in, use the host's network, "
		     "or run 'rdma dev set DEVICE netns NAME' on the host");
	}
}

/*
 * Reports the state of each RDMA port of this host, and returns whether any can be used. If one
 * can, another port that is down counts as a spare and not as a fault.
 */
bool check_devices(bool only_serves)
{
	struct port *ports;
	bool usable = false;
	glob_t paths;

	if (glob(DEVICES "*/ports/*", 0, NULL, &paths)) {
		report_no_device();
		return false;
	}

	ports = need(calloc(paths.gl_pathc, sizeof(*ports)));
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct port *port = &ports[i];
		enum nfsrdma_reason reason;

		*port = read_port(paths.gl_pathv[i]);
		reason = find_defect(port->device.text, only_serves);
		port->defect = reason ? nfsrdma_explain(reason) :
					find_host_fault(port->device.text, port->number);
		usable |= is_active(port) && !port->defect;
	}
	for (size_t i = 0; i < paths.gl_pathc; i++)
		report_port(&ports[i], usable ? NOTE : FAIL);
	free(ports);
	globfree(&paths);
	return usable;
}
