# Prometheus rules for the metrics of `lrec record --metrics-file`; see docs/always-on.md.
groups:
  - name: lrec
    rules:
      - alert: LrecNotRecording
        expr: lrec_recording == 0 or time() - lrec_update_time_seconds > 120
        for: 5m
        annotations:
          summary: "lrec has stopped on {{ $labels.instance }}"
      - alert: LrecLosingEvents
        expr: sum without (writer) (increase(lrec_writer_lost_events_total[10m])) > 0
        for: 10m
        annotations:
          summary: "lrec keeps losing events on {{ $labels.instance }}; raise -b"
      - alert: Stalls
        expr: rate(lrec_stalled_seconds_total[5m]) > 0.05
        for: 10m
        annotations:
          summary: "Threads on {{ $labels.instance }} are stalled by {{ $labels.cause }}"
      - alert: SlowRequests
        expr: histogram_quantile(0.99, rate(lrec_request_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        annotations:
          summary: "1% of the requests to {{ $labels.address }} on {{ $labels.instance }} take over 250 ms"
