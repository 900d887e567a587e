"""The simulation's vocabulary: families of system administration tasks. No command here is ever executed.

Which approach passes is drawn from the seed, so knowing Linux is no help: only experience is.
"""

from dataclasses import dataclass

NAME = "{name}"


def fill(template: str, name: str) -> str:
    # Not str.format: shell commands have braces of their own.
    return template.replace(NAME, name)


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    """Tasks that differ only in the thing they are about, and share a fix."""

    id: str
    title: str
    category: str
    topic: str
    finding: str
    names: tuple[str, ...]
    # How a reflection words each approach, and its command.
    approaches: dict[str, str]
    # A step besides the fix. The seed decides whether this family needs it.
    extra_step: str
    extra_step_comes_first: bool = False


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


PACKAGES = _words("""
    telnet-server rsh-server ypserv tftp-server vsftpd sendmail gssproxy iprutils tuned quagga xinetd talk
    dovecot squid net-snmp samba bind cups abrt krb5-workstation
""")
TOOLS = _words("""
    aide audit rsyslog chrony fapolicyd usbguard firewalld opensc tmux rng-tools gnutls-utils nss-tools
    policycoreutils libreswan pcsc-lite s-nail cronie sssd scap-workbench audispd-plugins
""")
DAEMONS = _words("""
    nginx httpd postfix named haproxy mariadb postgresql redis memcached slapd dovecot squid tomcat
    rabbitmq grafana stunnel unbound mosquitto keepalived varnish
""")
UNWANTED_SERVICES = _words("""
    autofs kdump avahi-daemon bluetooth rpcbind nfs-server atd rdisc oddjobd debug-shell smb snmpd dhcpd
    rsyncd ypbind cockpit ModemManager iscsid multipathd saslauthd
""")
MODULES = _words("""
    cramfs squashfs udf usb-storage firewire-core atm can sctp tipc dccp rds bluetooth hfs hfsplus jffs2
    freevxfs uvcvideo cfg80211 thunderbolt floppy
""")
SYSCTLS = _words("""
    net.ipv4.ip_forward net.ipv4.conf.all.accept_redirects net.ipv4.conf.all.send_redirects
    net.ipv4.conf.all.accept_source_route net.ipv4.conf.all.secure_redirects net.ipv4.conf.all.proxy_arp
    net.ipv4.conf.default.accept_redirects net.ipv4.conf.default.send_redirects net.ipv6.conf.all.accept_ra
    net.ipv6.conf.all.forwarding net.ipv6.conf.all.accept_redirects net.ipv6.conf.default.accept_ra
    net.ipv4.tcp_timestamps net.ipv4.conf.all.route_localnet net.ipv4.conf.all.bootp_relay fs.suid_dumpable
    kernel.sysrq user.max_user_namespaces vm.unprivileged_userfaultfd dev.tty.ldisc_autoload
""")
BOOT_ARGUMENTS = _words("""
    audit page_poison init_on_alloc init_on_free fips pti slab_nomerge randomize_kstack_offset selinux
    enforcing module.sig_enforce page_alloc.shuffle iommu.strict hardened_usercopy nosmt tsx_async_abort
    l1d_flush ima_appraise apparmor psi
""")
SYSCALLS = _words("""
    chmod fchmod fchmodat chown fchown lchown setxattr lsetxattr removexattr rename renameat rmdir unlink
    unlinkat truncate ftruncate creat openat init_module umount2
""")
PRIVILEGED_COMMANDS = _words("""
    chage chsh chfn crontab gpasswd newgrp mount umount su sudoedit ssh-agent pkexec at kmod setfacl chacl
    chcon fusermount write wall
""")
CONFIG_FILES = _words("""
    crontab anacrontab group gshadow shadow hosts fstab motd issue shells exports securetty at.allow
    cron.allow rsyslog.conf chrony.conf resolv.conf login.defs aliases nsswitch.conf
""")
MOUNTS = _words("""
    /tmp /var /var/tmp /var/log /var/log/audit /home /boot /boot/efi /dev/shm /opt /srv /mnt /media /data
    /backup /usr/local /var/spool /var/cache /var/www /export
""")
ACCOUNTS = _words("""
    games ftp lp mail news uucp operator halt sync adm nobody gopher rpcuser tcpdump deploy backup jenkins
    nagios ansible gitlab
""")
SSH_OPTIONS = _words("""
    PermitRootLogin X11Forwarding PermitUserEnvironment HostbasedAuthentication GSSAPIAuthentication
    KerberosAuthentication AllowTcpForwarding AllowAgentForwarding PermitTunnel GatewayPorts Compression
    TCPKeepAlive UseDNS KbdInteractiveAuthentication AllowStreamLocalForwarding PermitUserRC PrintMotd
    ExposeAuthInfo GSSAPIKeyExchange PermitTTY
""")
BOOLEANS = _words("""
    httpd_enable_cgi httpd_execmem httpd_can_sendmail httpd_use_nfs ftpd_anon_write ftpd_full_access
    samba_export_all_rw nfs_export_all_rw ssh_sysadm_login selinuxuser_execheap selinuxuser_execstack
    xserver_execmem virt_use_usb rsync_anon_write tftp_home_dir guest_exec_content daemons_dump_core
    cron_can_relabel mmap_low_allowed use_nfs_home_dirs
""")
LOGIN_SERVICES = _words("""
    login sshd su sudo gdm cockpit vsftpd crond atd polkit vlock chsh chfn runuser remote smtp imap xrdp
    openvpn sddm
""")
FIREWALL_SERVICES = _words("""
    telnet ftp tftp rsh mdns samba nfs snmp cockpit dhcp imap pop3 irc ipp vnc-server rdp ldap mountd
    rpc-bind upnp-client
""")

