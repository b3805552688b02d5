# shellcheck shell=bash
# For the tests of sessions that pass to another recorder.

# shellcheck disable=SC2034
KILL_OF=(--trigger 'syscalls:sys_enter_kill if pid == 5000001')
fire() { kill -0 "${1:-5000001}" 2>/dev/null || true; }
has_files() { field_is "$1" .total.files "$2"; }
count_events() { report "$1" | grep -c -- "$2" || true; }
enabled() { sort "$(instance "$1")/set_event" | tr '\n' ' '; }
