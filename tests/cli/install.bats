#!/usr/bin/env bats
# What is installed, and that the man pages and completion agree with --help.
# shellcheck disable=SC2016
load ../support/common
load ../support/help

make_in_root() {
	env -u MAKEFLAGS -u MAKELEVEL make -C "$ROOT" --no-print-directory "$@"
}

# make_target TARGET [VARIABLE=VALUE...]: with the programs under test, which it must not rebuild.
make_target() {
	make_in_root -s -o all -o recorder BUILD="$BUILD" "$@" >/dev/null
}

setup_file() {
	export INSTALLED="$BATS_FILE_TMPDIR/a prefix"
	make_target install PREFIX="$INSTALLED"
}

options_of() {
	lrec "$@" --help | sed -nE 's/^  (-.,|   ) (--[-a-z0-9]+).*/\2/p'
}

page() {
	groff -man -ww -Tascii -P-cbou -rLL=2000n "$INSTALLED/share/man/man1/$1.1" 2>&1
}

# offered WORD...: what may complete the last word, on one line.
offered() {
	"$INSTALLED/libexec/lrec/candidates" "$@" | cut -f1 | LC_ALL=C sort | paste -sd' '
}

# completes SHELL TYPED EXPECTED [TYPED EXPECTED]...: a real shell, given TYPED and a tab, runs EXPECTED.
completes() {
	python3 "$ROOT/tests/support/press_tab.py" "$INSTALLED" "$@"
}

