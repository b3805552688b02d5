/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/interrupts.h"

#include <inttypes.h>

#include "analyze/ticks.h"
#include "base/table.h"

/* A timer in a softirq, under a hard interrupt that has a timer of its own. */
#define MOST_NESTED 4
#define NET_RX 3

/* Timers are seldom cancelled in the trace, so the oldest ones are dropped. */
#define MOST_TIMER_MEMORY (32 * MIB)

/* Without entry and exit events, a wakeup this long after a completion is taken for another's. */
#define COMPLETION_REACH MILLISECOND

enum timer_role { ROLE_NONE, ROLE_TICK, ROLE_QUOTA, ROLE_REAL_TIME_QUOTA };

struct label_key {
	uint64_t number;
	uint64_t kind;
};

struct label {
	char text[96];
	enum timer_role role;
};

struct context {
	enum clue_kind entry;
	bool is_hard;
	bool has_exit; /* or else its length is not known */
	struct wake wake;
};

/* On PREEMPT_RT a softirq can be preempted, and so its nesting belongs to the task. */
struct nesting {
	struct context open[MOST_NESTED];
	size_t depth;
};

struct cpu {
	struct nesting nesting;
	uint64_t innermost_since;
	bool follows_handler;
	int32_t last_to_leave;

	struct wake packet;	/* who raised NET_RX; WAKE_UNSEEN if it is not pending */
	struct wake completion; /* likewise */
	uint64_t completed_at;
	unsigned int completed_in; /* its flags */

	struct intervals interruptions;
	struct ticks ticks;
};

struct interrupts {
	const struct trace_set *set;
	const struct clues *clues;
	uint32_t cpu_count;
	struct cpu *cpus;
	struct table labels;	/* by struct label_key */
	struct table expiries;	/* by an hrtimer's address */
	struct table preempted; /* struct nesting, by pid */
	struct intervals refills;
	struct ticks all_ticks;
};

struct interrupts *interrupts_new(const struct trace_set *set, const struct clues *clues)
{
	struct interrupts *interrupts = malloc(sizeof(*interrupts));
	uint32_t cpu_count = trace_set_header(set)->cpu_count;

	if (!interrupts)
		return NULL;

	*interrupts = (struct interrupts){ set,
					   clues,
					   cpu_count,
					   calloc(cpu_count, sizeof(struct cpu)),
					   .labels.value_size = sizeof(struct label),
					   .expiries.value_size = sizeof(uint64_t),
					   .preempted.value_size = sizeof(struct nesting) };
	if (interrupts->cpus)
		return interrupts;
	free(interrupts);
	return NULL;
}

void interrupts_free(struct interrupts *interrupts)
{
	if (!interrupts)
		return;

	for (uint32_t i = 0; i < interrupts->cpu_count; i++) {
		intervals_clear(&interrupts->cpus[i].interruptions);
		ticks_clear(&interrupts->cpus[i].ticks);
	}
	table_clear(&interrupts->labels);
	table_clear(&interrupts->expiries);
	table_clear(&interrupts->preempted);
	intervals_clear(&interrupts->refills);
	ticks_clear(&interrupts->all_ticks);
	free(interrupts->cpus);
	free(interrupts);
}

static void describe_timer(struct label *label, struct line function)
{
	static const struct {
		const char *prefix;
		enum timer_role role;
	} roles[] = { { "timer tick_sched_timer", ROLE_TICK },
		      { "timer tick_nohz_", ROLE_TICK },
		      { "timer sched_cfs_period_timer", ROLE_QUOTA },
		      { "timer sched_cfs_slack_timer", ROLE_QUOTA },
		      { "timer sched_rt_period_timer", ROLE_REAL_TIME_QUOTA } };

	text_format(label->text, sizeof(label->text), "timer %.*s", function.length,
		    function.start);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (text_starts_with(label->text, roles[i].prefix))
			label->role = roles[i].role;
}

