#!/usr/bin/env bats
# Real containers under Podman: "web" serves, and "batch" outweighs it on CPU 1 now and then. Their
# program is in their image alone. The truth is what Podman says, and marks in that program.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

STATIC=$BUILD/static
MANIFEST=$ROOT/scripts/container/daemonset.yaml

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for folder in /var/lib /var/log /var/tmp /var/cache; do mount -t tmpfs none $folder; done
	mkdir /var/log/containers image
	# The guest's first process has another root, where a host's has the engines' files.
	ln -sfn host/var /proc/1/root/var
	printf '%s\n' '[engine]' 'cgroup_manager="cgroupfs"' 'events_logger="none"' 'runtime="runc"' \
		'no_pivot_root=true' '[containers]' 'netns="host"' 'default_ulimits=[]' 'log_driver="k8s-file"' \
		'[network]' 'network_config_dir="/run/networks"' >containers.conf
	printf '%s\n' '[storage]' 'driver="overlay"' 'runroot="/run/containers/storage"' \
		'graphroot="/var/lib/containers/storage"' >storage.conf
	export CONTAINERS_CONF=$PWD/containers.conf CONTAINERS_STORAGE_CONF=$PWD/storage.conf
	export KIOSK=$BUILD/tests/programs/kiosk
	modprobe overlay
	cp "$KIOSK" image/only-here
	tar -C image -c . | podman import -q - kiosk
	rm -r image
	podman build -q -t lrec -f "$ROOT/scripts/container/Containerfile" "$STATIC"
	WEB=$(podman run -d --name web --cpuset-cpus 1 --cpu-shares 2 kiosk /only-here serve 8000 3>&-)
	BATCH=$(podman run -d --name batch --cpuset-cpus 1 --cpu-shares 262144 kiosk /only-here crunch 3>&-)
	export WEB BATCH
	mapfile -t granted < <(python3 "$ROOT/tests/support/manifest.py" flags "$MANIFEST")
	export FLAGS="${granted[*]}"
	# An emulated lrec computes for seconds, and on CPU 1 would truly be the one that starves "web".
	mkdir /sys/fs/cgroup/tests
	echo 0 >/sys/fs/cgroup/tests/cpuset.cpus
	echo $BASHPID >/sys/fs/cgroup/tests/cgroup.procs
}

cgroup_of() {
	echo "/sys/fs/cgroup/libpod_parent/libpod-$1"
}

ask() {
	background taskset -c 0 "$KIOSK" ask "$@"
}

# in_image [PODMAN_FLAG...] -- LREC_ARGUMENT...: with the manifest's privileges and mounts.
in_image() {
	local granted
	read -ra granted <<<"$FLAGS"
	while [ "$1" != -- ]; do
		granted+=("$1")
		shift
	done
	podman run --cpuset-cpus 0 "${granted[@]}" lrec "${@:2}" 3>&-
}

# check_verdict CAUSE FILTER: in ./verdict.json, the first stall is web's, with its lines.
check_verdict() {
	expect '.tables | .stalls[0] as $stall | [.stacks[] | select(.rank == 1 and .is_own)] as $frames | $stall |
		.cause == $cause and .comm == "serve" and .inner_pid == 1 and '"$2"' and any($frames[]; .role == "victim" and
		.function == "serve" and (.file | endswith("kiosk.c")) and .line >= $reads and .line <= $answers)' \
		--arg cause "$1" --argjson reads "$(line_of kiosk.c reads)" --argjson answers "$(line_of kiosk.c answers)" <verdict.json
}

STARVED='[.container, .culprit_container, .culprit_comm, .culprit_inner_pid] == ["web", "batch", "crunch", 1] and
	any($frames[]; .role == "culprit" and .function == "crunch_numbers" and .line > 0)'
WHY=(why -d 4s --overhead none --format json)

@test "from the host, a starved container's verdict names both, and the lines of both" {
	ask 8000
	lrec "${WHY[@]}" --container web --user-stacks all >verdict.json
	check_verdict preempted "$STARVED"
	run -1 lrec why --container nothing
	[[ $output == *"${BATCH:0:12}  --container batch"*"${WEB:0:12}  --container web" ]]
}

