/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/trigger-policy.h"

#include "base/text.h"

void trigger_policy_init(struct trigger_policy *policy, const struct settings *settings)
{
	*policy = (struct trigger_policy){ .settings = settings, .timing.due = TRIGGER_NEVER };
}

struct trigger_timing trigger_policy_save(const struct trigger_policy *policy)
{
	return policy->timing;
}

void trigger_policy_restore(struct trigger_policy *policy, const struct trigger_timing *timing)
{
	policy->timing = *timing;
}

bool trigger_policy_accepts(const struct trigger_policy *policy, uint64_t time)
{
	return !policy->timing.fired.text[0] && time >= policy->timing.quiet_until;
}

bool trigger_policy_fire(struct trigger_policy *policy, enum trigger_kind kind,
			 const struct firing *firing, uint64_t time)
{
	/* With tracing off, a delay would record nothing. */
	uint64_t delay = kind == TRIGGER_TRACEOFF ? 0 : policy->settings->trigger_delay_ms;

	policy->timing.fired = *firing;
	text_make_printable(policy->timing.fired.text);
	policy->timing.due = time + delay;
	policy->timing.quiet_until = time + policy->settings->trigger_interval_ms;
	return delay > 0;
}

uint64_t trigger_policy_deadline(const struct trigger_policy *policy)
{
	return policy->timing.due;
}

enum trigger_action trigger_policy_take_action(struct trigger_policy *policy, uint64_t now,
					       struct file_order *order)
{
	enum trigger_action action = settings_action(policy->settings);

	if (now < policy->timing.due)
		return ACTION_UNCHOSEN;

	*order = (struct file_order){ .reason = END_TRIGGER, .trigger = policy->timing.fired };
	policy->timing.due = TRIGGER_NEVER;
	if (action == ACTION_DUMP || action == ACTION_ROTATE)
		policy->timing.fired = (struct firing){ 0 };
	return action;
}

const struct firing *trigger_policy_pending(const struct trigger_policy *policy)
{
	return &policy->timing.fired;
}

void trigger_timing_change(struct trigger_timing *timing, const struct settings *before,
			   const struct settings *after)
{
	uint64_t fired_at = timing->quiet_until - before->trigger_interval_ms;

	if (!timing->quiet_until)
		return;

	timing->quiet_until = fired_at + after->trigger_interval_ms;
	if (timing->due == TRIGGER_NEVER)
		return;

	/* Without triggers a stream has no action left, but a window still holds the incident. */
	if (after->trigger_count || settings_is_flight(after))
		timing->due = fired_at + after->trigger_delay_ms;
	else
		*timing = (struct trigger_timing){ .due = TRIGGER_NEVER };
}
