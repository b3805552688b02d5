/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The methods of io.flyrec and org.varlink.service. Each replies, or leaves its call pending. */
#ifndef FLYREC_DAEMON_METHODS_METHODS_H
#define FLYREC_DAEMON_METHODS_METHODS_H

#include "varlink/call.h"

void method_start(struct call *call);
void method_record(struct call *call);
void method_stop(struct call *call);
void method_status(struct call *call);
void method_mark(struct call *call);
void method_list(struct call *call);
void method_dump(struct call *call);
void method_rotate(struct call *call);
void method_watch(struct call *call);
void method_list_files(struct call *call);
void method_get_info(struct call *call);
void method_get_description(struct call *call);

#endif
