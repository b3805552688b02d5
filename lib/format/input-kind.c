/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/input-kind.h"

#include <string.h>

#define ANYWHERE SIZE_MAX
#define UNPACK(program) "unpack it, or pipe `" program "` into flyrec and name the source -"
#define FOR_PERFETTO "open it in ui.perfetto.dev"

static const struct kind {
	size_t offset;
	const char *sign;
	const char *name;
	const char *advice;
} kinds[] = {
	{ 0, "\x1f\x8b", "compressed with gzip", UNPACK("gzip -dc") },
	{ 0, "\xfd\x37zXZ", "compressed with xz", UNPACK("xz -dc") },
	{ 0, "\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK("zstd -dc") },
	{ 0, "BZh", "compressed with bzip2", UNPACK("bzip2 -dc") },
	{ 0, "PK\x03\x04", "a zip archive", "unpack it with `unzip`, and name the trace in it" },
	{ 257, "ustar", "a tar archive", "unpack it with `tar -xf`, and name the trace in it" },
	{ 0, "PERFILE2", "perf's data", "read it with `perf script` or `perf report`" },
	{ 0, "2ELIFREP", "perf's data", "read it with `perf script` or `perf report`" },
	{ 0, "\211flyrec\n", "flyrec's stream of frames",
	  "give it to `flyrec receive` as standard input, which makes files of it" },
	{ 0, "TRACE:\n", "a systrace", FOR_PERFETTO },
	{ ANYWHERE, "Android System Trace", "a systrace", FOR_PERFETTO },
	{ ANYWHERE, "\"traceEvents\"", "a trace in Chrome's JSON", FOR_PERFETTO },
	{ ANYWHERE, "# tracer: ", "ftrace's text",
	  "read it as it is, or save the buffer itself with `flyrec extract`" },
	{ 0, "cpus=", "the text of a report", "name the file that it was printed from" },
};

static bool is_of_kind(const char *start, size_t size, const struct kind *kind)
{
	size_t length = strlen(kind->sign);

	if (kind->offset == ANYWHERE)
		return memmem(start, size, kind->sign, length);
	return size >= kind->offset + length && !memcmp(start + kind->offset, kind->sign, length);
}

/* It has no signature. Each packet is a newline, its length in groups of 7 bits, and its bytes. */
static bool is_perfetto(const uint8_t *start, size_t size)
{
	bool is_text = true;
	size_t at = 0;

	while (at < size && start[at] == '\n') {
		size_t length = 0;

		for (unsigned int shift = 0; ++at < size && shift < 28; shift += 7) {
			length |= (size_t)(start[at] & 0x7f) << shift;
			if (start[at] < 0x80)
				break;
		}
		at += 1 + length;
	}

	for (size_t i = 0; i < size; i++)
		is_text &= start[i] >= ' ' || start[i] == '\n' || start[i] == '\t';
	return !is_text && (at == size || (at > size && size == INPUT_KIND_BYTES));
}

int input_kind_refuse(const char *start, size_t size, struct error *error)
{
	error_set(error, "not a trace.dat file");
	if (!size)
		return error_append(error, ": it is empty");

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		if (is_of_kind(start, size, kind))
			return error_append(error, ": it is %s; %s", kind->name, kind->advice);
	if (is_perfetto((const uint8_t *)start, size))
		return error_append(error, ": it is a Perfetto trace; " FOR_PERFETTO);
	return -1;
}
