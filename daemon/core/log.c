/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/log.h"

#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"

#define BACKLOG_LIMIT (256 * KIB)
#define STOP_TIMEOUT_MS 1000

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	struct buffer backlog;
	unsigned int dropped;
	bool running;
	bool stopping;
	bool writing;
	bool goes_to_file;
} logger = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* systemd names the journal's stream in the environment, and reads a priority from each line. */
static bool goes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[64];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;

	text_format(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev,
		    (uintmax_t)status.st_ino);
	return strcmp(stream, own) == 0;
}

/* Each line of the backlog begins with its priority, as a digit. */
static void write_lines(const char *lines, bool journal)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		int length = (int)(end - lines - 1);

		if (journal)
			dprintf(STDERR_FILENO, "<%c>%.*s\n", lines[0], length, lines + 1);
		else
			dprintf(STDERR_FILENO, "flyrecd: %.*s\n", length, lines + 1);
	}
}

static void *run(UNUSED void *argument)
{
	bool journal = goes_to_journal();
	struct buffer lines = { 0 };

	pthread_mutex_lock(&logger.lock);
	while (logger.backlog.size || !logger.stopping) {
		unsigned int dropped = logger.dropped;

		if (!logger.backlog.size) {
			pthread_cond_wait(&logger.changed, &logger.lock);
			continue;
		}

		buffer_move(&lines, &logger.backlog);
		logger.dropped = 0;
		logger.writing = true;
		pthread_mutex_unlock(&logger.lock);

		write_lines(lines.data, journal);
		buffer_clear(&lines);
		if (dropped)
			dprintf(STDERR_FILENO, "flyrecd: %u lines of this log were lost\n",
				dropped);
		pthread_mutex_lock(&logger.lock);
		logger.writing = false;
	}

	logger.running = false;
	pthread_cond_broadcast(&logger.changed);
	pthread_mutex_unlock(&logger.lock);
	return NULL;
}

int log_start(struct error *error)
{
	struct stat status;

	logger.goes_to_file = fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode);
	condition_init(&logger.changed);
	logger.running = true;
	if (thread_start(&logger.thread, "flyrec-log", run, NULL, error) == 0)
		return 0;

	logger.running = false;
	return -1;
}

void log_stop(void)
{
	uint64_t deadline = monotonic_ms() + STOP_TIMEOUT_MS;
	bool ended;

	pthread_mutex_lock(&logger.lock);
	logger.stopping = true;
	pthread_cond_broadcast(&logger.changed);
	while (logger.running && condition_wait_until(&logger.changed, &logger.lock, deadline))
		continue;
	ended = !logger.running;
	pthread_mutex_unlock(&logger.lock);

	if (ended)
		pthread_join(logger.thread, NULL);
}

bool log_waits_for_disk(void)
{
	GUARD(&logger.lock);

	return logger.goes_to_file && (logger.writing || logger.backlog.size);
}

void log_line(int priority, const char *format, ...)
{
	CLEANUP(buffer_clear) struct buffer line = { 0 };
	char text[2 * PATH_MAX];

	TEXT_FROM_ARGUMENTS(text, format);

	buffer_fill(&line, (char)('0' + priority), 1);
	text_escape(text, &line);
	buffer_add_text(&line, "\n");

	GUARD(&logger.lock);
	if (line.failed || logger.backlog.size > BACKLOG_LIMIT) {
		logger.dropped++;
	} else if (logger.running) {
		buffer_add(&logger.backlog, line.data, line.size);
		logger.dropped += logger.backlog.failed;
		logger.backlog.failed = false;
		pthread_cond_broadcast(&logger.changed);
	} else {
		write_lines(line.data, goes_to_journal());
	}
}

void log_error(const char *subject, const struct error *error)
{
	for (struct line line = { 0 }; text_next_line(error->message, &line);)
		log_line(LOG_ERR, "%s%s%.*s", subject ? subject : "", subject ? ": " : "",
			 line.length, line.start);
}
