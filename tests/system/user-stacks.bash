# shellcheck shell=bash
# For the tests of user stacks.

# shellcheck disable=SC2034
STACKS=(--preset stalls --user-stacks -b 4096)

# Debian 13's C library sleeps in a function that has no symbol.
IN_SLEEP='[^;]*nanosleep'
[[ $(getconf GNU_LIBC_VERSION) < 'glibc 2.41' ]] || IN_SLEEP='libc\.so\.6\+0x[0-9a-f]+'

# Runs a command that ends in a copy of the tool `stuck`, and sets $stuck.
start_stuck() {
	rm -f orders
	mkfifo orders
	: >said
	"$@" <orders >said 3>&- &
	stuck=$!
	exec 7>orders
	undo "kill -KILL $stuck 2>/dev/null; true"
	tell_stuck hello
}

tell_stuck() {
	: >said
	echo "$*" >&7
	eventually grep -qaF -- "$*" said
}

end_stuck() {
	kill -KILL "$stuck"
	wait "$stuck" 2>/dev/null || true
	exec 7>&-
}

line_of() { grep -n "the $1's line" "${BASH_SOURCE[0]%/*}/../tools/stuck.c" | cut -d: -f1; }

# off_cpu SOURCE... prints the folded stacks of the tool's threads.
off_cpu() { flyrec export "$@" --weight off-cpu | grep '^stuck'; }

# The sources name both threads' waits, and have them last as long as they did.
assert_lock_named() {
	run -0 --separate-stderr off_cpu "$@"
	assert_line --regexp ';main;handle_request;take_lock;[^;]*;\[asleep\] [0-9]{9,}$'
	assert_line --regexp ';run_logger;write_entry;journal::flush\(\);'"$IN_SLEEP"';\[asleep\] [0-9]{9,}$'
}
