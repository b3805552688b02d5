/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/hotplug.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/io.h"

#define KERNEL_UEVENTS 1

/* The first four bytes of "online@/devices/...". */
#define ONLINE 0x6f6e6c69

int hotplug_open(void)
{
	struct sock_filter only_online[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ONLINE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(only_online), only_online };
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
			bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0))
		io_close(&fd);
	return fd;
}

void hotplug_acknowledge(int fd)
{
	char byte;

	while (recv(fd, &byte, 1, 0) > 0)
		continue;
}
