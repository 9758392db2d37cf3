/* A small crystal of each of the 11 Laue classes. */
#ifndef JF_TESTS_LAUE_CLASSES_H
#define JF_TESTS_LAUE_CLASSES_H

#include "base/base.h"

static const struct laue_class {
    const char *group;
    jf_unit_cell cell;
    const char *lowest; /* the lowest Laue group of its lattice */
} laue_classes[] = {{"P1", {41, 47, 55, 78, 83, 72}, "P -1"},
                    {"C2", {88, 47, 56, 90, 107, 90}, "C 1 2/m 1"},
                    {"P212121", {43, 55, 68, 90, 90, 90}, "P m m m"},
                    {"I41", {78, 78, 49, 90, 90, 90}, "I 4/m"},
                    {"P43212", {62, 62, 41, 90, 90, 90}, "P 4/m"},
                    {"H3", {86, 86, 65, 90, 90, 120}, "R -3:H"},
                    {"P3121", {52, 52, 69, 90, 90, 120}, "P -3"},
                    {"P63", {64, 64, 45, 90, 90, 120}, "P -3"},
                    {"P6122", {54, 54, 83, 90, 90, 120}, "P -3"},
                    {"I23", {78, 78, 78, 90, 90, 90}, "I m -3"},
                    {"F432", {108, 108, 108, 90, 90, 90}, "F m -3"}};

#endif
