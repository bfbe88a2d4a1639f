#!/usr/bin/env bats
# A verdict names the code of programs that were built without frame pointers.
# shellcheck disable=SC2016,SC2153
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/code

@test "C: where the victim waited, inlined or not, what the holder ran, and where it let go" {
	lrec record -- "$SHOP"
	check_shop shop.c
	stacks lock | expect '[(.victim | map(select(.is_own))[1] | .function, .line), .own.waker.function, .own.waker.line] ==
		["handle", $inlines, "maintain", $releases] and .victim[0].is_own == false' \
		--argjson inlines "$(line_of shop.c inlines)" --argjson releases "$(line_of shop.c releases)"
	run -0 lrec analyze explain
	[[ $output =~ "waited in "\ +"look_up_price (shop.c:$(line_of shop.c waits)) < handle" ]]
	[[ $output == *"next: shorten rebuild_index (shop.c:"* ]]
	[ "$(share_complete rebuild_index)" -ge 98 ]
}

@test "clang's DWARF, a program that is not relocated, and one without a build id" {
	clang -O2 -g -no-pie -Wl,--build-id=none -pthread "$PROGRAMS/shop.c" -o shop
	lrec record -- ./shop
	check_shop shop.c
}

@test "C++" {
	g++ -O2 -g -fomit-frame-pointer -pthread "$PROGRAMS/shop.cc" -o shop
	lrec record -- ./shop
	check_shop shop.cc
	stacks lock | expect '.own.culprit.function == "shop::Index<int>::rebuild_index"'
}

@test "Rust" {
	require rustc
	rustc -O -g "$PROGRAMS/shop.rs" -o shop
	lrec record -- ./shop
	check_shop shop.rs
	stacks lock | expect '.own.victim.function == "shop::look_up_price"'
}

@test "Go, and its names when it is stripped" {
	export GOCACHE=$PWD/cache
	go build -o shop "$PROGRAMS/shop.go"
	lrec record -- ./shop
	check_shop shop.go
	[ "$(share_complete main.rebuild_index)" -ge 98 ]
	strip shop
	lrec record -- ./shop
	stacks lock | expect '[.own.victim.function, .own.culprit.function] == ["main.look_up_price", "main.rebuild_index"]'
}

remove_perf_map() {
	rm -f "/tmp/perf-$(notes target).map"
}

# disguised FILE NAME COMMAND...: runs it with that name changed in the file, as in an unknown version.
# It becomes $NEW_NAME, or else upper case.
disguised() {
	NAME=$2 perl -0777 -pe 's/\Q$ENV{NAME}\E\b/$ENV{NEW_NAME} || uc $&/ge' "$1" >disguised
	chmod +x disguised
	unshare -m sh -c 'mount --bind disguised "$0" && exec "$@"' "$1" "${@:3}"
}

@test "Node, with no flag" {
	require_x86
	require node
	lrec record -- node "$PROGRAMS/shop.js"
	stacks busy | expect '.stall.code | startswith("ran rebuild_index (shop.js:4)")'
}

@test "an unknown Node: the function from its map, or else the flag" {
	require node
	file=$(node -p 'fs.readFileSync("/proc/self/maps", "utf8").match(/\/.*libnode.*/)?.[0] ?? process.execPath')
	disguised "$file" idx_first_vars lrec record -- node --perf-basic-prof --interpreted-frames-native-stack "$PROGRAMS/shop.js"
	remove_perf_map
	stacks busy | expect '.stall.code | startswith("ran rebuild_index (shop.js:4)")'
	disguised "$file" idx_first_vars lrec record -- node "$PROGRAMS/shop.js"
	lrec analyze explain | grep -F -- --perf-basic-prof
}

@test "the JVM, with no flag" {
	require_x86
	require javac
	javac -d . "$PROGRAMS/Shop.java"
	lrec record -- java Shop
	stacks busy --comm api | expect '.stall.code | startswith("ran Shop.rebuild_index (Shop.java")'
}

@test "an unknown JVM: the method, from a map that is written only at its exit, or else the flag" {
	require javac
	javac -d . "$PROGRAMS/Shop.java"
	file=$(dirname "$(realpath "$(command -v java)")")/../lib/server/libjvm.so
	disguised "$file" _vm_major_version lrec record -- java Shop
	lrec analyze explain --comm api | grep -F -- -XX:+PreserveFramePointer
	disguised "$file" _vm_major_version lrec record -- java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Shop
	remove_perf_map
	stacks busy --comm api | expect '.stall.code | startswith("ran Shop.rebuild_index")'
}

@test "Python, with no flag" {
	require_x86
	lrec record -- python3 "$PROGRAMS/shop.py"
	check_shop shop.py
	run -0 lrec analyze explain
	[[ $output != *"-X perf"* ]]
}

@test "an unknown Python: no name, and the flag" {
	python=$(python3 -c 'import sys; print(sys.executable)')
	file=$("$python" -c 'import sys; print(next((word for word in open("/proc/self/maps").read().split() if "/libpython" in word), sys.executable))')
	# Nothing calls the second, and the first is new in 3.15.
	NEW_NAME=PySys_GetAttr disguised "$file" PySys_SetArgv lrec record -- "$python" "$PROGRAMS/shop.py"
	payloads >all
	run -1 grep -F py:: all
	lrec analyze explain | grep -F -- '-X perf'
}

