#!/usr/bin/env bats
# What user stacks may cost, what they must not give away, and what cannot harm the recording.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

unwinder() {
	pgrep -P "$RECORDER" -x lrec-unwinder
}

has_new_unwinder() {
	unwinder | grep -qvx "$1"
}

@test "a secret on the stack is in no file, and neither is the code of a thread that is no target" {
	background "$SHOP" clock
	SECRET=hunter2! lrec record -- "$SHOP"
	check_shop shop.c
	{ payloads; "$TOOLS/record_notes" lrec.data/notes; cat lrec.data/*; } >everything
	grep -aq rebuild_index everything
	# As text, as a little-endian word, and as the return address that it might be taken for.
	run -1 grep -acE 'hunter2|213272657|watch_clock' everything
}

@test "many short waits leave room for a long one, and the recording says what it left out" {
	lrec record -- sh -c '"$1" -c "$2" & sleep 1; "$0"; wait' \
		"$SHOP" python3 'import time
for _ in range(1500): time.sleep(0.001)'
	check_shop shop.c --comm api
	payloads | awk -v cpus="$(nproc)" '$1 == "wait" && $3 < 4000000 { short++ } $1 == "left_out" { out += $2 }
		END { print short, out; exit !(short < 120 * cpus && short + out > 1000) }'
}

@test "--thread-stats has both rings, and --user-stacks none has neither" {
	run -0 lrec record --thread-stats=100ms -- "$SHOP"
	[[ $output == *"then each CPU's waits ring, then each CPU's samples ring"* ]]
	lrec record --user-stacks none -- "$SHOP"
	[ -z "$(payloads)$(notes source_stream | grep -w code)" ]
	lrec record -P code -- "$SHOP"
	payloads | grep -q rebuild_index
}

@test "where BPF is refused, the recording goes on and says what is missing" {
	run -0 setpriv --bounding-set -bpf,-sys_admin,-perfmon lrec record -- "$SHOP"
	[[ $output == *"recording no user stacks"*"refuses lrec's BPF program"* ]]
	run -0 lrec analyze explain
	[[ $output == *"lock: held by maintainer"*"No code is named"*"BPF"* ]]
}

# bpf_ids PID: "KIND ID" for each program, map and link that it has open.
bpf_ids() {
	cat "/proc/$1"/fdinfo/* 2>/dev/null | sed -nE 's/^(prog|map|link)_id:\t/\1 /p' | sort -u
}

bpf_is_gone() {
	python3 - "$1" <<-'END'
		import ctypes, platform, sys
		call = {"x86_64": 321, "aarch64": 280}[platform.machine()]
		commands = {"prog": 13, "map": 14, "link": 30}
		for kind, number in map(str.split, open(sys.argv[1])):
		    if ctypes.CDLL(None).syscall(call, commands[kind], (ctypes.c_uint * 3)(int(number)), 12) >= 0:
		        sys.exit(1)
	END
}

is_gone() {
	! ps -o stat= -p "$1" | grep -qv Z
}

@test "a killed recorder leaves no program, map or process" {
	background sleep 20
	start_recorder lrec.data -p "$PID"
	local child
	child=$(unwinder)
	bpf_ids "$RECORDER" >ids
	[ "$(grep -c prog ids)" -ge 5 ]
	run -1 bpf_is_gone ids
	grep -qx $'Seccomp:\t2' "/proc/$child/status"
	kill -KILL "$RECORDER"
	eventually bpf_is_gone ids
	eventually is_gone "$child"
	eventually left_nothing "$RECORDER"
}

@test "an unwinder that dies is replaced" {
	mkfifo go
	start_recorder lrec.data -- sh -c 'read -r _ <go; exec "$0"' "$SHOP"
	local first
	first=$(unwinder)
	kill -KILL "$first"
	eventually has_new_unwinder "$first"
	echo >go
	wait "$RECORDER"
	check_shop shop.c
	grep -F "Another takes its place" lrec.data.log
}

@test "one that hangs costs stacks, and nothing else" {
	mkfifo go
	start_recorder lrec.data -- sh -c 'read -r _ <go; exec "$0"' "$SHOP"
	kill -STOP "$(unwinder)"
	echo >go
	wait "$RECORDER"
	grep -E "lost [0-9,]+ events? of the ring 'samples'" lrec.data.log
	report explain | expect '.trace.complete and .trace.lost_events == 0 and
		(.tables.stalls[0] | .cause == "lock" and .code == null)'
	lrec analyze explain | grep -F "User stacks that were lost"
}

@test "damaged ELF and DWARF crash neither program" {
	python3 - "$SHOP" <<-'END'
		import os, random, re, subprocess, sys
		program = open(sys.argv[1], "rb").read()
		table = subprocess.check_output(["readelf", "-SW", sys.argv[1]], text=True)
		parts = [(int(start, 16), int(size, 16)) for start, size in
		         re.findall(r"\] \.(?:eh_frame|debug_|symtab|strtab|shstrtab)\S* +\S+ +\S+ (\S+) (\S+)", table)]
		headers = int.from_bytes(program[40:48], "little")
		for seed, (start, size) in enumerate(2 * [*parts, (headers, len(program) - headers)]):
		    damaged, chance = bytearray(program), random.Random(seed)
		    for _ in range(1 + size // 40):
		        damaged[start + chance.randrange(size)] = chance.randrange(256)
		    damaged[program.index(b"\x03\0\0\0GNU\0") + 8] = seed
		    with open(os.open(f"shop{seed}", os.O_CREAT | os.O_WRONLY, 0o755), "wb") as file:
		        file.write(damaged)
	END
	lrec record -- sh -c 'for shop in ./shop*; do "$shop" & done; wait'
	[ "$(payloads | grep '^module.*/shop' | sort -u | wc -l)" -gt 15 ]
	lrec analyze explain --limit 0 >/dev/null
	lrec analyze export --to pprof -o all.pprof
}

@test "a perf map is believed only if it is a regular file of the process's own user" {
	cat >made.py <<-'END'
		import ctypes, mmap, os, sys
		code = mmap.mmap(-1, 4096, prot=7)
		code.write(bytes.fromhex("48ffcf75fbc3"))  # counts its argument down
		address, path = ctypes.addressof(ctypes.c_char.from_buffer(code)), f"/tmp/perf-{os.getpid()}.map"
		with open("names", "wb") as names:
		    names.write(b"\xff\0nonsense\n" + b"f" * 3000000 + b"\nffffffffffffffff ffff x\n" +
		                b"%x 6 stale\n%x 9 made\x1b[2J.here\r\n12 3" % (address, address))
		os.system(sys.argv[1].format(path))
		ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(300000000)
		os.system("sleep 0.7")
		os.remove(path)
	END
	[ "$(uname -m)" = x86_64 ] || skip "the made code is x86-64's"
	lrec record -- python3 made.py 'cp names {}'
	lrec analyze export --to pprof -o made.pprof
	grep -aF 'made\x1b[2J.here' made.pprof
	run -1 grep -a 'here[\]' made.pprof
	for plant in 'ln -s $PWD/names {}' 'mkfifo {}' 'install -o nobody names {}'; do
		lrec record -- python3 made.py "$plant"
		payloads | grep -q '^jit'
		run -1 grep -a 'made.*here' <(payloads && notes jit_symbol)
	done
}
