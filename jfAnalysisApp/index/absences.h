/* What a lattice's absences say of its cell, both ways: points that have no spots, and spots that
 * lie between its points. */
#ifndef JF_INDEX_ABSENCES_H
#define JF_INDEX_ABSENCES_H

#include "index/fit.h"

typedef enum jf_weak_class { JF_NO_CLASS, JF_CLASS_HINTED, JF_CLASS_SHOWN } jf_weak_class;

enum { JF_DIVISIONS = 2, JF_CLASS_CODES = 27 };

/* A class is the points that one larger cell would add. For the halves and then the thirds, by
 * code: the log odds against chance giving the counts at its places. */
typedef struct jf_class_odds {
    double of[JF_DIVISIONS][JF_CLASS_CODES];
    bool is_doubted; /* by several frames together, which proves no class */
} jf_class_odds;

/* The first member of its owner's struct. It reads out to `reach`, in 1/Å. A cell is likely if it
 * was expected, or has very many spots. */
typedef struct jf_class_reader {
    jf_class_odds (*read)(struct jf_class_reader *self, const jf_fit *fit, double reach,
                          bool is_likely);
} jf_class_reader;

/* Pixels are read this far past a lattice's inner spots. */
#define JF_BEYOND_INNER 1.3

/* The code of a point's class, from its indices on axes `prime` times as long: that of the row
 * whose first number is 1. The lattice's own points have 0. */
int jf_class_of(jf_vec3 indices, int prime);

/* The log odds against a Poisson variable with the mean `chance` being as high as `count`. */
static inline double jf_odds_of_count(double count, double chance)
{
    return count > chance ? count * log(count / chance) - count + chance : 0;
}

/* If nearly all the chosen spots of a lattice lie on one of a smaller cell, gives that one's basis.
 * Weak spots may still call for the larger. */
bool jf_find_smaller_cell(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen,
                          jf_basis *smaller);
/* If more spots than chance allows lie at halves or thirds between its points, gives the basis that
 * takes them in. Fewer will do for points of the `expected` lattice, which may be NULL. If the
 * lattice is too faint for its spots to rule a class out, the `pixels` have a say, unless NULL. */
jf_weak_class jf_find_larger_cell(const jf_fit *fit, const jf_model *model,
                                  const jf_reciprocal_spots *spots, const jf_basis *expected,
                                  jf_class_reader *pixels, jf_basis *larger);
/* Whether its spots are many or bright enough for a much weaker class of reflections to have shown.
 */
bool jf_would_show_weak_class(const jf_fit *fit, const jf_model *model,
                              const jf_reciprocal_spots *spots);

#endif
