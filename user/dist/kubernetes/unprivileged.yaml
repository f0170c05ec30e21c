# SPDX-License-Identifier: GPL-2.0-or-later
# A patch of the DaemonSet, for clusters without the module. The exporter then always counts through
# perf_event. Where kernel.perf_event_paranoid is above 2, put SYS_ADMIN in place of PERFMON.
#
#   kubectl -n gpmu patch daemonset gpmu-export --patch-file unprivileged.yaml
spec:
  template:
    spec:
      containers:
        - name: gpmu-export
          command: [gpmu-export]
          securityContext:
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [PERFMON]
            seccompProfile:
              type: RuntimeDefault
