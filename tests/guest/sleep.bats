#!/usr/bin/env bats
load ../support/common
load ../support/recorder
load ../support/sleeps

@test "planted sleeps get their counts and reasons" {
	check_known_sleeps
}

@test "fsync on ext4 waits for the journal, whose functions are in a module" {
	lrec record -P sched,stacks -- dd if=/dev/zero of="$GUEST_DISK/synced" bs=4K count=20 oflag=sync
	report sleep --comm dd | expect 'any(.tables.reasons[];
		.reason == "fsync: waiting for the journal" and .class == "block_io")'
	check_named_share --comm dd --comm 'jbd2/*'
}

@test "hidden kernel addresses are explained" {
	before=$(cat /proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	run lrec record -P sched,stacks -- sleep 0.1
	echo "$before" >/proc/sys/kernel/kptr_restrict
	run -0 lrec analyze sleep --comm sleep --max-interruptible all
	[[ $output == *"unknown (no symbols)"*kptr_restrict* ]]
}
