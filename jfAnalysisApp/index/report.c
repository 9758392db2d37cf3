/* From refined lattices to what users see. */
#include "index/fit.h"

enum { SPOTS_A_BATCH = 64 };
static const jf_miller unindexed = {.lattice = -1};
static const double least_mosaicity = 0.005; /* degrees */

/* The lattice that the spot fits best, of those that index it; or -1. */
static int choose_lattice(const jf_index_request *request, const jf_solution *solution,
                          const jf_reciprocal_spot *spot, jf_residual *best)
{
    int chosen = -1;
    double most = -1;
    for (int lattice = 0; lattice < solution->lattices; lattice++) {
        const jf_fit *fit = &solution->fits[lattice];
        const jf_residual residual = jf_residual_of(fit, request->model, spot);
        const double ratio = solution->lattices > 1 ? jf_likelihood_ratio(fit, &residual) : 0;
        if (ratio > most && jf_is_indexed(fit, &residual, request->settings->tolerance))
            chosen = lattice, most = ratio, *best = residual;
    }
    return chosen;
}

static jf_miller label(const jf_solution *solution, int lattice, const jf_residual *residual)
{
    return lattice < 0 ? unindexed
                       : jf_reported_indices(&solution->fits[lattice], residual->indices, lattice);
}

void jf_label_peaks(const jf_index_request *request, const jf_solution *solution,
                    jf_miller *millers, int32_t counts[JF_MAX_LATTICES])
{
    for (int lattice = 0; lattice < JF_MAX_LATTICES; lattice++)
        counts[lattice] = 0;
    for (size_t first = 0; first < request->count; first += SPOTS_A_BATCH) {
        const size_t count = JF_MIN(request->count - first, SPOTS_A_BATCH);
        jf_reciprocal_spot spots[SPOTS_A_BATCH];
        jf_make_reciprocal_spots(request->model, request->peaks + first, count, spots);
        for (size_t i = 0; i < count; i++) {
            jf_residual residual;
            const int lattice = choose_lattice(request, solution, &spots[i], &residual);
            millers[first + i] = label(solution, lattice, &residual);
            if (lattice >= 0)
                counts[lattice]++;
        }
    }
}

/* Sums over a lattice's spots. Weighed by intensity, their distances from the Ewald sphere trace
 * the reflections' own profile, whatever the spot finder's threshold. Its variance is taken as
 * σ0² + σm²·x, and fitted with the weights w and w·x. */
typedef struct profile {
    int32_t spots;
    double members, squared_pixels;
    double w, wx, wxx, wv, wxv;
    double longest[3]; /* the greatest 1/d of its members, falling */
} profile;

static void add_to_profile(profile *sums, const jf_index_request *request,
                           const jf_reciprocal_spot *spot, const jf_residual *residual,
                           double member)
{
    const jf_model *model = request->model;
    const double wavelength = model->geometry.wavelength, p2 = jf_square(spot->length);
    const double x = p2 * (1 - wavelength * wavelength * p2 / 4);
    const double own_spread = spot->peak->spread - jf_square(model->scan.step) / 12;
    const double variance = jf_square(residual->across) +
                            jf_square(residual->speed * JF_DEGREE) * own_spread -
                            jf_square(request->widths->bandwidth * wavelength * p2 / 2);
    /* The factor evens out the fall of intensity with resolution. */
    const double w = member * spot->length * JF_MAX(spot->peak->intensity, 1);
    sums->spots++;
    sums->members += member;
    sums->squared_pixels += member *
                            (jf_square(residual->along[0]) + jf_square(residual->along[1])) /
                            jf_square(residual->per_pixel);
    sums->w += w, sums->wx += w * x, sums->wxx += w * x * x;
    sums->wv += w * variance, sums->wxv += w * x * variance;
    double length = member > 0.5 ? spot->length : 0;
    for (size_t i = 0; i < JF_COUNT(sums->longest); i++) {
        const double kept = JF_MAX(length, sums->longest[i]);
        length = JF_MIN(length, sums->longest[i]), sums->longest[i] = kept;
    }
}

/* The last spots are the strongest reflections of their shell, and there is a signal to merge well
 * beyond them: the further, the fewer they are. Two of them may be strays. */
static double estimate_limit(const profile *sums)
{
    const double last = sums->longest[JF_COUNT(sums->longest) - 1];
    return last > 0 ? 1 / (last * sqrt(1.6 + 8 / sqrt(sums->members))) : 0;
}

