#!/usr/bin/env bats
load ../support/common
load ../support/sql

setup_file() {
	export COMMAND=$BATS_FILE_TMPDIR/command
	PYTHONPATH=$ROOT/tests/support python3 -B -c 'from made_pages import *
save(deploy(2000), os.environ["COMMAND"])'
}

@test "each process has a row, with its parent and its time" {
	rows 'SELECT c.comm, p.comm parent, c.title, c.duration_ns / 1e6 ms, c.running_ns / 1e6 ran, c.ended
		FROM processes c JOIN processes p ON p.pid = c.parent_pid ORDER BY c.pid' "$COMMAND" |
		expect 'map([.comm, .parent, .title, (.ms, .ran | round), .ended]) == [["wait.sh", "deploy.sh", null, 2000, 0, 1],
			["sleep", "wait.sh", "sleep 2", 2000, 0, 1], ["gzip", "deploy.sh", null, 350, 350, 1]]'
	rows --comm gzip 'SELECT comm FROM processes' "$COMMAND" | expect '. == [{comm: "gzip"}]'
}

@test "the processes have every thread once" {
	for trace in format-1 requests timer code; do
		rows 'SELECT (SELECT sum(running_ns) FROM processes) own, (SELECT sum(running_ns) FROM threads) threads,
			(SELECT count(*) - count(DISTINCT pid) FROM processes) repeated' "$DATA/$trace" |
			expect '.[0] | .own == .threads and .own > 0 and .repeated == 0'
	done
}

@test "each sample has a row, with its code" {
	rows 'SELECT comm, function, stack, count(*) n, sum(period_ns) ns FROM samples GROUP BY 1, 2, 3 ORDER BY n' "$COMMAND" |
		expect 'map([.[]]) == [["gzip", "checksum", "main;checksum", 21, 84e6], ["gzip", "deflate", "main;deflate", 65, 260e6]]'
	rows --comm sleep 'SELECT * FROM samples' "$COMMAND" | expect '. == []'
}

@test "folded stacks have the time on the CPU apart from the sleeps" {
	lrec analyze export --to folded --comm gzip --comm sleep "$COMMAND" | diff - <(cat <<'TEXT'
gzip;[on CPU];main;checksum 84000
gzip;[on CPU];main;deflate 260000
sleep;do_nanosleep 2000000
TEXT
	)
}
