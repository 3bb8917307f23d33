# SPDX-License-Identifier: GPL-2.0
"""Mutations of the detector, each with the test that must fail for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Property:
    """One of selftests/logic, by the start of its name."""
    name: str


@dataclass(frozen=True)
class Case:
    """A kselftest case, and a pattern for its failure message."""
    script: str
    name: str
    complaint: str
    options: str = ""  # for selftests/vm/run


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str  # in module/
    old: str  # must occur exactly once
    new: str
    test: Property | Case


EARLY = Property("no verdict before the threshold")
LATE = Property("a report by the bound")
NO_PANIC = Property("a panic by the bound")
FALSE_PANIC = Property("no panic for a CPU")
WRONG_VERDICT = Property("the verdict names the fault")
FALSE_RECOVERY = Property("no recovery while still stuck")
INTERFERENCE = Property("no NMI and no ping")
WRONG_ROLE = Property("a lock's holder and waiters")
ROLE_TABLE = Property("roles: each CPU")
UNCLAIMED_NMI = Property("nmi_claim: our NMI is claimed")
EXCESS_CLAIM = Property("nmi_claim: a claim allows one more")
STOLEN_STALL = Property("steal time causes no headline")
STALE_REPORT = Property("a fresh sample and report")
WRONG_COUNT = Property("a stall is counted once")
WRONG_DURATION = Property("a recovery gives the true duration")
MISSED_EXPIRY = Property("comparator: an armed comparator")
OLD_EXPIRY = Property("comparator: an old expiry")
WRONG_EXTENSION = Property("comparator: a 32-bit count")
WRONG_RATE = Property("rate_limit: ")
WRONG_RETRY = Property("timing: the retry delay")
UNPROFILED = Property("a stall of warn_ms is recorded")
STOLEN_PROFILE = Property("a recorded duration excludes steal time")
OVER_BUDGET = Property("the profiler interrupts two CPUs")
WRONG_ENTRY = Property("stall_table: each stack")
WRONG_DROP = Property("stall_table: a full table")
WRONG_EVICTION = Property("stall_table: the least total")
WRONG_MAXIMUM = Property("recent_max: ")

MUTANTS = [
    Mutant("ignore-touches", "core/stall.c",
           "observed->touch_age_ns != NMIWATCH_NEVER", "false", EARLY),
    Mutant("count-pauses", "core/timing.c",
           "interval_ns > timing->pause_ns", "false", EARLY),
    Mutant("ignore-ping-delay", "core/stall.c",
           "min(stall->ping_delay_ns, elapsed_ns)", "0", EARLY),
    Mutant("ignore-hang-delay", "host/heartbeat.h",
           "unlikely(base->hang_detected)", "false", EARLY),
    Mutant("warn-immediately", "core/profile.c",
           "profile->untouched_ns < timing->warn_ns)", "false)", EARLY),

    Mutant("halt-nmi-timer", "detector/scan_timer.c",
           "nmiwatch_nmi_timer_rearm(timing->nmi_timer_delay_ns);", "nmiwatch_nmi_timer_halt();",
           LATE),
    Mutant("no-standby-takeover", "detector/scan_timer.c",
           "now_ns <= due_ns + timing->takeover_ns", "true", LATE),
    Mutant("replaced-scanner-publishes", "detector/scan_timer.c",
           "if (READ_ONCE(scanner_cpu) == smp_processor_id())", "if (true)", LATE),
    Mutant("never-preempt-lease", "detector/lease.c",
           "old && (s64)(now_ns - old) < (s64)timeout_ns", "old", LATE),
    Mutant("count-backtrace-touches", "host/touch.c",
           "!nmiwatch_ipi_is_in_short_nmi(raw_cpu_ptr(&nmiwatch_mailbox))", "true", LATE),
    Mutant("irq-storm-ends-stall", "core/stall.c",
           "(observed->due_ns != stall->due_ns ||", "(true ||", LATE),
    Mutant("skip-overdue-idle-cpus", "core/stall.h",
           "!(observed->is_watched && nmiwatch_stall_is_overdue(observed->due_ns, context))",
           "true", LATE),
    Mutant("skip-tickless-cpus", "core/stall.c",
           "return stall->silent_ns >= context->timing.silence_ns;", "return false;", LATE),
    Mutant("ignore-timer-expiry", "core/stall.c",
           "min(context->now_ns - observed->due_ns, context->elapsed_ns)", "0", LATE),
    Mutant("early-scan-of-silent-cpu", "detector/scan.c",
           "scan->has_updated_cpu = true;", "", LATE),
    Mutant("no-scan-timer-after-hotplug", "detector/scan_timer.c",
           "\tcpumask_set_cpu(cpu, &watched_cpus);\n", "", LATE),

    Mutant("no-panic-request", "detector/panic.c",
           "nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_PANIC);", "{}", NO_PANIC),
    Mutant("no-panic-on-scanner", "detector/panic.c",
           "panic_locally(scan->regs);", "{}", NO_PANIC),
    Mutant("no-veto-timeout", "core/panic_decision.c",
           "stall->peak_ns < context->timing.not_running_timeout_ns", "true", NO_PANIC),

    Mutant("panic-on-not-running", "core/stall.c",
           "is_not_running(stall, observed, context)) {",
           "is_not_running(stall, observed, context) && false) {", FALSE_PANIC),
    Mutant("no-not-running-veto", "core/panic_decision.c",
           "return stall->nmi_state == NMIWATCH_NMI_NOT_RUNNING &&", "return false &&",
           FALSE_PANIC),
    Mutant("no-pending-nmi-veto", "core/panic_decision.c",
           "context->is_guest && veto->is_nmi_pending", "false", FALSE_PANIC),
    Mutant("no-restart-on-resume", "detector/scan.c",
           "= last_scan.veto.has_cpu_resumed;", "= false;", FALSE_PANIC),
    Mutant("no-sample-on-resume", "core/stall.c",
           "return context->has_cpu_resumed && ", "return false && ", FALSE_PANIC),
    Mutant("panic-on-wrong-cpu", "detector/panic.c",
           "nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_PANIC);", "panic_locally(scan->regs);",
           FALSE_PANIC),
    Mutant("no-irq-check-before-panic", "core/panic_decision.c",
           "return irq_count == stall->irq_count;", "return true;", FALSE_PANIC),
    Mutant("no-touch-check-before-panic", "core/panic_decision.c",
           "if (is_touched)", "if (false)", FALSE_PANIC),
    Mutant("panic-outside-cpumask", "core/panic_decision.c",
           "return is_watched && (", "return (", FALSE_PANIC),
    Mutant("panic-without-arat", "core/panic_decision.c",
           "|| has_arat)", "|| true)", FALSE_PANIC),
    Mutant("ignore-hardlockup-panic", "host/policy.c",
           "nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_PANIC) && ", "", FALSE_PANIC),

    Mutant("ignore-interrupt-flag", "core/stall.c",
           "&& observed->has_irqs_enabled)", "&& false)", WRONG_VERDICT),
    Mutant("stopped-clock-by-interval-alone", "detector/scan.c",
           "max_t(s64, interval_ns, now_ns - expiry->armed_ns)", "interval_ns", EARLY),
    Mutant("keep-samples-across-ping-reply", "core/stall.c",
           "NMIWATCH_IRQ_MASKED;\n\t\tdiscard_samples(stall);", "NMIWATCH_IRQ_MASKED;",
           WRONG_VERDICT),
    Mutant("end-stall-at-verdict", "core/stall.c",
           "if (!has_recovered(", "if (!stall->verdict && !has_recovered(", FALSE_RECOVERY),
    Mutant("ping-cpus-in-user-mode", "core/stall.h",
           "return !observed->is_rcu_watching &&", "return false &&", INTERFERENCE),
    Mutant("never-rearm-nmi-timer", "detector/scan_timer.c",
           "nmiwatch_nmi_timer_rearm(timing->nmi_timer_delay_ns);", "", INTERFERENCE),

    # No panic that the stock watchdog would not cause.
    Mutant("auto-panic-at-threshold", "core/panic_decision.c",
           "would_stock_panic ? timing->stock_panic_ns", "would_stock_panic ? timing->threshold_ns",
           FALSE_PANIC),
    Mutant("auto-panic-late", "core/timing.c",
           "stock_panic_ns = 2 * threshold;", "stock_panic_ns = 2 * threshold + period / 4;",
           NO_PANIC),
    Mutant("forced-panic-at-2t", "core/panic_decision.c",
           "ALWAYS ? timing->threshold_ns", "ALWAYS ? timing->stock_panic_ns", NO_PANIC),
    Mutant("panic-with-stock-off", "host/policy.c",
           "(NMIWATCH_STOCK_PANIC) && nmiwatch_stock_is_enabled()", "(NMIWATCH_STOCK_PANIC)",
           FALSE_PANIC),
    Mutant("panic-with-writes-untracked", "host/policy.c",
           "return SHADOW_WRITES_UNTRACKED;", "return SHADOW_NONE;", FALSE_PANIC),
    Mutant("panic-enabled-after-2t", "core/stall.c",
           " || stall->stage == NMIWATCH_STAGE_EXEMPT)", ")", FALSE_PANIC),
    Mutant("no-sample-before-panic", "core/stall.c",
           "min_t(u8, stall->sample_count, 1)", "stall->sample_count", STALE_REPORT),
    Mutant("count-second-report", "detector/incident.c",
           "\t nmiwatch_monitor_is_locked_up(cpu);", "\t false;", WRONG_COUNT),

    # One CPU's event restarts no other CPU's stall time.
    Mutant("resume-restarts-stall-times", "detector/scan.c",
           "context->restart = ", "context->restart = last_scan.veto.has_cpu_resumed || ", LATE),
    Mutant("veto-timeout-restarts-blamed-time", "core/panic_decision.c",
           "was_vetoing && new->nmi_state != NMIWATCH_NMI_NOT_RUNNING",
           "was_vetoing && !is_vetoing(new, context)", NO_PANIC),
    Mutant("missed-hit-touches-all-cpus", "host/touch.c",
           "\tpoll_flag(cpu);\n",
           "\tif (view->missed_count != completed_view.missed_count)\n\t\treturn 0;\n"
           "\tpoll_flag(cpu);\n", LATE),
    Mutant("ignore-missed-hits", "host/touch.c",
           "READ_ONCE(touch_kprobe.nmissed) != completed_view.missed_count", "false", EARLY),
    Mutant("never-poll-touch-flag", "host/touch.c",
           "\tpoll_flag(cpu);\n", "", EARLY),
    Mutant("never-clear-touch-flag", "host/touch.c",
           "is_set = xchg(flag, 0);", "is_set = true;", LATE),
    Mutant("keep-backtrace-touch-flag", "host/touch.c",
           "\t\tnmiwatch_touch_clear_flag();", "\t\t{}", LATE),
    Mutant("no-flag-check-before-panic", "host/touch.c",
           "\tpoll_flag(smp_processor_id());\n", "", FALSE_PANIC),

    Mutant("unwatched-until-online-callback", "detector/scan_timer.c",
           "reset(cpu, cpumask_test_cpu(cpu, &configured_cpus))", "reset(cpu, false)", NO_PANIC),
    Mutant("stop-timer-in-offline-callback", "detector/scan_timer.c",
           "\tcpumask_clear_cpu(cpu, &watched_cpus);\n",
           "\tcpumask_clear_cpu(cpu, &watched_cpus);\n"
           "\tsmp_call_function_single(cpu, sync_local_timer, NULL, true);\n", NO_PANIC),
    Mutant("keep-scanner-after-offline", "detector/scan_timer.c",
           "if (READ_ONCE(scanner_cpu) != cpu)", "if (true)", INTERFERENCE),

    Mutant("duration-is-stall-time", "core/stall.c",
           "return ended->duration_ns +", "return ended->stalled_ns +", WRONG_DURATION),
    Mutant("duration-excludes-pauses", "core/stall.c",
           "duration_ns += context->interval_ns", "duration_ns += context->elapsed_ns",
           WRONG_DURATION),
    Mutant("duration-ends-at-scan", "core/stall.c",
           "healthy_ns <= context->interval_ns ?", "false ?", WRONG_DURATION),

    Mutant("steal-ignore-own", "core/stall.c",
           "stall->own_steal_ns += observed->steal.delta_ns;", "", STOLEN_STALL),
    Mutant("steal-ignore-own-before-suspect", "core/stall.c",
           "age_ns -= min(observed->steal.delta_ns, age_ns);", "", STOLEN_STALL),
    Mutant("steal-ignore-holder", "core/stall.c",
           "stall->holder_steal_ns += context->holder_steal_ns;", "", STOLEN_STALL),
    Mutant("steal-ignore-holder-before-suspect", "core/stall.c",
           "min(context->holder_steal_ns, age_ns),", "0,", STOLEN_STALL),
    Mutant("steal-ignore-holder-after-touch", "core/stall.c",
           "min(context->holder_steal_ns, age_ns);", "0;", STOLEN_STALL),
    Mutant("steal-ignore-own-after-touch", "core/stall.c",
           "observed->touch_age_ns, observed->steal.delta_ns", "observed->touch_age_ns, 0",
           STOLEN_STALL),
    Mutant("steal-ignore-preempted-holder", "core/stall.c",
           "&& context->is_holder_preempted", "&& false", STOLEN_STALL),
    Mutant("steal-ignore-holder-after-unlock", "host/steal_time.c",
           "clock->was_preempted_in_atomic || ", "!clock || ", STOLEN_STALL),
    Mutant("steal-no-response-while-preempted", "core/stall.c",
           "NMIWATCH_NMI_SENT && observed->steal.is_preempted", "NMIWATCH_NMI_SENT && false",
           STOLEN_STALL),
    Mutant("steal-keep-early-sample", "core/stall.c",
           "!stall->verdict && stall->sample_count > 1 &&", "false &&", STOLEN_STALL),
    Mutant("steal-keep-delayed-sample", "core/stall.c",
           "if (stall->excluded_ns && ", "if (steal_ns && ", STOLEN_STALL),
    Mutant("steal-update-without-lease", "detector/scan.c",
           "if (!nmiwatch_lease_is_held(scan->lease))\n\t\t\treturn;", "", STOLEN_STALL),
    Mutant("steal-excluded-repeatedly", "core/stall.c",
           "stall->excluded_ns += steal_ns;", "", LATE),
    Mutant("steal-excluded-for-every-cpu", "core/stall.c",
           "is_waiter(stall, observed) ? stall->holder_steal_ns : 0", "stall->holder_steal_ns",
           LATE),
    Mutant("steal-restarts-stall-time", "core/stall.c",
           "observed->steal.delta_ns < stall->not_running_ns / 2", "true", LATE),
    Mutant("steal-discard-samples-on-resume", "core/stall.c",
           "NOT_RUNNING)\n\t\tstall->verdict = NMIWATCH_NO_VERDICT;",
           "NOT_RUNNING)\n\t\tdiscard_samples(stall);", LATE),
    Mutant("steal-wait-for-running-holder", "detector/scan.c",
           "|= steal.is_preempted && !steal.delta_ns", "|= steal.is_preempted", LATE),
    Mutant("steal-silent-vcpu-not-running", "core/stall.c",
           "is_running = observed->steal.is_running_in_nmi;", "is_running = false;", WRONG_VERDICT),
    Mutant("steal-silent-vcpu-vetoes-panic", "core/stall.c",
           "observed->is_nmi_pending && !is_running;", "observed->is_nmi_pending;", NO_PANIC),
    Mutant("steal-blocked-vcpu-is-running", "host/steal_time.c",
           "(compat_get_preempt_count(cpu) & NMI_MASK)", "true", WRONG_VERDICT),

    Mutant("profile-no-marker", "host/marker.c",
           "irq_work_queue(&marker->work);", "", UNPROFILED),
    Mutant("profile-ignore-callback", "core/profile.c",
           "get_age_ns(callback_due_ns, timing->callback_age_ns, context)", "0", UNPROFILED),
    Mutant("profile-slow-standby", "core/timing.c",
           "min(timing->standby_ns, warn / 2)", "timing->standby_ns", UNPROFILED),
    Mutant("profile-count-steal-time", "core/profile.c",
           "profile->own_steal_ns += observed->steal.delta_ns;", "", STOLEN_PROFILE),
    Mutant("profile-fast-standbys", "detector/scan_timer.c",
           "if (is_in_profiling_pair(smp_processor_id(), timing))", "if (timing->warn_ns)",
           OVER_BUDGET),
    Mutant("table-keep-first-stall", "core/stall_table.c",
           " || stall->duration_ns > entry->longest.duration_ns", "", WRONG_ENTRY),
    Mutant("table-uncounted-drop", "core/stall_table.c",
           "table->dropped.count += evicted->sum.count;", "", WRONG_DROP),
    Mutant("table-evict-longest", "core/stall_table.c", "entry != longest && ", "", WRONG_EVICTION),
    Mutant("recent-max-never-expires", "core/rate_limit.c",
           " && now_ns < recent->expiry_ns", "", WRONG_MAXIMUM),

    Mutant("comparator-no-write-margin", "core/comparator.c",
           "deadline > now + NMIWATCH_COMPARATOR_MARGIN", "deadline > now", MISSED_EXPIRY),
    Mutant("comparator-margin-127", "core/comparator.h",
           "MARGIN\t128", "MARGIN\t127", MISSED_EXPIRY),
    Mutant("comparator-ignore-wrap", "core/comparator.c",
           "min_t(u64, deadline, (now | (WRAP_TICKS - 1)) + 1)", "deadline", MISSED_EXPIRY),
    Mutant("comparator-ignore-passed-wrap", "core/comparator.c",
           "expiry > now && ", "", MISSED_EXPIRY),
    Mutant("comparator-no-32bit-limit", "core/comparator.c",
           "min_t(u64, ticks, WRAP_TICKS / 2)", "ticks", MISSED_EXPIRY),
    Mutant("comparator-old-expiry-no-margin", "core/comparator.c",
           "expiry <= now + NMIWATCH_COMPARATOR_MARGIN", "expiry <= now", OLD_EXPIRY),
    Mutant("comparator-zero-expiry-fires", "core/comparator.c",
           "return expiry && ", "return ", OLD_EXPIRY),
    Mutant("comparator-no-carry", "core/comparator.c",
           "earlier_count + (u32)(count - (u32)earlier_count)", "earlier_count >> 32 << 32 | count",
           WRONG_EXTENSION),
    Mutant("rate-limit-debt", "core/rate_limit.c",
           "\t       now_ns + CAPACITY_NS);", "\t       ~0ULL);", WRONG_RATE),
    Mutant("rate-limit-unbounded-burst", "core/rate_limit.c",
           "max(limit->full_ns, now_ns)", "limit->full_ns", WRONG_RATE),
    Mutant("retry-delay-after-first-failure", "core/timing.c",
           "failure_count < 2", "failure_count < 1", WRONG_RETRY),

    Mutant("roles-no-waiter", "core/roles.c",
           "if (evidence->is_waiting_for_lock)", "if (false)", WRONG_ROLE),
    Mutant("roles-ignore-atomic-section", "core/roles.c",
           " && !evidence->same_atomic_section", "", WRONG_ROLE),
    Mutant("roles-healthy-holder", "core/roles.c",
           "if (!evidence->is_stalled && !evidence->same_atomic_section)", "if (false)",
           WRONG_ROLE),
    Mutant("roles-one-sampling-round", "detector/incident.c",
           "incident.round_count == SAMPLING_ROUNDS", "incident.round_count == 1", WRONG_ROLE),
    Mutant("roles-contention-without-verdict", "core/roles.c",
           "|= evidence->has_verdict && ", "|= ", ROLE_TABLE),
    Mutant("roles-ignore-stalled-holder", "core/roles.c",
           "!summary->has_stalled_holder", "true", ROLE_TABLE),

    Mutant("claim-ignore-latch", "core/nmi_claim.c",
           "event->ip == claim->ip", "false", UNCLAIMED_NMI),
    Mutant("claim-ignore-race", "core/nmi_claim.c",
           "has_served_request ? event->is_sending", "has_served_request ? false", UNCLAIMED_NMI),
    Mutant("claim-nmi-timer-clears-race", "core/nmi_claim.c",
           "claim->state == NMIWATCH_CLAIM_RACED;", "false;", UNCLAIMED_NMI),
    Mutant("claim-ends-while-sending", "core/nmi_claim.c",
           "state == NMIWATCH_CLAIM_RACED && event->is_sending", "false", UNCLAIMED_NMI),
    Mutant("claim-ignore-tsc-skew", "core/nmi_claim.c",
           "min(event->tsc - tsc, tsc - event->tsc)", "event->tsc - tsc", UNCLAIMED_NMI),
    Mutant("claim-never-reset", "core/nmi_claim.c",
           "\tnmiwatch_nmi_claim_reset(claim);\n", "", EXCESS_CLAIM),
    Mutant("claim-always-latched", "core/nmi_claim.c",
           "event->ip == claim->ip", "true", EXCESS_CLAIM),
    Mutant("claim-no-race-timeout", "core/nmi_claim.c",
           "is_within_ms(event, event->sent_tsc, NMIWATCH_NMI_LATCHED_MS)", "true", EXCESS_CLAIM),

    # Code that the simulator replaces with stubs.
    Mutant("never-disable-stock", "host/stock_watchdog.c",
           "READ_ONCE(must_replace) ? nmiwatch_stock_intent_override() : 0", "0",
           Case("load.sh", "disable_stock", "nmi_watchdog is '1', not '0'")),
    Mutant("never-restore-stock", "host/stock_intent.c",
           "while (is_overridden && !err &&", "while (false &&",
           Case("load.sh", "restore_stock", "0 log lines match 'Watchdog detected")),
    Mutant("never-enable-source", "nmi_timer/nmi_timer.c",
           "source->clock->set_enabled(true);", "",
           Case("lockup.sh", "every_cpu", "CPU 0 was not reported")),
    Mutant("ignore-nmi-watchdog-write", "host/stock_intent.c",
           "WRITE_ONCE(saved_nmi_watchdog, value);", "",
           Case("stock.sh", "nmi_watchdog_off_after_load", "would_panic is '1', not '0'")),
    Mutant("ignore-watchdog-off", "host/stock_intent.c",
           "WRITE_ONCE(saved_watchdog, value);", "{}",
           Case("stock.sh", "watchdog_off_after_load", "state is 'watching', not 'paused'")),
    Mutant("ignore-empty-cpumask", "host/policy.c",
           'return "kernel.watchdog_cpumask";', 'return "kernel.watchdog";',
           Case("stock.sh", "cpumask_beyond_possible", "state_reason is 'kernel.watchdog', not")),
    Mutant("no-schedulable-check", "host/stock_watchdog.c",
           "nmiwatch_schedulable_check(nmiwatch_stock_sysctl_get_cpumask()) ? 0 : -ETIMEDOUT", "0",
           Case("blocking.sh", "disable", "did not complete within|and the timeout is")),
    Mutant("nmi-timer-stays-on-offline-cpu", "control/timers.c",
           "if (nmiwatch_nmi_timer_cpu != cpu)", "if (true)",
           Case("hotplug.sh", "stall_during_offline", "kernel warning: .*nmi_timer_open")),
    Mutant("never-confirm-stock", "host/stock_watchdog.c",
           "if (cpumask_empty(&missing_cpus))", "if (true)",
           Case("restore.sh", "shadow_with_full_pmu", "stock is 'running', not 'restoring'")),
    Mutant("stop-before-stock-is-restored", "host/policy.c",
           "!is_enabled && nmiwatch_stock_get_state() != NMIWATCH_STOCK_RESTORING", "!is_enabled",
           Case("restore.sh", "disable_with_full_pmu", "was not reported")),
    Mutant("never-check-delivery", "nmi_timer/nmi_timer.c",
           "source->delivery->check ? source->delivery->check() : NULL", "NULL",
           Case("nmi_timer.sh", "lvt0_masked", "CPU 0 was not reported")),
    Mutant("never-retry-source", "nmi_timer/selection.c",
           "return time_after_eq(jiffies, status->retry_jiffies);", "return false;",
           Case("nmi_timer.sh", "comparator_disabled", "source is '.*', not 'hpet")),
    Mutant("never-claim-glitch", "nmi_timer/lint0.c",
           "claim = NMIWATCH_NMI_POSSIBLE_GLITCH;", "claim = NMIWATCH_NMI_FOREIGN;",
           Case("nmi_timer.sh", "line_glitches", "reached an NMI_UNKNOWN handler")),
    Mutant("numeric-booleans-only", "control/sysctl.c",
           "(isdigit(word[0]) && word[1])", "!isdigit(word[0]) || word[1]",
           Case("settings.sh", "booleans", "cannot load nmiwatch shadow=Y")),
    Mutant("no-timestamp-zone", "report/log.c",
           """%ptT%c\\n", number, &now, 'Z')""", """%ptTZ\\n", number, &now)""",
           Case("report.sh", "incident_record", "the record starts with")),
    Mutant("panic-status-in-shadow-mode", "host/policy.c",
           "status->state = NMIWATCH_SHADOW;",
           "status->state = NMIWATCH_SHADOW;\n\t\tstatus->panic_ns = status->timing.threshold_ns;",
           Case("status.sh", "panic_decision", "would_panic is '1', not '0'")),
    Mutant("stock-running-while-off", "host/stock_watchdog.c",
           "return NMIWATCH_STOCK_OFF;", "return NMIWATCH_STOCK_RUNNING;",
           Case("status.sh", "stock", "stock is 'running', not 'off'")),
    Mutant("never-check-fsb-message", "nmi_timer/hpet.c",
           "if ((comparator.config & HPET_TN_FSB) &&", "if (false &&",
           Case("nmi_timer.sh", "fsb_message_clobbered", "was not reported", "--machine=noremap")),
    Mutant("pmu-counts-in-guests", "nmi_timer/pmu.c",
           ".exclude_guest = 1,", "",
           Case("nmi_timer.sh", "counter_excludes_guests", "exclude_guest=0", "--machine=nofsb")),
    Mutant("pmu-expires-at-every-overflow", "nmi_timer/pmu.c",
           "|| nmiwatch_deadline_get_remaining_ns(waited_ns))", ")",
           Case("nmi_timer.sh", "far_above_nominal_clock", "scans in 2 T", "--machine=nofsb")),
    Mutant("pmu-ignore-stopped-counter", "nmi_timer/pmu.c",
           "if (count == checked_count)", "if (false)",
           Case("nmi_timer.sh", "counter_zeroed", "was not reported", "--machine=nofsb")),
    Mutant("pmu-ignore-masked-lvtpc", "nmi_timer/pmu.c",
           "if (is_interrupt_masked())", "if (is_interrupt_masked() && false)",
           Case("nmi_timer.sh", "counter_interrupt_masked", "was not reported|name the failure",
                "--machine=nofsb")),
    Mutant("duration-ignores-stopped-clock", "core/stall.c",
           "duration_ns += context->interval_ns;",
           "duration_ns += context->interval_ns - context->stopped_ns;",
           Case("report.sh", "recovered_under_jiffies", "and recovered with stuck_ms",
                "--append='clocksource=jiffies tsc=reliable'")),
    Mutant("no-first-nmi-handler", "detector/nmi_dispatch.c",
           "raw_cpu_write(nmiwatch_mailbox.is_in_handlers, true);", "",
           Case("lockup.sh", "rcu_backtraces", "CPU 3 was not reported")),
    Mutant("no-task-name-escaping", "host/comm.c",
           r"""isascii(c) && isprint(c) && c != '"' && c != '\\'""", "true",
           Case("report.sh", "odd_task_name", "the name is mangled")),
    Mutant("no-sampling-round", "detector/incident.c",
           "!incident.round_count && !is_any_cpu_waiting() &&", "!incident.round_count &&",
           Case("report.sh", "lock_holder_irqs_on", "the first stack: .* role=waiter")),

    # A detector that never reports must also fail the cases that expect no report.
    Mutant("never-report", "core/stall.c",
           "actions |= NMIWATCH_REPORT;", "{}",
           Case("quiet.sh", "ordinary", "CPU 3 was not reported")),
]