@test "Python with -X perf has each function once" {
	local python=${LREC_NEW_PYTHON:-python3}
	"$python" -c 'import sys; sys.activate_stack_trampoline' 2>/dev/null || skip "$python is older than 3.12"
	lrec record -- "$python" -X perf "$PROGRAMS/shop.py"
	payloads | sed -n 's/^jit\t\(.*\)/\/tmp\/perf-\1.map/p' | sort -u | xargs rm -f
	stacks lock | expect '[.victim[] | select(.is_own).function] == ["look_up_price", "<module>"]'
}

@test "through a signal handler, and out of the vDSO" {
	lrec record -- "$SHOP" signal
	stacks lock | expect '.culprit | map(select(.is_own).function) == ["rebuild_index", "maintain"]'
	[ "$(share_complete rebuild_index)" -ge 98 ]
	lrec record -- "$SHOP" clock
	stacks lock | expect '.culprit[0].module == "[vdso]" and any(.culprit[]; .function == "watch_clock")'
}

@test "a culprit that runs in the kernel" {
	lrec record -- "$SHOP" faults
	stacks lock | expect '.own.culprit.function == "touch_pages" and .culprit[0].module == "[kernel]" and
		(.stall.code | contains("in the kernel"))'
}

@test "a library that is loaded later and deleted, in a container" {
	mkdir private
	gcc -O2 -shared -fPIC "$PROGRAMS/shop.c" -o index.so
	lrec record -- unshare --mount sh -c 'mount -t tmpfs none private && mv index.so private && "$0" "$PWD/private/index.so"' "$SHOP"
	stacks lock | expect '[.own.culprit.function, .own.culprit.module] == ["rebuild_index", env.PWD + "/private/index.so"]'
	[ "$(share_complete rebuild_index)" -ge 98 ]
}

@test "names outlast the program, and lines come from its debug information by build id" {
	mkdir -p debug/deep
	cp "$SHOP" shop
	lrec record -- sh -c './shop; true'
	objcopy --only-keep-debug shop debug/deep/anything
	gcc -O1 -g -pthread "$PROGRAMS/shop.c" -o shop
	stacks lock | expect '[.own.victim.function, .own.victim.line, .own.culprit.function] == ["handle", null, "rebuild_index"]'
	lrec analyze explain | grep -F -- --debug-dir
	check_shop shop.c --debug-dir debug
}

@test "an address without a symbol is not its neighbour's, and debuginfod can name it" {
	local id
	gcc -O2 -g -rdynamic -pthread "$PROGRAMS/shop.c" -o full
	strip full -o shop
	lrec record -- ./shop
	stacks lock | expect '.own.victim.function == null and .own.culprit.function == "rebuild_index" and
		(.stall.code | test("^waited in shop\\+0x[0-9a-f]+ < main"))'
	stacks lock | jq -r .own.victim.offset | addr2line -e full | grep -F "shop.c:$(line_of shop.c waits)"
	id=$(readelf -n shop | sed -n 's/.*Build ID: //p')
	install -D full "server/buildid/$id/debuginfo"
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache check_shop shop.c
}

@test "a packaged program names the package of its debug information" {
	lrec record -- sh -c 'flock lock sleep 0.3 & sleep 0.1; flock lock true'
	lrec analyze explain | grep -F 'install util-linux-dbgsym'
}

@test "a deadlock names both lines: at the end, from before the recording, and in a snapshot" {
	lrec record -d 500ms -- "$SHOP" deadlock
	check_deadlock_lines
	background "$SHOP" deadlock
	local shop=$PID
	sleep 0.3
	start_flight flight -p "$shop" --keep 5s --after 100ms
	sleep 1
	kill -USR1 "$RECORDER"
	eventually has_snapshots flight 1
	kill "$shop"
	check_deadlock_lines "$(snapshots flight)"
	grep -F "look_up_price (shop.c:" "$(snapshots flight)/summary.txt"
}

@test "a stack agrees with gdb's" {
	background python3 -c 'import json, time; json.loads("[{}]", object_hook=lambda _: time.sleep(20))'
	sleep 1
	lrec record -p "$PID" -d 100ms
	gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set backtrace past-main' -p "$PID" -ex 'python
frame = gdb.newest_frame()
while frame:
    if frame.type() == gdb.NORMAL_FRAME:
        print("pc", format((frame.pc() - (frame.level() > 0)) % 4096, "03x"))
    frame = frame.older()' | sed -n 's/^pc //p' | tail -n +2 >expected
	"$TOOLS/record_notes" lrec.data/notes | grep ^waiting | grep -oP '\\nframe\\t[0-9a-f]*\K[0-9a-f]{3}(?=\\t)' | tail -n +2 >got
	[ "$(wc -l <got)" -gt 8 ]
	diff expected got
}

@test "a follower names the code too" {
	start_recorder lrec.data -- sh -c 'sleep 0.5; "$0"; sleep 1' "$SHOP"
	lrec analyze explain --follow --interval 500ms | grep -F "holder ran      rebuild_index"
}