/* A rotation's prediction has no term for the domains' size. A still's is at least the setting, and
 * is raised only by what is clearly there. */
static double estimate_mosaicity(const profile *sums, const jf_index_request *request,
                                 double *domain_width)
{
    const double fitted =
        (sums->wv * sums->wxx - sums->wxv * sums->wx) / (sums->w * sums->wxx - jf_square(sums->wx));
    const double mean = sums->wv / sums->w;
    double domain = jf_square(request->widths->domain_width);
    if (fitted > 4 * domain && fitted > mean / 4)
        domain = fmin(fitted, mean);
    *domain_width = sqrt(domain);
    const double rest = sums->wv - (jf_turns(request->model) ? 0 : domain * sums->w);
    const double least = fmax(least_mosaicity, fabs(request->model->scan.step) / 10);
    return fmax(sqrt(fmax(rest, sums->wv / 4) / sums->wx) / JF_DEGREE, least);
}

/* Takes off what the last step of a constrained fit leaves, so that a right angle reads 90. */
static jf_unit_cell tidy_cell(const jf_basis *axes)
{
    jf_unit_cell cell = jf_cell_of(axes);
    double *const lengths[] = {&cell.a, &cell.b, &cell.c};
    double *const angles[] = {&cell.alpha, &cell.beta, &cell.gamma};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < i; j++)
            *lengths[i] = fabs(*lengths[i] / *lengths[j] - 1) < 1e-4 ? *lengths[j] : *lengths[i];
        const double nearest = 30 * round(*angles[i] / 30);
        *angles[i] = fabs(*angles[i] - nearest) < 0.02 ? nearest : *angles[i];
    }
    return cell;
}

void jf_describe_lattice(const jf_fit *fit, jf_crystal *crystal, jf_model *model)
{
    const jf_basis axes = jf_changed(&fit->basis, &fit->setting), reduced = jf_niggli(fit->basis);
    const jf_basis conventional = jf_changed(&fit->basis, &fit->symmetry.change);
    const jf_typed_geometry typed = jf_geometry_to_typed(&fit->geometry);
    const char *symbol = jf_bravais_symbol(fit->symmetry.bravais);
    crystal->cell = tidy_cell(&axes);
    crystal->reduced = tidy_cell(&reduced);
    crystal->conventional = tidy_cell(&conventional);
    crystal->centring = JF_CENTRING_LETTERS[fit->centring];
    crystal->bravais[0] = symbol[0], crystal->bravais[1] = symbol[1];
    crystal->beam_x = typed.beam_x, crystal->beam_y = typed.beam_y;
    for (int i = 0; i < 3; i++) {
        crystal->axes[i][0] = axes.v[i].x, crystal->axes[i][1] = axes.v[i].y;
        crystal->axes[i][2] = axes.v[i].z;
    }
    model->geometry = fit->geometry;
    model->has_lattice = true;
    model->lattice = (jf_lattice){axes.v[0], axes.v[1], axes.v[2], fit->centring};
}

static void describe(const jf_index_request *request, const profile *sums, jf_fit *fit,
                     jf_crystal *crystal, jf_model *model)
{
    *crystal = (jf_crystal){.spots = sums->spots,
                            .residual = sqrt(sums->squared_pixels / fmax(sums->members, 1)),
                            .mosaicity = estimate_mosaicity(sums, request, &fit->domain_width)};
    fit->d_min = estimate_limit(sums);
    *model = *request->model;
    jf_describe_lattice(fit, crystal, model);
}

void jf_report(const jf_index_request *request, const jf_reciprocal_spots *spots,
               jf_solution *solution, jf_miller *millers)
{
    profile sums[JF_MAX_LATTICES] = {{0}};
    for (size_t i = 0; i < request->count; i++)
        millers[i] = unindexed;
    for (const jf_reciprocal_spot *spot = spots->all; spot < spots->all + spots->count; spot++) {
        jf_residual residual;
        const int lattice = choose_lattice(request, solution, spot, &residual);
        millers[spot->peak - request->peaks] = label(solution, lattice, &residual);
        if (lattice >= 0)
            add_to_profile(&sums[lattice], request, spot, &residual,
                           jf_membership(&solution->fits[lattice], &residual));
    }
    for (int i = 0; i < solution->lattices; i++) {
        describe(request, &sums[i], &solution->fits[i], &solution->crystals[i],
                 &solution->models[i]);
        solution->indexed += sums[i].spots;
    }
    solution->millers = millers;
}
