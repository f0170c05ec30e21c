// SPDX-License-Identifier: GPL-2.0-only
/* /dev/gpmu: copy, validate, dispatch. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/uaccess.h>

#include "access.h"
#include "device.h"
#include "read.h"
#include "refusal.h"
#include "sync.h"
#include "tier.h"

#define DEVICE_ADD_FLAGS (GPMU_ADD_NEW_THREADS | GPMU_ADD_NEW_PROCESSES | GPMU_ADD_ON_EXEC)
#define DEVICE_MAX_CPU_WORDS 1024

struct gpmu_file {
	struct gpmu_set *set; /* set once */
	struct gpmu_pause pause;
};

/* A caller's structure may be shorter than ours or longer, as long as nothing is lost by that. */
static int device_copy_struct(void *args, size_t size, size_t min_size, const void __user *from)
{
	u32 given;
	int err;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	if (given < min_size || given > SZ_4K)
		return given < min_size ? -EINVAL : -E2BIG;
	err = copy_struct_from_user(args, size, from, given);
	*(u32 *)args = given;
	return err;
}

/* @last is the member that ended the structure when it was first released. It never changes. */
#define device_copy_args(args, last, from) \
	device_copy_struct(args, sizeof(*(args)), offsetofend(typeof(*(args)), last), from)

static int device_put_refusal(struct gpmu_ioc_refusal __user *to, struct gpmu_ioc_refusal *refusal,
			      int err)
{
	refusal->tier = gpmu_tier();
	return copy_to_user(to, refusal, sizeof(*refusal)) ? -EFAULT : err;
}

static noinline long device_info_ioctl(struct gpmu_ioc_info __user *user)
{
	struct gpmu_ioc_info info;
	int err = device_copy_args(&info, reserved, user);
	struct gpmu_claim_status ignored;

	if (err)
		return err;
	info = (struct gpmu_ioc_info){ .size = info.size };
	gpmu_claim_describe(&info, &ignored);
	return copy_to_user(user, &info, min_t(size_t, info.size, sizeof(info))) ? -EFAULT : 0;
}

static struct gpmu_set *device_create_set(struct gpmu_ioc_create *args)
{
	size_t size = args->nr_events * sizeof(struct gpmu_ioc_event);
	struct gpmu_ioc_event *specs;

	if (args->flags & ~GPMU_CREATE_ALERT_FD || !args->nr_events ||
	    memchr_inv(args->reserved, 0, sizeof(args->reserved)))
		return ERR_PTR(-EINVAL);
	if (args->nr_events > GPMU_MAX_EVENTS)
		return ERR_PTR(
			gpmu_refuse_limit(&args->refusal, GPMU_REASON_MAX_EVENTS, GPMU_MAX_EVENTS));

	specs = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!specs)
		return ERR_PTR(-ENOMEM);
	if (copy_from_user(specs, u64_to_user_ptr(args->events), size)) {
		kvfree(specs);
		return ERR_PTR(-EFAULT);
	}
	return gpmu_set_create(args, specs);
}

static noinline long device_create_ioctl(struct gpmu_file *file,
					 struct gpmu_ioc_create __user *user)
{
	struct gpmu_ioc_create args;
	int err = device_copy_args(&args, refusal, user);
	struct gpmu_set *set;

	if (err)
		return err;
	args.refusal = GPMU_NO_REFUSAL;
	set = READ_ONCE(file->set) ? ERR_PTR(-EEXIST) : device_create_set(&args);
	err = device_put_refusal(&user->refusal, &args.refusal, PTR_ERR_OR_ZERO(set));
	if (IS_ERR(set))
		return err;

	err = err ?: put_user(set->id, &user->id);
	if (!err && cmpxchg(&file->set, NULL, set))
		err = -EEXIST;
	if (err)
		gpmu_set_destroy(set);
	return err;
}

static int device_copy_cpus(struct cpumask *cpus, const struct gpmu_ioc_add *args)
{
	const u64 __user *words = u64_to_user_ptr(args->cpus);

	if (!args->nr_cpu_words) {
		cpumask_copy(cpus, cpu_present_mask);
		return 0;
	}
	for (u32 i = 0; i < args->nr_cpu_words; i++) {
		u64 word;

		if (get_user(word, &words[i]))
			return -EFAULT;
		for (; word; word &= word - 1) {
			u32 cpu = 64 * i + __ffs64(word);

			if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
				return -ENXIO;
			__cpumask_set_cpu(cpu, cpus);
		}
	}
	return cpumask_empty(cpus) ? -EINVAL : 0;
}

