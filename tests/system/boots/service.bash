# shellcheck shell=bash
# For the tests in a guest that systemd booted.

export FLYREC_STATE_DIR=/var/lib/flyrec

start_service() {
	undo 'rm -rf /etc/flyrec/*.conf /etc/flyrec/conf.d/* /var/lib/flyrec'
	undo 'systemctl stop flyrecd.service flyrecd.socket'
	systemctl start "$@"
}

property() { systemctl show --value -p "$1" flyrecd; }
journal_has() { journalctl -u flyrecd -o cat | grep -qF -- "$1"; }

# define_unit NAME COMMAND
define_unit() {
	printf '[Service]\nExecStart=%s\n' "$2" >"/run/systemd/system/$1.service"
	undo "systemctl stop $1; rm /run/systemd/system/$1.service"
	systemctl daemon-reload
}
