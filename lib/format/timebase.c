/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Any number may be hostile, so the arithmetic is unsigned and wraps. */
#include "format/timebase.h"

#include <errno.h>
#include <stdlib.h>

#include "base/io.h"
#include "format/input.h"

#define MAX_CPUS 65536
#define SMALLEST_PAYLOAD 16
#define FLAG_INTERPOLATE 1
#define SHIFT_MASK 63

/* A sample's time, offset and scaling. */
#define SAMPLE_SIZE (3 * sizeof(uint64_t))

/* One comparison of the two clocks. */
struct clock_sample {
	uint64_t time;
	uint64_t offset;
	uint64_t scaling;
	uint64_t fraction_bits; /* of the scaling */
	uint32_t place;		/* in the file; the first of equal times wins */
};

struct timebase_cpu {
	uint32_t count;
	struct clock_sample *samples;
};

static struct input read_payload(const struct buffer *payload, bool big_endian, struct error *error)
{
	return (struct input){ -1, buffer_text(payload), .limit = payload->size,
			       .big_endian = big_endian, .error = error };
}

/* Reads an item count. Returns 0 if the input is too short for it, so nothing is allocated. */
static uint32_t take_count(struct input *input, size_t item_size)
{
	uint32_t count = (uint32_t)input_number(input, 4);

	return input_has(input, (uint64_t)count * item_size) ? count : 0;
}

/* A third number, the tick count at the start, is in the option too. Readers do not apply it. */
void timebase_read_tsc2nsec(struct timebase *timebase, const struct buffer *payload,
			    bool big_endian)
{
	struct input input = read_payload(payload, big_endian, IGNORE_ERROR);

	if (payload->size < SMALLEST_PAYLOAD)
		return;

	timebase->tick_multiplier = (uint32_t)input_number(&input, 4);
	timebase->tick_shift = (uint32_t)input_number(&input, 4);
}

static int take_samples(struct input *input, struct timebase_cpu *cpu)
{
	uint32_t count = take_count(input, SAMPLE_SIZE);

	if (!count)
		return 0;

	cpu->samples = calloc(count, sizeof(*cpu->samples));
	if (!cpu->samples)
		return -1;

	cpu->count = count;
	for (uint32_t i = 0; i < count; i++)
		cpu->samples[i] =
			(struct clock_sample){ .time = input_number(input, 8), .place = i };
	for (uint32_t i = 0; i < count; i++)
		cpu->samples[i].offset = input_number(input, 8);
	for (uint32_t i = 0; i < count; i++)
		cpu->samples[i].scaling = input_number(input, 8);
	return 0;
}

/* Older writers end the option before the fraction bits. */
static void take_fractions(struct input *input, struct timebase *timebase)
{
	if (input->position == input->limit)
		return;

	for (uint32_t cpu = 0; cpu < timebase->cpu_count; cpu++)
		for (uint32_t i = 0; i < timebase->cpus[cpu].count; i++)
			timebase->cpus[cpu].samples[i].fraction_bits = input_number(input, 8);
}

static int compare_samples(const void *a, const void *b)
{
	const struct clock_sample *first = a, *second = b;

	return compare_numbers(first->time, second->time) ?:
		       compare_numbers(first->place, second->place);
}

static void sort_samples(struct timebase_cpu *cpu)
{
	uint32_t kept = 1;

	if (!cpu->count)
		return;

	qsort(cpu->samples, cpu->count, sizeof(*cpu->samples), compare_samples);
	for (uint32_t i = 1; i < cpu->count; i++)
		if (cpu->samples[i].time != cpu->samples[kept - 1].time)
			cpu->samples[kept++] = cpu->samples[i];
	cpu->count = kept;
}

static void clear_cpus(struct timebase *timebase)
{
	for (uint32_t cpu = 0; cpu < timebase->cpu_count; cpu++)
		free(timebase->cpus[cpu].samples);
	free(timebase->cpus);
	timebase->cpus = NULL;
	timebase->cpu_count = 0;
}

int timebase_read_time_shift(struct timebase *timebase, const struct buffer *payload,
			     bool big_endian)
{
	struct input input = read_payload(payload, big_endian, IGNORE_ERROR);
	uint32_t count;

	if (payload->size < SMALLEST_PAYLOAD)
		return 0;

	clear_cpus(timebase);
	input_number(&input, 8); /* the host's trace id */
	timebase->interpolates = input_number(&input, 4) & FLAG_INTERPOLATE;
	count = take_count(&input, 4);
	if (count > MAX_CPUS)
		return io_fail(ENODATA);

	timebase->cpus = calloc(count + 1, sizeof(*timebase->cpus));
	if (!timebase->cpus)
		return -1;

	timebase->cpu_count = count;
	for (uint32_t cpu = 0; cpu < count; cpu++)
		if (take_samples(&input, &timebase->cpus[cpu]) < 0)
			return -1;

	take_fractions(&input, timebase);
	for (uint32_t cpu = 0; cpu < count; cpu++)
		sort_samples(&timebase->cpus[cpu]);

	errno = ENODATA;
	return input.failed ? -1 : 0;
}

void timebase_clear(struct timebase *timebase)
{
	clear_cpus(timebase);
	*timebase = (struct timebase){ 0 };
}

/* The earlier of the two samples around @time, or of the two at the nearer end. */
static const struct clock_sample *find_pair(const struct timebase_cpu *cpu, uint64_t time)
{
	return &cpu->samples[BISECT((size_t)subtract_or_zero(cpu->count, 2), i,
				    cpu->samples[i + 1].time <= time)];
}

/* How much the offset has changed between the pair's first sample and @time. */
static uint64_t drift_at(const struct clock_sample pair[2], uint64_t time)
{
	uint64_t span = pair[1].time - pair[0].time;
	uint64_t product = (time - pair[0].time) * (pair[1].offset - pair[0].offset);

	if (span > INT64_MAX)
		return 0;
	return (uint64_t)((int64_t)(product + span / 2) / (int64_t)span);
}

uint64_t timebase_to_host(const struct timebase *timebase, uint32_t cpu, uint64_t time)
{
	const struct clock_sample *pair;
	uint64_t offset;

	if (cpu >= timebase->cpu_count || !timebase->cpus[cpu].count)
		return time;
	if (timebase->cpus[cpu].count == 1)
		return time + timebase->cpus[cpu].samples[0].offset;

	pair = find_pair(&timebase->cpus[cpu], time);
	offset = pair->offset;
	if (timebase->interpolates)
		offset += drift_at(pair, time);
	return (time * pair->scaling >> (pair->fraction_bits & SHIFT_MASK)) + offset;
}

/* Multiplies each 32-bit half separately, since the product needs 96 bits. */
uint64_t timebase_to_nanoseconds(const struct timebase *timebase, uint64_t time)
{
	uint64_t low = (time & UINT32_MAX) * timebase->tick_multiplier;
	uint64_t high = (time >> 32) * timebase->tick_multiplier;

	if (!timebase->tick_multiplier)
		return time;
	return (low >> (timebase->tick_shift & SHIFT_MASK)) +
	       (high << ((32 - timebase->tick_shift) & SHIFT_MASK));
}
