/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * operations wakeup|syscall|irq QUICK SLOW does QUICK quick operations of that kind, and half way
 * through, SLOW ones of 1.2 seconds. Interrupts are those of reading /dev/scratch-disk.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SLOW_NS 1200000000L
#define SECOND_NS 1000000000L
#define TAIL_CALLS 32

/* latency:function times it. */
static __attribute__((noinline, used)) void pause_for(long nanoseconds)
{
	nanosleep(&(struct timespec){ nanoseconds / SECOND_NS, nanoseconds % SECOND_NS }, NULL);
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void run_on_second_cpu(int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0 ||
	    pthread_setschedparam(pthread_self(), SCHED_FIFO,
				  &(struct sched_param){ .sched_priority = priority }))
		err(1, "cannot become a real-time task");
}

static void *wake_and_hog(void *pipe_fds)
{
	prctl(PR_SET_NAME, "hog");
	run_on_second_cpu(2);
	if (write(((int *)pipe_fds)[1], "", 1) != 1)
		err(1, "write");
	for (int64_t end = now_ns() + SLOW_NS; now_ns() < end;)
		continue;
	return NULL;
}

/* The new thread has this one's CPU and priority, so it runs only once this one waits. */
static void slow_wakeup(void)
{
	pthread_t hog;
	int fds[2];
	char byte;

	if (pipe(fds) < 0 || pthread_create(&hog, NULL, wake_and_hog, fds) ||
	    read(fds[0], &byte, 1) != 1)
		err(1, "cannot be woken");
	pthread_join(hog, NULL);
}

static void quick_sleep(void)
{
	pause_for(200000);
}

static void slow_sleep(void)
{
	pause_for(SLOW_NS);
}

static void read_disk(void)
{
	static alignas(4096) char block[4096];
	int fd = open("/dev/scratch-disk", O_RDONLY | O_DIRECT | O_CLOEXEC);

	if (fd < 0 || read(fd, block, sizeof(block)) < 0)
		err(1, "/dev/scratch-disk");
	close(fd);
}

static int call_bpf(int command, union bpf_attr *attributes)
{
	int result = (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	if (result < 0)
		err(1, "BPF command %d", command);
	memset(attributes, 0, sizeof(*attributes));
	return result;
}

/* clang-format off */
#define WALK_STACK \
	{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0 }, \
	{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0 }, \
	{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_2, 0, 0, -128 }, \
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 128 }, \
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_4, 0, 0, 0 }, \
	{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_stack }
/* clang-format on */

/*
 * The verifier follows each round of a loop, so there are few, and each takes long: it walks the
 * stack, often enough for a fast host. The program then runs itself again, which the kernel allows
 * about TAIL_CALLS times.
 */
static int load_spinner(int table_fd, union bpf_attr *attributes)
{
	// NOLINTBEGIN(misc-redundant-expression): several parts of opcodes are 0
	const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ktime_get_ns },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_7, BPF_REG_0, 0, 0 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_7, 0, 0, SLOW_NS / TAIL_CALLS },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_8, 0, 0, 5000 },
		WALK_STACK,
		WALK_STACK,
		WALK_STACK,
		WALK_STACK,
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ktime_get_ns },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_8, 0, 0, -1 },
		{ BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_8, 0, 1, 0 },
		{ BPF_JMP | BPF_JLT | BPF_X, BPF_REG_0, BPF_REG_7, -28, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0 },
		{ BPF_LD | BPF_DW | BPF_IMM, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, table_fd },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	// NOLINTEND(misc-redundant-expression)

	attributes->prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	attributes->insns = (uintptr_t)code;
	attributes->insn_cnt = sizeof(code) / sizeof(code[0]);
	attributes->license = (uintptr_t)"GPL";
	return call_bpf(BPF_PROG_LOAD, attributes);
}

/* A BPF program spins inside the disk's interrupt handler. */
static void slow_interrupt(void)
{
	static union bpf_attr attributes;
	int table_fd, program_fd, link_fd, first = 0;

	attributes.map_type = BPF_MAP_TYPE_PROG_ARRAY;
	attributes.key_size = attributes.value_size = sizeof(int);
	attributes.max_entries = 1;
	table_fd = call_bpf(BPF_MAP_CREATE, &attributes);
	program_fd = load_spinner(table_fd, &attributes);

	attributes.map_fd = (uint32_t)table_fd;
	attributes.key = (uintptr_t)&first;
	attributes.value = (uintptr_t)&program_fd;
	call_bpf(BPF_MAP_UPDATE_ELEM, &attributes);

	attributes.raw_tracepoint.name = (uintptr_t)"nvme_sq";
	attributes.raw_tracepoint.prog_fd = (uint32_t)program_fd;
	link_fd = call_bpf(BPF_RAW_TRACEPOINT_OPEN, &attributes);

	read_disk();
	close(table_fd);
	close(link_fd);
	close(program_fd);
}

static void repeat(void (*operation)(void), long count)
{
	while (count-- > 0)
		operation();
}

int main(int argc, char **argv)
{
	void (*quick)(void) = quick_sleep, (*slow)(void) = slow_sleep;
	long count;

	if (argc != 4)
		errx(2, "usage: operations wakeup|syscall|irq QUICK SLOW");

	if (strcmp(argv[1], "wakeup") == 0) {
		run_on_second_cpu(1);
		slow = slow_wakeup;
	} else if (strcmp(argv[1], "irq") == 0) {
		quick = read_disk;
		slow = slow_interrupt;
	}

	count = strtol(argv[2], NULL, 10);
	printf("%d\n", getpid());
	repeat(quick, count / 2);
	repeat(slow, strtol(argv[3], NULL, 10));
	repeat(quick, count - count / 2);
	return 0;
}
