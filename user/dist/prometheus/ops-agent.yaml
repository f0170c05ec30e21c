# SPDX-License-Identifier: GPL-2.0-or-later
# Merge this into /etc/google-cloud-ops-agent/config.yaml, and restart google-cloud-ops-agent.
metrics:
  receivers:
    gpmu:
      type: prometheus
      config:
        scrape_configs:
          - job_name: gpmu
            scrape_interval: 30s # at least 10s
            static_configs:
              - targets: ["127.0.0.1:9768"]
  service:
    pipelines:
      gpmu:
        receivers: [gpmu]
