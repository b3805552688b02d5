/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A CPU that has never been online has no ring to wait on. This tells when one may have come. */
#ifndef FLYREC_KERNEL_HOTPLUG_H
#define FLYREC_KERNEL_HOTPLUG_H

/* Returns a descriptor that is readable after a CPU comes online, or -1. */
int hotplug_open(void);
void hotplug_acknowledge(int fd);

#endif
