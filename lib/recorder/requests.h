/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What other threads ask of a recorder while it records: markers, dumps, rotations and figures. */
#ifndef FLYREC_RECORDER_REQUESTS_H
#define FLYREC_RECORDER_REQUESTS_H

#include <pthread.h>

#include "base/list.h"
#include "kernel/marker.h"

struct recorder;

struct requests {
	pthread_mutex_t lock;
	bool open; /* only then may the recorder's window be used */
	struct marker_file marker;
	bool check_asked;
	int wake_fd;
	uint64_t last_ticket;
	uint64_t rotation_ticket; /* 0 unless one is asked for */
	struct list dumps;
};

void requests_init(struct requests *requests);
void requests_clear(struct requests *requests);

/* These are for the recorder's own thread. Closing serves those that have come. */
int requests_open(struct recorder *recorder, struct error *error);
void requests_serve(struct recorder *recorder);
void requests_close(struct recorder *recorder);

#endif
