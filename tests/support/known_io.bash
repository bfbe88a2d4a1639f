# shellcheck shell=bash disable=SC2016
# Checks that run both on this machine and in guests. Load it after common.

json() {
	lrec analyze "$@" --format json
}

# check_logged OPTION...: the log of lrec.data is the one that the workload wrote to `expected`.
check_logged() {
	json io --log --comm known "$@" | jq -c '.tables.calls[] | [.syscall, .fd, .path, .bytes]' >logged
	diff expected logged
}

check_known_calls() {
	lrec record -P sched,io,syscalls -- "$WORKLOADS/io_known" calls >expected
	check_logged
	json io --usage --comm known | expect '
		(.tables.files | map([.path, .kind, .read_bytes, .write_bytes]) | sort) == [
			["first", "disk", 0, 11],
			["first", "disk", 192 + 300 + 1000 + 2000 + 500, 8192 + 100 + 300 + 7],
			["folder/second", "disk", 0, 3000], ["pipe", "other", 500, 500],
			["socket:inet", "network", 1234, 1234], ["socket:unix", "other", 10, 0],
			["third", "disk", 0, 77]]
		and (.tables.processes | map([.disk_write, .network_read, .other_write, .unsized_calls]))
			== [[8599 + 3000 + 77, 1234, 500, 1], [11, 0, 0, 0]]'
	json syscalls --comm known --group-by syscall | expect '
		(.tables.syscalls | INDEX(.syscall)) as $calls
		| $calls.getppid.count == 1000 and $calls.openat.error_names == "ENOENT 3"
		and ($calls.clock_nanosleep | .count == 3 and .min_ns >= 20e6)
		and (.tables.errors | contains([{syscall: "write", error: "EBADF", count: 3}]))
		and .quality.without_end == 0'
}

check_random_descriptors() {
	lrec record -P sched,io -- "$WORKLOADS/io_known" random >expected
	check_logged --class sync
}

check_known_pages() {
	lrec record -P sched,mem -- "$WORKLOADS/io_known" pages
	# Page tables and the sanitizers take more, and the kernel holds a few back in its caches.
	json mem --comm known | expect '.tables.threads[0]
		| .allocated_pages >= 5000 and .allocated_pages < 5200 and .freed_pages >= 4900'
}

check_states_add_up() {
	json cpu "$@" | expect '(.tables.threads | length) > 0 and all(.tables.threads[];
		.running_ns + .runnable_ns + .sleeping_ns + .blocked_ns + .unknown_ns
			== .end_ns - .start_ns)'
}

# check_fio OPTION...: a direct I/O job on /dev/vda, compared with fio's own figures.
check_fio() {
	lrec record -P sched,io,block -- fio --name=job --filename=/dev/vda --direct=1 --rw=randrw \
		--clocksource=clock_gettime --bs=8k --size=64m --number_ios=200 --output-format=json --output=fio.json "$@"
	json block --device vda --comm fio | expect '$fio[0].jobs[0] as $job
		| .quality.discarded_intervals == 0 and (.tables.operations | length) == 2
		and all(.tables.operations[]; $job[.operation] as $own
			| .count + .merges == $own.total_ios and .bytes == $own.io_bytes
			and .max_ns <= $own.lat_ns.max)' --slurpfile fio fio.json
}
