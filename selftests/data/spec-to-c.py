# SPDX-License-Identifier: GPL-2.0-or-later
"""spec-to-c.py KERNEL SPEC: check the spec against its schema, and print its numbers as C
macros.
"""
import sys

sys.path.insert(0, f"{sys.argv[1]}/tools/net/ynl")
from lib import SpecFamily


def same(name, value):
    print(f"SAME({name.upper().replace('-', '_')}, {value})")


spec = SpecFamily(sys.argv[2], f"{sys.argv[1]}/Documentation/netlink/genetlink-c.yaml")
for name, enum in spec.consts.items():
    for entry in enum.entries.values():
        same(enum.get("name-prefix", f"gpmu-{name}-") + entry.name, entry.user_value())
for name, attributes in spec.attr_sets.items():
    for attribute in attributes.attrs.values():
        same(f"gpmu-a-{name}-{attribute.name}", attribute.value)
    same(f"gpmu-a-{name}-max", len(attributes.attrs))
for name, message in spec.msgs.items():
    same(f"gpmu-cmd-{name}", message.value)
