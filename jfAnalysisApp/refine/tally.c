#include "refine/tally.h"

/* Credit is reckoned for a lattice that has this share of the spots. */
static const double modest_share = 0.2;
/* Frames are poor under this share of the usual credit. */
static const double poor_share = 0.6;
/* The least credit that must be lacking, and the log odds against chance that are asked for. */
static const double least_deficit = 25, sure_odds = 9;
/* Frames that should have had so many spots, and have none, have no crystal. */
static const double missed_members = 25;

static int64_t start_of(const jf_tally *tally, int bin)
{
    return JF_MIN(tally->range.first + bin * tally->width, tally->range.end);
}

/* The first that begins on or after the frame. */
static int bin_from(const jf_tally *tally, int64_t frame)
{
    const int64_t bin = (frame - tally->range.first + tally->width - 1) / tally->width;
    return (int)JF_MIN(JF_MAX(bin, 0), tally->count);
}

static void mark_interval(jf_tally *tally, const jf_sweep_fit *fit, int64_t number)
{
    const jf_interval *interval = jf_interval_at(fit->sample, number);
    jf_interval_view view = jf_view_of_interval(fit, (int)(number - fit->first_interval));
    view.is_tolerant = true;
    for (const jf_observed *spot = interval->spots; spot < interval->spots + interval->count;
         spot++) {
        jf_miss miss;
        if (!jf_range_holds(tally->range, spot->z))
            continue;
        jf_marks *bin =
            &tally->bins[(int)((spot->z - (double)tally->range.first) / (double)tally->width)];
        const double odds =
            jf_find_miss(&view, spot, &miss) ? miss.ratio * modest_share / (1 - modest_share) : 0;
        const double credit = log(1 + odds);
        bin->spots++, bin->members += odds > 1;
        bin->credit += credit, bin->squares += credit * credit;
    }
}

void jf_tally_make(jf_tally *tally, const jf_sweep_fit *fit, jf_range range)
{
    const jf_sample *sample = fit->sample;
    tally->range = range;
    tally->width = (range.end - range.first - 1) / JF_MOST_BINS + 1;
    tally->count = (int)((range.end - range.first - 1) / tally->width + 1);
    for (int i = 0; i < tally->count; i++) {
        const int64_t number = jf_interval_of(sample, start_of(tally, i));
        const double frames = (double)(start_of(tally, i + 1) - start_of(tally, i)) *
                              jf_sample_coverage(sample, number);
        tally->bins[i] = (jf_marks){.frames = frames,
                                    .exposure = frames * jf_interval_at(sample, number)->share};
    }
    for (int64_t number = jf_interval_of(sample, range.first);
         jf_interval_start(sample, number) < range.end; number++)
        mark_interval(tally, fit, number);
}

static void add_marks(jf_marks *sum, const jf_marks *marks)
{
    sum->spots += marks->spots, sum->members += marks->members;
    sum->credit += marks->credit, sum->squares += marks->squares;
    sum->frames += marks->frames, sum->exposure += marks->exposure;
}

jf_marks jf_marks_in(const jf_tally *tally, jf_range range)
{
    jf_marks sum = {0};
    for (int i = bin_from(tally, range.first); i < bin_from(tally, range.end); i++)
        add_marks(&sum, &tally->bins[i]);
    return sum;
}

static double expected_credit(const jf_marks *marks, const jf_marks *usual)
{
    return usual->credit > 0 ? usual->credit * fmin(marks->spots / usual->spots,
                                                    marks->exposure / usual->exposure)
                             : 0;
}

static bool should_have_members(const jf_marks *marks, const jf_marks *usual)
{
    return usual->members * marks->exposure > missed_members * usual->exposure;
}

double jf_share_of_usual(const jf_marks *marks, const jf_marks *usual)
{
    const double expected = expected_credit(marks, usual);
    return expected > 0 ? marks->credit / expected : 1;
}

double jf_evidence_of(const jf_marks *marks)
{
    return marks->credit + marks->spots * log(1 - modest_share);
}

