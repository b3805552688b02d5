/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/policy.h"

#include "base/text.h"
#include "format/app-firing.h"

bool trigger_timing_accepts(const struct trigger_timing *timing, uint64_t time)
{
	return !timing->fired.text[0] && time >= timing->quiet_until;
}

bool trigger_timing_gives_way(const struct trigger_timing *timing, const char *text, uint64_t time)
{
	struct app_firing waiting;

	return timing->due != TRIGGER_NEVER && app_firing_parse(timing->fired.text, &waiting) &&
	       !app_firing_is_by(text, waiting.uid) && time >= timing->quiet_until;
}

bool trigger_timing_fire(struct trigger_timing *timing, const struct settings *settings,
			 enum trigger_kind kind, const struct firing *firing, uint64_t time)
{
	/* With tracing off, a delay would record nothing. */
	uint64_t delay = kind == TRIGGER_TRACEOFF ? 0 : settings->trigger_delay_ms;

	timing->fired = *firing;
	text_make_printable(timing->fired.text);
	timing->due = time + delay;
	if (kind != TRIGGER_APP)
		timing->quiet_until = time + settings->trigger_interval_ms;
	return delay > 0;
}

enum trigger_action trigger_timing_take_action(struct trigger_timing *timing,
					       const struct settings *settings, uint64_t now,
					       struct file_order *order)
{
	enum trigger_action action = settings_action(settings);

	if (now < timing->due)
		return ACTION_UNCHOSEN;

	*order = (struct file_order){ .reason = END_TRIGGER, .trigger = timing->fired };
	timing->due = TRIGGER_NEVER;
	if (action == ACTION_DUMP || action == ACTION_ROTATE)
		timing->fired = (struct firing){ 0 };
	return action;
}

void trigger_timing_change(struct trigger_timing *timing, const struct settings *before,
			   const struct settings *after)
{
	if (timing->quiet_until)
		timing->quiet_until += after->trigger_interval_ms - before->trigger_interval_ms;
	if (timing->due == TRIGGER_NEVER)
		return;

	/* Without triggers only flight mode has an action left: the window holds the incident. */
	if (after->trigger_count || settings_is_flight(after))
		timing->due = subtract_or_zero(timing->due + after->trigger_delay_ms,
					       before->trigger_delay_ms);
	else
		*timing = (struct trigger_timing){ .due = TRIGGER_NEVER };
}
