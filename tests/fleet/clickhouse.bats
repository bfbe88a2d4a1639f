#!/usr/bin/env bats
# Two real servers behind Distributed tables. They have a network namespace, so no port is taken or open.
load ../support/common
load ../support/sharing
load ../support/sql

# start_server PORT
start_server() {
	mkdir "$1"
	cat >"$1/config.xml" <<-XML
		<yandex>
		<logger><level>warning</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host><tcp_port>$1</tcp_port>
		<path>$PWD/$1/</path><mark_cache_size>5368709120</mark_cache_size>
		<users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
		<remote_servers><my-fleet>
		<shard><replica><host>127.0.0.1</host><port>9001</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>9002</port></replica></shard>
		</my-fleet></remote_servers>
		</yandex>
	XML
	(exec nsenter -n -t "$NETWORK" timeout 300 clickhouse-server --config-file "$1/config.xml" >"$1/log" 2>&1 3>&-) &
	echo $! >>servers
	for _ in {1..300}; do ! ask 'SELECT 1' --port "$1" 2>/dev/null || break; sleep 0.1; done
	lrec analyze sql --clickhouse-schema --cluster my-fleet | inside clickhouse-client --host 127.0.0.1 --port "$1" --multiquery
}

inside() {
	nsenter -n -t "$NETWORK" "$@"
}

# ask QUERY [OPTION...]
ask() {
	inside clickhouse-client --host 127.0.0.1 --query "$1" "${@:2}" </dev/null
}

fleet() {
	ask "$1" --port 9001 --database lrec
}

# upload DIR [PORT]
upload() {
	inside "$ROOT/scripts/fleet/lrec-upload" "$1" --host 127.0.0.1 --port "${2:-9001}"
}

# host NAME FIXTURE...
host() {
	mkdir "$1"
	for fixture in "${@:2}"; do cp -r "$DATA/$fixture" "$1/snapshot-$fixture"; done
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkfifo ready
	unshare -n sh -c 'ip link set lo up; echo >ready; exec sleep 300' 3>&- &
	export NETWORK=$!
	read -r <ready
	start_server 9001
	start_server 9002
}

teardown_file() {
	xargs kill "$NETWORK" <"$BATS_FILE_TMPDIR/servers"
}

teardown() {
	for port in 9001 9002; do
		for table in recordings stalls segments stacks threads; do echo "TRUNCATE TABLE lrec.${table}_local;"; done |
			inside clickhouse-client --host 127.0.0.1 --port $port --multiquery
	done
}

@test "a fleet's top culprits are SQLite's, though one host is loaded twice" {
	host a demo code
	host b format-1 timer
	host c requests
	cp -r b b-again
	upload a
	upload b 9002
	upload c
	upload a
	upload b-again
	lrec analyze export -o all.db {a,b,c}/snapshot-*
	for query in "$(manual_query 2)" 'SELECT count(*) FROM '{recordings,stalls,segments,stacks,threads}; do
		diff <(fleet "$query") <(sqlite3 -separator $'\t' all.db "$query")
	done
	[ "$(fleet "$(manual_query 2)" | wc -l)" -gt 2 ]
	for port in 9001 9002; do [ "$(ask 'SELECT count() FROM lrec.recordings_local' --port $port)" -gt 0 ]; done
}

@test "a snapshot waits for a server that is down" {
	host a demo
	run -1 upload a 9003
	[[ $output == *'kept for next time'* ]]
	upload a
	[ "$(fleet 'SELECT count() FROM recordings')" = 1 ]
}

@test "a load that broke off is completed" {
	host a format-1
	lrec analyze export --to clickhouse --tables threads -o rows a/snapshot-format-1
	head -9 rows/threads.tsv | inside clickhouse-client --host 127.0.0.1 --port 9001 --insert_distributed_sync 1 \
		--query 'INSERT INTO lrec.threads FORMAT TabSeparatedWithNames'
	upload a
	diff <(fleet 'SELECT tid FROM threads' | sort) <(tail -n +2 rows/threads.tsv | cut -f2 | sort)
}

@test "snapshots that overlap count a stall once" {
	mkdir a
	tar -C a -xf "$DATA/release-1.1.0/snapshots.tar.xz"
	upload a
	[ "$(fleet 'SELECT count() FROM recordings')" = 2 ]
	[ "$(fleet "SELECT sum(occurrences) FROM stalls WHERE comm = 'front' AND culprit_comm = 'store'")" = 2 ]
}

@test "the tables of 1.1.0 take new rows, and an upgrade makes them today's" {
	columns="SELECT table, name FROM system.columns WHERE database = 'lrec'"
	fleet "$columns" | sort -s -k1,1 >today
	for port in 9001 9002; do
		ask 'DROP DATABASE lrec' --port $port
		sed "s/Distributed(fleet/Distributed('my-fleet'/" "$DATA/release-1.1.0/clickhouse.sql" |
			inside clickhouse-client --host 127.0.0.1 --port $port --multiquery
	done
	host a demo code
	LREC_TABLES=$(lrec analyze sql --format json | jq -r '[.tables.tables[].name] | join(",")') run -0 upload a
	[[ $output == *--upgrade* ]]
	run -1 lrec analyze sql --clickhouse-schema --upgrade < <(fleet "$columns")
	for port in 9001 9002 9001; do
		ask "$columns" --port $port | lrec analyze sql --clickhouse-schema --cluster my-fleet --upgrade |
			inside clickhouse-client --host 127.0.0.1 --port $port --multiquery
	done
	fleet "$columns" | sort -s -k1,1 | diff today -
	host b timer requests
	run -0 upload b
	[ -z "$output" ]
	lrec analyze export -o all.db {a,b}/snapshot-*
	[ "$(fleet 'SELECT count() FROM stalls')" = "$(sqlite3 all.db 'SELECT count(*) FROM stalls')" ]
	[ "$(fleet 'SELECT count(), count(series_id) FROM recordings')" = $'4\t2' ]
}

@test "names and paths stay text" {
	hostile_trace
	lrec analyze export --to clickhouse --tables threads -o rows "$HOSTILE_PATH"
	for table in recordings threads; do
		inside clickhouse-client --host 127.0.0.1 --port 9001 --insert_distributed_sync 1 \
			--query "INSERT INTO lrec.$table FORMAT TabSeparatedWithNames" <rows/$table.tsv
	done
	fleet "$HOSTILE_QUERY" | is_hostile_text
}