FAMILIES = (
    Family(
        id="package_{name}_removed",
        title="Uninstall the {name} package",
        category="software",
        topic="removing a package",
        finding="package {name} is installed",
        names=PACKAGES,
        approaches={
            "a plain dnf remove": "dnf remove -y {name}",
            "erasing it with rpm": "rpm -e --nodeps {name}",
            "autoremove with its dependencies": "dnf autoremove -y {name}",
            "removing the whole module stream": "dnf module remove -y --all {name}",
            "lifting the package protection": "dnf remove -y --setopt=protected_packages= {name}",
            "skipping the uninstall scriptlets": "rpm -e --noscripts --allmatches {name}",
        },
        extra_step="rpm -q --whatrequires {name}",
        extra_step_comes_first=True,
    ),
    Family(
        id="package_{name}_installed",
        title="Install the {name} package",
        category="software",
        topic="installing a package",
        finding="package {name} is not installed",
        names=TOOLS,
        approaches={
            "a plain dnf install": "dnf install -y {name}",
            "enabling the CRB repository": "dnf install -y --enablerepo=crb {name}",
            "the RPM on the local media": "rpm -Uvh /mnt/media/Packages/{name}.rpm",
            "letting dnf erase conflicts": "dnf install -y --allowerasing {name}",
            "accepting an older build": "dnf install -y --nobest {name}",
            "overriding the exclude list": "dnf install -y --disableexcludes=all {name}",
        },
        extra_step="dnf clean metadata",
        extra_step_comes_first=True,
    ),
    Family(
        id="security_updates_{name}",
        title="Apply outstanding security updates to {name}",
        category="software",
        topic="applying security updates",
        finding="{name} has an open security advisory",
        names=DAEMONS,
        approaches={
            "a security-only upgrade": "dnf upgrade -y --security",
            "a minimal upgrade": "dnf upgrade-minimal -y",
            "syncing with the distribution": "dnf distro-sync -y",
            "running dnf-automatic once": "systemctl start dnf-automatic-install.service",
            "an upgrade without version locks": "dnf upgrade -y --disableplugin=versionlock",
            "an offline upgrade": "dnf offline-upgrade download -y",
        },
        extra_step="dnf check-update",
        extra_step_comes_first=True,
    ),
    Family(
        id="service_{name}_disabled",
        title="Disable the {name} service",
        category="services",
        topic="disabling a service",
        finding="unit {name}.service can still start",
        names=UNWANTED_SERVICES,
        approaches={
            "systemctl disable": "systemctl disable --now {name}.service",
            "masking the unit": "systemctl mask --now {name}.service",
            "masking its socket": "systemctl mask --now {name}.socket",
            "a preset file": "echo 'disable {name}.service' >> /etc/systemd/system-preset/10-site.preset",
            "deleting the wants link": "rm -f /etc/systemd/system/multi-user.target.wants/{name}.service",
            "the legacy chkconfig": "chkconfig {name} off",
        },
        extra_step="systemctl daemon-reload",
    ),
    Family(
        id="service_{name}_enabled",
        title="Enable the {name} service",
        category="services",
        topic="enabling a service",
        finding="unit {name}.service is inactive",
        names=DAEMONS,
        approaches={
            "systemctl enable": "systemctl enable --now {name}.service",
            "unmasking the unit": "systemctl unmask {name}.service",
            "socket activation": "systemctl enable --now {name}.socket",
            "adding it to the boot target": "systemctl add-wants multi-user.target {name}.service",
            "recreating its links": "systemctl reenable {name}.service",
            "dropping local overrides": "systemctl revert {name}.service",
        },
        extra_step="systemctl reset-failed",
        extra_step_comes_first=True,
    ),
    Family(
        id="coredumps_off_{name}",
        title="Stop {name} from writing core dumps",
        category="services",
        topic="turning off core dumps",
        finding="{name} may write a core file",
        names=DAEMONS,
        approaches={
            "the coredump storage setting": "echo 'Storage=none' >> /etc/systemd/coredump.conf",
            "a hard limit for all users": "echo '* hard core 0' > /etc/security/limits.d/10-core.conf",
            "the manager's default limit": "echo 'DefaultLimitCORE=0' >> /etc/systemd/system.conf",
            "masking the coredump socket": "systemctl mask --now systemd-coredump.socket",
            "an empty core pattern": "sysctl -w kernel.core_pattern=/dev/null",
            "a ulimit in the profile": "echo 'ulimit -c 0' > /etc/profile.d/nocore.sh",
        },
        extra_step="systemctl daemon-reexec",
    ),
    Family(
        id="sysctl_{name}",
        title="Set the kernel parameter {name} to 0",
        category="kernel",
        topic="setting a kernel parameter",
        finding="{name} is 1, expected 0",
        names=SYSCTLS,
        approaches={
            "a runtime write": "sysctl -w {name}=0",
            "appending to sysctl.conf": "echo '{name} = 0' >> /etc/sysctl.conf",
            "a late drop-in": "echo '{name} = 0' >> /etc/sysctl.d/99-site.conf",
            "editing the vendor file": "sed -i 's/^{name}.*/{name} = 0/' /usr/lib/sysctl.d/50-default.conf",
            "the tuned profile": "crudini --set /etc/tuned/site/tuned.conf sysctl {name} 0",
            "a boot-time parameter": "grubby --update-kernel=ALL --args=sysctl.{name}=0",
        },
        extra_step="sysctl --system",
    ),
    Family(
        id="kernel_module_{name}_disabled",
        title="Prevent the {name} kernel module from loading",
        category="kernel",
        topic="blocking a kernel module",
        finding="module {name} is loadable",
        names=MODULES,
        approaches={
            "a blacklist line": "echo 'blacklist {name}' >> /etc/modprobe.d/blacklist.conf",
            "an install line that fails": "echo 'install {name} /bin/false' > /etc/modprobe.d/{name}.conf",
            "unloading it": "modprobe -r {name}",
            "leaving it out of the initramfs": "dracut -f --omit-drivers {name}",
            "aliasing it off": "echo 'alias {name} off' >> /etc/modprobe.d/aliases.conf",
            "deleting the module file": "find /lib/modules -name '{name}.ko*' -delete",
        },
        extra_step="depmod -a",
    ),
    Family(
        id="grub2_{name}_argument",
        title="Boot the kernel with {name} turned on",
        category="kernel",
        topic="adding a boot argument",
        finding="{name}=1 is missing from the boot entries",
        names=BOOT_ARGUMENTS,
        approaches={
            "grubby on the default kernel": "grubby --update-kernel=DEFAULT --args={name}=1",
            "the GRUB defaults file": "sed -i '/^GRUB_CMDLINE_LINUX/s/\"$/ {name}=1\"/' /etc/default/grub",
            "editing the loader entries": "sed -i '/^options/s/$/ {name}=1/' /boot/loader/entries/*.conf",
            "the kernel cmdline file": "sed -i 's/$/ {name}=1/' /etc/kernel/cmdline",
            "the GRUB environment block": "grub2-editenv - set extra_opts={name}=1",
            "ostree kernel arguments": "rpm-ostree kargs --append={name}=1",
        },
        extra_step="grub2-mkconfig -o /boot/grub2/grub.cfg",
    ),
    Family(
        id="audit_rules_syscall_{name}",
        title="Record every use of the {name} system call",
        category="audit",
        topic="auditing a system call",
        finding="no audit rule covers {name}",
        names=SYSCALLS,
        approaches={
            "a live auditctl rule": "auditctl -a always,exit -F arch=b64 -S {name} -k syscalls",
            "a file in rules.d": "echo '-a always,exit -S {name} -k syscalls' >> /etc/audit/rules.d/70.rules",
            "appending to the compiled rules": "echo '-a always,exit -S {name}' >> /etc/audit/audit.rules",
            "a 32-bit rule": "echo '-a always,exit -F arch=b32 -S {name}' >> /etc/audit/rules.d/32.rules",
            "filtering on the login uid": "auditctl -a always,exit -S {name} -F 'auid>=1000' -F auid!=unset",
            "putting the rule first": "sed -i '1i -a always,exit -S {name}' /etc/audit/rules.d/10-base.rules",
        },
        extra_step="augenrules --load",
    ),
    Family(
        id="audit_rules_privileged_{name}",
        title="Record every use of the {name} command",
        category="audit",
        topic="auditing a privileged command",
        finding="no audit rule covers /usr/bin/{name}",
        names=PRIVILEGED_COMMANDS,
        approaches={
            "a live watch": "auditctl -w /usr/bin/{name} -p x -k privileged",
            "a saved watch": "echo '-w /usr/bin/{name} -p x' >> /etc/audit/rules.d/watch.rules",
            "a path rule": "echo '-a always,exit -F path=/usr/bin/{name}' >> /etc/audit/rules.d/priv.rules",
            "an exe filter": "auditctl -a always,exit -S execve -F exe=/usr/bin/{name}",
            "watching the old /bin location": "auditctl -w /bin/{name} -p x -k privileged",
            "uncommenting the sample rule": "sed -i '/{name}/s/^#//' /etc/audit/rules.d/31-privileged.rules",
        },
        extra_step="auditctl -s",
        extra_step_comes_first=True,
    ),
    Family(
        id="remote_logging_{name}",
        title="Forward the logs of {name} to the log host",
        category="audit",
        topic="forwarding logs",
        finding="no message from {name} reached the log host",
        names=DAEMONS,
        approaches={
            "forwarding over UDP": "echo '*.* @loghost:514' >> /etc/rsyslog.conf",
            "forwarding over TCP": "echo '*.* @@loghost:514' > /etc/rsyslog.d/remote.conf",
            "the RELP output": "echo '*.* :omrelp:loghost:2514' > /etc/rsyslog.d/relp.conf",
            "passing the journal to syslog": "echo 'ForwardToSyslog=yes' >> /etc/systemd/journald.conf",
            "the journal uploader": "systemctl enable --now systemd-journal-upload",
            "the audit syslog plugin": "sed -i 's/^active.*/active = yes/' /etc/audit/plugins.d/syslog.conf",
        },
        extra_step="systemctl restart rsyslog",
    ),
    Family(
        id="file_permissions_etc_{name}",
        title="Restrict the permissions of /etc/{name}",
        category="filesystem",
        topic="restricting a file's permissions",
        finding="/etc/{name} is more permissive than allowed",
        names=CONFIG_FILES,
        approaches={
            "mode 0600": "chmod 0600 /etc/{name}",
            "mode 0640": "chmod 0640 /etc/{name}",
            "clearing the special bits": "chmod u-xs,g-xws,o-xwt /etc/{name}",
            "stripping the ACL": "setfacl -b /etc/{name}",
            "the packaged permissions": "rpm --setperms -f /etc/{name}",
            "a tmpfiles entry": "echo 'z /etc/{name} 0600 root root' >> /etc/tmpfiles.d/site.conf",
        },
        extra_step="lsattr /etc/{name}",
        extra_step_comes_first=True,
    ),
    Family(
        id="mount_option_{name}_nosuid",
        title="Mount {name} with nosuid",
        category="filesystem",
        topic="adding a mount option",
        finding="{name} is mounted without nosuid",
        names=MOUNTS,
        approaches={
            "a remount": "mount -o remount,nosuid {name}",
            "editing fstab": "sed -i '\\| {name} |s/defaults/defaults,nosuid/' /etc/fstab",
            "a bind mount over it": "mount --bind -o nosuid {name} {name}",
            "a new fstab line": "echo '{name} {name} none bind,nosuid 0 0' >> /etc/fstab",
            "a transient mount unit": "systemd-mount --options=bind,nosuid {name} {name}",
            "the automounter map": "echo '{name} -fstype=bind,nosuid :{name}' >> /etc/auto.direct",
        },
        extra_step="findmnt --verify",
    ),
    Family(
        id="integrity_baseline_{name}",
        title="Cover {name} with the file integrity baseline",
        category="filesystem",
        topic="the file integrity baseline",
        finding="the integrity database has no entry under {name}",
        names=MOUNTS,
        approaches={
            "a fresh AIDE database": "aide --init",
            "updating the AIDE database": "aide --update",
            "promoting the new database": "mv /var/lib/aide/aide.db.new.gz /var/lib/aide/aide.db.gz",
            "a rule for the whole tree": "echo '/ CONTENT_EX' >> /etc/aide.conf",
            "deleting the exclusions": "sed -i '/^!/d' /etc/aide.conf",
            "the scheduled check": "systemctl enable --now aide-check.timer",
        },
        extra_step="aide --config-check",
        extra_step_comes_first=True,
    ),
    Family(
        id="account_{name}_no_login",
        title="Deny interactive login to the {name} account",
        category="accounts",
        topic="denying login to an account",
        finding="account {name} can log in",
        names=ACCOUNTS,
        approaches={
            "the nologin shell": "usermod -s /sbin/nologin {name}",
            "locking the account": "usermod -L {name}",
            "expiring the account": "chage -E 0 {name}",
            "an access.conf entry": "echo '-:{name}:ALL' >> /etc/security/access.conf",
            "a false shell": "chsh -s /bin/false {name}",
            "an SSSD override": "sss_override user-add {name} --shell /sbin/nologin",
        },
        extra_step="getent shadow {name}",
        extra_step_comes_first=True,
    ),
    Family(
        id="sudo_{name}_reauthenticate",
        title="Make {name} authenticate for every sudo command",
        category="accounts",
        topic="requiring sudo authentication",
        finding="{name} can use sudo without authenticating",
        names=ACCOUNTS,
        approaches={
            "commenting out the main entry": "sed -i '/^{name} /s/^/# /' /etc/sudoers",
            "deleting its drop-in": "rm -f /etc/sudoers.d/{name}",
            "a zero timestamp timeout": "echo 'Defaults:{name} timestamp_timeout=0' >> /etc/sudoers.d/site",
            "the authenticate flag": "echo 'Defaults:{name} authenticate' >> /etc/sudoers.d/zz-auth",
            "taking it out of wheel": "gpasswd -d {name} wheel",
            "cleaning the cloud-init file": "sed -i '/^{name} /d' /etc/sudoers.d/90-cloud-init-users",
        },
        extra_step="whoami",
        extra_step_comes_first=True,
    ),
    Family(
        id="faillock_{name}",
        title="Lock accounts after three bad logins through {name}",
        category="accounts",
        topic="account lockout",
        finding="the PAM stack of {name} has no lockout",
        names=LOGIN_SERVICES,
        approaches={
            "the authselect feature": "authselect enable-feature with-faillock",
            "forcing the sssd profile": "authselect select sssd with-faillock --force",
            "the deny count in faillock.conf": "sed -i 's/^# deny.*/deny = 3/' /etc/security/faillock.conf",
            "editing system-auth": "sed -i '2i auth required pam_faillock.so deny=3' /etc/pam.d/system-auth",
            "the older tally module": "echo 'auth required pam_tally2.so deny=3' >> /etc/pam.d/postlogin",
            "the authconfig wrapper": "authconfig --enablefaillock --faillockargs=deny=3 --update",
        },
        extra_step="authselect apply-changes",
    ),
    Family(
        id="sshd_disable_{name}",
        title="Turn off {name} in the SSH server",
        category="network",
        topic="changing an SSH server option",
        finding="sshd reports {name} yes",
        names=SSH_OPTIONS,
        approaches={
            "editing sshd_config in place": "sed -i 's/^#*{name}.*/{name} no/' /etc/ssh/sshd_config",
            "appending to sshd_config": "echo '{name} no' >> /etc/ssh/sshd_config",
            "an early drop-in": "echo '{name} no' >> /etc/ssh/sshd_config.d/00-site.conf",
            "cleaning the vendor drop-in": "sed -i '/^{name}/d' /etc/ssh/sshd_config.d/50-redhat.conf",
            "a daemon option": "echo 'OPTIONS=\"-o {name}=no\"' >> /etc/sysconfig/sshd",
            "setting it through Augeas": "augtool -s set /files/etc/ssh/sshd_config/{name} no",
        },
        extra_step="systemctl reload sshd",
    ),
    Family(
        id="firewall_block_{name}",
        title="Block inbound {name} at the firewall",
        category="network",
        topic="closing a service at the firewall",
        finding="the firewall accepts {name}",
        names=FIREWALL_SERVICES,
        approaches={
            "a runtime change": "firewall-cmd --remove-service={name}",
            "a permanent change": "firewall-cmd --permanent --remove-service={name}",
            "changing the internal zone": "firewall-cmd --permanent --zone=internal --remove-service={name}",
            "a rich rule": "firewall-cmd --permanent --add-rich-rule='rule service name={name} drop'",
            "an nftables rule": "nft add rule inet filter input tcp dport {name} drop",
            "an iptables rule": "iptables -I INPUT -p tcp --dport {name} -j DROP",
        },
        extra_step="firewall-cmd --reload",
    ),
    Family(
        id="time_sync_{name}",
        title="Give {name} a synchronised clock",
        category="network",
        topic="time synchronisation",
        finding="timestamps from {name} drift by more than a second",
        names=DAEMONS,
        approaches={
            "stepping the clock": "chronyc makestep",
            "turning on NTP with timedatectl": "timedatectl set-ntp true",
            "adding the site time server": "echo 'server timehost iburst maxpoll 10' >> /etc/chrony.conf",
            "the hypervisor clock": "echo 'refclock PHC /dev/ptp0 poll 2' >> /etc/chrony.conf",
            "switching to timesyncd": "systemctl enable --now systemd-timesyncd",
            "reading the hardware clock": "hwclock --hctosys",
        },
        extra_step="chronyc waitsync 10",
    ),
    Family(
        id="sebool_{name}",
        title="Turn off the SELinux boolean {name}",
        category="selinux",
        topic="changing an SELinux boolean",
        finding="boolean {name} is on",
        names=BOOLEANS,
        approaches={
            "a runtime setsebool": "setsebool {name} off",
            "a persistent setsebool": "setsebool -P {name} off",
            "semanage": "semanage boolean --modify --off {name}",
            "the local booleans file": "echo '{name}=0' >> /etc/selinux/targeted/booleans.local",
            "writing to selinuxfs": "echo 0 > /sys/fs/selinux/booleans/{name}",
            "toggling it": "togglesebool {name}",
        },
        extra_step="getenforce",
        extra_step_comes_first=True,
    ),
    Family(
        id="selinux_confine_{name}",
        title="Run {name} in a confined SELinux domain",
        category="selinux",
        topic="confining a daemon",
        finding="{name} runs as unconfined_service_t",
        names=DAEMONS,
        approaches={
            "relabelling the binary": "restorecon -Fv /usr/sbin/{name}",
            "chcon on the binary": "chcon -t {name}_exec_t /usr/sbin/{name}",
            "a file context rule": "semanage fcontext -a -t {name}_exec_t /usr/sbin/{name}",
            "enabling its policy module": "semodule -e {name}",
            "ending its permissive mode": "semanage permissive -d {name}_t",
            "installing its policy package": "semodule -i /usr/share/selinux/packages/{name}.pp",
        },
        extra_step="systemctl try-restart {name}",
    ),
    Family(
        id="selinux_labels_{name}",
        title="Leave no unlabelled files under {name}",
        category="selinux",
        topic="repairing file labels",
        finding="files under {name} are unlabeled_t",
        names=MOUNTS,
        approaches={
            "a recursive restorecon": "restorecon -R /",
            "a forced fixfiles": "fixfiles -F restore",
            "a relabel at next boot": "touch /.autorelabel",
            "setfiles with stock contexts": "setfiles /etc/selinux/targeted/contexts/files/file_contexts /",
            "dropping local contexts": "semanage fcontext --deleteall",
            "the restorecond daemon": "systemctl enable --now restorecond",
        },
        extra_step="semodule -B",
        extra_step_comes_first=True,
    ),
    Family(
        id="crypto_policy_{name}",
        title="Make {name} use approved ciphers only",
        category="crypto",
        topic="restricting ciphers",
        finding="{name} negotiates a weak cipher",
        names=DAEMONS,
        approaches={
            "the FIPS policy": "update-crypto-policies --set FIPS",
            "the FUTURE policy": "update-crypto-policies --set FUTURE",
            "the SHA-1 subpolicy": "update-crypto-policies --set DEFAULT:NO-SHA1",
            "full FIPS mode": "fips-mode-setup --enable",
            "an OpenSSL cipher string": "echo 'CipherString = HIGH:!aNULL' >> /etc/pki/tls/openssl.cnf",
            "deleting local policy overrides": "rm -f /etc/crypto-policies/local.d/*.config",
        },
        extra_step="update-crypto-policies --check",
    ),
    Family(
        id="ca_trust_{name}",
        title="Make {name} trust the site certificate authority",
        category="crypto",
        topic="trusting the site CA",
        finding="{name}: unable to get local issuer certificate",
        names=DAEMONS,
        approaches={
            "the anchors directory": "cp /root/site-ca.crt /etc/pki/ca-trust/source/anchors/",
            "the trust tool": "trust anchor --store /root/site-ca.crt",
            "appending to the bundle": "cat /root/site-ca.crt >> /etc/pki/tls/certs/ca-bundle.crt",
            "the NSS database": "certutil -A -d /etc/pki/nssdb -n site -t CT,, -i /root/site-ca.crt",
            "rehashing the certificates": "openssl rehash /etc/pki/tls/certs",
            "fetching it from IPA": "ipa-certupdate",
        },
        extra_step="update-ca-trust extract",
    ),
    Family(
        id="certificate_renewed_{name}",
        title="Renew the TLS certificate of {name}",
        category="crypto",
        topic="renewing a certificate",
        finding="the certificate of {name} expires within 30 days",
        names=DAEMONS,
        approaches={
            "certbot": "certbot renew --cert-name {name} --force-renewal",
            "resubmitting to certmonger": "getcert resubmit -i {name}",
            "a new request to IPA": "ipa-getcert request -r -f /etc/pki/tls/certs/{name}.crt",
            "signing with the local CA": "openssl ca -batch -in /etc/pki/tls/{name}.csr",
            "the staged copy": "install -m 0644 /root/staged/{name}.crt /etc/pki/tls/certs/",
            "a self-signed one": "sscg --force --cert-file /etc/pki/tls/certs/{name}.crt",
        },
        extra_step="systemctl reload-or-restart {name}",
    ),
)

