/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text for a page that may be sent anywhere. */
#ifndef FLYREC_RENDER_HTML_H
#define FLYREC_RENDER_HTML_H

#include "base/buffer.h"

/* Appends @text for an element or a quoted attribute, less any kernel address in it. */
void html_add_text(struct buffer *out, const char *text);

/* The same between the tags of an @element, whose attributes follow its name. */
void html_add_element(struct buffer *out, const char *element, const char *text);

#endif
