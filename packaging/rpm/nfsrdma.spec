# SPDX-License-Identifier: GPL-2.0
Name:           nfsrdma
Version:        0.3.0
Release:        1%{?dist}
Summary:        NFS over RDMA client and server transports
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(librdmacm)
BuildRequires:  pkgconfig(libtirpc)
BuildRequires:  pkgconfig(mount)

# These are the same on every architecture, which %%{_libdir} is not.
%global system_dir %{_prefix}/lib

%description
Kernel modules that carry NFS over InfiniBand, RoCE and iWARP in place of the
kernel's rpcrdma module, and the command that inspects them.

%package dkms
Summary:        NFS over RDMA client and server transports (DKMS)
BuildArch:      noarch
Requires:       dkms
Requires:       (procps-ng or procps)
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     %{name}-tools

%description dkms
These kernel modules carry NFS over InfiniBand, RoCE and iWARP in place of the
kernel's rpcrdma module, and work with any RPC-over-RDMA version 1 peer.

DKMS builds them for each kernel whose headers are installed. Removing this
package brings the kernel's own module back.

%package tools
Summary:        Status and fault finding for NFS over RDMA
Recommends:     kmod
Suggests:       %{name}-dkms

%description tools
The nfsrdma command shows what each connection negotiated and why it ended,
checks the path to a server and names the cure for each fault, pings any
NFS/RDMA server, verifies a mount with checked data, and gives live rates and
Prometheus metrics.

%prep
%autosetup

%build
export CFLAGS="%{optflags} -fPIE" LDFLAGS="%{?build_ldflags} -pie"
%make_build command

%install
make install-command DESTDIR=%{buildroot} PREFIX=%{_prefix}
# Not every rpmbuild does this.
gzip -9n %{buildroot}%{_mandir}/man*/*
# The tools are whatever that installed.
find %{buildroot} ! -type d -printf '/%%P\n' >tools.files
make install-rules install-dkms-source DESTDIR=%{buildroot} MODPROBE_DIR=%{system_dir}/modprobe.d \
    DEPMOD_DIR=%{system_dir}/depmod.d UDEV_RULES_DIR=%{system_dir}/udev/rules.d

# An upgrade runs the old package's preun after the new one's post, and may keep the version.
%posttrans dkms
for headers in /lib/modules/*/build; do
    [ -d "$headers/include" ] || continue
    kernel=$(basename "$(dirname "$headers")")
    dkms install -m %{name} -v %{version} -k "$kernel" ||
        echo "nfsrdma is not built for $kernel, which falls back to its own rpcrdma." >&2
done
if [ -z "$(dkms status -m %{name} -v %{version})" ]; then
    dkms add -m %{name} -v %{version} || :
    echo "nfsrdma is not built: install the kernel's headers, and run 'dkms autoinstall'." >&2
fi

%preun dkms
dkms remove -m %{name} -v %{version} --all || :

%post tools
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%preun tools
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl --quiet disable --now nfsrdma-metrics.timer || :
fi

%postun tools
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%files dkms
%license COPYING
%{_usrsrc}/%{name}-%{version}
%{system_dir}/depmod.d/zzz-nfsrdma.conf
%{system_dir}/dracut/modules.d/96nfsrdma
%{_datadir}/initramfs-tools/hooks/nfsrdma
%{system_dir}/modprobe.d/nfsrdma.conf
%{system_dir}/nfsrdma
%{system_dir}/udev/rules.d/60-nfsrdma.rules

%files tools -f tools.files
%license COPYING
%doc CHANGELOG.md docs/*
%dir %{_datadir}/nfsrdma
%dir %{_prefix}/libexec/nfsrdma
%dir %{system_dir}/systemd/system/nfs-server.service.d

%changelog
* Mon Jan 04 2027 Nfsrdma maintainers <maintainers@users.noreply.nfsrdma.example> - 0.3.0-1
- See CHANGELOG.md.

* Fri Jan 01 2027 Nfsrdma maintainers <maintainers@users.noreply.nfsrdma.example> - 0.2.0-1
- See CHANGELOG.md.
