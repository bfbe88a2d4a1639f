#!/usr/bin/env bats
# File names on other kernels, and block requests on disks that nothing else uses.
# shellcheck disable=SC2016
load ../support/common
load ../support/known_io

@test "each call has its name, descriptor, file and size" {
	check_known_calls
}

@test "pages and states add up" {
	check_known_pages
	check_states_add_up
}

@test "io and block agree with fio" {
	check_fio --ioengine=psync
	json block --device vda >block.json
	json io --path /dev/vda --class read,write | expect '$fio[0].jobs[0] as $job
		| ($block[0].tables.operations | INDEX(.operation)) as $requests
		| (.tables.classes | length) == 2 and all(.tables.classes[]; $job[.class] as $own
			| .count == $own.total_ios and .bytes == $own.io_bytes
			and .min_ns <= $own.clat_ns.min and .mean_ns <= $own.clat_ns.mean
			and .max_ns <= $own.clat_ns.max and $requests[.class].total_ns < .total_ns)' \
		--slurpfile fio fio.json --slurpfile block block.json
}

@test "merged requests add up to what fio submitted" {
	check_fio --ioengine=libaio --iodepth=16 --iodepth_batch=16 --iodepth_batch_complete=16 --rw=rw
	json block --device vda --comm fio | expect '.tables.devices[0].merges > 0'
}

@test "writeback belongs to the writer, and journal commits and flushes are all paired" {
	cp "$(command -v dd)" writer
	sync
	lrec record -P sched,io,block -- sh -c './writer if=/dev/zero of="$0/bulk" bs=64k count=64 && sync &&
		dd if=/dev/zero of="$0/small" bs=4k count=5 oflag=dsync' "$GUEST_DISK"
	json block --log --comm writer --operation write | expect '
		[.tables.requests[] | select(.submitter_comm | startswith("kworker")).bytes] | add == 4194304'
	json block --device vdb | expect '.quality | .without_begin + .without_end + .unfinished == 0'
	json io --log --class sync | expect '.tables.calls | map([.syscall, .comm, .fd]) == [["sync", "sync", null]]'
}