/* Where the frames begin that most lack this share of the usual credit, if that is over `least`. */
static int64_t find_deficit(const jf_tally *tally, const jf_marks *usual, int64_t first,
                            double share, double least)
{
    int drop = tally->count;
    jf_marks tail = {0};
    for (int i = tally->count - 1; i >= bin_from(tally, first); i--) {
        add_marks(&tail, &tally->bins[i]);
        const double deficit = share * expected_credit(&tail, usual) - tail.credit;
        if (deficit >= least)
            least = deficit, drop = i;
    }
    return start_of(tally, drop);
}

/* Page's cumulative sum, which by chance passes a height h with odds of exp(-2·h·drift/variance).
 * A crystal's last frame has many cut spots and little credit, so a deep drop is placed after it.
 */
int64_t jf_find_drop(const jf_tally *tally, const jf_marks *usual, int64_t first)
{
    if (!(usual->credit > 0))
        return tally->range.end;
    const double mean = usual->credit / usual->spots;
    const double variance = usual->squares / usual->spots - mean * mean;
    const double sure = fmax(least_deficit, sure_odds * variance / (2 * (1 - poor_share) * mean));
    const jf_range tail = {find_deficit(tally, usual, first, poor_share, sure), tally->range.end};
    const jf_marks marks = jf_marks_in(tally, tail);
    return find_deficit(tally, usual, tail.first,
                        fmin(jf_share_of_usual(&marks, usual) + 0.2, poor_share), 0);
}

int64_t jf_find_gap(const jf_tally *tally, const jf_marks *usual, int64_t first, double frames)
{
    jf_marks gap = {0};
    for (int i = bin_from(tally, first), start = i; i < tally->count; i++) {
        add_marks(&gap, &tally->bins[i]);
        if (gap.members > 0)
            gap = (jf_marks){0}, start = i + 1;
        else if (gap.frames >= frames && should_have_members(&gap, usual))
            return start_of(tally, start);
    }
    return tally->range.end;
}

int64_t jf_find_absence_at_end(const jf_tally *tally, const jf_marks *usual)
{
    const jf_range tail = {jf_find_last_members(tally, 1) + tally->width, tally->range.end};
    const jf_marks marks = jf_marks_in(tally, tail);
    return should_have_members(&marks, usual) ? tail.first : tail.end;
}

/* The frames that earn the most, if each spot costs so much. */
static jf_range best_range(const jf_tally *tally, double cost)
{
    jf_range best = {tally->range.first, tally->range.first};
    double sum = 0, most = 0;
    for (int i = 0, first = 0; i < tally->count; i++) {
        sum += tally->bins[i].credit - cost * tally->bins[i].spots;
        if (sum <= 0)
            sum = 0, first = i + 1;
        else if (sum > most)
            most = sum, best = (jf_range){start_of(tally, first), start_of(tally, i + 1)};
    }
    return best;
}

jf_range jf_find_presence(const jf_tally *tally)
{
    const double least_cost = -log(1 - modest_share);
    const jf_marks rough = jf_marks_in(tally, best_range(tally, least_cost));
    jf_range found = best_range(tally, fmax(rough.credit / fmax(rough.spots, 1) / 4, least_cost));
    const jf_marks own = jf_marks_in(tally, found),
                   head = jf_marks_in(tally, (jf_range){tally->range.first, found.first}),
                   tail = jf_marks_in(tally, (jf_range){found.end, tally->range.end});
    if (!should_have_members(&head, &own))
        found.first = tally->range.first;
    if (!should_have_members(&tail, &own))
        found.end = tally->range.end;
    return found;
}

int64_t jf_find_last_members(const jf_tally *tally, double members)
{
    int bin = tally->count;
    while (bin > 0 && members > 0)
        members -= tally->bins[--bin].members;
    return start_of(tally, bin);
}

int64_t jf_find_change(const jf_tally *before, const jf_tally *after)
{
    double gain = 0, most = 0;
    int change = before->count;
    for (int i = before->count - 1; i >= 0; i--) {
        gain += after->bins[i].credit - before->bins[i].credit;
        if (gain > most)
            most = gain, change = i;
    }
    return start_of(before, change);
}
