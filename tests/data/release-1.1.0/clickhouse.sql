CREATE DATABASE IF NOT EXISTS lrec;
CREATE TABLE IF NOT EXISTS lrec.recordings_local (
    recording_id Int64,
    `path` Nullable(String),
    `format` Nullable(String),
    `host` Nullable(String),
    `kernel` Nullable(String),
    `cpus` Nullable(Int64),
    `events` Nullable(Int64),
    `lost_events` Nullable(Int64),
    `complete` Nullable(Int64),
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `wall_offset_ns` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.recordings AS lrec.recordings_local
ENGINE = Distributed(fleet, lrec, recordings_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.stalls_local (
    recording_id Int64,
    `rank` Nullable(Int64),
    `tid` Nullable(Int64),
    `comm` Nullable(String),
    `start_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `occurrences` Nullable(Int64),
    `cause` Nullable(String),
    `culprit_tid` Nullable(Int64),
    `culprit_comm` Nullable(String),
    `out_of` Nullable(Int64),
    `total_ns` Nullable(Int64),
    `first_ns` Nullable(Int64),
    `verdict` Nullable(String),
    `evidence` Nullable(String),
    `next_step` Nullable(String),
    `is_target` Nullable(Int64),
    `pid` Nullable(Int64),
    `culprit_pid` Nullable(Int64),
    `kind` Nullable(String),
    `confidence` Nullable(String),
    `resource` Nullable(String),
    `cgroup` Nullable(String),
    `culprit_cgroup` Nullable(String),
    `who` Nullable(String),
    `code` Nullable(String),
    `spans` Nullable(String),
    `fingerprint` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.stalls AS lrec.stalls_local
ENGINE = Distributed(fleet, lrec, stalls_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.segments_local (
    recording_id Int64,
    `rank` Nullable(Int64),
    `tid` Nullable(Int64),
    `comm` Nullable(String),
    `state` Nullable(String),
    `start_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `detail` Nullable(String),
    `cpu` Nullable(Int64),
    `spans` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.segments AS lrec.segments_local
ENGINE = Distributed(fleet, lrec, segments_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.stacks_local (
    recording_id Int64,
    `rank` Nullable(Int64),
    `role` Nullable(String),
    `tid` Nullable(Int64),
    `depth` Nullable(Int64),
    `function` Nullable(String),
    `file` Nullable(String),
    `line` Nullable(Int64),
    `module` Nullable(String),
    `offset` Nullable(String),
    `is_own` Nullable(Int64),
    `samples` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.stacks AS lrec.stacks_local
ENGINE = Distributed(fleet, lrec, stacks_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.threads_local (
    recording_id Int64,
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `prio` Nullable(Int64),
    `usage` Nullable(Float64),
    `running_ns` Nullable(Int64),
    `runnable_ns` Nullable(Int64),
    `sleeping_ns` Nullable(Int64),
    `blocked_ns` Nullable(Int64),
    `unknown_ns` Nullable(Int64),
    `runs` Nullable(Int64),
    `preemptions` Nullable(Int64),
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.threads AS lrec.threads_local
ENGINE = Distributed(fleet, lrec, threads_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.cpus_local (
    recording_id Int64,
    `cpu` Nullable(Int64),
    `usage` Nullable(Float64),
    `busy_ns` Nullable(Int64),
    `idle_ns` Nullable(Int64),
    `unknown_ns` Nullable(Int64),
    `irq_ns` Nullable(Int64),
    `softirq_ns` Nullable(Int64),
    `switches` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.cpus AS lrec.cpus_local
ENGINE = Distributed(fleet, lrec, cpus_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.states_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `state` Nullable(String),
    `cpu` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.states AS lrec.states_local
ENGINE = Distributed(fleet, lrec, states_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.wakeups_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `prio` Nullable(Int64),
    `cpu` Nullable(Int64),
    `woken_by` Nullable(String),
    `waker_tid` Nullable(Int64),
    `waker_comm` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.wakeups AS lrec.wakeups_local
ENGINE = Distributed(fleet, lrec, wakeups_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.timers_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `irq_delay_ns` Nullable(Int64),
    `handler_ns` Nullable(Int64),
    `thread_delay_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `cpu` Nullable(Int64),
    `prio` Nullable(Int64),
    `slack_ns` Nullable(Int64),
    `timer_cpu` Nullable(Int64),
    `end_ns` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.timers AS lrec.timers_local
ENGINE = Distributed(fleet, lrec, timers_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.sleeps_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `state` Nullable(String),
    `reason` Nullable(String),
    `class` Nullable(String),
    `code` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.sleeps AS lrec.sleeps_local
ENGINE = Distributed(fleet, lrec, sleeps_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.calls_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `cpu` Nullable(Int64),
    `syscall` Nullable(String),
    `result` Nullable(Int64),
    `error` Nullable(String),
    `fd` Nullable(Int64),
    `path` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.calls AS lrec.calls_local
ENGINE = Distributed(fleet, lrec, calls_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.requests_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `pid` Nullable(Int64),
    `tid` Nullable(Int64),
    `comm` Nullable(String),
    `direction` Nullable(String),
    `local` Nullable(String),
    `peer` Nullable(String),
    `end_ns` Nullable(Int64)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.requests AS lrec.requests_local
ENGINE = Distributed(fleet, lrec, requests_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.block_requests_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `queue_ns` Nullable(Int64),
    `on_device_ns` Nullable(Int64),
    `device` Nullable(String),
    `operation` Nullable(String),
    `sector` Nullable(Int64),
    `bytes` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `submitter_tid` Nullable(Int64),
    `submitter_comm` Nullable(String),
    `merges` Nullable(Int64),
    `requeues` Nullable(Int64),
    `partial_completions` Nullable(Int64),
    `error` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.block_requests AS lrec.block_requests_local
ENGINE = Distributed(fleet, lrec, block_requests_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.irqs_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `cpu` Nullable(Int64),
    `kind` Nullable(String),
    `number` Nullable(Int64),
    `name` Nullable(String),
    `raise_latency_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.irqs AS lrec.irqs_local
ENGINE = Distributed(fleet, lrec, irqs_local, intHash64(recording_id));
CREATE TABLE IF NOT EXISTS lrec.spans_local (
    recording_id Int64,
    `start_ns` Nullable(Int64),
    `end_ns` Nullable(Int64),
    `duration_ns` Nullable(Int64),
    `execution_ns` Nullable(Int64),
    `running_ns` Nullable(Int64),
    `runnable_ns` Nullable(Int64),
    `asleep_ns` Nullable(Int64),
    `tid` Nullable(Int64),
    `pid` Nullable(Int64),
    `comm` Nullable(String),
    `start_tid` Nullable(Int64),
    `cpu` Nullable(Int64),
    `name` Nullable(String)
) ENGINE = MergeTree ORDER BY recording_id;
CREATE TABLE IF NOT EXISTS lrec.spans AS lrec.spans_local
ENGINE = Distributed(fleet, lrec, spans_local, intHash64(recording_id));
