# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-export on every node, with a series for each container. Put your own image in place of
# registry.invalid/gpmu.
apiVersion: v1
kind: Namespace
metadata:
  name: gpmu
  labels:
    # The other Pod Security levels allow neither a host's directory nor CAP_PERFMON.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpmu-export
  namespace: gpmu
  labels:
    app.kubernetes.io/name: gpmu-export
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpmu-export
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpmu-export
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # GKE taints its Arm and GPU nodes.
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: gpmu-export
          image: registry.invalid/gpmu
          command: [confine, gpmu-export]
          args: [--containers, "--listen=0.0.0.0:9768"]
          securityContext:
            # Kubernetes lets no other container open /dev/gpmu. `confine` gives up root and all
            # capabilities but one before the exporter starts. See also unprivileged.yaml.
            privileged: true
            readOnlyRootFilesystem: true
          ports:
            - name: metrics
              containerPort: 9768
          # Not /metrics, which would end the span that the next scrape's metrics cover.
          readinessProbe:
            httpGet:
              path: /
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          volumeMounts:
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            # Only the links' names are read. The logs that they lead to are not mounted.
            - name: names
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: names
          hostPath:
            path: /var/log/containers
            type: Directory