@test "the installed programs run from anywhere, and find each other" {
	cd /
	PATH=/usr/bin:/bin run -0 "$INSTALLED/bin/lrec" analyze wakeup --version
	[[ $output =~ ^lrec\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	run "$INSTALLED/libexec/lrec/ft2csv" --help
	[[ $output == *"EVENT FILE"* ]]
	[ "$(cd "$INSTALLED/bin" && echo *)" = "lrec lrec-analyze" ]
}

@test "every lrec that the systemd unit runs is the installed one" {
	commands=$(sed -nE 's/^Exec\w+=-?([^ ]*lrec) .*/\1/p' "$INSTALLED/lib/systemd/system/lrec.service")
	[ "$(printf '%b\n' "$commands" | sort -u)" = "$INSTALLED/bin/lrec" ]
}

@test "DESTDIR only stages, install-recorder needs no analyzer, and uninstall spares other files" {
	mkdir -p alone stage/opt/x/bin
	cp "$BUILD/lrec" alone
	touch stage/opt/x/bin/other
	make_target install-recorder BUILD="$PWD/alone" DESTDIR="$PWD/stage" PREFIX=/opt/x
	[ "$(cd stage/opt/x && echo bin/* share/man/man1/l*[cd].1)" = \
		"bin/lrec bin/other share/man/man1/lrec-record.1 share/man/man1/lrec.1" ]
	run -1 grep -rlF "$PWD/stage" stage
	grep -qF /opt/x/libexec/lrec/ stage/opt/x/share/zsh/site-functions/_lrec

	cp -a "$INSTALLED/." stage/opt/x
	make_target uninstall DESTDIR="$PWD/stage" PREFIX=/opt/x
	[ "$(find stage ! -type d -o -name '*lrec*')" = stage/opt/x/bin/other ]
}

@test "the recorder's build asks for none of the analyzer's libraries, and takes the user's flags" {
	run -0 make_in_root -n recorder BUILD="$PWD/new" CC=my-cc CFLAGS=-DMINE LDFLAGS=-Wl,-z,now
	[[ $output == *"my-cc -DMINE"*"-Wl,-z,now"* ]]
	[[ $output != *analyze/* && $output != *-lsqlite3* && $output != *-lncurses* ]]
}

@test "a library that is too old stops the build at once, but libbpf only its BPF" {
	sed 's/^Version:.*/Version: 0.5/' "$(pkg-config --variable pcfiledir libbpf)/libbpf.pc" >libbpf.pc
	PKG_CONFIG_PATH=$PWD run -0 make_in_root versions
	[[ $output == *"without BPF"*"libbpf 1.0"* ]]
	sed 's/^Version:.*/Version: 1.1.1/' "$(pkg-config --variable pcfiledir libtracefs)/libtracefs.pc" >libtracefs.pc
	PKG_CONFIG_PATH=$PWD run -2 make_in_root recorder BUILD="$PWD/new"
	[[ $output == *"libtracefs >= 1.2"*"1.1.1"* && ! -e new ]]
}

@test "the recorder calls nothing that libtracefs 1.2 lacks" {
	dpkg-query --control-show libtracefs1 symbols >known || skip "only Debian says since when it has each"
	nm -u "$BUILD/lrec" | grep -o 'tracefs_[a-z_]*' | sed 's/.*/ &@/' >called
	[ "$(grep -cFf called known)" -gt 10 ]
	run -1 grep -v ' \(0\.\|1\.[0-2]\.\)' <(grep -Ff called known)
}

@test "every help is short, and every report's has examples" {
	while read -ra words; do
		run -0 lrec "${words[@]}" --help
		echo "in: ${words[*]}"
		[ "${#lines[@]}" -le 60 ]
		[ "$(wc -L <<<"$output")" -le 80 ]
		[[ ${words[*]} == clean || $output == *$'Examples:\n  '* ]]
	done < <(help_paths)
}

@test "the man pages and completion have every command, report and option" {
	for name in lrec lrec-why lrec-record lrec-analyze lrec-top; do
		page $name >$name.txt
		run -1 grep -E 'troff:|@[A-Za-z]+' $name.txt
	done
	count=0
	while read -ra words; do
		name=lrec-${words[0]/clean/record}.txt
		grep -qF "lrec ${words[*]}" "$name"
		[[ " $(offered lrec "${words[@]:0:${#words[@]}-1}" '') " == *" ${words[-1]} "* ]]
		mapfile -t options < <(options_of "${words[@]}")
		[ "$(offered lrec "${words[@]}" -)" = \
			"$(printf '%s\n' --help "${options[@]}" | LC_ALL=C sort | paste -sd' ')" ]
		[ -z "$(comm -23 <(printf '%s\n' "${options[@]}" | sort -u) \
			<(sed -nE 's/^ +(-., )?(--[-a-z0-9]+).*/\2/p' "$name" | sort -u))" ]
		count=$((count + ${#options[@]}))
	done < <(help_paths)
	[ $count -gt 200 ]
}

@test "completion knows the values that help lists, and where a command starts" {
	[ "$(offered lrec record --ring '')" = "auto mmap read" ]
	[ "$(offered lrec record -P sched,s)" = "sched,sched sched,stacks sched,syscalls" ]
	[ "$(offered lrec --debug threads=1 re)" = record ]
	[ "$(offered lrec analyze --format=j)" = "--format=json --format=jsonl" ]
	[ "$(offered lrec-analyze wakeup --rt --group-by pr)" = "prio process" ]
	[ "$(offered lrec analyze block --time '')" = "device queue total" ]
	[ "$(offered lrec analyze wakeup --sort p)" = p99 ]
	[ "$(offered lrec analyze wakeup --begin '')" = "" ]
	[ "$(offered lrec analyze wakeup --comm sleep '')" = ":files " ]
	[[ " $(offered lrec record -p $$) " == *" $$ "* ]]
	[ "$(offered lrec record -d 1s --thread-stats make -)" = ":command 5" ]
	[ "$(offered lrec record -- '')" = ":command 3" ]
	[ "$(offered lrec why -d 1s -- '')" = ":command 5" ]
	[ "$(offered lrec why --user-stacks '')" = "all none targets" ]
}

@test "bash and zsh complete at a real prompt" {
	touch 'my trace.dat'
	for shell in bash zsh; do
		completes $shell 'lrec ana' 'analyze' \
			"lrec analyze wakeup --comm 'a b' --pree" 'analyze|wakeup|--comm|a b|--preempted' \
			'lrec analyze --format=cs' 'analyze|--format=csv' \
			'lrec record -P sched,sy' 'record|-P|sched,syscalls' \
			'lrec analyze info my' 'analyze|info|my trace.dat' \
			'lrec analyze --output=my' 'analyze|--output=my trace.dat' \
			'lrec record -- lrec-an' 'record|--|lrec-analyze'
	done
}