static const struct label *find_label(struct interrupts *interrupts, const struct clue *clue)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };
	const struct label_key key = { clue->numbers[0], clue->kind };
	struct label *label = table_add(&interrupts->labels, &key, sizeof(key));
	struct line function;

	if (!label || *label->text)
		return label;

	if (clue->kind == CLUE_HANDLER_ENTRY)
		text_format(label->text, sizeof(label->text), "irq %" PRIu64 ", %.*s", key.number,
			    clue->text.length, clue->text.length ? clue->text.start : "");
	else if (clue->kind == CLUE_SOFTIRQ_ENTRY)
		text_format(label->text, sizeof(label->text), "softirq %s",
			    key.number < ARRAY_SIZE(softirqs) ? softirqs[key.number] :
								"of a new kind");
	else if ((function = trace_set_symbol(interrupts->set, key.number)).start)
		describe_timer(label, function);
	else
		text_format(label->text, sizeof(label->text), "a timer");
	return label;
}

static bool take_hrtimer(struct interrupts *interrupts, const struct trace_event *event,
			 const struct clue *clue, enum timer_role role, struct wake *wake)
{
	const struct refill refill = { { event->time, event->time },
				       clue->numbers[1],
				       role == ROLE_REAL_TIME_QUOTA };
	uint64_t *expiry;

	if (role == ROLE_TICK) {
		ticks_note_tick(&interrupts->cpus[event->cpu].ticks, event->time);
		return ticks_note_event(&interrupts->all_ticks, event->time);
	}
	if (role != ROLE_NONE)
		return intervals_add(&interrupts->refills, &refill, sizeof(refill));

	expiry = table_find(&interrupts->expiries, &clue->numbers[1], sizeof(uint64_t));
	if (expiry) {
		wake->due =
			subtract_or_zero(event->time, subtract_or_zero(clue->numbers[2], *expiry));
		table_remove(&interrupts->expiries, expiry);
	}
	return true;
}

static bool note_expiry(struct interrupts *interrupts, const struct clue *clue)
{
	uint64_t *expiry;

	if (interrupts->expiries.memory > MOST_TIMER_MEMORY)
		table_remove(&interrupts->expiries, table_first(&interrupts->expiries));
	expiry = table_add(&interrupts->expiries, &clue->numbers[1], sizeof(uint64_t));
	if (expiry)
		*expiry = clue->numbers[2];
	return expiry;
}

/* Ends the stretch of the innermost context, before the nesting changes. */
static bool end_stretch(struct cpu *cpu, uint64_t time)
{
	struct interruption stretch = { { cpu->innermost_since, time }, NULL };

	cpu->innermost_since = time;
	if (!cpu->nesting.depth || !cpu->nesting.open[cpu->nesting.depth - 1].has_exit)
		return true;
	stretch.label = cpu->nesting.open[cpu->nesting.depth - 1].wake.label;
	return intervals_add(&cpu->interruptions, &stretch, sizeof(stretch));
}

/* On loopback, the softirq that delivers a packet is raised by its sender. */
static void take_raise(struct interrupts *interrupts, const struct trace_event *event)
{
	struct wake *packet = &interrupts->cpus[event->cpu].packet;
	struct wake origin = interrupts_find_wake(interrupts, event);

	if (origin.source != WAKE_TASK)
		origin = (struct wake){ .source = WAKE_NETWORK };
	if (packet->source && (packet->source != origin.source || packet->waker != origin.waker))
		origin = (struct wake){ .source = WAKE_INTERRUPT };
	*packet = origin;
}

static void find_sender(const struct interrupts *interrupts, struct cpu *cpu, struct wake *wake)
{
	wake->is_packet = true;
	if (cpu->packet.source) {
		wake->source = cpu->packet.source;
		wake->waker = cpu->packet.waker;
	} else if (cpu->follows_handler && !clues_have(interrupts->clues, CLUE_SOFTIRQ_RAISE)) {
		wake->source = WAKE_NETWORK;
	}
	cpu->packet.source = WAKE_UNSEEN;
}

