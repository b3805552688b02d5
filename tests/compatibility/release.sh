# shellcheck shell=bash
# The releases that today's code must stay compatible with. What was stored with any of them opens
# whole, and programs that were written for the latest keep working.

releases=(d4bf88c 393a2ee)
latest_release=${releases[-1]}

# A tarball or a shallow clone lacks them, and a tarball may lie inside another repository.
has_releases() {
	[ -e .git ] && git cat-file -e "${releases[0]}^{commit}" 2>/dev/null
}

# Installs a release in build/compatibility/COMMIT/staged, unless it is there already.
stage_release() {
	local source=$PWD/build/compatibility/$1

	[ ! -d "$source/staged" ] || return 0
	rm -rf "$source"
	mkdir -p "$source"
	git archive "$1" | tar -x -C "$source"
	(
		cd "$source" &&
			autoreconf --install &&
			./configure --prefix=/usr --sysconfdir=/etc --disable-static \
				--disable-dependency-tracking CFLAGS=-O0 &&
			make &&
			make tests/tools/{fault,flyrecd-faulty} &&
			make install DESTDIR="$source/staging" &&
			mv staging staged
	) >"$source.log" 2>&1 || { tail -n 50 "$source.log" && return 1; }
}

# Fills build/compatibility/releases, which the guest sees as /opt/releases. Programs that use the
# library get the latest release's header and are linked to its library.
build_releases() {
	local into=build/compatibility/releases commit staged program

	rm -rf $into
	for commit in "${releases[@]}"; do
		stage_release "$commit" || return
		staged=build/compatibility/$commit/staged/usr
		# With no flyrecd beside it, the client takes the installed one as its private daemon.
		install -Dt "$into/$commit" "$staged/bin/flyrec" \
			"build/compatibility/$commit"/tests/tools/{fault,flyrecd-faulty}
		install -Dt "$into/$commit/daemon" "$staged/sbin/flyrecd"
	done

	ln -s "$latest_release" $into/latest
	cp -r "$staged"/{lib,share/doc/flyrec/examples} $into/latest/
	for program in $into/latest/examples/first-events.c tests/compatibility/whole-api.c; do
		cc -I"$staged/include" -o "$into/latest/$(basename "$program" .c)" "$program" \
			-L"$staged/lib" -lflyrec
	done
}

# A new function belongs in a new version node, and is welcome there.
check_released_symbols() {
	local released today missing
	released=$(nm -D --defined-only build/compatibility/releases/latest/lib/libflyrec.so | cut -d' ' -f2- | sort)
	today=$(nm -D --defined-only build/plain/lib/.libs/libflyrec.so | cut -d' ' -f2- | sort)
	missing=$(comm -23 <(echo "$released") <(echo "$today"))
	[ -z "$missing" ] || { echo "The library has lost: $missing" && return 1; }
	echo "ok the library keeps the $(grep -c '^T ' <<<"$released") released functions, and their version"
}
