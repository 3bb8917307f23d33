// SPDX-License-Identifier: GPL-2.0
/*
 * core/nmi_claim.c against a model of NMI delivery to one CPU. An NMI that
 * arrives during a handler is latched, and latched NMIs merge into one. Any NMI
 * serves a request that is set, and an NMI timer that has expired.
 */

#include "core/nmi_claim.h"
#include "unit.h"

#define NONE			UINT64_MAX
#define MAX_FOREIGN_NMIS	6

/* The documented timeouts. */
#define IN_FLIGHT_NS		NSEC_PER_MSEC
#define LATCHED_NS		(100 * NSEC_PER_MSEC)

/* The model's assumptions. The last three add up to less than LATCHED_NS. */
#define MAX_FLIGHT_NS		(IN_FLIGHT_NS - NSEC_PER_USEC)
#define MAX_HANDLER_NS		(4 * NSEC_PER_MSEC)
#define MAX_DESCHEDULED_NS	(90 * NSEC_PER_MSEC)
#define MAX_TSC_SKEW_NS		(4 * NSEC_PER_MSEC)

enum { REQUEST, NMI_TIMER, OWN_SOURCE_COUNT };

struct own_nmi {
	u64 ready_ns;		/* an NMI can serve it from this time; NONE once one has */
	u64 arrival_ns;		/* NONE once it is delivered */
	bool is_allowance_used;	/* by another NMI, while this one was in flight */
};

static struct {
	struct own_nmi own[OWN_SOURCE_COUNT];
	u64 foreign_ns[MAX_FOREIGN_NMIS];
	u64 sending_start_ns, sending_end_ns;
	u64 tsc_base, tsc_skew_ns;
	u32 cycles_per_ms;
	u64 handler_end_ns;
	unsigned long ip;
	struct nmiwatch_nmi_claim claim;

	/* The last NMI that served something. */
	u64 served_ns;
	unsigned long served_ip;
	bool has_allowance;
	bool has_raced;
} model;

static bool is_checking_own;

static u64 get_tsc(u64 time_ns)
{
	return model.tsc_base + mul_u64_u32_div(time_ns, model.cycles_per_ms, NSEC_PER_MSEC);
}

static struct own_nmi generate_own_nmi(u64 ready_ns, u64 send_ns)
{
	return (struct own_nmi) { ready_ns, send_ns + random_log_uniform(MAX_FLIGHT_NS) };
}

/* One request, sometimes an expiry of the NMI timer, and foreign NMIs close to either. */
static void generate_round(void)
{
	u64 start_ns = model.handler_end_ns + 1 + random_log_uniform(2 * LATCHED_NS);
	/* The sending vCPU may be descheduled for any time. */
	u64 send_ns = start_ns + random_log_uniform(random_choose(NSEC_PER_USEC, NSEC_PER_SEC));
	u64 expiry_ns = random_choose(start_ns, send_ns) + random_log_uniform(2 * LATCHED_NS);

	model.sending_start_ns = start_ns;
	model.sending_end_ns = send_ns + random_log_uniform(NSEC_PER_USEC);
	model.own[REQUEST] = generate_own_nmi(start_ns, send_ns);
	model.own[NMI_TIMER] = random_one_in(2) ? generate_own_nmi(expiry_ns, expiry_ns) :
						  (struct own_nmi) { NONE, NONE };
	for (int i = 0; i < MAX_FOREIGN_NMIS; i++) {
		u64 delay_ns = random_log_uniform(random_choose(IN_FLIGHT_NS, 4 * LATCHED_NS));

		model.foreign_ns[i] = random_choose(start_ns, send_ns, expiry_ns) + delay_ns;
		if (random_one_in(2))
			model.foreign_ns[i] = NONE;
	}
}

static u64 get_next_arrival_ns(void)
{
	u64 next_ns = min(model.own[REQUEST].arrival_ns, model.own[NMI_TIMER].arrival_ns);

	for (int i = 0; i < MAX_FOREIGN_NMIS; i++)
		next_ns = min(next_ns, model.foreign_ns[i]);
	return next_ns;
}

/* Clears *@time_ns and returns true if it is not after @now_ns. */
static bool consume_if_due(u64 *time_ns, u64 now_ns)
{
	if (*time_ns > now_ns)
		return false;
	*time_ns = NONE;
	return true;
}

