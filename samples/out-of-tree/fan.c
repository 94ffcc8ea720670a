// SPDX-License-Identifier: GPL-2.0
/* A sample of an out-of-tree module: a fan's duty cycle for each percentage of its speed. */
#include <linux/module.h>
#include <linux/slab.h>

#include <fan.h>

static u8 *curve;

static u8 fan_duty(unsigned int percent)
{
	if (percent >= 100)
		return FAN_FULL_DUTY;
	return percent * FAN_FULL_DUTY / 100;
}

static int __init fan_init(void)
{
	unsigned int percent;

	curve = kmalloc(FAN_STEPS, GFP_KERNEL);
	if (!curve)
		return -ENOMEM;
	for (percent = 0; percent < FAN_STEPS; percent++)
		curve[percent] = fan_duty(percent);
	return 0;
}

static void __exit fan_exit(void)
{
	pr_info("fan: stopping from a duty of %u\n", curve[FAN_STEPS - 1]);
	kfree(curve);
}

module_init(fan_init);
module_exit(fan_exit);
MODULE_DESCRIPTION("A fan's curve");
MODULE_LICENSE("GPL");
