# shellcheck shell=bash disable=SC2034
# For tests of SQL, after common and sharing.

# rows QUERY INPUT...: the answer, as a JSON array.
rows() {
	lrec analyze sql --format json "$@" | jq '.tables[]'
}

# manual_query N
manual_query() {
	awk -v n="$1" '/^```/ { inside = /sql/ && ++seen == n; next } inside' "$ROOT/docs/sql.md"
}

HOSTILE_NAMES=("');DROP TABLE t" '\N' $'a\tb\\' '"`--' '<img src=x>' $'\e[2J\xff' 'Ünï 线程')
HOSTILE_PATH=$'./snapshot-\'"; \\N\t\n$(id)\xfe'
HOSTILE_QUERY="SELECT hex(comm) FROM threads WHERE tid >= 100 AND tid < 107 UNION ALL SELECT hex(path) FROM recordings"

hostile_trace() {
	planned_trace --ms 100 "${HOSTILE_NAMES[@]/#/20000:9000:}" >"$HOSTILE_PATH"
}

# What HOSTILE_QUERY gave is on stdin.
is_hostile_text() {
	diff <(sort | while read -r hex; do basenc -d --base16 <<<"$hex"; echo; done | sort) <(sort <<'TEXT'
');DROP TABLE t
\N
a\x09b\
"`--
<img src=x>
\x1b[2J\xff
Ünï 线程
./snapshot-'"; \N\x09\x0a$(id)\xfe
TEXT
	)
}