@test "a container's CPU limit is named" {
	echo 1 >"$(cgroup_of "$BATCH")/cgroup.freeze"
	echo '20000 100000' >"$(cgroup_of "$WEB")/cpu.max"
	ask 8000 big
	run lrec "${WHY[@]}" --container "${WEB:0:12}" -o lrec.data
	echo max >"$(cgroup_of "$WEB")/cpu.max"
	echo 0 >"$(cgroup_of "$BATCH")/cgroup.freeze"
	report summary >verdict.json
	check_verdict throttled '.next_step == "raise the CPU limit of container web"'
}

# start_in_pod ID PORT: as the kubelet would, which links the log after the start.
start_in_pod() {
	local cgroup=/sys/fs/cgroup/kubepods/pod1/$1
	mkdir -p "$cgroup"
	background sh -c 'echo $$ >"$0/cgroup.procs"; exec unshare --pid --fork --kill-child taskset -c 1 "$@"' \
		"$cgroup" "$KIOSK" serve "$2"
	eventually grep -q . "$cgroup/cgroup.procs"
	eventually pgrep -f "^$KIOSK serve $2"
	touch "/var/log/containers/web-0_shop_api-$1.log"
}

@test "a pod's container is followed when it restarts under a new id" {
	local first second
	first=$(sha256sum <<<1 | cut -c-64) second=$(sha256sum <<<2 | cut -c-64)
	start_in_pod "$first" 8001
	local server=$PID
	start_recorder lrec.data --pod shop/web-0 --container api
	kill -KILL "$server"
	start_in_pod "$second" 8002
	ask 8002 big
	sleep 6
	stop_recorder
	report explain --min 50ms >verdict.json
	expect 'any(.tables.stalls[]; .is_target and (.kind | IN("request", "hang")) and .code != null and
		[.container, .pod, .inner_pid] == ["api", "shop/web-0", 1] and (.cgroup | endswith($id)))' --arg id "$second" <verdict.json
}

@test "the image gives the same verdict with the manifest's privileges, and warns of nothing" {
	ask 8000
	in_image -- "${WHY[@]}" --container web --user-stacks all -o /run/lrec/why >verdict.json 2>log
	cat log
	check_verdict preempted "$STARVED"
	[ ! -s log ]
}

@test "in the server's own pid namespace it takes the pid that is seen there" {
	ask 8000
	in_image --pid container:web -- "${WHY[@]}" -p 1 -o /run/lrec/why >verdict.json 2>log
	cat log
	check_verdict preempted '.culprit_comm == "crunch"'
	[ ! -s log ]
}

@test "the DaemonSet's recorder keeps metrics, and saves a snapshot that names the containers" {
	local arguments
	mapfile -t arguments < <(python3 "$ROOT/tests/support/manifest.py" args "$MANIFEST")
	ask 8000
	in_image -d --name daemon -- "${arguments[@]}" --overhead=none
	eventually compgen -G '/var/lib/lrec/*/summary.txt'
	grep '^lrec_' /var/lib/node-exporter/lrec.prom | grep -q stalls
	podman stop daemon
	podman logs daemon >log 2>&1
	report explain --container web /var/lib/lrec/*/ | expect '.tables.stalls[0].culprit_container == "batch"'
	# An emulated CPU is too slow to judge all events as they come.
	run -1 grep -P 'warning: (?!the triggers are .* behind)' log
	[ -z "$(ls "$TRACING/instances")" ]
}

@test "without privileges, one message names all that is missing" {
	run -1 podman run lrec why -p 1 3>&-
	[[ ${#lines[@]} == 1 && $output == *" -v /sys/kernel/tracing:/sys/kernel/tracing --cap-add SYS_ADMIN --cap-add SYS_PTRACE"* ]]
}

@test "the two static files give a verdict with lines in a root that holds nothing else" {
	mkdir -p root/{proc,sys,dev}
	cp "$STATIC"/lrec{,-analyze} root
	ask 8000
	unshare --mount sh -c 'for of_kernel in proc sys dev; do mount --rbind /$of_kernel root/$of_kernel; done
		exec chroot root /lrec "$@"' \
		sh "${WHY[@]}" --container web --user-stacks all >verdict.json
	check_verdict preempted "$STARVED"
	tar -cf packed.tar -C root lrec.data
	run -1 "$STATIC/lrec-analyze" info packed.tar
	[[ $output == *"takes libarchive"*"static"* ]]
}
