// SPDX-License-Identifier: GPL-2.0

#include "random.h"

static u64 state;

void random_set_seed(u64 seed)
{
	state = seed;
}

u64 random_below(u64 limit)
{
	u64 bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (__uint128_t)(bits ^ bits >> 31) * limit >> 64;
}
