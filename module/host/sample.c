// SPDX-License-Identifier: GPL-2.0
/* A CPU records its own registers and stack. NMI context: no lock, symbol lookup or printing. */

#include <linux/cred.h>
#include <linux/ktime.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <asm/debugreg.h>
#include <asm/tsc.h>

#include "compat/compat.h"
#include "host/ipi.h"
#include "host/marker.h"
#include "host/sample.h"
#include "host/unwind.h"
#include "host/wait.h"
#include "host/work_info.h"

struct nmiwatch_sample __percpu *nmiwatch_samples;
static DEFINE_PER_CPU(u64, preemptible_ns);

static unsigned long read_msr(u32 msr)
{
	u64 value = 0;

	compat_read_msr_safe(msr, &value);
	return value;
}

static void record_system_registers(struct nmiwatch_system_registers *system)
{
	/* First, since a fault in any later read would change it. */
	system->cr2 = read_cr2();
	system->cr0 = read_cr0();
	system->cr3 = __read_cr3();
	system->cr4 = __read_cr4();
	system->pkru = boot_cpu_has(X86_FEATURE_OSPKE) ? rdpkru() : 0;
	system->fs_base = read_msr(MSR_FS_BASE);
	system->gs_base = read_msr(MSR_GS_BASE);
	system->kernel_gs_base = read_msr(MSR_KERNEL_GS_BASE);
	savesegment(ds, system->ds);
	savesegment(es, system->es);
	savesegment(fs, system->fs);
	savesegment(gs, system->gs);
	get_debugreg(system->dr0, 0);
	get_debugreg(system->dr1, 1);
	get_debugreg(system->dr2, 2);
	get_debugreg(system->dr3, 3);
	get_debugreg(system->dr6, 6);
	get_debugreg(system->dr7, 7);
}

static u64 get_switched_in_ns(void)
{
#ifdef CONFIG_SCHED_INFO
	u64 arrival_ns = current->sched_info.last_arrival, now_ns = ktime_get_mono_fast_ns();

	/* With an unstable TSC, the scheduler's clock stops while IRQs are off. */
	if (arrival_ns && !check_tsc_unstable())
		return now_ns - min(local_clock() - arrival_ns, now_ns);
#endif
	return 0;
}

/* The flag stays set while the host serves interrupts after a VM exit. Ours is one of them. */
static bool is_in_guest(void)
{
	return (current->flags & PF_VCPU) && hardirq_count() <= HARDIRQ_OFFSET &&
	       !in_serving_softirq();
}

static bool is_atomic_context(struct pt_regs *regs)
{
	if (user_mode(regs) || is_in_guest())
		return false;
	if (softirq_count())
		return true;
	if (is_idle_task(current))
		return false;
	return !IS_ENABLED(CONFIG_PREEMPT_COUNT) || (preempt_count() & PREEMPT_MASK);
}

/* In each scan timer. Two samples alone cannot tell a long atomic section from a short one. */
void nmiwatch_sample_record_interrupt(struct pt_regs *regs, u64 now_ns)
{
	if (regs && !is_atomic_context(regs))
		this_cpu_write(preemptible_ns, now_ns);
}

void nmiwatch_sample_take(struct pt_regs *regs)
{
	struct nmiwatch_sample *sample = this_cpu_ptr(nmiwatch_samples);
	unsigned long switches = current->nvcsw + current->nivcsw;
	bool is_atomic = is_atomic_context(regs);

	lockdep_assert_irqs_disabled();
	sample->same_ip = sample->regs.ip == regs->ip;
	sample->same_atomic_section = is_atomic && sample->is_atomic &&
				      sample->pid == current->pid && sample->switches == switches;
	sample->is_resched_pending = sample->needs_resched && need_resched();

	sample->regs = *regs;
	sample->is_atomic = is_atomic;
	sample->is_in_guest = is_in_guest();
	sample->needs_resched = need_resched();
	sample->switches = switches;
	sample->pid = current->pid;
	sample->uid = __kuid_val(current_real_cred()->euid);
	memcpy(sample->comm, current->comm, sizeof(sample->comm) - 1);
	record_system_registers(&sample->system);
	sample->preemptible_ns = max(get_switched_in_ns(), this_cpu_read(preemptible_ns));
	nmiwatch_unwind_record(sample, regs);
	nmiwatch_work_info_record(sample);
	sample->is_waiting_for_lock = nmiwatch_wait_may_be_for_lock(sample);
	nmiwatch_marker_serve_request();
}

/* The scanning CPU needs no NMI: @own_regs is what the scan interrupted. */
void nmiwatch_sample_request(int cpu, struct pt_regs *own_regs)
{
	if (cpu == smp_processor_id())
		nmiwatch_sample_take(own_regs);
	else
		nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_SAMPLE);
}

int nmiwatch_sample_init(void)
{
	nmiwatch_samples = alloc_percpu(struct nmiwatch_sample);
	if (!nmiwatch_samples)
		return -ENOMEM;
	nmiwatch_work_info_init();
	return 0;
}

void nmiwatch_sample_exit(void)
{
	nmiwatch_work_info_exit();
	free_percpu(nmiwatch_samples);
}
