/* What `process` prints at its end. */
#include "cli/process/job.h"

enum { SHELLS = 10 };

typedef struct mean {
    double sum, count;
} mean;

typedef struct shell {
    size_t reflections, overloaded, past_fitting;
    mean fitted, summed; /* I/σ */
} shell;

static void add_to(mean *own, double value)
{
    own->sum += value, own->count++;
}

static double value_of(mean own)
{
    return own.count > 0 ? own.sum / own.count : NAN;
}

static void count_in(shell *own, const jf_whole_reflection *row)
{
    own->reflections++;
    own->overloaded += (row->flags & JF_WHOLE_OVERLOADED) != 0;
    own->past_fitting += row->flags == JF_WHOLE_OVERLOADED;
    if (row->flags & JF_WHOLE_FITTED)
        add_to(&own->fitted, row->fitted.value / row->fitted.sigma);
    if (row->flags & JF_WHOLE_SUMMED)
        add_to(&own->summed, row->summed.value / row->summed.sigma);
}

static void print_shell(double from, double to, const shell *own)
{
    printf("%7.2f - %5.2f %12zu %13.1f %13.1f\n", from, to, own->reflections, value_of(own->fitted),
           value_of(own->summed));
}

/* The shells hold equal volumes of reciprocal space. */
static void print_shells(const jf_process_job *job)
{
    const jf_process_input *end = job->inputs + job->input_count;
    shell shells[SHELLS] = {0}, all = {0};
    double d_min = INFINITY, d_max = 0;
    for (const jf_process_input *each = job->inputs; each < end; each++)
        for (size_t i = 0; i < each->dataset.reflection_count; i++) {
            d_min = fmin(d_min, each->dataset.reflections[i].d);
            d_max = fmax(d_max, each->dataset.reflections[i].d);
        }
    const double least = pow(d_max, -3), step = (pow(d_min, -3) - least) / SHELLS;
    for (const jf_process_input *each = job->inputs; each < end; each++)
        for (size_t i = 0; i < each->dataset.reflection_count; i++) {
            const jf_whole_reflection *row = &each->dataset.reflections[i];
            const double d = row->d, place = (1 / (d * d * d) - least) / step;
            count_in(&shells[(size_t)fmin(fmax(place, 0), SHELLS - 1)], row);
            count_in(&all, row);
        }
    puts("\n Resolution (A)  Reflections   I/sigma fit   I/sigma sum");
    for (int i = 0; i < SHELLS; i++)
        if (shells[i].reflections > 0)
            print_shell(1 / cbrt(least + i * step), 1 / cbrt(least + (i + 1) * step), &shells[i]);
    printf("%-15s %12zu %13.1f %13.1f\n\n", "            All", all.reflections,
           value_of(all.fitted), value_of(all.summed));
    if (all.overloaded > 0)
        printf("Overloaded:  %zu reflections, of which %zu are too much so to have an intensity\n",
               all.overloaded, all.past_fitting);
}

static void print_cell(const jf_unit_cell *cell, const jf_measured_crystal *like)
{
    printf("Cell:        %c %.2f %.2f %.2f A, %.2f %.2f %.2f deg",
           JF_CENTRING_LETTERS[like->model.lattice.centring], cell->a, cell->b, cell->c,
           cell->alpha, cell->beta, cell->gamma);
    if (like->bravais != JF_NO_BRAVAIS)
        printf(" (%s)", jf_bravais_symbol((jf_bravais)like->bravais));
    putchar('\n');
}

static void print_sweep(const jf_process_input *input)
{
    const jf_measured_crystal *crystal = jf_richest_crystal(&input->dataset);
    const jf_reflection_state *state = &input->state;
    printf("Sweep:       %s: %zu reflections from %.0f of %u frames",
           jf_name_of_part(&input->part).text, input->dataset.reflection_count, state->frames,
           input->part.frames);
    printf(input->dataset.crystal_count > 1 ? ", in %zu parts\n" : "\n",
           input->dataset.crystal_count);
    if (!crystal)
        return;
    const jf_unit_cell cell = jf_cell_of_lattice(&crystal->model.lattice);
    print_cell(&cell, crystal);
    printf("Model:       r.m.s.d. %.2f px, spot width %.2f px, mosaicity %.3f deg\n", state->rmsd,
           state->spot_width, state->mosaicity);
}

static void print_stills(const jf_process_job *job)
{
    const jf_measured_crystal *richest = NULL;
    jf_cell_mean cells = {0};
    jf_frames_seen all = {0};
    for (const jf_process_input *each = job->inputs; each < job->inputs + job->input_count;
         each++) {
        const jf_measured_crystal *own = jf_richest_crystal(&each->dataset);
        if (own && (!richest || own->reflections > richest->reflections))
            richest = own;
        for (size_t i = 0; i < each->dataset.crystal_count; i++)
            jf_add_cell(&cells, jf_cell_of_lattice(&each->dataset.crystals[i].model.lattice), 1);
        all.hits += each->seen.hits, all.indexed += each->seen.indexed;
    }
    printf("Stills:      %llu hits, %llu indexed, with %.0f crystals\n",
           (unsigned long long)all.hits, (unsigned long long)all.indexed, cells.weight);
    if (richest)
        print_cell(&cells.cell, richest);
}

void jf_print_processed(const jf_process_job *job, double seconds, const char *files)
{
    uint64_t analysed = 0;
    for (size_t i = 0; i < job->input_count; i++)
        analysed += job->inputs[i].seen.analysed;
    printf("Frames:      %llu of %u in %.2f s (%.1f frames/s)\n", (unsigned long long)analysed,
           job->frames, seconds, job->frames / seconds);
    printf("Back end:    %s\n", job->backend.text);
    for (size_t i = 0; job->rotates && i < job->input_count; i++)
        print_sweep(&job->inputs[i]);
    if (!job->rotates)
        print_stills(job);
    print_shells(job);
    if (job->merging.merged.uniques.count > 0)
        jf_print_merged(&job->merging);
    else if (job->unmerged.text[0])
        printf("Not merged:  %s\n", job->unmerged.text);
    if (!job->merging.has_strategy && job->strategy.text[0])
        printf("Strategy:    %s\n", job->strategy.text);
    printf("Results in:  %s (%s)\n", job->call->out, files);
}
