#include "merge/symmetry/space_groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "merge/symmetry/settings.h"

enum { MOST_PROBES = 128, MOST_ORDER = 6 };

typedef struct ranker {
    const jf_ranking_question *question;
    const jf_lattice_group *lattice;
    jf_ranking *ranking;
    jf_space_group *patterson;
    bool is_small, tries_all; /* a small molecule; with groups that no protein can have */
    jf_absences absences;
    int32_t probes[MOST_PROBES][3]; /* reflections that tell all patterns of absence apart */
    int probe_count, axial_probes;
} ranker;

static void add_probe(ranker *work, const jf_change *standard, int h, int k, int l)
{
    const jf_basis rows = {
        {jf_row(standard->rows[0]), jf_row(standard->rows[1]), jf_row(standard->rows[2])}};
    const jf_basis back = jf_reciprocal(&rows);
    const jf_vec3 own = jf_combine(&back, jf_vec(h, k, l)), whole = jf_nearest_whole(own);
    if (jf_largest_part(jf_subtract(own, whole)) > 0.01)
        return;
    int32_t *probe = work->probes[work->probe_count++];
    probe[0] = (int32_t)whole.x, probe[1] = (int32_t)whole.y, probe[2] = (int32_t)whole.z;
}

static void list_probes(ranker *work, const jf_change *standard)
{
    for (int n = 1; n <= MOST_ORDER; n++)
        for (int axis = 0; axis < 3; axis++)
            add_probe(work, standard, n * (axis == 0), n * (axis == 1), n * (axis == 2));
    work->axial_probes = work->probe_count;
    for (int m = 1; m <= 4 && work->tries_all; m++)
        for (int n = 1; n <= 4; n++) {
            add_probe(work, standard, 0, m, n + 4);
            add_probe(work, standard, m, 0, n + 4);
            add_probe(work, standard, m, n + 4, 0);
            add_probe(work, standard, m, m, n + 4);
        }
}

static void find_hands(const jf_space_group *group, jf_ranked_group *made)
{
    made->is_chiral = true;
    for (const jf_operator *op = group->operators; op < group->operators + group->operator_count;
         op++) {
        const jf_basis rows = {
            {jf_row(op->rotation[0]), jf_row(op->rotation[1]), jf_row(op->rotation[2])}};
        made->is_chiral &= jf_volume(&rows) > 0;
        made->is_centric |= op->rotation[0][0] + op->rotation[1][1] + op->rotation[2][2] == -3;
    }
}

/* The logarithm of the odds of a centre of symmetry. Heavy atoms and pseudo-symmetry blur it. */
static double evidence_of_centre(jf_l_test test)
{
    if (isnan(test.mean))
        return 0;
    const double gap = JF_L_OF_CENTRIC - JF_L_OF_ACENTRIC;
    const double past_middle = test.mean - JF_L_OF_ACENTRIC - gap / 2;
    return fmax(fmin(gap * past_middle / (jf_square(test.sigma) + jf_square(0.03)), 10), -10);
}

/* Its `likelihood` is the chance that it has before any data: screw axes and glide planes pack
 * well, and mirrors badly. */
static jf_ranked_group describe(const ranker *work, const jf_space_group *group,
                                const jf_change *setting)
{
    jf_ranked_group made = {.number = group->number, .setting = *setting};
    snprintf(made.name, sizeof made.name, "%s", group->name);
    find_hands(group, &made);
    bool has_glide = false;
    for (int i = 0; i < work->probe_count; i++) {
        const bool is_absent = jf_extinguishes(group, setting, work->probes[i]);
        made.pattern = made.pattern * 0x100000001B3U + is_absent;
        has_glide |= is_absent && i >= work->axial_probes;
    }
    made.likelihood = made.is_chiral ? 1 : made.is_centric ? 0.3 : has_glide ? 0.15 : 0.05;
    for (int i = 0; i < 3; i++) {
        const int32_t first[3] = {i == 0, i == 1, i == 2};
        made.likelihood *=
            made.is_chiral && jf_is_absent(group, first) && group->centring == 'P' ? 2 : 1;
    }
    made.likelihood *= made.is_chiral && made.pattern && group->centring != 'P' ? 2 : 1;
    return made;
}

static void weigh(const ranker *work, const jf_space_group *group, jf_ranked_group *made)
{
    made->evidence = jf_evidence_for(&work->absences, group, &made->setting) +
                     (made->is_centric ? evidence_of_centre(work->question->l_test) : 0);
}

static void add_group(ranker *work, const jf_space_group *group)
{
    jf_ranking *ranking = work->ranking;
    jf_change settings[JF_MOST_SETTINGS];
    const int count = jf_list_settings(work->lattice, work->question->rotations, group, settings);
    const jf_ranked_group *first = ranking->groups + ranking->count;
    for (int i = 0; i < count && ranking->count < JF_MOST_RANKED_GROUPS; i++) {
        jf_ranked_group *made = &ranking->groups[ranking->count];
        *made = describe(work, group, &settings[i]);
        const jf_ranked_group *same = first;
        while (same->pattern != made->pattern)
            same++;
        if (same == made)
            weigh(work, group, made), ranking->count++;
    }
}

