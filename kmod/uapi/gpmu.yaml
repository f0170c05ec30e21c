# SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note
---
name: gpmu
protocol: genetlink-c
uapi-header: linux/gpmu.h

doc: |
  Status, counter sets and threshold alerts of gpmu.ko. Sets are made by ioctl
  on /dev/gpmu; nothing in this family changes anything.

  Each alert goes to two audiences. Its owner gets it by unicast, on the socket
  that was handed to GPMU_IOC_CREATE, in any network namespace and without
  privilege. Observers get it from the alerts group, which needs CAP_SYS_ADMIN
  in the initial network namespace and carries no address.

definitions:
  -
    name: tier
    type: enum
    doc: The instance's PMU type. Each tier allows what those before it do.
    entries: ["off", architectural, standard, enhanced]
  -
    name: state
    type: enum
    doc: Who has the counters.
    entries:
      -
        name: idle
        doc: No set exists, and no counter is held.
      -
        name: active
        doc: The sets have their counters.
      -
        name: paused
        doc: The counters are lent out.
      -
        name: waiting
        doc: Sets wait for counters that pinned perf events hold.
  -
    name: fixed
    type: enum
    doc: Counters that count one event only.
    entries: [instructions, cycles, ref-cycles, slots]
  -
    name: info
    type: flags
    entries:
      -
        name: ref-cycles
        doc: Reference cycles count (x86).
      -
        name: tier-forced
        doc: The tier parameter is not "auto".
      -
        name: perf-unconstrained
        doc: The perf driver does not know which counters events need (x86).
  -
    name: event-flags
    type: flags
    name-prefix: gpmu-event-
    entries:
      -
        name: user
        doc: Counted in user mode.
      -
        name: kernel
        doc: Counted in kernel mode.
      -
        name: member
        doc: In one group with the event before it.
      -
        name: pinned
        doc: Its group never rotates.
      -
        name: weak
        doc: Its group is split up if it cannot fit, or crowds perf.
  -
    name: trigger
    type: enum
    doc: When a threshold raises an alert.
    entries:
      - none
      -
        name: every
        doc: At each multiple of the threshold.
      -
        name: once
        doc: When the count first reaches it.
      -
        name: above
        doc: When a window's count reaches it, unless already raised.
  -
    name: kind
    type: enum
    enum-name: gpmu-ioc-kind
    doc: What a set's targets are.
    value-start: 1
    entries: [cpus, thread, process, cgroup]