static bool is_within_timeout(const struct nmiwatch_nmi_event *event, u64 now_ns)
{
	u64 timeout_ns = event->ip == model.served_ip ? LATCHED_NS : IN_FLIGHT_NS;

	return now_ns <= model.served_ns + timeout_ns ||
	       (model.has_raced && now_ns <= model.sending_end_ns + LATCHED_NS + MAX_TSC_SKEW_NS);
}

/* An NMI with nothing to serve. @must_claim: it includes one of ours. */
static void check_back_to_back(const struct nmiwatch_nmi_event *event, u64 now_ns, bool must_claim)
{
	bool is_claimed = nmiwatch_nmi_claim_back_to_back(&model.claim, event);
	double delay_ms = (now_ns - model.served_ns) / 1e6;

	if (is_checking_own && must_claim)
		unit_expect(is_claimed, "own NMI unclaimed, %.3f ms after a claim", delay_ms);

	/* While the sender is still sending, any NMI may be its own. */
	if (model.has_raced && event->is_sending)
		return;
	if (!is_checking_own && is_claimed) {
		unit_expect(model.has_allowance, "second back-to-back NMI claimed");
		unit_expect(is_within_timeout(event, now_ns), "NMI claimed %.3f ms after a claim",
			    delay_ms);
	}
	model.has_allowance = false;
	model.has_raced = false;
	for (int i = 0; i < OWN_SOURCE_COUNT; i++)
		model.own[i].is_allowance_used |= is_claimed && model.own[i].ready_ns == NONE;
}

/* Follows nmiwatch_nmi_last(). */
static void deliver_nmi(u64 now_ns)
{
	bool has_served_request = consume_if_due(&model.own[REQUEST].ready_ns, now_ns);
	bool has_served_timer = consume_if_due(&model.own[NMI_TIMER].ready_ns, now_ns);
	struct nmiwatch_nmi_event event = {
		.ip = model.ip,
		.tsc = get_tsc(now_ns),
		.cycles_per_ms = model.cycles_per_ms,
		.is_sending = model.sending_start_ns <= now_ns && now_ns < model.sending_end_ns,
	};
	bool must_claim = false;

	if (now_ns >= model.sending_end_ns)
		event.sent_tsc = get_tsc(model.sending_end_ns + model.tsc_skew_ns);
	for (int i = 0; i < MAX_FOREIGN_NMIS; i++)
		consume_if_due(&model.foreign_ns[i], now_ns);
	for (int i = 0; i < OWN_SOURCE_COUNT; i++)
		must_claim |= consume_if_due(&model.own[i].arrival_ns, now_ns) &&
			      !model.own[i].is_allowance_used;

	model.handler_end_ns = now_ns + random_log_uniform(MAX_HANDLER_NS);
	if (!has_served_request && !has_served_timer) {
		check_back_to_back(&event, now_ns, must_claim);
		return;
	}
	event.tsc = get_tsc(model.handler_end_ns);
	nmiwatch_nmi_claim_record(&model.claim, &event, has_served_request);
	model.served_ns = model.handler_end_ns;
	model.served_ip = model.ip;
	model.has_allowance = true;
	if (has_served_request)
		model.has_raced = event.is_sending;
}

static void run_model(void)
{
	u64 now_ns;

	model = (typeof(model)) {
		.cycles_per_ms = random_choose(1000000, 2400000, 5700000),
		.tsc_base = random_choose(BIT(50), -random_below(NSEC_PER_SEC)),
		.tsc_skew_ns = random_log_uniform(MAX_TSC_SKEW_NS),
	};
	for (int round = 0; round < 2; round++) {
		generate_round();
		while ((now_ns = get_next_arrival_ns()) != NONE) {
			if (now_ns > model.handler_end_ns)
				model.ip += !random_one_in(8);
			else if (random_one_in(2))
				now_ns = model.handler_end_ns + random_below(MAX_DESCHEDULED_NS);
			deliver_nmi(max(now_ns, model.handler_end_ns));
		}
	}
}

/* The exception: a third NMI overtakes ours, and is claimed in its place. */
static void test_own_nmi_is_claimed(void)
{
	is_checking_own = true;
	run_model();
}

static void test_foreign_nmi_cost(void)
{
	is_checking_own = false;
	run_model();
}

UNIT_TEST(test_own_nmi_is_claimed, "nmi_claim: our NMI is claimed after a foreign one served it");
UNIT_TEST(test_foreign_nmi_cost, "nmi_claim: a claim allows one more NMI, within its timeout");
