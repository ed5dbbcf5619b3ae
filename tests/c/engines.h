#pragma once

#include "answer.h"

/* Requires the reference's answer of every instruction set here on every fast route, with the
 * table in a form that `c` chooses. Returns a digest of that answer. */
uint64_t compare_engines(const problem *p, choices *c);
