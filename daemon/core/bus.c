/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/bus.h"

void bus_subscribe(struct bus *bus, struct subscription *subscription,
		   void (*receive)(void *context, const struct bus_message *message), void *context)
{
	subscription->receive = receive;
	subscription->context = context;
	list_append(&bus->subscriptions, &subscription->link, subscription);
}

void bus_unsubscribe(struct bus *bus, struct subscription *subscription)
{
	if (subscription->receive)
		list_remove(&bus->subscriptions, &subscription->link);
}

void bus_publish(struct bus *bus, const struct bus_message *message)
{
	struct subscription *next;

	for (struct subscription *at = list_first(&bus->subscriptions); at; at = next) {
		next = list_next(&at->link);
		at->receive(at->context, message);
	}
}
