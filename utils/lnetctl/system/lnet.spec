# SPDX-License-Identifier: GPL-2.0
# make archive && rpmbuild -tb build/lnet-*.tar.gz
Name:           lnet
Version:        0.2.0
Release:        1%{?dist}
Summary:        LNet, the network layer of Lustre
License:        GPL-2.0-only
Source0:        lnet-%{version}.tar.gz
BuildRequires:  gcc-c++ make pkgconfig(libnl-genl-3.0) pkgconfig(yaml-0.1)

%description
An independent implementation of LNet that interoperates with stock Lustre.

%package -n lnetctl
Summary:        The tool and the service that configure LNet
Requires:       kmod
Conflicts:      lustre lustre-client

%description -n lnetctl
lnetctl, lnet.service and their documentation.

%package dkms
Summary:        LNet's kernel modules, built by DKMS
BuildArch:      noarch
Requires:       dkms gcc-c++ make
Conflicts:      kmod-lustre kmod-lustre-client

%description dkms
The source of the modules lnet, ksocklnd, ko2iblnd and lnet_traffic.

%package devel
Summary:        LNet's headers
BuildArch:      noarch

%description devel
Headers for network drivers, kernel users and netlink clients of LNet.

%prep
%setup -q

%build
make lnetctl CXXFLAGS='%{optflags}' LNETCTL_LIBS='$(LIBS)'

%install
make install-tool install-headers install-dkms DESTDIR=%{buildroot} PREFIX=%{_prefix}

%post dkms
dkms add -m lnet -v %{version} --rpm_safe_upgrade || :
dkms install -m lnet -v %{version}

%preun dkms
dkms remove -m lnet -v %{version} --all --rpm_safe_upgrade || :

%files -n lnetctl
%license LICENSE
%config(noreplace) /etc/lnet.conf
%config(noreplace) /etc/lnet-sysctl.conf
%{_prefix}/sbin/lnetctl
%{_prefix}/lib/systemd/system/lnet.service
%{_datadir}/bash-completion/completions/lnetctl
%{_datadir}/doc/lnetctl
%{_mandir}/man5/lnet.conf.5*
%{_mandir}/man8/lnetctl.8*

%files dkms
%{_prefix}/src/lnet-%{version}

%files devel
%{_includedir}/lnet-stack
