// SPDX-License-Identifier: GPL-2.0

#include "core/panic_decision.h"
#include "host/settings.h"

struct nmiwatch_settings nmiwatch_settings = {
	.enabled = 1,
	.panic = NMIWATCH_PANIC_AUTO,
};
