/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_WORK_INFO_H
#define _NMIWATCH_WORK_INFO_H

#include "host/sample.h"

void nmiwatch_work_info_init(void);
void nmiwatch_work_info_exit(void);
void nmiwatch_work_info_record(struct nmiwatch_sample *sample);

#endif /* _NMIWATCH_WORK_INFO_H */
