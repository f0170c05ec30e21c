// SPDX-License-Identifier: GPL-2.0-only
/* gpmu: hardware performance counters for virtual machines. docs/architecture.md is the map. */
#include <linux/module.h>

#include "device.h"
#include "netlink.h"
#include "owner.h"
#include "probes.h"
#include "tier.h"
#include "watch.h"

struct workqueue_struct *gpmu_wq __ro_after_init;

static int __init gpmu_init(void)
{
	int err;

	gpmu_cpu_init();
	gpmu_watch_init();
	err = gpmu_probes_init() ?: gpmu_pmu_init();
	if (err)
		return err;
	err = gpmu_tier_init();
	if (err)
		goto exit_pmu;

	gpmu_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!gpmu_wq) {
		err = -ENOMEM;
		goto exit_pmu;
	}
	err = gpmu_owner_init();
	if (err)
		goto destroy_wq;
	err = gpmu_alert_init();
	if (err)
		goto exit_owner;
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
exit_owner:
	gpmu_owner_exit();
destroy_wq:
	destroy_workqueue(gpmu_wq);
exit_pmu:
	gpmu_pmu_exit();
	return err;
}

/* Every open file pins the module, so no set is left and every counter has been given back. */
static void __exit gpmu_exit(void)
{
	gpmu_device_exit();
	gpmu_netlink_exit();
	gpmu_probes_exit();
	gpmu_owner_exit();
	gpmu_pmu_exit();
	gpmu_alert_exit();
	gpmu_watch_exit();
	gpmu_cpu_exit();
	destroy_workqueue(gpmu_wq);
	rcu_barrier();
}

module_init(gpmu_init);
module_exit(gpmu_exit);

MODULE_DESCRIPTION("Hardware performance counters for Compute Engine VMs");
MODULE_LICENSE("GPL");
MODULE_VERSION(GPMU_VERSION);
