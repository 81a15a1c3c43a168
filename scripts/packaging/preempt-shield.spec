# SPDX-License-Identifier: GPL-2.0
# For Amazon Linux 2027 and Fedora. "make rpm" defines the version and the release.
%global debug_package %{nil}

Name:           preempt-shield
Version:        %{shield_version}
Release:        %{shield_release}%{?dist}
Summary:        Shield spinlock holders from lazy preemption on Linux 7
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  gcc make json-c-devel python3-docutils
Requires:       dkms kmod

%description
A kernel module, built by DKMS, that keeps chosen processes from being
descheduled at the end of a page fault, and shieldctl, which tells whether a
PostgreSQL server needs it. Installing it changes nothing until a service is
enabled.

%prep
%setup -q

%build
make tools

%install
make install PREFIX=%{_prefix} DESTDIR=%{buildroot}
# Root runs it, so it must not take whichever Python is first on the path.
sed -i '1s|/usr/bin/env python3|/usr/bin/python3|' %{buildroot}%{_prefix}/lib/preempt_shield/shield-ab

# Not in %%post: on an upgrade or a reinstall the old package's %%preun runs after
# that, and would remove the new module if both have the same version.
%posttrans
dkms install --force %{name}/%{version} ||
  echo "preempt_shield is not built for this kernel: see shieldctl doctor" >&2

%preun
if [ "$1" -eq 0 ]; then
  %{_prefix}/libexec/preempt_shield/stand-down %{_bindir}/shieldctl
  rm -f /etc/modprobe.d/zz-preempt_shield.conf
fi
dkms remove --all %{name}/%{version} || :
find %{_prefix}/lib/preempt_shield -name __pycache__ -prune -exec rm -rf {} + || :

%files
%license COPYING
%{_bindir}/shieldctl
%{_bindir}/clocksweep
%{_bindir}/shield-ab
%{_prefix}/lib/preempt_shield
%{_prefix}/libexec/preempt_shield
%{_prefix}/lib/systemd/system/preempt-shield-metrics.*
%{_datadir}/bash-completion/completions/shieldctl
%doc %{_datadir}/doc/%{name}
%{_mandir}/man1/clocksweep.1*
%{_mandir}/man8/shieldctl.8*
%{_mandir}/man8/shield-ab.8*
/usr/src/%{name}-%{version}
