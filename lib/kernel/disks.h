/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* This machine's disks. */
#ifndef FLYREC_KERNEL_DISKS_H
#define FLYREC_KERNEL_DISKS_H

#include "format/header.h"

/* Gives a header of this boot the disks' names, unless it has some. Another boot's numbers differ.
 */
void disks_name_in(struct header *header);

#endif
