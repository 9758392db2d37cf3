/* What single frames say against the smooth scale: that the beam flickered, or that they are bad.
 */
#ifndef JF_MERGE_SWEEPS_FRAMES_H
#define JF_MERGE_SWEEPS_FRAMES_H

#include "merge/sweeps/averager.h"

/* These improve the factors, as jf_scaling has them, that gave the sums. False if they stay as they
 * are. */
typedef bool jf_frame_judge(const jf_frame_sums *sums, uint32_t count, float *factors);
jf_frame_judge jf_find_bad_frames, jf_follow_flicker;

/* Lists the frames of a merge whose uniques have been assessed. */
bool jf_list_merged_frames(jf_merged *merged, const jf_scaling *scaling, const jf_frame_sums *sums,
                           jf_error *error);

#endif
