# shellcheck shell=bash
# The releases in the guest. A test runs the latest, unless it sets $RELEASED to another.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

# shellcheck disable=SC2034
FIRST_RELEASE=/opt/releases/d4bf88c
RELEASED=/opt/releases/latest

# The release's own client talks to its daemon.
released() { PATH=$RELEASED:$PATH "$@"; }
start_released() { DAEMON=$RELEASED/${1:-daemon/flyrecd} released start_daemon; }
