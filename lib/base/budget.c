/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/budget.h"

#include "base/macros.h"

void budget_set_limit(struct budget *budget, uint64_t limit)
{
	pthread_mutex_lock(&budget->lock);
	budget->limit = limit;
	pthread_mutex_unlock(&budget->lock);
}

uint64_t budget_charged(struct budget *budget)
{
	uint64_t charged;

	pthread_mutex_lock(&budget->lock);
	charged = budget->charged;
	pthread_mutex_unlock(&budget->lock);
	return charged;
}

static uint64_t charge_of(const struct account *account)
{
	return account->fixed + MAX(account->reserve, account->used);
}

static uint64_t room_of(const struct account *account)
{
	const struct budget *budget = account->budget;

	return subtract_or_zero(budget->limit, budget->charged) +
	       subtract_or_zero(account->reserve, account->used);
}

static void set_use(struct account *account, uint64_t used)
{
	account->budget->charged -= charge_of(account);
	account->used = used;
	account->budget->charged += charge_of(account);
}

void account_commit(struct account *account, uint64_t fixed, uint64_t reserve)
{
	pthread_mutex_lock(&account->budget->lock);
	account->budget->charged -= charge_of(account);
	account->fixed = fixed;
	account->reserve = reserve;
	account->budget->charged += charge_of(account);
	pthread_mutex_unlock(&account->budget->lock);
}

bool account_take(struct account *account, uint64_t size)
{
	bool granted;

	pthread_mutex_lock(&account->budget->lock);
	granted = size <= room_of(account);
	if (granted)
		set_use(account, account->used + size);
	pthread_mutex_unlock(&account->budget->lock);
	return granted;
}

void account_give_back(struct account *account, uint64_t size)
{
	pthread_mutex_lock(&account->budget->lock);
	set_use(account, account->used - size);
	pthread_mutex_unlock(&account->budget->lock);
}

uint64_t account_used(const struct account *account)
{
	uint64_t used;

	pthread_mutex_lock(&account->budget->lock);
	used = account->used;
	pthread_mutex_unlock(&account->budget->lock);
	return used;
}

uint64_t account_room(const struct account *account)
{
	uint64_t room;

	pthread_mutex_lock(&account->budget->lock);
	room = room_of(account);
	pthread_mutex_unlock(&account->budget->lock);
	return room;
}
