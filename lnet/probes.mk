# SPDX-License-Identifier: GPL-2.0
#
# How this kernel differs from a current one. Vendors backport, so a version number says nothing:
# each probe is compiled. It defines KERNEL_HAS_name or KERNEL_LACKS_name, for <lnet/kernel.h>.

# A name, its header, and the struct that it is a member of, if any.
lnet-probes := \
	GENL_REQ_ATTR_CHECK:net/genetlink.h \
	NL_SET_ERR_ATTR_MISS:linux/netlink.h \
	WQ_PERCPU:linux/workqueue.h \
	bvec_kmap_local:linux/bvec.h \
	hrtimer_setup:linux/hrtimer.h \
	kernel_cap_flags:rdma/ib_verbs.h:ib_device_attr \
	kernel_setsockopt:linux/net.h \
	kunmap_local:linux/highmem.h \
	nla_strscpy:net/netlink.h \
	rb_add_cached:linux/rbtree.h \
	resv_start_op:net/genetlink.h:genl_family \
	rtnh_ok:net/nexthop.h \
	sa_data:linux/socket.h:sockaddr_unsized \
	sk_use_task_frag:net/sock.h:sock \
	system_dfl_wq:linux/workqueue.h \
	tcp_sendpage_locked:net/tcp.h \
	timer_delete_sync:linux/timer.h

# These compile everywhere, but not every kernel exports them.
lnet-export-probes := int_active_memcg

lnet-probe-names := $(foreach probe,$(lnet-probes),$(firstword $(subst :, ,$(probe))))
lnet-probe-field = $(word $(1),$(subst :, ,$(filter $*:%,$(lnet-probes))))
lnet-probe-use = $(if $(call lnet-probe-field,3),((struct $(call lnet-probe-field,3) *)0)->)$*
lnet-probe-flags = $(if $(filter rdma/%,$(call lnet-probe-field,2)),$(lnet-rdma-flags)) \
		   $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -w \
		   -DMODULE -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' \
		   -include $(srctree)/include/linux/compiler_types.h

# A header that does not compile at all is an error, and not a lack. A macro passes at once.
quiet_cmd_lnet_probe = PROBE   $*
      cmd_lnet_probe = \
	printf '%s\n' '$(pound)include <$(call lnet-probe-field,2)>' '$(pound)ifndef $*' \
		'typeof($(lnet-probe-use)) *probed;' '$(pound)endif' >$@.c; \
	if $(CC) $(lnet-probe-flags) -fsyntax-only $@.c 2>$@.log; then \
		echo '$(pound)define KERNEL_HAS_$*' >$@; \
	elif grep -F $(notdir $@).c:3: $@.log >/dev/null; then \
		echo '$(pound)define KERNEL_LACKS_$*' >$@; \
	else \
		cat $@.log >&2; false; \
	fi

$(obj)/probes/%.found: $(objtree)/Module.symvers FORCE
	@mkdir -p $(@D)
	$(call if_changed,lnet_probe)

quiet_cmd_lnet_probed = GEN     $@
      cmd_lnet_probed = cat $(filter %.found,$^) >$@; \
	for name in $(lnet-export-probes); do \
		grep -qw $$name $(objtree)/Module.symvers || echo "$(pound)define KERNEL_LACKS_$$name"; \
	done >>$@

$(obj)/probed.h: $(lnet-probe-names:%=$(obj)/probes/%.found) FORCE
	$(call if_changed,lnet_probed)

targets += probed.h $(lnet-probe-names:%=probes/%.found)
ccflags-y += -include $(obj)/probed.h
