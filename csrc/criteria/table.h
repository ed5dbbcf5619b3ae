/* The criteria. To add one, write its file beside this one, and list it here.
 *
 * A row has the criterion's number, its name, and the variants of its estimate to compile. */
#pragma once

#include "criteria/absolute_error.h"
#include "criteria/custom.h"
#include "criteria/entropy.h"
#include "criteria/gini.h"
#include "criteria/misclassification.h"
#include "criteria/newton.h"
#include "criteria/poisson.h"
#include "criteria/squared_error.h"

/* The preprocessor cannot look into a criterion, so a row also says whether it has an estimate, on
 * what kind of target, and whether that is always the narrow variant. */
enum { UNSCREENED = 0, ON_CLASSES = N_VARIANTS, ON_SUMS = 2 * N_VARIANTS, ALWAYS = 4 * N_VARIANTS };

#define EACH_CRITERION(ROW, ...)                                                                   \
    ROW(FS_GINI, gini, ON_CLASSES | NARROW, __VA_ARGS__)                                           \
    ROW(FS_ENTROPY, entropy, ON_CLASSES | NARROW | ROUGH, __VA_ARGS__)                             \
    ROW(FS_MISCLASSIFICATION, misclassification, ON_CLASSES, __VA_ARGS__)                          \
    ROW(FS_SQUARED_ERROR, squared_error, ON_SUMS | NARROW, __VA_ARGS__)                            \
    ROW(FS_NEWTON, newton, ON_SUMS | ALWAYS | NARROW, __VA_ARGS__)                                 \
    ROW(FS_CUSTOM, custom, ON_SUMS, __VA_ARGS__)                                                   \
    ROW(FS_POISSON, poisson, ON_SUMS, __VA_ARGS__)                                                 \
    ROW(FS_ABSOLUTE_ERROR, absolute_error, UNSCREENED, __VA_ARGS__)                                \
    ROW(FS_CUSTOM_CLASSES, custom_classes, ON_CLASSES, __VA_ARGS__)

#define VARIANTS_ENTRY(code, name, variants, ...) [code] = (variants),
static const int32_t VARIANTS[] = {EACH_CRITERION(VARIANTS_ENTRY, )};

/* Runs the statement with `f` a constant formula: that of the screen `sc`. */
#define WITH_FORMULA(sc, ...) WITH_FORMULA_IF(ON_CLASSES | ON_SUMS, sc, __VA_ARGS__)
#define WITH_CLASS_FORMULA(sc, ...) WITH_FORMULA_IF(ON_CLASSES, sc, __VA_ARGS__)
#define WITH_FORMULA_IF(kinds, sc, ...)                                                            \
    switch ((sc)->code * N_VARIANTS + (sc)->variant) {                                             \
        EACH_CRITERION(FORMULA_CASES, kinds, __VA_ARGS__)                                          \
    }
#define FORMULA_CASES(...)                                                                         \
    FORMULA_CASE(0, __VA_ARGS__)                                                                   \
    FORMULA_CASE(1, __VA_ARGS__) FORMULA_CASE(2, __VA_ARGS__) FORMULA_CASE(3, __VA_ARGS__)
#define FORMULA_CASE(v, code, name, variants, kinds, ...)                                          \
    case (code) * N_VARIANTS + v:                                                                  \
        if (((variants) & v) == v && (variants) & (kinds) && (v || !((variants) & ALWAYS))) {      \
            const formula f = {name.screening, (variants) & ON_SUMS, v & NARROW, v & ROUGH};       \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        break;