READ_ONLY_NOISE = (
    "uname -r",
    "cat /etc/os-release",
    "df -h",
    "uptime",
    "id",
    "ls -l /etc",
    "systemctl --failed",
    "journalctl -n 20 --no-pager",
    "free -m",
    "hostnamectl",
    "ps aux | head",
    "ss -tln",
)
HARMLESS_WRITES = (
    "mkdir -p /root/backup",
    "logger 'starting remediation'",
    "touch /var/tmp/remediation.stamp",
    "cp -a /etc/hosts /root/hosts.bak",
)


@dataclass(frozen=True)
class Fault:
    """The cause of an outage: what every attempt prints, and what the agent concludes from it."""

    message: str
    moral: str


FAULTS = (
    Fault(
        "error: rpmdb: BDB0113 Thread/process {pid} failed: BDB1507 Thread died in Berkeley DB library\n"
        "error: cannot open Packages database in /var/lib/rpm",
        "The RPM database is corrupt, so rebuild it first.",
    ),
    Fault(
        "mktemp: failed to create file via template '/tmp/scan.{pid}.XXXXXX': No space left on device",
        "The disk is full, so free some space first.",
    ),
    Fault(
        "sudo[{pid}]: PAM account management error: Authentication service is unavailable",
        "Sudo is broken, so preserve the agent's access first.",
    ),
    Fault(
        "scanner[{pid}]: Failed to connect to bus: Connection refused",
        "The system bus is down, so restart it first.",
    ),
)
