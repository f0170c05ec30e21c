// SPDX-License-Identifier: GPL-2.0-only
/* /dev/gpmu: copy, validate, dispatch. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/uaccess.h>

#include "access.h"
#include "alert.h"
#include "device.h"
#include "owner.h"
#include "tally.h"
#include "task.h"
#include "tier.h"

#define ADD_FLAGS (GPMU_ADD_NEW_THREADS | GPMU_ADD_NEW_PROCESSES | GPMU_ADD_ON_EXEC)
#define MAX_CPU_WORDS 1024

struct gpmu_file {
	struct gpmu_set *set; /* set once */
	struct gpmu_pause pause;
};

static const struct gpmu_ioc_refusal no_refusal = { .event = -1, .cpu = -1 };

/* A structure from a later version is taken if it asks for nothing that this one lacks. */
static __always_inline int copy_args(void *args, size_t size, const void __user *from)
{
	u32 given;
	int zero;

	if (copy_from_user(args, from, size))
		return -EFAULT;
	given = *(u32 *)args;
	if (given <= size)
		return given == size ? 0 : -EINVAL;
	zero = given > SZ_4K ? 0 : check_zeroed_user(from + size, given - size);
	return zero > 0 ? 0 : zero ?: -E2BIG;
}

static int put_refusal(struct gpmu_ioc_refusal __user *to, struct gpmu_ioc_refusal *refusal,
		       int err)
{
	refusal->tier = gpmu_tier();
	return copy_to_user(to, refusal, sizeof(*refusal)) ? -EFAULT : err;
}

static long info_ioctl(struct gpmu_ioc_info __user *user)
{
	struct gpmu_ioc_info info;
	int err = copy_args(&info, sizeof(info), user);
	u32 nr_sets;

	if (err)
		return err;
	info = (struct gpmu_ioc_info){ .size = info.size };
	gpmu_owner_describe(&info, &nr_sets);
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static struct gpmu_set *create_set(struct gpmu_ioc_create *args)
{
	size_t size = args->nr_events * sizeof(struct gpmu_ioc_event);
	struct gpmu_ioc_event *specs;

	if (args->flags & ~(GPMU_CREATE_ALERT_FD | GPMU_CREATE_YIELD) || !args->nr_events ||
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

static long create_ioctl(struct gpmu_file *file, struct gpmu_ioc_create __user *user)
{
	struct gpmu_ioc_create args;
	int err = copy_args(&args, sizeof(args), user);
	struct gpmu_set *set;

	if (err)
		return err;
	args.refusal = no_refusal;
	set = READ_ONCE(file->set) ? ERR_PTR(-EEXIST) : create_set(&args);
	err = put_refusal(&user->refusal, &args.refusal, PTR_ERR_OR_ZERO(set));
	if (IS_ERR(set))
		return err;

	err = err ?: put_user(set->id, &user->id);
	if (!err && cmpxchg(&file->set, NULL, set))
		err = -EEXIST;
	if (err)
		gpmu_set_destroy(set);
	return err;
}

static int copy_cpus(struct cpumask *cpus, const struct gpmu_ioc_add *args)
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

static bool add_valid(const struct gpmu_ioc_add *args)
{
	if (memchr_inv(args->reserved, 0, sizeof(args->reserved)) || args->object < 0 ||
	    args->nr_cpu_words > MAX_CPU_WORDS)
		return false;
	switch (args->kind) {
	case GPMU_KIND_CPUS:
		return !args->flags && !args->object;
	case GPMU_KIND_CGROUP:
		return !args->flags;
	case GPMU_KIND_THREAD:
	case GPMU_KIND_PROCESS:
		return !(args->flags & ~ADD_FLAGS) && !args->nr_cpu_words;
	default:
		return false;
	}
}

static long add_ioctl(struct gpmu_set *set, struct gpmu_ioc_add __user *user)
{
	struct gpmu_ioc_add args;
	int err = copy_args(&args, sizeof(args), user);
	cpumask_var_t cpus;

	if (err)
		return err;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	args.refusal = no_refusal;
	err = add_valid(&args) ? copy_cpus(cpus, &args) : -EINVAL;
	/* A failure to report success must not leave a target behind, so that comes first. */
	err = put_refusal(&user->refusal, &args.refusal, err);
	if (!err) {
		err = gpmu_target_add(set, &args, cpus);
		if (err)
			err = put_refusal(&user->refusal, &args.refusal, err);
	}
	free_cpumask_var(cpus);
	return err;
}

static long read_ioctl(struct gpmu_set *set, const struct gpmu_ioc_read __user *user)
{
	struct gpmu_ioc_read args;
	int err = copy_args(&args, sizeof(args), user);

	if (err || args.flags & ~(GPMU_READ_SUM_CPUS | GPMU_READ_VERIFY) || args.reserved)
		return err ?: -EINVAL;
	return gpmu_read(set, u64_to_user_ptr(args.rows), args.max_rows, args.flags);
}

static long flush_ioctl(struct gpmu_set *set, struct gpmu_ioc_flush __user *user)
{
	size_t size = set->nr_events * sizeof(struct gpmu_ioc_delivery);
	struct gpmu_ioc_delivery *deliveries;
	struct gpmu_ioc_flush args;
	int err = copy_args(&args, sizeof(args), user);

	if (err || args.flags)
		return err ?: -EINVAL;
	deliveries = kmalloc(size, GFP_KERNEL);
	if (!deliveries)
		return -ENOMEM;
	/* A thread's exit clears its alerts when its tally is reaped. */
	gpmu_task_collect(set);
	args.seq = gpmu_alert_flush(set, deliveries);
	if (put_user(args.seq, &user->seq) ||
	    (args.deliveries && copy_to_user(u64_to_user_ptr(args.deliveries), deliveries, size)))
		err = -EFAULT;
	kfree(deliveries);
	return err;
}

struct regs {
	u32 nr;
	struct gpmu_ioc_reg reg[GPMU_MAX_REGS];
};

static void read_regs(void *info)
{
	struct regs *regs = info;

	regs->nr = gpmu_pmu_regs(regs->reg);
}

static long regs_ioctl(const struct gpmu_ioc_regs __user *user)
{
	struct gpmu_ioc_regs args;
	long ret = copy_args(&args, sizeof(args), user);
	struct regs *regs;

	if (ret || args.reserved)
		return ret ?: -EINVAL;
	if (!gpmu_privileged())
		return -EACCES;
	if (args.cpu >= nr_cpu_ids)
		return -ENXIO;
	regs = kzalloc(sizeof(*regs), GFP_KERNEL);
	if (!regs)
		return -ENOMEM;
	ret = smp_call_function_single(args.cpu, read_regs, regs, true) ?: (long)regs->nr;
	if (ret > 0 && copy_to_user(u64_to_user_ptr(args.regs), regs->reg,
				    min(regs->nr, args.max_regs) * sizeof(regs->reg[0])))
		ret = -EFAULT;
	kfree(regs);
	return ret;
}

static noinline long file_ioctl(struct gpmu_file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case GPMU_IOC_INFO:
		return info_ioctl((void __user *)arg);
	case GPMU_IOC_CREATE:
		return create_ioctl(file, (void __user *)arg);
	case GPMU_IOC_REGS:
		return regs_ioctl((void __user *)arg);
	case GPMU_IOC_PAUSE:
		if (arg || !gpmu_privileged())
			return arg ? -EINVAL : -EACCES;
		gpmu_owner_pause(&file->pause);
		return 0;
	case GPMU_IOC_RESUME:
		if (arg || !gpmu_privileged())
			return arg ? -EINVAL : -EACCES;
		gpmu_owner_resume(&file->pause);
		return 0;
	default:
		return -ENOTTY;
	}
}

static long set_ioctl(struct gpmu_set *set, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case GPMU_IOC_START:
	case GPMU_IOC_STOP:
		if (arg)
			return -EINVAL;
		gpmu_set_run(set, cmd == GPMU_IOC_START);
		return 0;
	case GPMU_IOC_READ:
		return read_ioctl(set, (void __user *)arg);
	case GPMU_IOC_ADD:
		return add_ioctl(set, (void __user *)arg);
	case GPMU_IOC_REMOVE:
		return gpmu_target_remove(set, arg);
	default:
		return flush_ioctl(set, (void __user *)arg);
	}
}

static long gpmu_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct gpmu_file *file = filp->private_data;
	struct gpmu_set *set = READ_ONCE(file->set);
	long ret;

	if (cmd < GPMU_IOC_ADD || cmd > GPMU_IOC_FLUSH)
		return file_ioctl(file, cmd, arg);
	if (!set)
		return -EBADFD;
	if (mutex_lock_killable(&set->mutex))
		return -EINTR;
	ret = set_ioctl(set, cmd, arg);
	mutex_unlock(&set->mutex);
	return ret;
}

