#include "support/recorded.h"

jf_frame_file *pipeline_open_case(pipeline_fixture *bench, const char *name)
{
    const test_path path = data_path("%s/frames.h5", name);
    jf_error error;
    jf_header header;
    jf_frame_file *file = jf_frame_file_open(JF_INPUT_PHOTONS, path.text, NULL, &error);
    require(file && jf_header_read(path.text, &header, &error) &&
                jf_buffer_reserve(&bench->pixels, jf_frame_file_buffer_size(file), &error),
            &error);
    bench->config.mask = NULL;
    pipeline_adopt(bench, &header);
    jf_header_free(&header);
    return file;
}

const outcome *pipeline_play_recorded(pipeline_fixture *bench, jf_frame_file *file, uint32_t index)
{
    const jf_scan scan = bench->config.model.scan;
    jf_error error;
    jf_frame frame = {0};
    require(jf_frame_file_read(file, index, true, bench->pixels.data, &frame, &error), &error);
    return pipeline_analyse_at(bench, frame, scan.start + index * scan.step);
}
