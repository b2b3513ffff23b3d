// SPDX-License-Identifier: GPL-2.0
/* Which versions of NFS can mount the server, or the export. */
#include "doctor.h"
#include "probe/mountable.h"

static bool can(const struct mountable *version)
{
	return version && (version->verdict == CAN_MOUNT || version->verdict == NEEDS_KERBEROS);
}

static enum verdict weigh(const struct doctor_target *target, const struct mountable *version,
			  const struct mountable *other)
{
	switch (version->verdict) {
	case CAN_MOUNT:
		return GOOD;
	case NEEDS_KERBEROS:
		return target->mount ? GOOD : NOTE;
	case NOT_OFFERED:
		return other && other->verdict != NOT_OFFERED ? SKIPPED : FAIL;
	case UNTESTED:
		return target->mount || can(other) ? NOTE : UNKNOWN;
	case NO_SERVICE:
		/*
		 * An existing mount no longer needs rpcbind and mountd, but it still needs nfsd to
		 * serve it.
		 */
		return target->mount && *target->mount->version.text != '4' ? NOTE : FAIL;
	case NO_ACCESS:
		/* An existing mount may have been made with other credentials than ours. */
		return target->mount || can(other) ? NOTE : FAIL;
	case NO_EXPORT:
		/*
		 * A missing export is no fault if the other NFS version finds it, since with fsid=0
		 * NFSv3 and NFSv4 know an export by different paths.
		 */
		return can(other) ? NOTE : FAIL;
	}
	return UNKNOWN;
}

/*
 * Reports whether NFS version @number can be mounted. @other is the result for the other of the
 * versions 3 and 4, or NULL if that was not tried.
 */
static void report_version(const struct doctor_target *target, int number,
			   const struct mountable *version, const struct mountable *other)
{
	const char *verb = can(version) ? "can" : version->verdict == UNTESTED ? "may" : "cannot";
	bool kerberos = version->verdict == NEEDS_KERBEROS;
	enum verdict verdict = weigh(target, version, other);

	finding(verdict, strf("nfs%d", number).text,
		kerberos && verdict != GOOD ? "kerberos" : version->reason,
		"NFSv%d %s mount%s%s%s%s: %s", number, verb, *target->export ? " " : "",
		target->export, kerberos ? ", but only with Kerberos" : "",
		!can(version) && can(other) ? strf(", and NFSv%d can", number == 3 ? 4 : 3).text :
					      "",
		version->text);
	if (version->cure)
		cure("%s", version->cure);
}

void check_versions(const struct doctor_target *target, struct link *link)
{
	struct mountable v3, v4;

	if (target->mount && *target->mount->version.text == '4') {
		v4 = nfs4_mountable(link, target->export);
		report_version(target, 4, &v4, NULL);
		return;
	}
	v3 = nfs3_mountable(link, &target->server, target->export);
	/*
	 * NFSv4 needs no service that NFSv3 does not. So if NFSv3 works, NFSv4 is tried only when
	 * an export was named.
	 */
	if (target->mount || (can(&v3) && !*target->export)) {
		report_version(target, 3, &v3, NULL);
		return;
	}
	v4 = nfs4_mountable(link, target->export);
	report_version(target, 3, &v3, &v4);
	report_version(target, 4, &v4, &v3);
}
