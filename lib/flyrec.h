/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libflyrec records ftrace events into trace.dat files, and reads such files.
 *
 * A function that fails returns NULL or -1 and, unless @message is NULL, sets *@message to text
 * that names the cause. The caller frees it with free(); it is NULL if memory has run out.
 *
 * The library prints nothing, and installs no signal handler. An object is for one thread at a
 * time.
 */
#ifndef FLYREC_H
#define FLYREC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *flyrec_version(void);

/*
 * Fires flyrecd's sessions that have a matching `--trigger app`. @took_ns, unless it is 0, says
 * that a stall of the calling thread has just ended, and how long it was. The first 160 bytes of
 * @text are kept. Any thread may call this. It never blocks, allocates nothing and keeps no
 * descriptor.
 *
 * Returns 0 if the request was sent, which does not tell whether it fired anything. Otherwise it
 * returns -1 and sets errno: EAGAIN for a process's calls beyond 20 in a second; and ENOENT,
 * ECONNREFUSED or EACCES if no session listens to this user. The result may be ignored.
 */
int flyrec_trigger(const char *text, uint64_t took_ns);

/*
 * A recording runs in threads of the calling process, which needs the rights to tracefs and no
 * daemon. If the process dies, the next flyrecd to start completes the file and cleans up.
 */
struct flyrec_recording;

/*
 * Returns once events are being recorded into @path. @options is NULL, or keys and values in turn
 * with NULL at the end. The keys are the long session options of flyrec(1); a switch takes "yes".
 * The calling process is traced like any other.
 */
struct flyrec_recording *flyrec_recording_start(const char *path, const char *const *options,
						char **message);

/* Writes a marker of up to 1000 bytes into the trace. */
int flyrec_recording_mark(struct flyrec_recording *recording, const char *text, char **message);

/*
 * Returns once the file is complete and on disk, and frees @recording whatever the result. A
 * recording that was cut short fails, and its file may still be valid. @events and @lost may be
 * NULL.
 */
int flyrec_recording_stop(struct flyrec_recording *recording, uint64_t *events, uint64_t *lost,
			  char **message);

/* Version 6 or 7, compressed or not, of any byte order and long size. A latency trace has no
 * events. */
struct flyrec_file;

struct flyrec_file *flyrec_file_open(const char *path, char **message);

/* Accepts NULL. */
void flyrec_file_close(struct flyrec_file *file);

/* The byte order of the events' data. */
int flyrec_file_is_big_endian(const struct flyrec_file *file);

/*
 * Moves to the next event in time, of any CPU and buffer. Returns 1, or 0 after the last. After a
 * failure it can be called again, and goes on without the damaged CPU.
 */
int flyrec_file_next(struct flyrec_file *file, char **message);

/*
 * Call these after flyrec_file_next() has returned 1. The pointers that they return belong to
 * @file, and are valid until the next flyrec_file_next().
 */

/* In the clock's units, usually nanoseconds, and with the file's offsets added. */
uint64_t flyrec_event_time(const struct flyrec_file *file);
unsigned int flyrec_event_cpu(const struct flyrec_file *file);

/* "" for the main buffer. */
const char *flyrec_event_buffer(const struct flyrec_file *file);
int32_t flyrec_event_pid(const struct flyrec_file *file);

/* The task's name, "system:event", and the kernel's format text; NULL if the file does not say. */
const char *flyrec_event_task(struct flyrec_file *file);
const char *flyrec_event_name(struct flyrec_file *file);
const char *flyrec_event_format(const struct flyrec_file *file);

/* The record that the format describes. libtraceevent's tep_parse_format() can decode it. */
const void *flyrec_event_data(const struct flyrec_file *file, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
