/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "complete.h"

#include <string.h>

#include "arguments.h"
#include "base/text.h"
#include "link.h"
#include "print.h"

struct completion {
	const char *socket;
	const char *typed;
	const struct command *command;
	const struct option_spec *awaiting; /* a flag whose value is being typed */
	int operand_count;
	const char *operand; /* the latest */
	bool flags_ended;
};

/* Which of the kernel's lists has an option's values. */
static const struct {
	const char *key;
	const char *kind;
} listed[] = {
	{ "event", "events" },
	{ "trigger", "events" },
	{ "tracer", "tracers" },
	{ "clock", "clocks" },
	{ "function", "functions" },
	{ "not-function", "functions" },
	{ "graph-function", "functions" },
	{ "option", "options" },
};

static void offer(const struct completion *completion, const char *prefix, const char *word,
		  size_t length)
{
	char whole[256];

	if (text_format(whole, sizeof(whole), "%s%.*s", prefix, (int)length, word) &&
	    text_starts_with(whole, completion->typed))
		print_line(stdout, "%s", whole);
}

/* As in "full|used|none". Words in capitals are placeholders, and are not offered. */
static void offer_choices(const struct completion *completion, const char *choices)
{
	for (size_t length; *choices && *choices != ' ';
	     choices += length + (choices[length] == '|')) {
		length = strcspn(choices, "| ");
		if (*choices >= 'a' && *choices <= 'z')
			offer(completion, "", choices, length);
	}
}

static void offer_listed(const struct completion *completion, const char *kind)
{
	json_auto_t *reply = link_call(completion->socket, true, "List",
				       json_pack("{s:s}", "kind", kind), -1, IGNORE_ERROR);
	const json_t *items = json_object_get(reply, "items");

	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *item = json_string_value(json_array_get(items, i));
		const char *colon = strchr(item, ':');

		offer(completion, "", item, strcspn(item, " "));
		if (colon && *completion->typed)
			offer(completion, "", colon + 1, strlen(colon + 1));
	}
}

/* Offers the running sessions, or for `start` the configured sessions. */
static void offer_sessions(const struct completion *completion)
{
	json_auto_t *reply =
		link_call(completion->socket, false, "Status", json_object(), -1, IGNORE_ERROR);
	bool starts = completion->command->run == command_start;
	const json_t *list = json_object_get(reply, starts ? "configured" : "sessions");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		const char *name = starts ? json_string_value(entry) : field_text(entry, "name");

		offer(completion, "", name, strlen(name));
	}
}

static void complete_value(const struct completion *completion)
{
	const struct option_spec *spec = completion->awaiting;

	puts(strcmp(spec->argument, "FILE") == 0 || strcmp(spec->argument, "PATH") == 0 ||
			     strcmp(spec->argument, "DIR") == 0 ||
			     strcmp(spec->argument, "PROGRAM") == 0 ?
		     "files" :
		     "words");
	offer_choices(completion, spec->argument);
	if (strcmp(spec->key, "session") == 0)
		offer_sessions(completion);
	for (size_t i = 0; i < ARRAY_SIZE(listed); i++)
		if (strcmp(listed[i].key, spec->key) == 0)
			offer_listed(completion, listed[i].kind);
}

static void complete_operand(const struct completion *completion)
{
	const struct command *command = completion->command;

	if (command->accepts & ACCEPTS_COMMAND) {
		puts(completion->operand_count ? "files" : "commands");
		return;
	}

	if (command->accepts & ACCEPTS_SELECTION) {
		puts("files");
		offer_sessions(completion);
		return;
	}

	puts(text_starts_with(command->synopsis, "FILE") ? "files" : "words");
	if (completion->operand_count == 1 && strcmp(completion->operand, "fields") == 0)
		offer_listed(completion, "events");
	if (completion->operand_count)
		return;
	if (text_starts_with(command->synopsis, "[NAME]"))
		offer_sessions(completion);
	offer_choices(completion, command->synopsis);
}

static const struct option_spec *flag_with_value(const struct option_spec *const *flags,
						 const char *word)
{
	for (; *flags; flags++)
		if ((*flags)->argument &&
		    (word[1] == '-' ? strcmp(word + 2, (*flags)->key) == 0 :
				      word[1] && word[1] == (*flags)->letter && !word[2]))
			return *flags;
	return NULL;
}

static void take_word(struct completion *completion, const struct command *commands,
		      size_t command_count, const char *word)
{
	const struct option_spec *flags[MOST_FLAGS + 1];

	if (completion->awaiting) {
		if (strcmp(completion->awaiting->key, "socket") == 0)
			completion->socket = word;
		completion->awaiting = NULL;
	} else if (word[0] == '-' && !completion->flags_ended) {
		arguments_list(completion->command, flags);
		completion->awaiting = flag_with_value(flags, word);
		completion->flags_ended = strcmp(word, "--") == 0;
	} else if (completion->command != &before_command) {
		completion->operand_count++;
		completion->operand = word;
		completion->flags_ended |= completion->command->accepts & ACCEPTS_COMMAND;
	} else {
		for (size_t i = 0; i < command_count; i++)
			if (strcmp(commands[i].name, word) == 0)
				completion->command = &commands[i];
	}
}

void complete(const struct command *commands, size_t command_count, char **words, int word_count)
{
	struct completion completion = {
		.socket = environment_or(SOCKET_VARIABLE, DEFAULT_SOCKET),
		.typed = word_count ? words[word_count - 1] : "",
		.command = &before_command,
	};
	const struct option_spec *flags[MOST_FLAGS + 1];

	for (int i = 0; i < word_count - 1; i++)
		take_word(&completion, commands, command_count, words[i]);

	if (completion.awaiting) {
		complete_value(&completion);
	} else if (completion.typed[0] == '-' && !completion.flags_ended) {
		arguments_list(completion.command, flags);
		puts("words");
		for (size_t i = 0; flags[i]; i++)
			offer(&completion, "--", flags[i]->key, strlen(flags[i]->key));
	} else if (completion.command != &before_command) {
		complete_operand(&completion);
	} else {
		puts("words");
		for (size_t i = 0; i < command_count; i++)
			offer(&completion, "", commands[i].name, strlen(commands[i].name));
	}
}
