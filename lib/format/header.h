/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Everything in a trace.dat file besides the pages; see docs/file-format.md.
 *
 * It is encoded in three pieces, because they change at different rates: the metadata (formats and
 * symbols) is large and almost never changes, the task names grow, and the trailer (options and CPU
 * tables) changes at every checkpoint.
 */
#ifndef FLYREC_FORMAT_HEADER_H
#define FLYREC_FORMAT_HEADER_H

#include "base/strlist.h"
#include "format/compression.h"
#include "format/cpustat.h"
#include "format/disk-names.h"
#include "format/packed-symbols.h"
#include "format/timebase.h"
#include "format/wall-clock.h"

#define HEADER_MAX_SIZE (256 * MIB)
#define EVENT_IDS 65536
#define HEADER_MAX_CPUS 8192
#define HEADER_MAX_BUFFERS 1024
#define HEADER_MAX_STREAMS 65536
#define HEADER_TABLE_ENTRY_SIZE 16

#define HEADER_OPTION_HEAD_SIZE 6
#define HEADER_SECTION_HEAD_SIZE 16
#define HEADER_SECTION_COMPRESSED 1

#define HEADER_MAGIC "\x17\x08\x44tracing"
#define HEADER_TAG_SIZE 10
#define HEADER_TAG_OPTIONS "options  "
#define HEADER_TAG_FLYRECORD "flyrecord"
#define HEADER_TAG_LATENCY "latency  "
#define HEADER_FTRACE_SYSTEM "ftrace"

/* Of --user-stacks. Its switches are there only for the stacks that follow them. */
#define HEADER_USER_STACKS_BUFFER "user-stacks"

/* In the VERSION option of a cut, and of a partial file. */
#define HEADER_CUT_MARK " (cut)"
#define HEADER_PARTIAL_MARK " (partial "

/* While a partial file is being finished, it ends in a block that begins with this. */
#define HEADER_JOURNAL_MAGIC "flyrec journal\n"
#define HEADER_JOURNAL_FOOTER_SIZE 4096

/* A CPUSTAT option that names the buffer to which the following CPUSTAT options belong. */
#define HEADER_BUFFER_STATS "\nBuffer: "

/* CPUSTAT options of flyrec's own. Readers show these, and would warn of a private id. */
#define HEADER_TRIGGER "Trigger: "
#define HEADER_REMARK "Remark: "
#define HEADER_LAST_BOOT_REMARK "the previous boot's events; "
#define HEADER_TRIGGER_TIME "Trigger time: "
#define HEADER_BOOT "Boot: "
#define HEADER_DISKS "Disks: "
/* These two follow a NUL in their CPUSTAT, at which other readers stop. */
#define HEADER_COVERAGE "flyrec coverage\n"
#define HEADER_TASK_HISTORY "flyrec tasks\n"
/* Begins the marker that a dump holds at its trigger. */
#define TRIGGER_MARK "flyrec: trigger: "
#define HEADER_NOTE_SIZE 256
#define BOOT_ID_SIZE 40

/* In version 7, an option that points to a section has that section's id. */
enum header_option {
	HEADER_OPTION_END = 0,
	HEADER_OPTION_DATE = 1,
	HEADER_OPTION_CPUSTAT = 2,
	HEADER_OPTION_BUFFER = 3,
	HEADER_OPTION_TRACECLOCK = 4,
	HEADER_OPTION_UNAME = 5,
	HEADER_OPTION_HOOK = 6,
	HEADER_OPTION_OFFSET = 7,
	HEADER_OPTION_CPU_COUNT = 8,
	HEADER_OPTION_VERSION = 9,
	HEADER_OPTION_PROCMAPS = 10,
	HEADER_OPTION_TRACEID = 11,
	HEADER_OPTION_TIME_SHIFT = 12,
	HEADER_OPTION_GUEST = 13,
	HEADER_OPTION_TSC2NSEC = 14,
	HEADER_OPTION_STRINGS = 15,
	HEADER_OPTION_HEADERS = 16,
	HEADER_OPTION_FTRACE_FORMATS = 17,
	HEADER_OPTION_FORMATS = 18,
	HEADER_OPTION_SYMBOLS = 19,
	HEADER_OPTION_PRINTK = 20,
	HEADER_OPTION_NAMES = 21,
	HEADER_OPTION_TEXT = 22,
	HEADER_OPTION_BTF = 23,
	HEADER_OPTION_LAST_BOOT = 24,
	HEADER_OPTION_MODULES = 25,
	HEADER_OPTION_TGIDS = 32,
};

/* A trigger that has fired. */
struct firing {
	char text[HEADER_NOTE_SIZE]; /* "" for none */
	uint64_t time;		     /* by the trace's clock; 0 if unknown */
};

struct event_format {
	char *system;
	struct buffer text;
};

/* The pages of one CPU in one buffer. */
struct header_stream {
	uint64_t offset;
	uint64_t size;	/* in the file, with any count of chunks */
	uint64_t entry; /* file offset of its CPU table entry; these two are set by header_read() */
	uint32_t small_page_size; /* if another buffer has larger pages; or 0 */
	uint32_t overlaps;	  /* the stream that it begins in, plus 1; trace_open() sets it */
	bool chunked;
	char stats[CPUSTAT_SIZE];
};

/* Lines that a partial file has @room for, so that it can take more of them in place. */
struct header_text {
	struct buffer text;
	size_t room;
};

struct header {
	struct storage storage;
	bool big_endian;
	uint8_t long_size;  /* of the recording program; the kernel's is in @header_page */
	uint32_t page_size; /* of the ring's sub-buffers; the largest, if buffers differ */

