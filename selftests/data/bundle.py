# SPDX-License-Identifier: GPL-2.0-or-later
"""bundle.py MANIFEST [PATCH]: the config.json that containerd would give runc for the DaemonSet."""
import json
import sys

import yaml

EVERY = """CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
    LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE
    SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME
    SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
    WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE""".split()


def pod_in(path):
    with open(path) as file:
        return list(yaml.safe_load_all(file))[-1]["spec"]["template"]["spec"]


pod = pod_in(sys.argv[1])
(container,) = pod["containers"]
for patch in sys.argv[2:]:
    container.update(*pod_in(patch)["containers"])
security = container["securityContext"]
privileged = security["privileged"]
assert privileged or security["capabilities"]["drop"] == ["ALL"]
capabilities = ["CAP_" + c for c in (EVERY if privileged else security["capabilities"]["add"])]
volumes = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
namespaces = ["pid", "ipc", "uts", "mount", "network"] + ([] if privileged else ["cgroup"])

json.dump({
    "ociVersion": "1.0.2",
    "process": {
        "args": container["command"] + container["args"],
        "env": ["PATH=/usr/bin"],
        "cwd": "/",
        "user": {"uid": 0, "gid": 0},
        "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], capabilities),
        "noNewPrivileges": not security.get("allowPrivilegeEscalation", True),
    },
    "root": {"path": "/tmp/image", "readonly": security["readOnlyRootFilesystem"]},
    "mounts": [
        {"destination": "/proc", "type": "proc", "source": "proc"},
        {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
        {"destination": "/sys", "type": "sysfs", "source": "sysfs",
         "options": ["rw" if privileged else "ro"]},
    ] + [
        {"destination": mount["mountPath"], "type": "bind", "source": volumes[mount["name"]],
         "options": ["rbind", "rprivate", "ro" if mount["readOnly"] else "rw"]}
        for mount in container["volumeMounts"]
    ],
    "linux": {
        "cgroupsPath": "@CGROUP@",
        "devices": "@DEVICES@",
        "namespaces": [{"type": name} for name in namespaces],
        "resources": {"devices": [{"allow": privileged, "access": "rwm"}]},
    },
}, sys.stdout)
