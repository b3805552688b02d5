/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "config/config.h"
#include "fuzz.h"
#include "options/options.h"

/* What a configuration accepts, starting its session must accept too. */
static void apply_again(const struct session_config *session)
{
	struct error error = { 0 };
	struct settings settings;

	settings_init(&settings);
	require(options_apply(&settings, &session->options, &error) == 0);
	settings_clear(&settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer text = { 0 };
	struct error error = { 0 };
	struct config config;

	config_init(&config);
	buffer_add(&text, data, size);
	if (config_parse(&config, "file", &text, &error) < 0)
		require(text_starts_with(error.message, "file:") && text_is_utf8(error.message));
	else
		for (size_t i = 0; i < config.session_count; i++)
			apply_again(&config.sessions[i]);

	config_clear(&config);
	buffer_clear(&text);
	return 0;
}
