/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * plant [--open] [--many] SEED TROUBLE [LINK...]
 *
 * Runs a victim that waits through each LINK for another task, and lets the last task meet TROUBLE.
 * With --many, that is divided among many calls. With --open, the truth ends within the stall, for
 * a trace that will be cut there.
 *
 * If the plant took, it prints the milliseconds since the ordinary work began, and the truth as
 * JSON. The tasks then live until the reader closes the pipe, so that it can save their trace.
 */

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scene.h"

#define SHORTEST_STALL (200 * MS)
#define LEAST_PROVEN_PERCENT 70

static void draw_task(struct task *task, int cpu)
{
	draw_name(task->name);
	task->cpu = cpu;
	task->period = draw(8, 16) * MS;
}

static void draw_scene(bool open)
{
	const struct trouble *trouble = scene->trouble;
	int cpu = draw(0, 1);

	scene->length = draw(open ? 500 : 300, 800) * MS;
	snprintf(scene->cgroup, sizeof(scene->cgroup), "/sys/fs/cgroup/app-%d.scope",
		 draw(1, 9999));

	for (struct task *task = scene->chain; task != last_task(); task++)
		draw_task(task, trouble->takes_cpu ? !cpu : draw(ANY_CPU, 1));
	draw_task(last_task(), trouble->takes_cpu ? cpu : draw(ANY_CPU, 1));
	if (scene->calls > 1)
		scene->chain->period *= 4;

	scene->rival_threads = trouble->strike ? 1 + trouble->more_rival_threads : 0;
	for (int i = 0; i < scene->rival_threads; i++)
		draw_task(&scene->rival[i], trouble->takes_cpu ? cpu : ANY_CPU);
}

static void open_links(char **names)
{
	for (scene->chain_length = 1; *names; names++, scene->chain_length++) {
		struct link *link = &last_task()->link;

		if (scene->chain_length == MAX_CHAIN)
			errx(2, "too many links");
		link_open(link, *names);
		if (link->type->lock && scene->calls > 1)
			errx(2, "--many cannot pass through a lock");
		if (link->type->joins_threads && scene->trouble->takes_process && !names[1])
			errx(2, "%s needs a last link between processes", scene->trouble->name);
	}
}

static void meet_trouble(void)
{
	int64_t deadline = now() + 20 * SECOND;

	scene->armed = true;
	while (!scene->left && !scene->broken && now() < deadline)
		sleep_for(150 * MS);
	sleep_for(200 * MS);
}

static int64_t length_of(struct span span)
{
	return span.to - span.from;
}

static int64_t planted_part(struct span span)
{
	return least(span.to, scene->planted.to) - most(span.from, scene->planted.from);
}

static struct span find_stall(void)
{
	struct span stall = { 0 };

	for (int i = 0; i < scene->operation_count; i++)
		if (planted_part(scene->operations[i]) > planted_part(stall))
			stall = scene->operations[i];
	return stall;
}

/* A lower bound: all that is unproven of the planted call may lie within the stall. */
static int64_t proven_part(struct span stall)
{
	int64_t proven = least(scene->proven_by_task, length_of(scene->planted));

	if (scene->rival_threads)
		proven = least(proven, scene->proven_by_rival);
	return planted_part(stall) - (length_of(scene->planted) - proven);
}

static void print_culprits(void)
{
	switch (scene->trouble->culprit) {
	case NOBODY:
		printf("null");
		break;
	case LAST_TASK:
		printf("[%d]", last_task()->tid);
		break;
	case RIVAL:
		for (int i = 0; i < scene->rival_threads; i++)
			printf("%s%d", i ? ", " : "[", scene->rival[i].tid);
		printf("]");
		break;
	}
}

static void print_truth(struct span stall, bool open)
{
	printf("{\"cause\": \"%s\", \"victim\": %d, \"from\": %.6f, \"to\": %.6f, \"open\": %s, ",
	       scene->trouble->cause, scene->chain->tid, in_seconds(stall.from),
	       in_seconds(stall.to), open ? "true" : "false");
	printf("\"proven\": %.6f, \"culprits\": ", in_seconds(proven_part(stall)));
	print_culprits();
	printf(", \"chain\": ");
	for (int i = 0; i < scene->chain_length; i++)
		printf("%s%d", i ? ", " : "[", scene->chain[i].tid);
	printf("]}\n");
}

static bool report_stall(int64_t began, bool open)
{
	struct span stall = find_stall();

	if (open)
		stall.to -= length_of(stall) * draw(15, 30) / 100;

	if (!scene->left || length_of(stall) < SHORTEST_STALL ||
	    proven_part(stall) * 100 < length_of(stall) * LEAST_PROVEN_PERCENT) {
		warnx("%" PRId64 " ms are proven of a stall of %" PRId64 " ms",
		      proven_part(stall) / MS, length_of(stall) / MS);
		return false;
	}

	printf("%" PRId64 " ", (now() - began) / MS);
	print_truth(stall, open);
	return true;
}

int main(int argc, char **argv)
{
	int open = false, many = false, option;
	const struct option options[] = {
		{ "open", no_argument, &open, true },
		{ "many", no_argument, &many, true },
		{ 0 },
	};
	bool took = true;
	int64_t began;

	while ((option = getopt_long(argc, argv, "", options, NULL)) == 0)
		continue;
	if (option != -1 || argc - optind < 2)
		errx(2, "usage: plant [--open] [--many] SEED TROUBLE [LINK...]");

	scene = mmap(NULL, sizeof(*scene), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (scene == MAP_FAILED)
		err(1, "mmap");

	seed_draws(argv[optind]);
	scene->trouble = find_trouble(argv[optind + 1]);
	scene->calls = many ? draw(15, 30) : 1;
	open_links(argv + optind + 2);
	draw_scene(open);

	set_name("supervisor");
	start_tasks();
	began = now();
	sleep_for(draw(950, 1150) * MS);

	if (scene->trouble->stall) {
		meet_trouble();
		took = report_stall(began, open);
	} else {
		sleep_for(scene->length);
		printf("%" PRId64 " {\"cause\": null}\n", (now() - began) / MS);
	}

	fflush(stdout);
	if (took)
		poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, -1);
	end_tasks();
	return !took;
}