static bool device_add_valid(const struct gpmu_ioc_add *args)
{
	if (memchr_inv(args->reserved, 0, sizeof(args->reserved)) || args->object < 0 ||
	    args->nr_cpu_words > DEVICE_MAX_CPU_WORDS)
		return false;
	switch (args->kind) {
	case GPMU_KIND_CPUS:
		return !args->flags && !args->object;
	case GPMU_KIND_CGROUP:
		return !args->flags;
	case GPMU_KIND_THREAD:
	case GPMU_KIND_PROCESS:
		return !(args->flags & ~DEVICE_ADD_FLAGS) && !args->nr_cpu_words;
	default:
		return false;
	}
}

static noinline long device_add_ioctl(struct gpmu_set *set, unsigned long arg)
{
	struct gpmu_ioc_add __user *user = (void __user *)arg;
	struct gpmu_ioc_add args;
	int err = device_copy_args(&args, refusal, user);
	cpumask_var_t cpus;

	if (err)
		return err;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	args.refusal = GPMU_NO_REFUSAL;
	err = device_add_valid(&args) ? device_copy_cpus(cpus, &args) : -EINVAL;
	/* A failure to report success must not leave a target behind, so that comes first. */
	err = device_put_refusal(&user->refusal, &args.refusal, err);
	if (!err) {
		err = gpmu_target_add(set, &args, cpus);
		if (err)
			err = device_put_refusal(&user->refusal, &args.refusal, err);
	}
	free_cpumask_var(cpus);
	return err;
}

static long device_read_ioctl(struct gpmu_set *set, unsigned long arg)
{
	const struct gpmu_ioc_read __user *user = (void __user *)arg;
	struct gpmu_ioc_read args;
	int err = device_copy_args(&args, reserved, user);

	if (err || args.flags & ~(GPMU_READ_SUM_CPUS | GPMU_READ_VERIFY) || args.reserved)
		return err ?: -EINVAL;
	return gpmu_read(set, u64_to_user_ptr(args.rows), args.max_rows, args.flags);
}

static noinline long device_flush_ioctl(struct gpmu_set *set, unsigned long arg)
{
	struct gpmu_ioc_flush __user *user = (void __user *)arg;
	size_t size = set->events.nr * sizeof(struct gpmu_ioc_delivery);
	struct gpmu_ioc_delivery *deliveries;
	struct gpmu_ioc_flush args;
	int err = device_copy_args(&args, seq, user);

	if (err || args.flags)
		return err ?: -EINVAL;
	deliveries = kmalloc(size, GFP_KERNEL);
	if (!deliveries)
		return -ENOMEM;
	gpmu_sweep_flush(set);
	args.seq = gpmu_alert_flush(set, deliveries);
	if (put_user(args.seq, &user->seq) ||
	    (args.deliveries && copy_to_user(u64_to_user_ptr(args.deliveries), deliveries, size)))
		err = -EFAULT;
	kfree(deliveries);
	return err;
}

static long device_space_ioctl(struct gpmu_set *set, unsigned long arg)
{
	const struct gpmu_ioc_space __user *user = (void __user *)arg;
	const struct gpmu_ioc_event *spec;
	struct gpmu_ioc_space args;
	int err = device_copy_args(&args, spacing, user);

	if (err || args.event >= set->events.nr || !args.spacing || args.spacing > GPMU_MAX_SPACING)
		return err ?: -EINVAL;
	args.event = array_index_nospec(args.event, set->events.nr);
	spec = &set->events.specs[args.event];
	if (spec->trigger != GPMU_TRIGGER_EVERY || spec->threshold != 1)
		return -EINVAL;
	WRITE_ONCE(set->alerts.accounts[args.event].spacing, args.spacing);
	return 0;
}

struct device_regs {
	u32 nr;
	struct gpmu_ioc_reg reg[GPMU_MAX_REGS];
};

static void device_read_regs(void *info)
{
	struct device_regs *regs = info;

	regs->nr = gpmu_pmu_regs(regs->reg);
}

static noinline long device_regs_ioctl(const struct gpmu_ioc_regs __user *user)
{
	struct gpmu_ioc_regs args;
	long ret = device_copy_args(&args, reserved, user);
	struct device_regs *regs;

	if (ret || args.reserved)
		return ret ?: -EINVAL;
	if (!gpmu_privileged())
		return -EACCES;
	if (args.cpu >= nr_cpu_ids)
		return -ENXIO;
	regs = kzalloc(sizeof(*regs), GFP_KERNEL);
	if (!regs)
		return -ENOMEM;
	ret = smp_call_function_single(args.cpu, device_read_regs, regs, true) ?: (long)regs->nr;
	if (ret > 0 && copy_to_user(u64_to_user_ptr(args.regs), regs->reg,
				    min(regs->nr, args.max_regs) * sizeof(regs->reg[0])))
		ret = -EFAULT;
	kfree(regs);
	return ret;
}

