// SPDX-License-Identifier: GPL-2.0
/* Which versions of NFS can mount the server, or the export. */
#include "doctor.h"
#include "mountable.h"

static bool can(const struct mountable *version)
{
	return version && (version->prospect == CAN_MOUNT || version->prospect == NEEDS_KERBEROS);
}

static enum verdict weigh(const struct subject *subject, const struct mountable *version,
			  const struct mountable *other)
{
	switch (version->prospect) {
	case CAN_MOUNT:
		return GOOD;
	case NEEDS_KERBEROS:
		return subject->mount ? GOOD : NOTE;
	case NOT_OFFERED:
		return other && other->prospect != NOT_OFFERED ? SKIPPED : FAIL;
	case UNTESTED:
		return subject->mount || can(other) ? NOTE : UNKNOWN;
	case NO_SERVICE:
		/* A mount that exists has done with rpcbind and mountd, but nfsd must serve it. */
		return subject->mount && *subject->mount->version.text != '4' ? NOTE : FAIL;
	case NO_ACCESS:
		/* It may have been made with other credentials. */
		return subject->mount || can(other) ? NOTE : FAIL;
	case NO_EXPORT:
		/* With fsid=0, the two versions know an export by different paths. */
		return can(other) ? NOTE : FAIL;
	}
	return UNKNOWN;
}

/* @other is NULL if the other version was not tried. */
static void report_version(const struct subject *subject, int number,
			   const struct mountable *version, const struct mountable *other)
{
	const char *verb = can(version) ? "can" : version->prospect == UNTESTED ? "may" : "cannot";
	bool kerberos = version->prospect == NEEDS_KERBEROS;
	enum verdict verdict = weigh(subject, version, other);

	finding(verdict, label("nfs%d", number).text,
		kerberos && verdict != GOOD ? "kerberos" : version->reason,
		"NFSv%d %s mount%s%s%s%s: %s", number, verb, *subject->export ? " " : "",
		subject->export, kerberos ? ", but only with Kerberos" : "",
		!can(version) && can(other) ? label(", and NFSv%d can", number == 3 ? 4 : 3).text : "",
		version->text);
	if (version->cure)
		cure("%s", version->cure);
}

void check_versions(const struct subject *subject, struct link *link)
{
	struct mountable v3, v4;

	if (subject->mount && *subject->mount->version.text == '4') {
		v4 = nfs4_mountable(link, subject->export);
		report_version(subject, 4, &v4, NULL);
		return;
	}
	v3 = nfs3_mountable(link, &subject->server, subject->export);
	/* NFSv4 needs nothing more than NFSv3 does, so only an export can set them apart. */
	if (subject->mount || (can(&v3) && !*subject->export)) {
		report_version(subject, 3, &v3, NULL);
		return;
	}
	v4 = nfs4_mountable(link, subject->export);
	report_version(subject, 3, &v3, &v4);
	report_version(subject, 4, &v4, &v3);
}
