// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the scan timers and the NMI timer on the right CPUs, across changes of
 * the settings and CPU hotplug. The hotplug lock protects the state here: the
 * callbacks hold it for writing, and other callers hold the control lock too.
 */

#include <linux/cpu.h>
#include <linux/string.h>

#include "control/timers.h"
#include "detector/scan_timer.h"
#include "host/ipi.h"
#include "host/settings.h"
#include "host/steal_time.h"
#include "host/stock_sysctl.h"
#include "host/update.h"
#include "nmi_timer/nmi_timer.h"
#include "nmi_timer/selection.h"

static struct nmiwatch_timing applied_timing;	/* all zeroes while the timers are stopped */
static struct cpumask applied_cpus, new_cpus;
static enum cpuhp_state prepare_state, online_state;

/* The second housekeeping CPU: not the scanner, and not CPU 0, which takes external NMIs. */
static int pick_nmi_timer_cpu(void)
{
	return nmiwatch_scan_timer_pick_cpu(nmiwatch_scan_timer_pick_cpu(-1));
}

static bool update_nmi_timer(void)
{
	bool has_source = nmiwatch_selection_update(pick_nmi_timer_cpu());

	nmiwatch_nmi_timer_start(&applied_timing);
	return has_source;
}

static void update_scan_timers(const struct nmiwatch_timing *timing)
{
	if (timing->threshold_ns)
		cpumask_and(&new_cpus, nmiwatch_stock_sysctl_get_cpumask(), cpu_possible_mask);
	else
		cpumask_clear(&new_cpus);
	if (!memcmp(timing, &applied_timing, sizeof(*timing)) &&
	    cpumask_equal(&new_cpus, &applied_cpus))
		return;

	applied_timing = *timing;
	cpumask_copy(&applied_cpus, &new_cpus);
	nmiwatch_scan_timer_set_cpus(&applied_cpus);
}

/* While the timers are stopped, a source is opened only to verify that it exists. */
static bool has_any_source(void)
{
	bool has_source = nmiwatch_selection_update(cpumask_last(cpu_online_mask));

	if (!has_source)
		nmiwatch_selection_log_refusal();
	nmiwatch_selection_reset();
	return has_source;
}

/**
 * nmiwatch_timers_update() - start, restart or stop the timers
 * @timing: the timeouts; all zeroes stops the timers
 * @flags: NMIWATCH_RESELECT and NMIWATCH_REQUIRE_SOURCE
 * @retry_jiffies: set to the delay after which a failed source needs another update
 *
 * Return: -ENODEV if a source is required and none works, otherwise 0.
 */
int nmiwatch_timers_update(const struct nmiwatch_timing *timing, unsigned int flags,
			   long *retry_jiffies)
{
	/* Suspend, kexec and shutdown reset the HPET and the 8259 without notice. */
	bool needs_nmi_timer = timing->threshold_ns && !nmiwatch_settings.is_suspending &&
			       !nmiwatch_settings.is_rebooting;
	bool is_required = flags & NMIWATCH_REQUIRE_SOURCE;
	int err = 0;

	cpus_read_lock();
	if (!needs_nmi_timer || (flags & NMIWATCH_RESELECT))
		nmiwatch_selection_reset();
	update_scan_timers(timing);

	if (!needs_nmi_timer || pick_nmi_timer_cpu() < 0) {
		nmiwatch_selection_reset();
		if (is_required && !has_any_source())
			err = -ENODEV;
	} else if (update_nmi_timer() || !is_required) {
		nmiwatch_selection_log();
	} else {
		nmiwatch_selection_log_refusal();
		err = -ENODEV;
	}
	*retry_jiffies = nmiwatch_selection_get_retry_jiffies();
	cpus_read_unlock();
	return err;
}

/* Returns -EIO unless an NMI reaches every online CPU of kernel.watchdog_cpumask. */
int nmiwatch_timers_verify_ipis(void)
{
	int err;

	cpus_read_lock();
	cpumask_and(&new_cpus, nmiwatch_stock_sysctl_get_cpumask(), cpu_online_mask);
	err = nmiwatch_ipi_verify(&new_cpus);
	cpus_read_unlock();
	return err;
}

static int handle_cpu_prepare(unsigned int cpu)
{
	nmiwatch_scan_timer_cpu_prepare(cpu);
	return 0;
}

static int handle_cpu_online(unsigned int cpu)
{
	nmiwatch_steal_time_add_cpus(cpumask_of(cpu));
	nmiwatch_scan_timer_cpu_online(cpu);
	nmiwatch_update_request();
	return 0;
}

static int handle_cpu_offline(unsigned int cpu)
{
	nmiwatch_scan_timer_cpu_offline(cpu);

	/* Here and not in a worker, which could not run until this hotplug has ended. */
	if (nmiwatch_nmi_timer_cpu != cpu)
		return 0;
	if (pick_nmi_timer_cpu() >= 0)
		update_nmi_timer();
	else
		nmiwatch_nmi_timer_close();
	return 0;
}

static int handle_cpu_dead(unsigned int cpu)
{
	nmiwatch_scan_timer_cpu_dead(cpu);
	nmiwatch_update_request();
	return 0;
}

/* Without calls: each would wait for a CPU's hotplug thread, under the hotplug lock. */
int nmiwatch_timers_init(void)
{
	int state;

	nmiwatch_scan_timer_init();
	state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "nmiwatch:prepare",
					  handle_cpu_prepare, handle_cpu_dead);
	if (state < 0)
		return state;
	prepare_state = state;

	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "nmiwatch:online",
					  handle_cpu_online, handle_cpu_offline);
	if (state < 0) {
		cpuhp_remove_state_nocalls(prepare_state);
		return state;
	}
	online_state = state;

	cpus_read_lock();
	nmiwatch_steal_time_add_cpus(cpu_online_mask);
	cpus_read_unlock();
	return 0;
}

void nmiwatch_timers_exit(void)
{
	cpuhp_remove_state_nocalls(online_state);
	cpuhp_remove_state_nocalls(prepare_state);
}
