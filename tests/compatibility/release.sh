# shellcheck shell=bash
# The release that today's code must stay compatible with.

released_commit=d4bf88c

# A tarball or a shallow clone lacks it, and a tarball may lie inside another repository.
has_release() {
	[ -e .git ] && git cat-file -e "$released_commit^{commit}" 2>/dev/null
}

# Fills build/compatibility/released, which the guest sees as /opt/released. Programs that use the
# library get the released header and are linked to the released library.
build_release() (
	local source=$PWD/build/compatibility/$released_commit into=$PWD/build/compatibility/released
	local staged=$source/staged/usr program

	if [ ! -d "$staged" ]; then
		rm -rf "$source"
		mkdir -p "$source"
		git archive "$released_commit" | tar -x -C "$source"
		(
			cd "$source" &&
				autoreconf --install &&
				./configure --prefix=/usr --sysconfdir=/etc CFLAGS=-O0 &&
				make &&
				make tests/tools/{fault,flyrecd-faulty} &&
				make install DESTDIR="$source/staging" &&
				mv staging staged
		) >"$source.log" 2>&1 || { tail -n 50 "$source.log" && exit 1; }
	fi

	rm -rf "$into"
	mkdir "$into"
	# With no flyrecd beside it, the client takes the installed one as its private daemon.
	cp "$staged/bin/flyrec" "$source"/tests/tools/{fault,flyrecd-faulty} "$into"
	cp -r "$staged"/{lib,share/doc/flyrec/examples} "$into"
	mkdir "$into/daemon"
	cp "$staged/sbin/flyrecd" "$into/daemon"
	for program in "$into/examples/first-events.c" tests/compatibility/whole-api.c; do
		cc -I"$staged/include" -o "$into/$(basename "$program" .c)" "$program" -L"$staged/lib" -lflyrec
	done
)

# A new function belongs in a new version node, and is welcome there.
check_released_symbols() {
	local released today missing
	released=$(nm -D --defined-only build/compatibility/released/lib/libflyrec.so | cut -d' ' -f2- | sort)
	today=$(nm -D --defined-only build/plain/lib/.libs/libflyrec.so | cut -d' ' -f2- | sort)
	missing=$(comm -23 <(echo "$released") <(echo "$today"))
	[ -z "$missing" ] || { echo "The library has lost: $missing" && return 1; }
	echo "ok the library keeps the $(grep -c '^T ' <<<"$released") released functions, and their version"
}
