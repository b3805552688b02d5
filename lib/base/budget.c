/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/budget.h"

#include "base/thread.h"

void budget_set_limit(struct budget *budget, uint64_t limit)
{
	GUARD(&budget->lock);

	budget->limit = limit;
}

uint64_t budget_charged(struct budget *budget)
{
	GUARD(&budget->lock);

	return budget->charged;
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
	GUARD(&account->budget->lock);

	account->budget->charged -= charge_of(account);
	account->fixed = fixed;
	account->reserve = reserve;
	account->budget->charged += charge_of(account);
}

bool account_take(struct account *account, uint64_t size)
{
	GUARD(&account->budget->lock);
	if (size > room_of(account))
		return false;
	set_use(account, account->used + size);
	return true;
}

void account_give_back(struct account *account, uint64_t size)
{
	GUARD(&account->budget->lock);

	set_use(account, account->used - size);
}

uint64_t account_used(const struct account *account)
{
	GUARD(&account->budget->lock);

	return account->used;
}

uint64_t account_room(const struct account *account)
{
	GUARD(&account->budget->lock);

	return room_of(account);
}