static bool enter(struct interrupts *interrupts, const struct trace_event *event,
		  const struct clue *clue)
{
	struct cpu *cpu = &interrupts->cpus[event->cpu];
	const struct label *label = find_label(interrupts, clue);
	bool is_timer = clue->kind == CLUE_HRTIMER_ENTRY || clue->kind == CLUE_TIMER_ENTRY;
	struct context context = { clue->kind,
				   event_flags(event) & FLAGS_HARD_INTERRUPT,
				   clues_have(interrupts->clues, clue->kind + 1),
				   { .source = is_timer ? WAKE_TIMER : WAKE_INTERRUPT } };

	if (!label || !end_stretch(cpu, event->time))
		return false;

	context.wake.label = label->text;
	if (clue->kind == CLUE_SOFTIRQ_ENTRY && clue->numbers[0] == NET_RX)
		find_sender(interrupts, cpu, &context.wake);
	if (clue->kind == CLUE_HRTIMER_ENTRY &&
	    !take_hrtimer(interrupts, event, clue, label->role, &context.wake))
		return false;

	/* A kind whose exits are not recorded would pile up. */
	for (size_t i = 0; i < cpu->nesting.depth; i++)
		if (cpu->nesting.open[i].entry == context.entry &&
		    cpu->nesting.open[i].is_hard == context.is_hard)
			cpu->nesting.depth = i;
	if (cpu->nesting.depth < MOST_NESTED)
		cpu->nesting.open[cpu->nesting.depth++] = context;
	return true;
}

static bool leave(struct cpu *cpu, const struct trace_event *event, enum clue_kind entry)
{
	size_t depth = cpu->nesting.depth;

	while (depth && cpu->nesting.open[depth - 1].entry != entry)
		depth--;
	if (!depth)
		return true;

	cpu->nesting.open[depth - 1].has_exit = true;
	if (!end_stretch(cpu, event->time))
		return false;

	cpu->nesting.depth = depth - 1;
	cpu->completion.source = WAKE_UNSEEN;
	return true;
}

/* The flags show that an interrupt is over even where its exit is not recorded. */
static void follow_flags(struct cpu *cpu, unsigned int flags)
{
	struct nesting *nesting = &cpu->nesting;

	while (nesting->depth && !(flags & FLAGS_HARD_INTERRUPT) &&
	       (nesting->open[nesting->depth - 1].is_hard || !(flags & FLAGS_SOFTIRQ)))
		nesting->depth--;
	if (cpu->completed_in & ~flags)
		cpu->completion.source = WAKE_UNSEEN;
}

static bool take_clue(struct interrupts *interrupts, const struct trace_event *event,
		      const struct clue *clue)
{
	switch (clue->kind) {
	case CLUE_HANDLER_ENTRY:
	case CLUE_SOFTIRQ_ENTRY:
	case CLUE_HRTIMER_ENTRY:
	case CLUE_TIMER_ENTRY:
		return enter(interrupts, event, clue);
	case CLUE_HANDLER_EXIT:
	case CLUE_SOFTIRQ_EXIT:
	case CLUE_HRTIMER_EXIT:
	case CLUE_TIMER_EXIT:
		return leave(&interrupts->cpus[event->cpu], event, clue->kind - 1);
	case CLUE_SOFTIRQ_RAISE:
		if (clue->numbers[0] == NET_RX)
			take_raise(interrupts, event);
		return true;
	case CLUE_HRTIMER_START:
		return note_expiry(interrupts, clue);
	default:
		return true;
	}
}

bool interrupts_add(struct interrupts *interrupts, const struct trace_event *event,
		    const struct clue *clue)
{
	struct cpu *cpu = &interrupts->cpus[event->cpu];
	bool is_taken;

	/* The stack of a task that has left comes after the switch. */
	if (!event->pid || event->pid != cpu->last_to_leave)
		follow_flags(cpu, event_flags(event));

	is_taken = ticks_note_event(&cpu->ticks, event->time) && take_clue(interrupts, event, clue);
	cpu->follows_handler = clue->kind == CLUE_HANDLER_EXIT;
	return is_taken;
}

