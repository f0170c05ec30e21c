# Made up, in the layout of `gcloud compute instances export`.
canIpForward: false
description: 'Café: résumé — 日本語'
disks:
- autoDelete: true
  boot: true
  diskSizeGb: '10'
  source: https://www.googleapis.com/compute/v1/projects/example/zones/us-central1-a/disks/node-1
id: '1234567890123456789'
labels:
  debug: 'no'
  version: '010'
machineType: https://www.googleapis.com/compute/v1/projects/example/zones/us-central1-a/machineTypes/c4-standard-8
metadata:
  items:
  - key: startup-script
    value: |
      cat <<END
      advancedMachineFeatures:
        performanceMonitoringUnit: ENHANCED
      END
name: node-1
tags: {}
