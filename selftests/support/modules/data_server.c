// SPDX-License-Identifier: GPL-2.0
/*
 *	modprobe data_server address=192.0.2.9.78.81
 *
 * nfsd's flexfiles layout always names its own address, and "tcp", as the data server. On a client,
 * this module makes each such layout name "rdma" and another address. The address is in the form of
 * RFC 5665, and must take as many XDR words as the one that it replaces.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sunrpc/xdr.h>

static char *address = "";
module_param(address, charp, 0444);

/* The stream is at a netaddr4, which is a netid of one word and then the address. */
static int rewrite(struct kprobe *probe, struct pt_regs *regs)
{
	struct xdr_stream *xdr = (void *)regs_get_kernel_argument(regs, 1);
	u32 words = XDR_QUADLEN(strlen(address));

	if (xdr->end - xdr->p < 3 + words || be32_to_cpu(xdr->p[0]) != strlen("tcp") ||
	    XDR_QUADLEN(be32_to_cpu(xdr->p[2])) != words) {
		pr_err("data_server: cannot put %s into this layout\n", address);
		return 0;
	}
	xdr_encode_opaque(xdr_encode_opaque(xdr->p, "rdma", 4), address, strlen(address));
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "nfs4_decode_mp_ds_addr",
	.pre_handler = rewrite,
};

static int __init data_server_init(void)
{
	return register_kprobe(&probe);
}

static void __exit data_server_exit(void)
{
	unregister_kprobe(&probe);
}

module_init(data_server_init);
module_exit(data_server_exit);

MODULE_DESCRIPTION("nfsrdma selftests: a pNFS data server that is reached over RDMA");
MODULE_LICENSE("GPL");
