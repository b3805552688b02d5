# shellcheck shell=bash
# For the tests of the commands that read, which need no kernel. Each test is a function, and
# runs in a directory of its own. BUILD is the build to test.

set -euo pipefail
shopt -s inherit_errexit
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
BUILD=$(realpath "${BUILD:-build/asan}")
PATH=$BUILD/daemon:$BUILD/tests/tools:$PATH
export LC_ALL=C TZ=UTC LSAN_OPTIONS=suppressions=$here/leaks.txt:print_suppressions=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export FLYREC_SOCKET=$scratch/no-daemon FLYREC_STATE_DIR=$scratch/state

same() {
	[ "$1" = "$2" ] || { printf 'line %s: expected\n%s\nbut got\n%s\n' "${BASH_LINENO[0]}" "$2" "$1" && return 1; }
}

# refuses STATUS PATTERN COMMAND...: it also prints nothing, and leaves no file behind.
refuses() {
	local status=0 before message
	before=$(ls -A)
	message=$("${@:3}" 2>&1 >"$scratch/output") || status=$?
	# shellcheck disable=SC2053
	if [[ $status != "$1" || $message != *$2* || -s $scratch/output || $before != "$(ls -A)" ]]; then
		echo "line ${BASH_LINENO[0]}: status $status and not $1, or no '$2' in: $message"
		return 1
	fi
}

# Runs each function whose name begins with "test_".
run_tests() {
	local name status failed=0
	for name in $(compgen -A function test_); do
		mkdir "$scratch/$name"
		set +e
		(set -e; cd "$scratch/$name"; "$name")
		status=$?
		set -e
		name=${name#test_}
		if [ $status = 0 ]; then echo "ok ${name//_/ }"; else echo "not ok ${name//_/ }"; failed=1; fi
	done
	return $failed
}