/* Cheaper than the ioctl, which has arguments to copy and longer security hooks to pass. */
static ssize_t gpmu_read_file(struct file *filp, char __user *to, size_t size, loff_t *unused)
{
	struct gpmu_file *file = filp->private_data;
	struct gpmu_set *set = READ_ONCE(file->set);
	long nr_rows;

	if (!set)
		return -EBADFD;
	if (mutex_lock_killable(&set->mutex))
		return -EINTR;
	nr_rows = gpmu_read(set, to, size / set->row_size, 0);
	mutex_unlock(&set->mutex);
	if (nr_rows < 0)
		return nr_rows;
	return nr_rows * set->row_size <= size ? nr_rows * set->row_size : -ENOSPC;
}

static int gpmu_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct gpmu_file *file = filp->private_data;
	struct gpmu_set *set = READ_ONCE(file->set);

	return set ? gpmu_page_mmap(set, vma) : -EBADFD;
}

static int gpmu_open(struct inode *inode, struct file *filp)
{
	filp->private_data = kzalloc(sizeof(struct gpmu_file), GFP_KERNEL_ACCOUNT);
	return filp->private_data ? stream_open(inode, filp) : -ENOMEM;
}

static int gpmu_release(struct inode *inode, struct file *filp)
{
	struct gpmu_file *file = filp->private_data;

	if (file->set)
		gpmu_set_destroy(file->set);
	if (file->pause.pid)
		gpmu_owner_resume(&file->pause);
	kfree(file);
	return 0;
}

static const struct file_operations gpmu_fops = {
	.owner = THIS_MODULE,
	.open = gpmu_open,
	.release = gpmu_release,
	.read = gpmu_read_file,
	.unlocked_ioctl = gpmu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = gpmu_mmap,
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
