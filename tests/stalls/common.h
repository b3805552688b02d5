/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the programs of the suite share. Times are nanoseconds, and a failure ends the program. */

#ifndef STALLS_COMMON_H
#define STALLS_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define NAME_SIZE 16
#define ANY_CPU (-1)

/* Gives the result of a call that is negative if it fails. */
#define must(call) check_result(call, #call)
int check_result(long result, const char *call);

int64_t least(int64_t one, int64_t other);
int64_t most(int64_t one, int64_t other);
double in_seconds(int64_t time);

/* CLOCK_MONOTONIC, which is also the traces' clock. */
int64_t now(void);
void sleep_for(int64_t time);
void spin_for(int64_t time);

void seed_draws(const char *seed);
int draw(int lowest, int highest);
/* A name that says nothing of the task's part. */
void draw_name(char name[NAME_SIZE]);

/* These act on the calling thread. */
void set_name(const char *name);
void set_cpu(int cpu);
void set_real_time(int priority);

/* A new process ends with the thread that started it. */
void start_process(void *(*run)(void *), void *argument);
void start_thread(void *(*run)(void *), void *argument);

void write_setting(const char *directory, const char *file, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* The number after the first `key` in a file of the kernel's. */
int64_t read_counter(const char *directory, const char *file, const char *key);

#endif
