/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/answer.h"

#include "render/json-values.h"

static void drop_finding(struct answer *answer, size_t place)
{
	struct finding *all = answer->findings;

	json_decref(all[place].stall);
	memmove(all + place, all + place + 1, (--answer->count - place) * sizeof(*all));
}

/* Neighbouring slices can both have a stall, and the one that saw more of it gives it more weight.
 */
void answer_offer(struct answer *answer, struct finding added)
{
	struct finding *all = answer->findings;
	size_t place;

	for (place = 0; place < answer->count; place++) {
		if (field_number(all[place].stall, "pid") != field_number(added.stall, "pid") ||
		    !(answer->has_victims || interval_overlap(all[place].time, added.time)))
			continue;
		if (all[place].weight >= added.weight)
			return;
		drop_finding(answer, place--);
	}

	while (place && all[place - 1].weight < added.weight)
		place--;
	if (place == MOST_STALLS)
		return;
	if (answer->count == MOST_STALLS)
		drop_finding(answer, MOST_STALLS - 1);
	memmove(all + place + 1, all + place, (answer->count++ - place) * sizeof(*all));
	all[place] = added;
	json_incref(added.stall);
}

void answer_merge(struct answer *answer, const struct answer *other)
{
	answer->has_victims |= other->has_victims;
	for (size_t i = 0; i < other->count; i++)
		answer_offer(answer, other->findings[i]);
	for (size_t i = 0; i < ADVICES; i++)
		answer->needs[i] |= other->needs[i];
}

json_t *answer_list_stalls(const struct answer *answer)
{
	json_t *stalls = json_array();

	for (size_t i = 0; i < answer->count; i++)
		stalls = jsonx_append(stalls, json_incref(answer->findings[i].stall));
	return stalls;
}

void answer_clear(struct answer *answer)
{
	while (answer->count)
		drop_finding(answer, answer->count - 1);
}
