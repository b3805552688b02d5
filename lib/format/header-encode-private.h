/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the encoders of the two file versions share. */
#ifndef FLYREC_FORMAT_HEADER_ENCODE_PRIVATE_H
#define FLYREC_FORMAT_HEADER_ENCODE_PRIVATE_H

#include "format/header.h"

struct encoder {
	struct buffer *out;
	bool big_endian;
};

void encode_number(const struct encoder *encoder, uint64_t value, size_t width);
void encode_string(const struct encoder *encoder, const char *text);

/* Up to the page size. */
void encode_start(const struct encoder *encoder, const struct header *header);

/* One of the parts from HEADER_OPTION_HEADERS to HEADER_OPTION_PRINTK. */
void encode_part(const struct encoder *encoder, const struct header *header,
		 enum header_option part);

/* The options that both versions have, without the one that ends them. */
void encode_options(const struct encoder *encoder, const struct header *header);

/* As the header_encode functions. */
void encode_v7_metadata(const struct header *header, struct buffer *out);
void encode_v7_names_prefix(const struct header *header, uint64_t file_offset, struct buffer *out);
size_t encode_v7_trailer(const struct header *header, uint64_t file_offset, struct buffer *out);

#endif
