/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of flight mode: flight.c queues the dumps, and flight-save.c writes them. */
#ifndef FLYREC_RECORDER_FLIGHT_PRIVATE_H
#define FLYREC_RECORDER_FLIGHT_PRIVATE_H

#include "recorder/fields-private.h"
#include "recorder/flight.h"

struct flight {
	struct recorder *recorder;
	atomic_uint waiting_dumps;
	pthread_mutex_t lock;
	struct list reserved;
	struct list refused;	 /* triggered dumps that wait for the disk to take them */
	struct list incidents;	 /* all triggered dumps that are not on disk yet */
	unsigned int generation; /* of shared memory, when those were last stored */
	uint64_t last_number;	 /* of a triggered dump */
	uint64_t began;		 /* by monotonic_ms() */
	size_t names_kept;	 /* when a history last forgot tasks */
	bool has_unsaved;
	uint64_t history_edition; /* that was stored last for its mappings */
	struct work_item store_inexact;
};

struct dump {
	struct list_link link;
	struct work_item item;
	struct flight *flight;
	struct file_order order;
	struct destination destination;
	uint64_t last_ms;
	uint64_t asked_at;	   /* by monotonic_ms(); @last_ms counts back from then */
	struct snapshot *snapshot; /* NULL without memory */
	bool exact;

	/* For a triggered dump, which is kept until it is on disk. */
	struct list_link incident_link;
	uint64_t number;
	struct kept_dump kept;
	bool is_stored;		 /* in shared memory */
	uint64_t retry_delay_ms; /* 0 until it has been refused */
	uint64_t retry_at;
	bool saved_in_part;
};

/* A progress for the dump's own result, or NULL without memory. */
struct progress *dump_fork_result(const struct dump *dump);

/* Brings the metadata up to date. Returns the dump's usual target, for one of the calls below. */
struct dump_target dump_prepare(const struct dump *dump, struct progress *result);

bool dump_write(const struct dump *dump, const struct dump_target *target);
bool dump_save_incident(struct dump *dump, struct dump_target target);
bool dump_save_in_state_directory(const struct dump *dump, struct dump_target target);
bool dump_save_finally(const struct dump *dump, struct dump_target target);

#endif
