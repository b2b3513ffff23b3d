// SPDX-License-Identifier: GPL-2.0
/* This machine's RDMA devices and their ports. */
#include <glob.h>
#include <stdlib.h>

#include "doctor.h"
#include "params.h"

#define CHECK	"device"
#define DEVICES	"/sys/class/infiniband/"

struct port {
	struct label device;
	struct label name;
	struct label state;
	struct label link_layer;
	struct label interface;
};

/* sysfs serves where user space has no driver for the device. */
static struct port read_port(const char *path)
{
	const char *device = path + strlen(DEVICES);
	struct label state = read_label("%s/state", path);
	struct port port = {
		.device = label("%.*s", (int)strcspn(device, "/"), device),
		/* It reads "4: ACTIVE". */
		.state = label("%s", state.text + strspn(state.text, "0123456789: ")),
		.link_layer = read_label("%s/link_layer", path),
		.interface = read_label("%s/gid_attrs/ndevs/0", path),
	};

	port.name = label("%s port %s", port.device.text, strrchr(path, '/') + 1);
	if (!*port.interface.text)
		port.interface = read_label(DEVICES "%s/parent", port.device.text);
	return port;
}

static bool is_active(const struct port *port)
{
	return streq(port->state.text, "ACTIVE");
}

/* Why no connection could be made through @name. NFSRDMA_OK if user space cannot tell. */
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

static void report_port(const struct port *port, enum nfsrdma_reason defect, enum verdict if_bad)
{
	const struct nfsrdma_explanation *explanation = nfsrdma_explain(defect);

	if (!is_active(port)) {
		report_down(port, if_bad);
	} else if (defect) {
		finding(if_bad, CHECK, explanation->word, "%s: %s", port->name.text,
			explanation->cause);
		cure("%s", explanation->cure);
	} else {
		finding(GOOD, CHECK, "ok", "%s is active: %s%s%s", port->name.text,
			port->link_layer.text, *port->interface.text ? ", " : "",
			port->interface.text);
	}
}

/* Returns whether any port can be used. Beside such a port, a spare one is no fault. */
bool check_devices(bool only_serves)
{
	enum nfsrdma_reason *defects;
	struct port *ports;
	bool usable = false;
	glob_t paths;

	if (glob(DEVICES "*/ports/*", 0, NULL, &paths)) {
		finding(FAIL, CHECK, nfsrdma_explain(NFSRDMA_NO_DEVICE)->word,
			"this machine has no RDMA device");
		cure("load the adapter's RDMA driver or, for soft-RoCE, "
		     "run 'rdma link add rxe0 type rxe netdev INTERFACE'");
		return false;
	}

	ports = need(calloc(paths.gl_pathc, sizeof(*ports)));
	defects = need(calloc(paths.gl_pathc, sizeof(*defects)));
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		ports[i] = read_port(paths.gl_pathv[i]);
		defects[i] = find_defect(ports[i].device.text, only_serves);
		usable |= is_active(&ports[i]) && !defects[i];
	}
	for (size_t i = 0; i < paths.gl_pathc; i++)
		report_port(&ports[i], defects[i], usable ? NOTE : FAIL);
	free(defects);
	free(ports);
	globfree(&paths);
	return usable;
}