bool interrupts_switch(struct interrupts *interrupts, const struct trace_event *event,
		       int32_t next_pid)
{
	struct cpu *cpu = &interrupts->cpus[event->cpu];
	struct nesting *kept;

	ticks_note_switch(&cpu->ticks);
	cpu->last_to_leave = event->pid;
	cpu->completion.source = WAKE_UNSEEN;
	if (!end_stretch(cpu, event->time))
		return false;

	if (cpu->nesting.depth) {
		if (!(kept = table_add(&interrupts->preempted, &event->pid, sizeof(event->pid))))
			return false;
		*kept = cpu->nesting;
		cpu->nesting.depth = 0;
	}
	if ((kept = table_find(&interrupts->preempted, &next_pid, sizeof(next_pid)))) {
		cpu->nesting = *kept;
		table_remove(&interrupts->preempted, kept);
	}
	return true;
}

void interrupts_note_completion(struct interrupts *interrupts, const struct trace_event *event,
				uint64_t device, uint64_t released)
{
	struct cpu *cpu = &interrupts->cpus[event->cpu];

	cpu->completion = (struct wake){ WAKE_DISK, .device = device, .due = released };
	cpu->completed_at = event->time;
	cpu->completed_in = event_interrupt_flags(event);
}

void interrupts_forget(struct interrupts *interrupts)
{
	for (uint32_t i = 0; i < interrupts->cpu_count; i++) {
		struct cpu *cpu = &interrupts->cpus[i];

		cpu->nesting.depth = 0;
		cpu->last_to_leave = 0;
		cpu->packet.source = cpu->completion.source = WAKE_UNSEEN;
		ticks_forget(&cpu->ticks);
	}
	ticks_forget(&interrupts->all_ticks);
	table_clear(&interrupts->expiries);
	table_clear(&interrupts->preempted);
}

void interrupts_finish(struct interrupts *interrupts, bool saw_everything)
{
	for (uint32_t i = 0; i < interrupts->cpu_count; i++)
		ticks_finish(&interrupts->cpus[i].ticks,
			     saw_everything ? &interrupts->all_ticks : NULL);
}

struct wake interrupts_find_wake(const struct interrupts *interrupts,
				 const struct trace_event *event)
{
	const struct cpu *cpu = &interrupts->cpus[event->cpu];
	const struct context *context =
		cpu->nesting.depth ? &cpu->nesting.open[cpu->nesting.depth - 1] : NULL;
	unsigned int flags = event_interrupt_flags(event);
	bool is_hard = flags & FLAGS_HARD_INTERRUPT;
	struct wake wake = { .source = WAKE_INTERRUPT };

	/* An interrupt between CPUs has no entry event, and can land on a softirq. */
	if (context && context->is_hard != is_hard)
		context = NULL;

	if (cpu->completion.source && flags == cpu->completed_in &&
	    (context || event->time - cpu->completed_at < COMPLETION_REACH))
		wake = cpu->completion;
	else if (context)
		wake = context->wake;
	else if (!flags && event->pid)
		wake = (struct wake){ WAKE_TASK, .waker = event->pid };

	wake.cpu = event->cpu;
	wake.thread = is_hard ? 0 : event->pid;
	return wake;
}

const struct intervals *interrupts_on(const struct interrupts *interrupts, uint32_t cpu)
{
	return &interrupts->cpus[cpu].interruptions;
}

const struct intervals *interrupts_missed_ticks(const struct interrupts *interrupts, uint32_t cpu)
{
	return &interrupts->cpus[cpu].ticks.missed;
}

const struct intervals *interrupts_refills(const struct interrupts *interrupts)
{
	return &interrupts->refills;
}
