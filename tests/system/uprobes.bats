#!/usr/bin/env bats
# How a uprobe's function is found, and which uprobes are refused.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

TOOLS=/opt/tools

# refused WORDS UPROBE
refused() {
	run -2 flyrec start s --kallsyms none --uprobe "$2"
	assert_output --partial -- "$1"
	assert_equal "$(<$TRACEFS/uprobe_events)" ''
}

# hits PROGRAM PLACE... runs the program, and prints how often it came to each place.
hits() {
	local i options=()
	for ((i = 2; i <= $#; i++)); do options+=(--uprobe "p:place$i $1:${!i}"); done
	flyrec record -q --kallsyms none -o s.dat "${options[@]}" "$1" || return
	report s.dat >text
	for ((i = 2; i <= $#; i++)); do grep -c " place$i: " text; done | xargs
}

@test "a uprobe finds a function by its name in Go, C++ and Rust" {
	start_daemon
	assert_equal "$(hits $TOOLS/named-go 'main.(*T).Add n=%bx:s32')" 3
	assert_equal "$(grep -o 'n=[0-9]*$' text | xargs)" 'n=1 n=2 n=3'
	assert_equal "$(hits $TOOLS/named-go-stripped 'main.(*T).Add')" 3
	assert_equal "$(hits $TOOLS/named-cxx 'shop::Cart::add(int)' 'shop::Cart::add(int, char) const unit=%dx' \
		'shop::Cart::operator< self=%di' shop::twice%return shop::Till::open shop::Till::close+1)" '1 1 1 1 1 1'

	refused 'has several functions shop::Cart::add' $TOOLS/named-cxx:shop::Cart::add
	assert_line --regexp ' 0x[0-9a-f]+ shop::Cart::add\(int, char\) const$'
}

@test "a uprobe finds a symbol in a debug file, unless that is of another build" {
	local id
	start_daemon
	assert_equal "$(hits $TOOLS/named-cxx-stripped hidden) $(hits $TOOLS/named-cxx-no-id hidden)" '1 1'

	cp $TOOLS/named-cxx-{stripped,no-id,no-id.debug} .
	echo >>named-cxx-no-id.debug
	cp named-cxx-no-id.debug named-cxx.debug
	refused 'defines no function hidden' /work/named-cxx-no-id:hidden
	refused 'defines no function hidden' /work/named-cxx-stripped:hidden

	# The note is of type 3, by "GNU".
	id=$(od -An -v -tx1 -N4096 named-cxx-stripped | tr -d ' \n' | grep -oP '03000000474e5500\K.{40}')
	undo "rm -r /usr/lib/debug/.build-id/${id::2}"
	install -D $TOOLS/named-cxx.debug "/usr/lib/debug/.build-id/${id::2}/${id:2}.debug"
	assert_equal "$(hits /work/named-cxx-stripped hidden)" 1
}

@test "an address as nm prints it gets advice, which works" {
	local address
	start_daemon
	address=$(od -An -j24 -N8 -tx8 $TOOLS/named-cxx | xargs)
	refused 'is an address, as nm prints it' "$TOOLS/named-cxx:$address"
	refused " or $TOOLS/named-cxx:_start" "$TOOLS/named-cxx:0x$address"
	assert_equal "$(hits $TOOLS/named-cxx "$(grep -oP 'give [^:]+:\K0x[0-9a-f]+' <<<"$output")")" 1
	refused 'has no code at 0x10' $TOOLS/named-cxx:16
}

# The guest cannot run the Arm program, so only the refusal is seen.
@test "a return probe in a Go program, and any probe in Thumb code, are refused with the reason" {
	local entry
	start_daemon
	refused 'which Go needs when it moves a stack' "r $TOOLS/named-go:main.main"
	refused 'which Go needs when it moves a stack' "$TOOLS/named-go-stripped:main.(*T).Add%return"

	refused "_start in $TOOLS/thumb is Thumb code" $TOOLS/thumb:_start
	entry=$(od -An -j24 -N4 -tu4 $TOOLS/thumb)
	refused "_start in $TOOLS/thumb is Thumb code" "$TOOLS/thumb:$((entry % 4096 + 1))"
}
