# SPDX-License-Identifier: GPL-2.0-or-later
"""ynl-client.py SPEC COMMAND...: what the kernel's ynl makes of the family, as one JSON object.

It expects root's set to exist, and listens while COMMAND runs.
"""
import errno
import json
import os
import subprocess
import sys

sys.path.insert(0, "ynl")
from lib import NlError, YnlFamily


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except NlError as error:
        return {"error": errno.errorcode[error.error], "extack": error.nl_msg.extack}


def as_user(set_id):
    os.setuid(1000)
    family = YnlFamily(sys.argv[1], "")
    seen = {"dump": family.dump("set-get", {}), "join": "allowed"}
    seen["by_id"] = attempt(family.do, "set-get", {"id": set_id})
    try:
        YnlFamily(sys.argv[1], "").ntf_subscribe("alerts")
    except OSError as error:
        seen["join"] = errno.errorcode[error.errno]
    return seen


ynl = YnlFamily(sys.argv[1], "")
result = {"status": ynl.do("status-get", {}), "dump": ynl.dump("set-get", {})}
first = result["dump"][0]["id"]
result["by_id"] = ynl.do("set-get", {"id": first})
result["unknown_id"] = attempt(ynl.do, "set-get", {"id": first + 1000})
result["no_id"] = attempt(ynl.do, "set-get", {})
result["stray"] = [
    attempt(ynl.do, "set-get", {"id": first, "uid": 0}),
    attempt(ynl.dump, "set-get", {"uid": 0}),
    attempt(ynl.do, "status-get", {"tier": 1}),
]

# ynl subscribes only on a socket that has sent nothing.
listener = YnlFamily(sys.argv[1], "")
listener.ntf_subscribe("alerts")
subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, check=True)
listener.check_ntf()
result["heard"] = listener.async_msg_queue
result["unprivileged"] = as_user(first)
print(json.dumps(result, default=lambda v: v.decode() if isinstance(v, bytes) else sorted(v)))
