// SPDX-License-Identifier: GPL-2.0-only
/* gpmu: hardware performance counters for virtual machines. docs/architecture.md is the map. */
#include <linux/module.h>

#include "device.h"
#include "lease.h"
#include "netlink.h"
#include "section.h"
#include "set.h"
#include "tier.h"
#include "tracepoints.h"

struct workqueue_struct *gpmu_wq __ro_after_init;

static int __init gpmu_init(void)
{
	int err = gpmu_tracepoints_init()  ?:
			  gpmu_pmu_init()  ?:
			  gpmu_tier_init() ?:
					     gpmu_lease_init();

	if (err)
		return err;
	gpmu_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!gpmu_wq) {
		err = -ENOMEM;
		goto exit_lease;
	}
	err = gpmu_cpu_init();
	if (err)
		goto destroy_wq;
	gpmu_section_init();
	err = gpmu_claim_init();
	if (err)
		goto exit_cpu;
	err = gpmu_alert_init();
	if (err)
		goto exit_claim;
	err = gpmu_netlink_init();
	if (err)
		goto exit_alert;
	err = gpmu_device_init();
	if (err)
		goto exit_netlink;
	return 0;

exit_netlink:
	gpmu_netlink_exit();
exit_alert:
	gpmu_alert_exit();
exit_claim:
	gpmu_claim_exit();
exit_cpu:
	gpmu_section_exit();
	gpmu_cpu_exit();
destroy_wq:
	destroy_workqueue(gpmu_wq);
exit_lease:
	gpmu_lease_exit();
	return err;
}

/* Every open file pins the module, so no set is left and every counter has been given back. */
static void __exit gpmu_exit(void)
{
	gpmu_device_exit();
	gpmu_netlink_exit();
	gpmu_tracepoints_exit();
	gpmu_claim_exit();
	gpmu_alert_exit();
	gpmu_section_exit();
	gpmu_cpu_exit();
	destroy_workqueue(gpmu_wq);
	gpmu_lease_exit();
	rcu_barrier();
}

module_init(gpmu_init);
module_exit(gpmu_exit);

MODULE_DESCRIPTION("Hardware performance counters for Compute Engine VMs");
MODULE_LICENSE("GPL");
MODULE_VERSION(GPMU_VERSION);
