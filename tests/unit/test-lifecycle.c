/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"
#include "base/io.h"
#include "recorder/lifecycle.h"

struct rig {
	struct session_file file;
	struct progress *progress;
	struct lifecycle *lifecycle;
	unsigned int entries;
	bool entry_fails;
	bool stored_before_entry;
};

/* A letter for each state, in the order of the enum. */
static const char letters[] = "SOGARPLDFCZ";

/* A way to each state, and the states that may follow it, as in docs/architecture.md. */
static const struct {
	const char *way;
	const char *next;
} expected[RECORDER_STATES] = {
	{ "S", "ARPC" }, { "O", "DC" },	   { "G", "ARPL" },  { "SA", "RLD" },
	{ "SR", "PLD" }, { "SRP", "RLD" }, { "SRL", "DZ" },  { "SRD", "F" },
	{ "SRDF", "C" }, { "SRDFC", "Z" }, { "SRDFCZ", "" },
};

static enum recorder_state state_of(char letter)
{
	return (enum recorder_state)(strchr(letters, letter) - letters);
}

static bool is_stored_as_started(const struct rig *rig)
{
	char text[4096] = "";

	assert_true(pread(rig->file.fd, text, sizeof(text) - 1, 0) >= 0);
	return strstr(text, "\"started\":true") != NULL;
}

static int enter(void *context, UNUSED enum recorder_state from, UNUSED enum recorder_state to,
		 struct error *error)
{
	struct rig *rig = context;

	rig->entries++;
	rig->stored_before_entry = is_stored_as_started(rig);
	return rig->entry_fails ? error_set(error, "no entry") : 0;
}

static int move(struct rig *rig, char to)
{
	return lifecycle_move(rig->lifecycle, state_of(to), IGNORE_ERROR);
}

static void walk(struct rig *rig, const char *way, enum recorder_outcome outcome)
{
	*rig = (struct rig){ .progress =
				     progress_new(*way == 'O' ? STATE_RECOVERING : STATE_STARTING,
						  NULL, NULL, IGNORE_ERROR) };
	session_file_init(&rig->file);
	rig->file.fd = memfd_create("session", MFD_CLOEXEC);
	rig->lifecycle =
		lifecycle_new(state_of(*way), &rig->file, rig->progress, enter, rig, IGNORE_ERROR);
	lifecycle_set_outcome(rig->lifecycle, outcome);
	while (*++way)
		assert_int_equal(move(rig, *way), 0);
}

static struct status finish(struct rig *rig)
{
	struct status status = progress_get(rig->progress);

	lifecycle_free(rig->lifecycle);
	progress_free(rig->progress);
	session_file_close(&rig->file, false);
	return status;
}

TEST(every_move_is_made_or_refused_as_the_table_says)
{
	for (int from = 0; from < RECORDER_STATES; from++) {
		for (int to = 0; to < RECORDER_STATES; to++) {
			bool allowed = strchr(expected[from].next, letters[to]);
			struct rig rig;

			walk(&rig, expected[from].way, OUTCOME_COMPLETE);
			rig.entries = 0;
			assert_int_equal(move(&rig, letters[to]), allowed ? 0 : -1);
			assert_int_equal(lifecycle_state(rig.lifecycle), allowed ? to : from);
			assert_int_equal(rig.entries, allowed);
			finish(&rig);
		}
	}
}

TEST(clients_see_the_states_under_their_old_names)
{
	static const struct {
		const char *way;
		enum recorder_outcome outcome;
		const char *shown;
	} cases[] = {
		{ "SA", OUTCOME_FAILED, "waiting" },
		{ "SAR", OUTCOME_FAILED, "recording" },
		{ "SRP", OUTCOME_FAILED, "paused" },
		{ "GP", OUTCOME_FAILED, "paused" },
		{ "SRLZ", OUTCOME_FAILED, "recording" },
		{ "SALZ", OUTCOME_FAILED, "waiting" },
		{ "SRLDFCZ", OUTCOME_COMPLETE, "complete" },
		{ "SAD", OUTCOME_FAILED, "finishing" },
		{ "SRDF", OUTCOME_FAILED, "finishing" },
		{ "SRDFC", OUTCOME_COMPLETE, "finishing" },
		{ "SRDFC", OUTCOME_SETTLED, "complete" },
		{ "SRDFCZ", OUTCOME_COMPLETE, "complete" },
		{ "SRDFCZ", OUTCOME_FAILED, "failed" },
		{ "SC", OUTCOME_FAILED, "starting" },
		{ "SCZ", OUTCOME_FAILED, "failed" },
		{ "ODFC", OUTCOME_SETTLED, "recovering" },
		{ "ODFCZ", OUTCOME_SETTLED, "complete" },
		{ "OCZ", OUTCOME_FAILED, "failed" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct status status;
		struct rig rig;

		walk(&rig, cases[i].way, cases[i].outcome);
		status = finish(&rig);
		assert_string_equal(session_state_name(status.state), cases[i].shown);
		assert_int_equal(status.released, strchr(cases[i].way, 'Z') != NULL);
	}
}

TEST(a_start_is_stored_before_tracing_could_begin)
{
	for (const char *to = "ARC"; *to; to++) {
		struct rig rig;

		walk(&rig, "S", OUTCOME_FAILED);
		assert_int_equal(move(&rig, *to), 0);
		assert_int_equal(rig.stored_before_entry, *to != 'C');
		finish(&rig);
	}
}

TEST(a_move_that_cannot_be_stored_or_entered_is_not_made)
{
	struct rig rig;

	walk(&rig, "S", OUTCOME_FAILED);
	io_close(&rig.file.fd);
	assert_int_equal(move(&rig, 'R'), -1);
	assert_int_equal(rig.entries, 0);
	assert_int_equal(finish(&rig).state, STATE_STARTING);

	walk(&rig, "SA", OUTCOME_FAILED);
	rig.entry_fails = true;
	assert_int_equal(move(&rig, 'R'), -1);
	assert_int_equal(lifecycle_state(rig.lifecycle), RECORDER_ARMED);
	assert_int_equal(finish(&rig).state, STATE_WAITING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_move_is_made_or_refused_as_the_table_says),
		cmocka_unit_test(clients_see_the_states_under_their_old_names),
		cmocka_unit_test(a_start_is_stored_before_tracing_could_begin),
		cmocka_unit_test(a_move_that_cannot_be_stored_or_entered_is_not_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
