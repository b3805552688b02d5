/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Carries what happens to sessions to the log, the hooks, the metrics and waiting clients. */
#ifndef FLYREC_DAEMON_CORE_BUS_H
#define FLYREC_DAEMON_CORE_BUS_H

#include "base/list.h"
#include "status/progress.h"

struct session;

struct bus_message {
	const char *kind; /* as `flyrec watch` shows it */
	int priority;	  /* syslog's; LOG_DEBUG is not logged */
	const char *name; /* the session's */
	const char *text; /* for people */
	const char *file; /* this and the rest may be NULL, or 0 */
	const char *trigger;
	struct cpu_counts counts;
	struct session *session;
	const struct notice *notice;
};

struct subscription {
	struct list_link link;
	void (*receive)(void *context, const struct bus_message *message);
	void *context;
};

/* Begin with zeros. */
struct bus {
	struct list subscriptions;
};

void bus_subscribe(struct bus *bus, struct subscription *subscription,
		   void (*receive)(void *context, const struct bus_message *message),
		   void *context);

/* Does nothing to a subscription that is all zeros. A subscriber may call it while it receives. */
void bus_unsubscribe(struct bus *bus, struct subscription *subscription);

/* In the order of subscribing. */
void bus_publish(struct bus *bus, const struct bus_message *message);

#endif
