# SPDX-License-Identifier: GPL-2.0
# User-Mode Linux 6.12 keeps 2,696 bytes of a process's vector registers, and a host with more, as
# with AMX, refuses to take back less than all. So pad them: no guest can enable the others.
/ptrace(PTRACE_SETREGSET, pid, NT_X86_XSTATE/i\
		static unsigned long padded[8192];\
		iov.iov_base = __builtin_memcpy(padded, iov.iov_base, iov.iov_len);\
		iov.iov_len = sizeof(padded);
