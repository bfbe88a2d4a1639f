# A flight recorder on every node; see docs/containers.md. Set `image` to where you pushed it.
# Its namespace must allow privileged pods: pod-security.kubernetes.io/enforce=privileged.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lrec
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lrec
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lrec
    spec:
      # Also the way to the node's cgroups and to the names of its containers, under /proc/1/root.
      hostPID: true
      # Only so that recordings have the node's name. lrec has no network code.
      hostNetwork: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: lrec
          image: localhost/lrec
          args:
            - record
            - --output=/run/lrec/recording
            - --snapshot-dir=/var/lib/lrec
            - --metrics-file=/var/lib/node-exporter/lrec.prom
            - --profile=light
            - --overhead=1%
            - --keep=30s
            - --keep=256M
            - --trigger=wakeup>100ms
            - --trigger=sleep>2s
            - --trigger=block>1s
            - --cooldown=10min
          # With a CPU limit, its writers would lose events just when the node is busy.
          resources:
            requests:
              cpu: 50m
              memory: 512Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: true # Kubernetes insists on that with SYS_ADMIN
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, IPC_LOCK, NET_ADMIN,
                    SETUID, SETGID, KILL]
          volumeMounts:
            - {name: tracefs, mountPath: /sys/kernel/tracing}
            - {name: rolling, mountPath: /run/lrec}
            - {name: snapshots, mountPath: /var/lib/lrec}
            - {name: metrics, mountPath: /var/lib/node-exporter}
      volumes:
        - {name: tracefs, hostPath: {path: /sys/kernel/tracing, type: Directory}}
        - {name: rolling, emptyDir: {medium: Memory}}
        - {name: snapshots, hostPath: {path: /var/lib/lrec, type: DirectoryOrCreate}}
        # The folder of node_exporter's --collector.textfile.directory.
        - {name: metrics, hostPath: {path: /var/lib/node-exporter, type: DirectoryOrCreate}}