static long device_pause_ioctl(struct gpmu_file *file, bool pause, unsigned long arg)
{
	if (arg)
		return -EINVAL;
	if (!gpmu_privileged())
		return -EACCES;
	if (pause)
		gpmu_claim_pause(&file->pause);
	else
		gpmu_claim_resume(&file->pause);
	return 0;
}

static long device_start_ioctl(struct gpmu_set *set, unsigned long arg)
{
	if (!arg)
		gpmu_set_run(set, true);
	return arg ? -EINVAL : 0;
}

static long device_stop_ioctl(struct gpmu_set *set, unsigned long arg)
{
	if (!arg)
		gpmu_set_run(set, false);
	return arg ? -EINVAL : 0;
}

/* Trying first spares a read the look at whether it should reschedule. */
static __always_inline int device_lock_set(struct gpmu_set *set)
{
	return mutex_trylock(&set->mutex) ? 0 : mutex_lock_killable(&set->mutex);
}

/* Run @ioctl on the file's set, under its mutex. */
static __always_inline long device_with_set(struct gpmu_file *file,
					    long (*ioctl)(struct gpmu_set *, unsigned long),
					    unsigned long arg)
{
	struct gpmu_set *set = READ_ONCE(file->set);
	long ret;

	if (!set)
		return -EBADFD;
	if (device_lock_set(set))
		return -EINTR;
	ret = ioctl(set, arg);
	mutex_unlock(&set->mutex);
	return ret;
}

static long device_remove_ioctl(struct gpmu_set *set, unsigned long arg)
{
	return gpmu_target_remove(set, arg);
}

static long device_look_ioctl(struct gpmu_set *set, unsigned long arg)
{
	return gpmu_sync_look(set, arg);
}

static long device_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct gpmu_file *file = filp->private_data;

	switch (cmd) {
	case GPMU_IOC_INFO:
		return device_info_ioctl((void __user *)arg);
	case GPMU_IOC_CREATE:
		return device_create_ioctl(file, (void __user *)arg);
	case GPMU_IOC_REGS:
		return device_regs_ioctl((void __user *)arg);
	case GPMU_IOC_PAUSE:
	case GPMU_IOC_RESUME:
		return device_pause_ioctl(file, cmd == GPMU_IOC_PAUSE, arg);
	case GPMU_IOC_ADD:
		return device_with_set(file, device_add_ioctl, arg);
	case GPMU_IOC_REMOVE:
		return device_with_set(file, device_remove_ioctl, arg);
	case GPMU_IOC_START:
		return device_with_set(file, device_start_ioctl, arg);
	case GPMU_IOC_STOP:
		return device_with_set(file, device_stop_ioctl, arg);
	case GPMU_IOC_READ:
		return device_with_set(file, device_read_ioctl, arg);
	case GPMU_IOC_FLUSH:
		return device_with_set(file, device_flush_ioctl, arg);
	case GPMU_IOC_SPACE:
		return device_with_set(file, device_space_ioctl, arg);
	case GPMU_IOC_LOOK:
		return device_with_set(file, device_look_ioctl, arg);
	default:
		return -ENOTTY;
	}
}

/* Cheaper than the ioctl, which has arguments to copy and longer security hooks to pass. */
static ssize_t device_read(struct file *filp, char __user *to, size_t size, loff_t *unused)
{
	struct gpmu_file *file = filp->private_data;
	struct gpmu_set *set = READ_ONCE(file->set);
	long nr_rows;

	if (!set)
		return -EBADFD;
	if (device_lock_set(set))
		return -EINTR;
	nr_rows = gpmu_read(set, to, size / set->rows.size, 0);
	mutex_unlock(&set->mutex);
	if (nr_rows < 0)
		return nr_rows;
	return nr_rows * set->rows.size <= size ? nr_rows * set->rows.size : -ENOSPC;
}

static int device_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct gpmu_file *file = filp->private_data;
	struct gpmu_set *set = READ_ONCE(file->set);

	return set ? gpmu_page_mmap(&set->mapping, vma) : -EBADFD;
}

static int device_open(struct inode *inode, struct file *filp)
{
	filp->private_data = kzalloc(sizeof(struct gpmu_file), GFP_KERNEL_ACCOUNT);
	return filp->private_data ? stream_open(inode, filp) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *filp)
{
	struct gpmu_file *file = filp->private_data;

	if (file->set)
		gpmu_set_destroy(file->set);
	if (file->pause.pid)
		gpmu_claim_resume(&file->pause);
	kfree(file);
	return 0;
}

static const struct file_operations gpmu_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.read = device_read,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
};

/* A udev rule gives it to group gpmu. */
static struct miscdevice gpmu_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &gpmu_fops,
	.mode = 0660,
};

int __init gpmu_device_init(void)
{
	return misc_register(&gpmu_device);
}

void gpmu_device_exit(void)
{
	misc_deregister(&gpmu_device);
}
