/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* with-bpf COMMAND... runs while a BPF program called "latecomer" is loaded. */
#include <err.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <stdint.h>

int main(int argc, char **argv)
{
	const struct bpf_insn program[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	static union bpf_attr request = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
					  .insn_cnt = 2,
					  .prog_name = "latecomer" };

	request.insns = (uintptr_t)program;
	request.license = (uintptr_t)"GPL";
	if (argc < 2 || dup((int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request))) < 0)
		err(1, "cannot load the program");

	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
