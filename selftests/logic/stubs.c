// SPDX-License-Identifier: GPL-2.0
/* Stubs for the module's files that access hardware or the stock watchdog. */

#include "host/update.h"
#include "nmi_timer/nmi_timer.h"
#include "machine.h"
#include "host/ipi.h"
#include "host/marker.h"
#include "reference_model.h"
#include "detector/panic.h"
#include "detector/scan_timer.h"
#include "host/lock_reference.h"
#include "host/policy.h"
#include "host/sample.h"
#include "detector/scan.h"
#include "host/settings.h"
#include "host/steal_time.h"
#include "host/stock_intent.h"
#include "host/stock_watchdog.h"
#include "host/touch.h"
#include "host/touch_flag.h"
#include "report/log.h"

static DEFINE_PER_CPU(struct nmiwatch_sample, samples);
DEFINE_PER_CPU(struct nmiwatch_mailbox, nmiwatch_mailbox);

struct nmiwatch_sample *nmiwatch_samples = &samples;
struct nmiwatch_settings nmiwatch_settings;
int nmiwatch_nmi_timer_cpu;
u64 nmi_timer_expiry_ns;
bool hardlockup_panic;

static struct cpumask watched_cpus;
static struct nmiwatch_expiry next_expiry, pending_expiry;

int nmiwatch_stock_sysctl_read(enum nmiwatch_stock_sysctl sysctl)
{
	if (sysctl == NMIWATCH_STOCK_THRESH)
		return 10;
	return sysctl == NMIWATCH_STOCK_PANIC && hardlockup_panic;
}

const struct cpumask *nmiwatch_stock_sysctl_get_cpumask(void)
{
	return &watched_cpus;
}

bool nmiwatch_stock_intent_get_watchdog(void)
{
	return true;
}

bool nmiwatch_stock_intent_is_tracked(void)
{
	return scenario->has_kprobes;
}

enum nmiwatch_stock_state nmiwatch_stock_get_state(void)
{
	if (!scenario->is_stock_enabled)
		return NMIWATCH_STOCK_OFF;
	return scenario_is_shadow(scenario) ? NMIWATCH_STOCK_RUNNING : NMIWATCH_STOCK_REPLACED;
}

bool nmiwatch_stock_is_enabled(void)
{
	return scenario->is_stock_enabled;
}

bool nmiwatch_stock_is_stopped(void)
{
	return nmiwatch_stock_get_state() != NMIWATCH_STOCK_RUNNING;
}

u8 *nmiwatch_touch_flag_find(const u8 *code)
{
	return &touch_flag;
}

void nmiwatch_nmi_timer_check(void)
{
}

void nmiwatch_ipi_clear_request(int cpu)
{
	per_cpu(nmiwatch_mailbox.request.counter, cpu) = NMIWATCH_REQUEST_NONE;
}

void nmiwatch_update_request(void)
{
}

void nmiwatch_ipi_send_ping(int cpu)
{
	model_check_ping(&cpus[cpu]);
	cpu_send_interrupt(&cpus[cpu], &cpus[cpu].ping_ns, scenario->irq_latency_ns);
}

void nmiwatch_ipi_send_request(int cpu, enum nmiwatch_request request)
{
	if (nmiwatch_ipi_is_request_pending(cpu))
		return;
	model_check_nmi(&cpus[cpu]);
	per_cpu(nmiwatch_mailbox.request.counter, cpu) = request;
	cpu_send_interrupt(&cpus[cpu], &cpus[cpu].nmi_ns, scenario->nmi_latency_ns);
}

void nmiwatch_sample_take(struct pt_regs *regs)
{
	struct nmiwatch_sample *sample = this_cpu_ptr(&samples);
	const struct cpu *cpu = &cpus[current_cpu];

	model_record_sample(cpu);
	sample->regs = *regs;
	sample->is_waiting_for_lock = cpu_is_waiting_for_lock(cpu);
	sample->same_atomic_section = sample->is_atomic && cpu_holds_lock(cpu);
	sample->is_resched_pending = sample->same_atomic_section;
	sample->is_atomic = cpu_holds_lock(cpu);
	nmiwatch_marker_serve_request();
}

void nmiwatch_sample_record_interrupt(struct pt_regs *regs, u64 now_ns)
{
}

/* A report takes no time here. */
u64 nmiwatch_log_get_last_line_ns(void)
{
	return 0;
}

void nmiwatch_wait_identify(struct nmiwatch_wait *wait, const struct nmiwatch_sample *sample,
			    enum nmiwatch_timer_state timers)
{
	*wait = (struct nmiwatch_wait) { .stack_hash = sample->is_waiting_for_lock };
	if (sample->is_waiting_for_lock)
		wait->kind = NMIWATCH_WAITS_FOR_SPINLOCK;
}

