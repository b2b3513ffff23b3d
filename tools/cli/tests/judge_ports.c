// SPDX-License-Identifier: GPL-2.0
/*
 * judge_ports BEFORE AFTER: prints each port's growth from one copy of sysfs to another.
 * judge_ports PFC DSCP PRIORITY CLASS: describes a traffic class, from an answer that the kernel
 * would give for those settings. A DSCP of 64 maps nothing.
 */
#include <inttypes.h>
#include <linux/dcbnl.h>
#include <stdlib.h>

#include "host/dcb.h"
#include "host/rdma_ports.h"

static void print_growth(const char *before, const char *after)
{
	struct rdma_ports old, new;

	rdma_ports_read(&old, before);
	rdma_ports_read(&new, after);
	rdma_ports_subtract(&new, &old);
	for_each_rdma_port(port, &new)
		printf("%s/%u %s %" PRIu64 " of %" PRIu64 " %s%s\n", port->device.text,
		       port->number, port->state.text, rdma_port_losses(port), port->packets,
		       port->counts_losses ? rdma_port_worst_counter(port) : "-",
		       rdma_port_losses(port) && rdma_port_has_only_timeouts(port) ? " alone" : "");
	rdma_ports_free(&old);
	rdma_ports_free(&new);
}

static void describe(char **numbers)
{
	struct dcb_app app = { IEEE_8021QAZ_APP_SEL_DSCP, atoi(numbers[2]), atoi(numbers[1]) };
	struct ieee_pfc pfc = { .pfc_en = atoi(numbers[0]) };
	char buffer[1024] = {};
	struct nlmsghdr *answer = mnl_nlmsg_put_header(buffer);
	struct nlattr *settings, *table;
	struct dcb dcb = {};

	mnl_nlmsg_put_extra_header(answer, sizeof(struct dcbmsg));
	mnl_attr_put_strz(answer, DCB_ATTR_IFNAME, "eth0");
	settings = mnl_attr_nest_start(answer, DCB_ATTR_IEEE);
	mnl_attr_put(answer, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	table = mnl_attr_nest_start(answer, DCB_ATTR_IEEE_APP_TABLE);
	mnl_attr_put(answer, DCB_ATTR_IEEE_APP, sizeof(app), &app);
	mnl_attr_nest_end(answer, table);
	mnl_attr_nest_end(answer, settings);
	dcb_take_answer(answer, &dcb);
	puts(dcb_describe(&dcb, atoi(numbers[3])).text);
}

int main(int argc, char **argv)
{
	if (argc == 3)
		print_growth(argv[1], argv[2]);
	else if (argc == 5)
		describe(argv + 1);
	else
		die(2, "usage: judge_ports BEFORE AFTER, or judge_ports PFC DSCP PRIORITY CLASS");
	return 0;
}
