/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/app-inbox.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/thread.h"

#define MOST_USERS 16
#define INTERVAL_AFTER_REFUSAL_MS 1000

/* A user's latest call. */
struct place {
	struct app_call call;
	uint64_t posted_at; /* by monotonic_ms(), since a caller chooses the call's own time */
	bool is_waiting;
	bool was_refused;
};

struct app_inbox {
	pthread_mutex_t lock;
	int wake_fd;
	struct place places[MOST_USERS];
	uint64_t suppressed;
};

struct app_inbox *app_inbox_new(struct error *error)
{
	struct app_inbox *inbox = alloc_zeroed(sizeof(*inbox), error);

	if (!inbox)
		return NULL;

	pthread_mutex_init(&inbox->lock, NULL);
	inbox->wake_fd = io_eventfd(error);
	if (inbox->wake_fd >= 0)
		return inbox;

	app_inbox_free(inbox);
	return NULL;
}

void app_inbox_free(struct app_inbox *inbox)
{
	if (!inbox)
		return;

	for (size_t i = 0; i < MOST_USERS; i++)
		if (inbox->places[i].is_waiting)
			io_close(&inbox->places[i].call.fd);
	io_close(&inbox->wake_fd);
	pthread_mutex_destroy(&inbox->lock);
	free(inbox);
}

/* The user's own place, or else the one that has been unused for longest. */
static struct place *find_place(struct app_inbox *inbox, uint32_t uid)
{
	struct place *oldest = inbox->places;

	for (struct place *place = inbox->places; place < inbox->places + MOST_USERS; place++) {
		if (place->posted_at && place->call.uid == uid)
			return place;
		if (place->posted_at < oldest->posted_at)
			oldest = place;
	}
	return oldest;
}

void app_inbox_post(struct app_inbox *inbox, const struct app_call *call, uint64_t interval_ms)
{
	uint64_t now = monotonic_ms();
	struct place *place;
	GUARD(&inbox->lock);

	place = find_place(inbox, call->uid);
	if (place->was_refused)
		interval_ms = MIN(interval_ms, INTERVAL_AFTER_REFUSAL_MS);
	if (place->is_waiting || (place->posted_at && now - place->posted_at < interval_ms)) {
		inbox->suppressed++;
	} else {
		*place = (struct place){ *call, now, .is_waiting = true };
		place->call.fd = fcntl(call->fd, F_DUPFD_CLOEXEC, 0);
	}
	eventfd_write(inbox->wake_fd, 1);
}

int app_inbox_fd(const struct app_inbox *inbox)
{
	return inbox->wake_fd;
}

bool app_inbox_take(struct app_inbox *inbox, struct app_call *call)
{
	struct place *oldest = NULL;
	eventfd_t count;
	GUARD(&inbox->lock);

	for (struct place *place = inbox->places; place < inbox->places + MOST_USERS; place++)
		if (place->is_waiting && (!oldest || place->posted_at < oldest->posted_at))
			oldest = place;

	if (!oldest) {
		eventfd_read(inbox->wake_fd, &count);
		return false;
	}

	*call = oldest->call;
	oldest->is_waiting = false;
	return true;
}

void app_inbox_note_refusal(struct app_inbox *inbox, uint32_t uid)
{
	struct place *place;
	GUARD(&inbox->lock);

	place = find_place(inbox, uid);
	place->was_refused |= place->call.uid == uid && !place->is_waiting;
}

uint64_t app_inbox_take_suppressed(struct app_inbox *inbox)
{
	uint64_t count;
	GUARD(&inbox->lock);

	count = inbox->suppressed;
	inbox->suppressed = 0;
	return count;
}
