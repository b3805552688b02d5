/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "fuzz.h"
#include "methods/methods.h"
#include "options/options.h"
#include "varlink/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error error = { 0 };
	struct settings settings;
	struct request request;
	json_t *refusal = NULL;

	settings_init(&settings);
	if (request_parse(&request, daemon_methods, (const char *)data, size, &refusal) < 0)
		require(refusal);
	else if (options_apply(&settings, &request.options, &error) < 0 ||
		 settings_check(&settings, &error) < 0)
		require(error.usage && text_is_utf8(error.message));

	json_decref(refusal);
	settings_clear(&settings);
	request_clear(&request);
	return 0;
}
