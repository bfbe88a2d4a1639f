#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/text_trace

@test "random merges, requeues and partial completions give the simulated requests" {
	for seed in 1 2 3; do
		python3 "$ROOT/tests/support/random_requests.py" "$seed" trace.txt >truth.json
		on_trace block --log | expect '.quality.without_begin + .quality.unfinished == 0
			and (.tables.requests | map({tid, bytes, merges, duration_ns, on_device_ns, requeues,
				partial_completions})) == $truth[0]' --slurpfile truth truth.json
	done
}

@test "a flush is its submitter's, and a write with flushes ends at its second completion" {
	trace <<-END
		0 0 db-7 block_getrq: 8,0 FWS 0 + 0 [db]
		10 0 kworker/0:1H-9 block_rq_issue: 8,0 FF 0 () 0 + 0 [kworker/0:1H]
		100 0 other-3 block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]
		101 0 other-3 block_rq_complete: 8,0 WS () 0 + 0 [0]
		200 0 jbd2-8 block_getrq: 8,0 FWFSM 64 + 8 [jbd2]
		210 0 kworker/0:1H-9 block_rq_issue: 8,0 FF 0 () 0 + 0 [kworker/0:1H]
		250 0 other-3 block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]
		260 0 kworker/0:1H-9 block_rq_issue: 8,0 WSM 4096 () 64 + 8 [kworker/0:1H]
		300 0 other-3 block_rq_complete: 8,0 WSM () 64 + 8 [0]
		310 0 kworker/0:1H-9 block_rq_issue: 8,0 FF 0 () 0 + 0 [kworker/0:1H]
		400 0 other-3 block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]
		401 0 other-3 block_rq_complete: 8,0 WSM () 64 + 0 [-5]
	END
	on_trace block --log | expect '.tables.requests
		| map([.operation, .comm, .queue_ns, .on_device_ns, .error]) == [
		["flush", "db", 10e3, 91e3, null], ["flush", null, null, 40e3, null],
		["flush", null, null, 90e3, null], ["write", "jbd2", 60e3, 141e3, "EIO"]]'
	on_trace block --time queue --operation write | expect '.tables.devices[0].max_ns == 60e3'
	on_trace block --comm db | expect '.tables.threads | map([.tid, .count]) == [[7, 1]]'
	on_trace block --min-size 4K --device '8:*' | expect '.tables.devices | map(.count) == [1]'
}

@test "issue and completion are enough, and nothing is paired across a gap" {
	trace <<-END
		0 0 db-7 block_rq_issue: 8,0 R 4096 () 64 + 8 [db]
		lost 0
		500 0 db-7 block_rq_issue: 8,0 R 4096 () 64 + 8 [db]
		530 0 db-7 block_rq_complete: 8,0 R () 64 + 8 [0]
		540 0 db-7 block_rq_issue: 8,0 R 4096 () 72 + 8 [db]
	END
	on_trace block | expect '.quality.discarded_intervals == 1 and .quality.unfinished == 1
		and (.tables.threads | map([.tid, .count, .max_ns, .queue_mean_ns])) == [[7, 1, 30e3, null]]'
}

@test "writeback belongs to the thread that dirtied the file" {
	trace <<-END
		0 0 bulk-7 writeback_dirty_inode: bdi 8:0: ino=12 state= flags=I_DIRTY_SYNC
		10 0 kworker/u4:1-9 writeback_single_inode_start: bdi 8:0: ino=12 state=I_SYNC
		11 0 kworker/u4:1-9 writeback_dirty_inode: bdi 8:0: ino=12 state= flags=I_DIRTY_SYNC
		12 0 kworker/u4:1-9 block_getrq: 8,0 W 64 + 8 [kworker/u4:1]
		13 0 kworker/u4:1-9 writeback_single_inode: bdi 8:0: ino=12 state=I_SYNC
		14 0 kworker/u4:1-9 block_getrq: 8,0 W 640 + 8 [kworker/u4:1]
		20 0 kworker/u4:1-9 block_rq_issue: 8,0 W 4096 () 64 + 8 [kworker/u4:1]
		21 0 kworker/u4:1-9 block_rq_issue: 8,0 W 4096 () 640 + 8 [kworker/u4:1]
		30 0 other-3 block_rq_complete: 8,0 W () 64 + 8 [0]
		31 0 other-3 block_rq_complete: 8,0 W () 640 + 8 [0]
	END
	on_trace block --log | expect '.tables.requests | map([.tid, .submitter_tid]) == [[7, 9], [9, 9]]'
}
