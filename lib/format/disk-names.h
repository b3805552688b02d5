/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of a machine's disks, as in "8:0 sda, 259:0 nvme0n1". Events have only numbers. */
#ifndef FLYREC_FORMAT_DISK_NAMES_H
#define FLYREC_FORMAT_DISK_NAMES_H

#include <stdint.h>

#include "base/buffer.h"

#define DISK_NAMES_SIZE 2048

/* Of the kernel's own dev_t, which differs from that of stat(). */
#define KERNEL_MINOR_BITS 20

/* @number is as in "8:0". A disk that does not fit is left out. */
void disk_names_add(char names[DISK_NAMES_SIZE], const char *number, const char *name);

/* Appends the name; or "disk 8:0"; or "a disk" for device 0. */
void disk_names_find(const char *names, uint64_t device, struct buffer *out);

#endif
