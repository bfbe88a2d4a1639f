#!/usr/bin/env bats
load ../support/common
load ../support/recorder
load ../support/sleeps

@test "planted sleeps get their counts and reasons" {
	check_known_sleeps
	lrec analyze sleep --comm sleeper --format json |
		expect '.quality.long_sleeps_left_out >= 36 and .quality.long_sleeps_left_out_ns >= 360e6'
}

@test "rules name 95% of the sleep time of stress-ng, fio and a compiler" {
	require_programs stress-ng fio cc
	cat >mix <<-'END'
		stress-ng -q -t 1 --pipe 1 --futex 1 --flock 1 --mq 1 --fork 1 --dir 1 --dir-dirs 64 &
		fio --size=4M --runtime=1 --time_based --output=fio.log --name=a --rw=randwrite --fsync=4 \
			--name=b --rw=randread --ioengine=mmap &
		cc -O2 -pipe -D_GNU_SOURCE -I"$1" -c "$1/common/opts.c"
		wait
	END
	lrec record -P sched,stacks -- nice bash mix "$ROOT"
	check_named_share --comm 'stress-ng*' --comm fio --comm 'cc*' --comm as
	check_named_share --comm 'stress-ng*' --comm fio --comm 'cc*' --comm as --max-interruptible all
}
