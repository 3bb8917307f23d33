/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_UNWIND_H
#define _NMIWATCH_UNWIND_H

#include "host/sample.h"

typedef bool nmiwatch_word_visitor(unsigned long word, void *argument);

void nmiwatch_unwind_record(struct nmiwatch_sample *sample, struct pt_regs *regs);
bool nmiwatch_unwind_find_in_regs(const struct pt_regs *regs, nmiwatch_word_visitor *visit,
				  void *argument);
bool nmiwatch_unwind_find_on_stack(const struct nmiwatch_sample *sample, unsigned int first_stack,
				   unsigned int max_words, nmiwatch_word_visitor *visit,
				   void *argument);

#endif /* _NMIWATCH_UNWIND_H */
