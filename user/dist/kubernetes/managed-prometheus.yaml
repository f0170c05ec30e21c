# SPDX-License-Identifier: GPL-2.0-or-later
# Has Google Cloud Managed Service for Prometheus scrape the DaemonSet.
apiVersion: monitoring.googleapis.com/v1
kind: ClusterPodMonitoring
metadata:
  name: gpmu-export
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpmu-export
  endpoints:
    - port: metrics
      interval: 30s
  # By default the exporter's own namespace, pod and container would displace those that it reports.
  targetLabels:
    metadata: [node]
