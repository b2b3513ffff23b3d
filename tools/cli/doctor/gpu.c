// SPDX-License-Identifier: GPL-2.0
/* Checks GPUDirect Storage. On a host without nvidia-fs, this says nothing. */
#include "doctor.h"
#include "kernel/modules.h"

#define CHECK "gpu"

/* Returns whether the host has a provider at all. */
static bool check_provider(void)
{
	struct strbuf state = gpu_provider_state();

	if (streq(state.text, "registered")) {
		finding(GOOD, CHECK, NULL, "nvidia-fs is registered, so a GPU's memory can move over RDMA");
	} else if (streq(state.text, "idle")) {
		finding(GOOD, CHECK, NULL, "nvidia-fs is not in use, and registers again when a program opens it");
	} else if (streq(state.text, "refused")) {
		finding(FAIL, CHECK, "gpu_provider_refused",
			"nvidia-fs was turned away, as it cannot map a GPU's pages or cannot tell them apart");
		cure("install nvidia-fs 2.3 or later");
	} else if (!module_is_loaded(GPU_DRIVER)) {
		return false;
	} else if (*state.text) {
		finding(NOTE, CHECK, "gpu_provider_unregistered",
			"nvidia-fs is not registered, as no program has opened it since our client was loaded");
		cure("start the program that uses it, or restart one that is running");
	} else {
		finding(NOTE, CHECK, "gpu_provider_unregistered",
			"nvidia-fs cannot register, as our client is not loaded");
		cure("run 'modprobe xprtrdma', and restart the programs that use nvidia-fs");
	}
	return true;
}

static void check_mount(const struct mount_health *health)
{
	const struct nfs_mount *mount = health->mount;

	if (!is_over_rdma(mount) && !has_only_data_on_rdma(health)) {
		finding(NOTE, CHECK, "no_gpu_direct", "%s cannot serve a GPU's memory, as it uses TCP",
			mount->folder);
		cure("mount it with the type nfsrdma, or with -o rdma");
	} else if (streq(mount->security.text, "krb5i") || streq(mount->security.text, "krb5p")) {
		finding(NOTE, CHECK, "no_gpu_direct", "%s cannot serve a GPU's memory, as it uses %s",
			mount->folder, mount->security.text);
		cure("mount it with sec=krb5 or sec=sys, under which the processor never reads the data");
	}
}

void check_gpu_direct(const struct doctor_target *target, const struct healths *healths)
{
	if (!check_provider())
		return;
	for_each_health(health, healths)
		if (health->mount && target_covers_mount(target, health->mount))
			check_mount(health);
}
