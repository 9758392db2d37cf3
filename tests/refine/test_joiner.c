/* Parts of reflections joined across frames: by the rules, and against DIALS on real pixels. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <testMain.h>

#include "io/joined_list.h"
#include "support/csv.h"
#include "support/files.h"

static jf_joiner joiner;
static jf_error error;

static void add(double angle, const jf_part *parts, size_t count)
{
    if (!jf_joiner_add(&joiner, &(jf_parts){parts, count, .angle = angle}, &error))
        testAbort("%s", error.text);
}

static jf_part spot_at(double x, double y, int64_t counts, uint32_t pixels)
{
    return jf_part_of_spot(&(jf_spot){x, y, counts, .pixels = pixels});
}

/* Ends all spots. They last until the next frame. */
static const jf_joined *take_all(size_t *count)
{
    jf_joiner_end(&joiner);
    *count = joiner.ended_count;
    joiner.ended_count = 0;
    return joiner.ended.data;
}

static void join_one_reflection(void)
{
    size_t count;
    add(0.5, (jf_part[]){spot_at(15, 31, 10, 4)}, 1);
    add(1.5, (jf_part[]){spot_at(16, 32, 20, 4), spot_at(21, 32, 5, 4)}, 2);
    add(2.5, (jf_part[]){spot_at(17, 33, 10, 4)}, 1);
    testOk(joiner.ended_count == 1 && joiner.open_count == 1, "a spot ends when a frame lacks it");
    const jf_joined *whole = &take_all(&count)[1];
    testOk(count == 2 && fabs(whole->peak.x - 16) + fabs(whole->peak.y - 32) < 1e-12 &&
               fabs(whole->peak.angle - 1.5) + fabs(whole->peak.spread - 0.5) < 1e-12 &&
               whole->peak.intensity == 40 && whole->frames == 3 && whole->cuts == 0,
           "its parts give its centroid, spread and counts");
}

static void join_by_size(void)
{
    size_t count;
    add(0.5, (jf_part[]){spot_at(100, 100, 9, 4), spot_at(200, 100, 9, 50)}, 2);
    add(1.5, (jf_part[]){spot_at(103, 100, 9, 4), spot_at(203, 100, 9, 4)}, 2);
    take_all(&count);
    testOk(count == 3, "a part 3 pixels off joins a broad spot, and not a sharp one");
    add(0.5, (jf_part[]){spot_at(50, 50, 9, 4), spot_at(54, 50, 9, 4)}, 2);
    add(1.5, (jf_part[]){spot_at(52, 50, 90, 4)}, 1);
    testOk(take_all(&count)->peak.intensity == 108 && count == 1, "it may unite two pieces");
}

static void cut_at_gaps(void)
{
    size_t count;
    add(4.5, (jf_part[]){spot_at(9, 9, 9, 4)}, 1);
    jf_joiner_cut(&joiner);
    jf_joiner_end(&joiner);
    add(6.5, (jf_part[]){spot_at(9, 9, 9, 4)}, 1);
    jf_joiner_cut(&joiner);
    add(7.5, (jf_part[]){spot_at(9, 9, 9, 4)}, 1);
    const jf_joined *spots = take_all(&count);
    testOk(count == 2 && spots[0].cuts == 1 && spots[0].edges == 4.5 && spots[1].cuts == 1 &&
               spots[1].edges == 6.5,
           "a lost frame cuts a reflection in two, and each half knows where");
}

static bool always(void *context, int32_t frame)
{
    (void)context, (void)frame;
    return true;
}

static void join_public_pixels(void)
{
    const test_path path = data_path("sweep_smallmol_p2m/strong_pixels.csv");
    csv pixels = csv_read(path.text),
        spots = csv_read(data_path("sweep_smallmol_p2m/indexed.csv").text);
    jf_spot_list list = {0};
    jf_joined_list joined = {0};
    if (!jf_spot_list_read(path.text, 0, 0, &list, &error) ||
        !jf_join_list(&list, (jf_frame_order){always, NULL}, &joined, &error))
        testAbort("%s", error.text);
    size_t right = 0;
    for (size_t i = 0; joined.owners && i < list.count; i++) {
        const size_t theirs = (size_t)csv_number(&pixels, list.spots[i].row, "spot");
        const jf_peak *ours = &joined.spots[joined.owners[i]].peak;
        right += fabs(ours->x - csv_number(&spots, theirs, "x")) < 6e-4 &&
                 fabs(ours->y - csv_number(&spots, theirs, "y")) < 6e-4 &&
                 fabs(ours->angle - csv_number(&spots, theirs, "z")) < 6e-4 &&
                 ours->intensity == csv_number(&spots, theirs, "intensity");
    }
    testOk(joined.count == spots.rows && right == pixels.rows,
           "%zu of %zu strong pixels are in DIALS's spots, of which there are %zu and we have %zu",
           right, pixels.rows, spots.rows, joined.count);
    jf_joined_list_free(&joined), jf_spot_list_free(&list), csv_free(&pixels), csv_free(&spots);
}

MAIN(test_joiner)
{
    testPlan(5 + with_data(1));
    join_one_reflection();
    join_by_size();
    cut_at_gaps();
    if (have_data())
        join_public_pixels();
    jf_joiner_free(&joiner);
    return testDone();
}
