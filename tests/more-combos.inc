# Sources and test programs that are still to be sorted into their lists.
EXTRA_DIST += tests/combinations
check_PROGRAMS += tests/tools/numbered-calls
tests_tools_numbered_calls_LDADD =