	struct buffer header_page;
	struct buffer header_event;
	struct event_format *formats; /* grouped by system */
	size_t format_count;
	struct buffer symbols;
	struct packed_symbols *packed_symbols; /* borrowed for encoding them; or NULL */
	struct buffer printk;

	struct buffer btf; /* only a compressed file can hold these two */
	struct buffer modules;
	struct buffer names;

	char clocks[256]; /* the text of trace_clock, with the one in use in brackets */
	char uname[320];
	char version[64];
	uint64_t trace_id;
	int64_t date_us; /* these two are added to every timestamp */
	int64_t offset_ns;
	struct timebase timebase; /* only read, from other writers' files */
	bool has_peer; /* it is a guest's trace or its host's, and the other names its id */
	struct buffer other_options; /* encoded; they are passed on as they are */
	struct buffer tgids;
	struct header_text coverage;	 /* see coverage.h */
	struct header_text task_history; /* see task-history.h */
	char boot_id[BOOT_ID_SIZE];	 /* or "" */
	char disks[DISK_NAMES_SIZE];
	struct wall_clock wall_clock;
	struct firing trigger;
	char remark[HEADER_NOTE_SIZE];

	bool latency;		/* text follows the header, and there are no pages */
	uint64_t text_size;	/* for the encoder */
	struct strlist buffers; /* the names of the buffers after the main one */
	uint32_t cpu_count;
	uint32_t stream_count; /* the main buffer's CPUs come first, and then each other's */
	struct header_stream *streams;
};

struct header_extent {
	uint64_t offset;
	uint64_t size;
	bool chunked;
};

/* Where the pieces of a header lie. In version 7, only flyrec's files keep this order. */
struct header_map {
	uint64_t names;
	uint64_t trailer;
	uint64_t end; /* other buffers' tables may lie later, among the pages */
	uint64_t tables_end;
	struct header_extent text; /* of a latency trace */
};

/* These return false if the format text lacks the field. The name is "system:name". */
bool event_format_id(const struct event_format *format, uint32_t *id);
bool event_format_name(const struct event_format *format, char *out, size_t size);

/* Takes over @text. Returns 1 if the format is new, 0 if it was known, -1 without memory. */
int header_add_format(struct header *header, const char *system, struct buffer *text);

/* As header_add_format(), but at @place, and without looking whether it is known. */
int header_insert_format(struct header *header, size_t place, const char *system,
			 struct buffer *text);

/* Copies all that two files of one recording have in common, except the metadata. */
int header_copy_description(struct header *to, const struct header *from);

/* Hands the formats, symbols and all else that header_encode_metadata() needs over to @to. */
void header_move_metadata(struct header *to, struct header *from);

/* Allocates @count streams for the main buffer and for each of @header->buffers. */
int header_set_cpu_count(struct header *header, uint32_t count);

/* These give "" for the main buffer, which is number 0, and for one that the file lacks. */
const char *header_name_of_buffer(const struct header *header, uint32_t buffer);
const char *header_buffer_name(const struct header *header, uint32_t stream);

/* A timestamp from a page of @stream, on the scale that all the file's streams share. */
uint64_t header_common_time(const struct header *header, uint32_t stream, uint64_t timestamp);

/* Adds the DATE and OFFSET options to a header_common_time(), as readers do. */
uint64_t header_shown_time(const struct header *header, uint64_t time);

/* False for a clock that counts ticks, unless the file says how to convert them. */
bool header_counts_nanoseconds(const struct header *header);

bool header_is_v7(const struct header *header);

/* The size that the CPU table gives for a stream of @size bytes. */
uint64_t header_listed_size(const struct header *header, uint64_t size);

/* The bytes that header_encode_names() puts before the text. */
size_t header_names_prefix(const struct header *header);

bool header_is_flyrecs(const struct header *header);

/* Whether flyrec was still recording into the file. */
bool header_is_partial(const struct header *header);

/* A partial file's CPUSTAT may leave out the last page of a stream's @size, which can still grow.
 */
bool header_has_uncounted_page(const struct header *header, uint64_t size, uint64_t counted);

/* The name of the clock in use, or "". */
void header_clock(const struct header *header, char *out, size_t size);

void header_clear(struct header *header);

/* The encoders append to @out, which remembers a failed allocation. The metadata goes first. */
void header_encode_metadata(const struct header *header, struct buffer *out);
void header_encode_names(const struct header *header, uint64_t file_offset, struct buffer *out);

struct file_range {
	uint64_t offset;
	uint64_t size;
};

/*
 * Writes the metadata at offset 0 without copying the symbols. Returns -1 with errno set. With
 * @left_out, it may only allocate the symbols' blocks, which then read as an empty table.
 */
int header_write_metadata(const struct header *header, int fd, uint64_t *size,
			  struct file_range *left_out);

/* An upper bound on the size of the encoded metadata. */
uint64_t header_metadata_size(const struct header *header);

/*
 * Encodes a trailer that will be written at @file_offset; its size does not depend on that. Returns
 * the offset of the first CPU table within the trailer. In version 6, the others follow at
 * multiples of HEADER_TABLE_ENTRY_SIZE.
 */
size_t header_encode_trailer(const struct header *header, uint64_t file_offset, struct buffer *out);

/* Appends an option, as @other_options holds them. */
void header_encode_option(uint64_t id, const char *data, size_t size, bool big_endian,
			  struct buffer *out);

/* Trusts nothing in the file. The caller clears @header, after a failure too. */
int header_read(int fd, struct header *header, struct header_map *map, struct error *error);
int header_read_memory(const void *bytes, size_t size, struct header *header,
		       struct header_map *map, struct error *error);

/* The same without formats, symbols and names, which are nearly all of it. */
int header_read_brief(int fd, struct header *header, struct header_map *map, struct error *error);

#endif
