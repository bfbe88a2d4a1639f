#!/usr/bin/env bats
# The Debian package. It is unpacked, never installed.
load ../support/common

setup_file() {
	require_programs dpkg-shlibdeps
	export UNPACKED=$BATS_FILE_TMPDIR/root
	(cd "$ROOT" && env -u MAKEFLAGS GNUMAKEFLAGS='-o all' scripts/build-deb "$BUILD" "$BATS_FILE_TMPDIR")
	PACKAGE=$(echo "$BATS_FILE_TMPDIR"/lrec_*.deb)
	export PACKAGE
	dpkg-deb -R "$PACKAGE" "$UNPACKED"
}

@test "the package holds the programs, pages, completion, unit and manual, all root's" {
	cd "$UNPACKED"
	ls usr/bin/lrec{,-analyze} usr/share/man/man1/lrec{,-record,-analyze,-top}.1.gz \
		usr/share/bash-completion/completions/lrec{,-analyze} usr/share/zsh/vendor-completions/_lrec \
		usr/share/doc/lrec/{copyright,docs/record.md} usr/libexec/lrec/ft2csv
	grep '^ExecStart=/usr/bin/lrec record' lib/systemd/system/lrec.service
	md5sum --quiet -c DEBIAN/md5sums
	[ -z "$(find . -xtype l -o ! -type l -perm /022)" ]
	[ "$(dpkg-deb -c "$PACKAGE" | awk '{ print $2 }' | sort -u)" = root/root ]
	[ "lrec $(dpkg-deb -f "$PACKAGE" Version)" = "$(lrec --version)" ]
}

@test "it depends on the package of every library that is linked or loaded" {
	depends=", $(dpkg-deb -f "$PACKAGE" Depends),"
	linked=$(objdump -p "$UNPACKED"/usr/bin/* | awk '$1 == "NEEDED" { print $2 }' | sort -u)
	[[ $linked == *libtracefs* ]]
	mapfile -t libraries <<<"$linked"$'\nlibbabeltrace2.so.0'
	dpkg -S "${libraries[@]/#/*/}" >owners
	for library in "${libraries[@]}"; do
		owners=$(grep "/$library$" owners | cut -d: -f1 | paste -sd'|')
		echo "$library, of $owners, in $depends"
		[[ $depends =~ ,\ ($owners)[\ ,] ]]
	done
}

@test "its programs record and analyze in any directory" {
	require_tracing
	mkdir 'some where'
	cd 'some where'
	PATH=$UNPACKED/usr/bin:/usr/bin:/bin
	lrec record -- "$WORKLOADS/stalls" lock 20 deb-
	lrec analyze explain --comm deb-waiter --format json |
		expect 'any(.tables.stalls[]; .culprit_comm == "deb-holder")'
}