attribute-sets:
  -
    name: status
    attributes:
      -
        name: pad
        type: pad
      -
        name: platform
        type: string
        doc: The event table in use, such as "emeraldrapids".
      -
        name: flags
        type: u32
        enum: info
      -
        name: tier
        type: u32
        enum: tier
        doc: The tier that is enforced.
      -
        name: tier-found
        type: u32
        enum: tier
        doc: The tier found by counting; off until the module has seen the counters move.
      -
        name: state
        type: u32
        enum: state
      -
        name: general
        type: u32
        doc: Mask of the general counters that count.
      -
        name: fixed
        type: u32
        enum: fixed
        enum-as-flags: true
        doc: The fixed counters that count.
      -
        name: width
        type: u32
        doc: Bits in a hardware counter.
      -
        name: sets
        type: u32
        doc: How many sets exist, of all users.
      -
        name: seq
        type: u64
        doc: |
          The last sequence number used for the alerts group. A listener that
          has read less than this, and finds its socket empty, lost the rest.
      -
        name: alert-rate
        type: u32
        doc: Interrupts a second for each counter, above which crossings coalesce.
      -
        name: paused-by
        type: u32
        doc: A process that paused the module. Only for the privileged.
      -
        name: version
        type: string
        doc: The module's version.
      -
        name: held-general
        type: u32
        doc: General counters that the module holds, on the CPU that has most.
      -
        name: held-fixed
        type: u32
        enum: fixed
        enum-as-flags: true
        doc: Fixed counters that it holds on any CPU.
  -
    name: set
    attributes:
      -
        name: pad
        type: pad
      -
        name: id
        type: u64
        doc: Never reused while the module is loaded.
      -
        name: pid
        type: u32
        doc: Its creator, in the reader's pid namespace; 0 if outside it.
      -
        name: uid
        type: u32
      -
        name: comm
        type: binary
        doc: Its creator's name. Any bytes, without a NUL.
      -
        name: running
        type: flag
      -
        name: kind
        type: u32
        enum: kind
        doc: The kind of its first target; absent before it has one.
      -
        name: targets
        type: u32
        doc: How many targets it has.
      -
        name: tasks
        type: u32
        doc: How many threads it follows now.
      -
        name: cpus
        type: string
        doc: A list such as "0-3,8", for CPUs and cgroups.
      -
        name: event
        type: nest
        nested-attributes: event
        multi-attr: true
        doc: One for each event, in the set's order.
  -
    name: event
    attributes:
      -
        name: pad
        type: pad
      -
        name: config
        type: u64
        display-hint: hex
        doc: On x86 the fields of PERFEVTSEL that select an event, on Arm the event number.
      -
        name: flags
        type: u32
        enum: event-flags
      -
        name: trigger
        type: u32
        enum: trigger
        doc: This and the rest are present only with a trigger.
      -
        name: threshold
        type: u64
      -
        name: window-ns
        type: u64
        doc: Only for the trigger "above".
      -
        name: clear-below
        type: u64
        doc: Only for the trigger "above". A whole window with fewer events clears the alert.
      -
        name: name
        type: binary
        doc: The owner's label. Any bytes, without a NUL; absent if empty.
  -
    name: alert
    attributes:
      -
        name: pad
        type: pad
      -
        name: seq
        type: u64
        doc: |
          From 1. Each set has a series for its owner, and the group has one.
          A gap is the number of messages that the listener missed.
      -
        name: time-ns
        type: u64
        doc: CLOCK_MONOTONIC.
      -
        name: set
        type: u64
        doc: The set's id.
      -
        name: target
        type: u32
        doc: The number that the owner gave the target.
      -
        name: index
        type: u32
        doc: The event's place in the set.
      -
        name: event
        type: nest
        nested-attributes: event
      -
        name: count
        type: u64
        doc: This CPU's or thread's count; for the trigger "above", in the window.
      -
        name: crossings
        type: u64
        doc: How many crossings this alert stands for.
      -
        name: total
        type: u64
        doc: This CPU's or thread's crossings so far.
      -
        name: cpu
        type: u32
        doc: Absent from a thread's clear.
      -
        name: pid
        type: u32
        doc: Absent, with tid and comm, from a CPU's clear.
      -
        name: tid
        type: u32
        doc: 0, like pid, for the idle task or one outside the owner's pid namespace.
      -
        name: comm
        type: binary
        doc: The task's name. Any bytes, without a NUL.
      -
        name: cgroup
        type: u64
        doc: The task's cgroup v2 id, which is its directory's inode number.
      -
        name: ip
        type: u64
        display-hint: hex
        doc: The interrupted instruction, where it is known. Only for the owner.

operations:
  list:
    -
      name: status-get
      doc: What the PMU offers and who has it. For anyone.
      attribute-set: status
      do:
        reply:
          attributes:
            - platform
            - flags
            - tier
            - tier-found
            - state
            - general
            - fixed
            - width
            - sets
            - seq
            - alert-rate
            - paused-by
            - version
            - held-general
            - held-fixed
    -
      name: set-get
      doc: One counter set, or all of them. Unprivileged users see only their own.
      attribute-set: set
      do:
        request:
          attributes: [id]
        reply: &set-reply
          attributes: [id, pid, uid, comm, running, kind, targets, tasks, cpus, event]
      dump:
        reply: *set-reply
    -
      name: alert
      doc: A threshold was reached.
      attribute-set: alert
      mcgrp: alerts
      event:
        attributes:
          - seq
          - time-ns
          - set
          - target
          - index
          - event
          - count
          - crossings
          - total
          - cpu
          - pid
          - tid
          - comm
          - cgroup
          - ip
    -
      name: clear
      doc: An alert of the trigger "above" is over, after a quiet window or the thread's exit.
      attribute-set: alert
      mcgrp: alerts
      event:
        attributes: [seq, time-ns, set, target, index, event, count, cpu, pid, tid, comm, cgroup]
    -
      name: unload
      doc: The module is leaving. Its last message.
      attribute-set: status
      mcgrp: alerts
      event:
        attributes: [seq]

mcast-groups:
  list:
    -
      name: alerts
