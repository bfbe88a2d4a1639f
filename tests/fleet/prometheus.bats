#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight

@test "promtool accepts the alert rules, and they fire" {
	promtool check rules "$ROOT/scripts/fleet/alerts.yml"
	cat >test.yml <<-YAML
		rule_files: [$ROOT/scripts/fleet/alerts.yml]
		tests:
		- interval: 1m
		  input_series:
		  - {series: 'lrec_stalled_seconds_total{instance="a",cause="lock"}', values: 0+6x30}
		  - {series: 'lrec_stalled_seconds_total{instance="a",cause="irq"}', values: 0+1x30}
		  alert_rule_test:
		  - eval_time: 20m
		    alertname: Stalls
		    exp_alerts:
		    - {exp_labels: {instance: a, cause: lock}, exp_annotations: {summary: Threads on a are stalled by lock}}
	YAML
	promtool test rules test.yml
}

@test "metrics count planted stalls by cause, and have all that the rules use" {
	lrec record -q --keep 10s --metrics-file lrec.prom -- sh -c '"$0" db 300 300; "$1" "$2"' \
		"$WORKLOADS/one_stall" python3 "$ROOT/tests/support/timed_client.py" >truth
	promtool check metrics <lrec.prom
	[ "$(metric 'stalls_total{cause="preempted"}')" -ge 1 ]
	metric 'stalled_seconds_total{cause="preempted"}' | expect '. >= 0.02'
	grep -o 'lrec_[a-z_]*' "$ROOT/scripts/fleet/alerts.yml" | while read -r name; do grep -q "^${name}[{ ]" lrec.prom; done

	read -r address quick slow <truth
	[ "$(metric "request_duration_seconds_count{address=\"$address\"}")" = $((quick + slow)) ]
	[ "$(metric "request_duration_seconds_bucket{address=\"$address\",le=\"0.1\"}")" = "$quick" ]
	[ "$(grep -c '^lrec_request_duration_seconds_count' lrec.prom)" -le 21 ]
}