static bool may_be_tried(const ranker *work, const jf_space_group *group)
{
    jf_ranked_group kind = {0};
    find_hands(group, &kind);
    return (kind.is_chiral || work->tries_all) &&
           strcmp(group->laue_group, work->patterson->laue_group) == 0 &&
           (group->centring == 'A' ? 'C' : group->centring) == work->patterson->centring;
}

static bool add_groups(ranker *work, jf_error *error)
{
    /* The number of each Laue class's first space group. */
    static const int32_t firsts[] = {1, 3, 16, 75, 89, 143, 149, 168, 177, 195, 207, 231};
    const int32_t *class = firsts;
    while (class[1] <= work->patterson->number)
        class ++;
    for (int32_t number = class[0]; number < class[1]; number++) {
        char name[JF_GROUP_NAME_SIZE];
        snprintf(name, sizeof name, "%d", number);
        jf_space_group *group = jf_space_group_create(name, error);
        if (!group)
            return false;
        if (may_be_tried(work, group))
            add_group(work, group);
        jf_space_group_destroy(group);
    }
    return true;
}

/* Only clear absences overrule the conventional order of the axes. */
static void place_given(const ranker *work)
{
    const jf_space_group *given = work->question->given;
    jf_change settings[JF_MOST_SETTINGS];
    const int count = jf_list_settings(work->lattice, work->question->rotations, given, settings);
    for (int i = 0; i < count; i++) {
        jf_ranked_group made = describe(work, given, &settings[i]);
        weigh(work, given, &made);
        if (i == 0 || made.evidence > work->ranking->given.evidence + 0.5)
            work->ranking->given = made;
    }
}

static int by_likelihood(const void *a, const void *b)
{
    const jf_ranked_group *one = a, *other = b;
    if (fabs(one->likelihood - other->likelihood) > 1e-9 * one->likelihood)
        return one->likelihood < other->likelihood ? 1 : -1;
    if (one->number != other->number)
        return one->number - other->number;
    return (one->pattern > other->pattern) - (one->pattern < other->pattern);
}

/* A pseudo-translation can mimic both a glide plane and a centre. So a macromolecule keeps its
 * chiral groups, and the others come at best second. */
static void rank(const ranker *work)
{
    jf_ranking *ranking = work->ranking;
    jf_ranked_group *first = ranking->groups, *end = first + ranking->count;
    double best[2] = {-INFINITY, -INFINITY}, sum = 0; /* of the others, and of the chiral */
    for (jf_ranked_group *group = first; group < end; group++) {
        group->likelihood = log(group->likelihood) + group->evidence;
        best[group->is_chiral] = fmax(best[group->is_chiral], group->likelihood);
    }
    const double handicap = work->is_small ? 0 : fmax(best[0] - best[1] + 1, 5);
    for (jf_ranked_group *group = first; group < end; group++)
        sum += group->likelihood = exp(group->likelihood - (group->is_chiral ? 0 : handicap) -
                                       fmax(best[0] - handicap, best[1]));
    for (jf_ranked_group *group = first; group < end; group++)
        group->likelihood /= sum;
    qsort(first, ranking->count, sizeof *first, by_likelihood);
}

static void choose_scope(ranker *work)
{
    const jf_ranking_question *question = work->question;
    jf_ranked_group given = {.is_chiral = true};
    if (question->given)
        find_hands(question->given, &given);
    const double volume = fabs(jf_volume(&work->lattice->axes)) / jf_order_of(question->rotations);
    work->is_small = volume < (question->sample->d_min < 1.1 ? 12000 : 5000);
    work->tries_all =
        work->is_small || !given.is_chiral || evidence_of_centre(question->l_test) > 0;
}

bool jf_rank_space_groups(const jf_ranking_question *question, jf_ranking *ranking, jf_error *error)
{
    ranker work = {question, &question->sample->lattice.group, .ranking = ranking};
    jf_change standard;
    work.patterson = jf_patterson_group_create(work.lattice, question->rotations, &standard, error);
    if (!work.patterson)
        return false;
    snprintf(ranking->patterson_group, sizeof ranking->patterson_group, "%s", work.patterson->name);
    ranking->count = 0, ranking->given = (jf_ranked_group){0};
    choose_scope(&work);
    list_probes(&work, &standard);
    const jf_absence_question asked = {question->sample, question->rotations,
                                       question->sigma_factor, work.tries_all};
    const bool is_ranked =
        jf_measure_absences(&asked, &work.absences, error) && add_groups(&work, error);
    if (is_ranked)
        rank(&work);
    if (is_ranked && question->given)
        place_given(&work);
    free(work.absences.all);
    jf_space_group_destroy(work.patterson);
    return is_ranked;
}

bool jf_are_same_but_for_hand(const jf_ranked_group *one, const jf_ranked_group *other)
{
    /* Of the chiral groups that share their absences, only the centred are not enantiomorphs. */
    return one->pattern == other->pattern &&
           (one->number == other->number ||
            (one->is_chiral && other->is_chiral && one->name[0] == 'P'));
}
