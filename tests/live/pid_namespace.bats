#!/usr/bin/env bats
# lrec inside a pid namespace. The truth is what a shell in there says of its own children.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

inside() {
	unshare --pid --fork true || skip "no pid namespaces"
	unshare --pid --fork --mount-proc "$@"
}

@test "-p takes the id that the user sees, and the verdict has that id and the lines" {
	run -0 inside sh -c '"$0" deadlock & echo $! >pid; sleep 0.1; lrec why -p $! -d 700ms' "$SHOP"
	local pid
	pid=$(cat pid)
	[[ $output == "api ($pid, or $(notes target) on the host) stalled"*"pid $pid in its namespace"* ]]
	check_deadlock_lines
	report explain --pid "$pid" | expect '.tables.stalls | length > 0 and all(.inner_pid == $pid and .pid == $host)' \
		--argjson pid "$pid" --argjson host "$(notes target)"
}

@test "COMMAND and its children have stacks, and nothing outside is taken for them" {
	inside lrec record -q -P light -- sh -c '"$0"; echo $$ >$LREC_MARKER' "$SHOP"
	check_shop shop.c
	report events | expect '[.tables.events[] | select(.name | test("^print")).tid] == [$target] and $target > 10' \
		--argjson target "$(notes target)"
	[ "$(notes own | wc -l)" = 2 ]
	[ "$(notes task | grep -c kthreadd)" = 0 ]
}

@test "without BPF or its own /proc, COMMAND still has its real id, and one message says what -p lacks" {
	local confined=(setpriv --bounding-set '-bpf,-sys_admin,-perfmon')
	inside "${confined[@]}" lrec record -P syscalls -- sh -c 'echo $$ >$LREC_MARKER'
	report events | expect '[.tables.events[] | select(.name | test("^(sys_|print)")).tid]
		| unique == [$target] and length > 10 and $target > 10' --argjson target "$(notes target)"
	run -1 inside "${confined[@]}" lrec record -p 1
	[[ ${#lines[@]} == 1 && $output == *"pid namespace"*"lacks CAP_SYS_ADMIN"*" --cap-add SYS_ADMIN"* ]]
	run -1 unshare --pid --fork lrec record -p 1
	[[ ${#lines[@]} == 1 && $output == *"/proc is not that of this namespace"* ]]
}

@test "without the right to look into a hung target, it is not called healthy" {
	run -0 inside sh -c '"$0" deadlock & sleep 0.1; setpriv --bounding-set -sys_ptrace lrec why -p $! -d 200ms' "$SHOP"
	[[ $output == *"lacks CAP_SYS_PTRACE"*"may have stalled: lrec was not allowed"* ]]
}