/* The lock's address is unknown here, so the holder is found by elimination. */
u8 nmiwatch_lock_find_references(const struct nmiwatch_lock_set *locks,
				 const struct nmiwatch_sample *sample,
				 const struct nmiwatch_wait *wait)
{
	return 0;
}

bool nmiwatch_lock_is_on_outer_stack(const struct nmiwatch_sample *sample,
				     const struct nmiwatch_wait *wait)
{
	return false;
}

void nmiwatch_sample_request(int cpu, struct pt_regs *own_regs)
{
	if (cpu == current_cpu)
		nmiwatch_sample_take(own_regs);
	else
		nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_SAMPLE);
}

void nmiwatch_nmi_timer_rearm(u64 delay_ns)
{
	if (nmiwatch_nmi_timer_cpu < 0)
		return;
	next_expiry = (struct nmiwatch_expiry) { delay_ns, clock_ns, true };
	nmi_timer_expiry_ns = clock_ns + delay_ns;
}

void nmiwatch_nmi_timer_halt(void)
{
	nmi_timer_expiry_ns = NEVER;
}

void stub_expire_nmi_timer(void)
{
	struct cpu *cpu = &cpus[nmiwatch_nmi_timer_cpu];

	model_check_nmi_timer_expiry();
	nmi_timer_expiry_ns = NEVER;
	pending_expiry = next_expiry;
	cpu_send_interrupt(cpu, &cpu->nmi_ns, scenario->irq_latency_ns);
}

/* An NMI does not identify its source, so each one serves everything that is pending. */
void stub_handle_nmi(bool backtrace)
{
	struct nmiwatch_mailbox *mailbox = this_cpu_ptr(&nmiwatch_mailbox);
	struct pt_regs regs = *get_irq_regs();
	struct nmiwatch_timing timing;

	mailbox->is_in_handlers = true;
	nmiwatch_touch_save_flag();
	if (backtrace) {
		arch_touch_nmi_watchdog();
		if (mailbox->request.counter)
			model_record_touch(&cpus[current_cpu]);
	}
	if (!mailbox->request.counter)
		nmiwatch_touch_restore_flag();
	mailbox->is_in_handlers = false;

	if (mailbox->request.counter == NMIWATCH_REQUEST_SAMPLE)
		nmiwatch_sample_take(&regs);
	else if (mailbox->request.counter == NMIWATCH_REQUEST_PANIC)
		nmiwatch_panic_serve_request(&regs);
	mailbox->request.counter = NMIWATCH_REQUEST_NONE;

	if (current_cpu == nmiwatch_nmi_timer_cpu && pending_expiry.has_expired) {
		/* Another CPU may have scanned and re-armed it, between the claim and this scan. */
		struct nmiwatch_expiry expiry = pending_expiry;

		pending_expiry.has_expired = false;
		nmiwatch_policy_get_timing(&timing);
		nmiwatch_nmi_timer_rearm(nmiwatch_scan_run(&timing, &regs, &expiry));
	}
}

/* Moves it to the CPU that control/timers.c picks. */
void stub_update_nmi_timer(void)
{
	int cpu = nmiwatch_scan_timer_pick_cpu(nmiwatch_scan_timer_pick_cpu(-1));
	struct nmiwatch_timing timing;

	if (!scenario->has_nmi_timer || cpu == nmiwatch_nmi_timer_cpu)
		return;
	pending_expiry.has_expired = false;
	nmi_timer_expiry_ns = NEVER;
	nmiwatch_nmi_timer_cpu = cpu;
	nmiwatch_policy_get_timing(&timing);
	nmiwatch_nmi_timer_rearm(timing.nmi_timer_delay_ns);
}

void stub_load_module(void)
{
	nmiwatch_settings = (struct nmiwatch_settings) {
		.enabled = 1,
		.threshold_ms = scenario->threshold_ms,
		.warn_ms = scenario->warn_ms,
		.panic = scenario->panic,
		.shadow = scenario->shadow,
	};
	hardlockup_panic = scenario->hardlockup_panic;
	nmiwatch_nmi_timer_cpu = -1;
	nmi_timer_expiry_ns = NEVER;
	cpumask_clear(&watched_cpus);
	for_each_sim_cpu() {
		if (scenario_is_cpu_watched(scenario, cpu->id))
			cpumask_set_cpu(cpu->id, &watched_cpus);
	}

	current_cpu = 0;
	nmiwatch_touch_init();
	if (scenario->has_kprobes)
		nmiwatch_touch_register_kprobe();
	nmiwatch_marker_init();
	nmiwatch_scan_timer_init();
	nmiwatch_steal_time_add_cpus(cpu_online_mask);
	nmiwatch_scan_timer_set_cpus(&watched_cpus);
	stub_update_nmi_timer();
}
