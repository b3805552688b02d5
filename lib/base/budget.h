/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A limit on memory that several sessions share, and each session's account with it. */
#ifndef FLYREC_BASE_BUDGET_H
#define FLYREC_BASE_BUDGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct budget {
	pthread_mutex_t lock;
	uint64_t limit;
	uint64_t charged;
};

/* Charges the budget @fixed, plus the greater of @reserve and @used. */
struct account {
	struct budget *budget;
	uint64_t fixed;
	uint64_t reserve;
	uint64_t used;
};

#define BUDGET_UNLIMITED ((struct budget){ PTHREAD_MUTEX_INITIALIZER, UINT64_MAX, 0 })

void budget_set_limit(struct budget *budget, uint64_t limit);
uint64_t budget_charged(struct budget *budget);

/* Cannot fail: the limit was checked when the session was admitted. */
void account_commit(struct account *account, uint64_t fixed, uint64_t reserve);

/* Returns false if @size more would exceed both the account's reserve and the budget's limit. */
bool account_take(struct account *account, uint64_t size);
void account_give_back(struct account *account, uint64_t size);

uint64_t account_used(const struct account *account);

/* How much more could be taken now. */
uint64_t account_room(const struct account *account);

#endif
