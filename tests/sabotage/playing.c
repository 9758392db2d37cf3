#include "sabotage/playing.h"
#include "features/stages/stages.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "features/all.h"
#include "sabotage/saboteur.h"
#include "support/files.h"

enum { REST_MICROSECONDS = 250000 };

static uint64_t mix(uint64_t digest, const void *rows, size_t count, size_t size)
{
    for (size_t done = 0; done < count * size; done += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, (const char *)rows + done, JF_MIN(sizeof word, count * size - done));
        digest = (digest ^ word) * 0x100000001B3U + 1;
    }
    return digest;
}

uint64_t digest_of(const jf_result *result)
{
    jf_scalars scalars = result->scalars;
    scalars.frame_id = scalars.settings_version = scalars.mask_version = scalars.model_version = 0;
    scalars.index.version = scalars.collection = scalars.image_number = 0;
    scalars.defects = (jf_defect_counts){.masked = scalars.defects.masked};
    uint64_t digest = 0;
    for (size_t i = 0; i < jf_param_count(&jf_analyser_table); i++) {
        const jf_param *row = jf_param_at(&jf_analyser_table, i);
        const double value =
            row->role == JF_RESULT ? jf_row_number(&jf_analyser_table, row, &scalars) : 0;
        digest = mix(digest, &value, 1, sizeof value);
    }
    const size_t converted = (size_t)result->converted_width * result->converted_height;
    digest = mix(digest, result->spots, (size_t)scalars.spots, sizeof(jf_spot));
    digest = mix(digest, result->reflections, (size_t)scalars.predicted, sizeof(jf_reflection));
    digest = mix(digest, result->intensities, (size_t)scalars.integrated, sizeof(jf_intensity));
    digest = mix(digest, result->profile.values, result->profile.bins, sizeof(float));
    digest = mix(digest, result->converted, result->converted ? converted : 0, sizeof(int32_t));
    digest = mix(digest, result->photons, (size_t)scalars.photons, sizeof(jf_photon));
    digest = mix(digest, result->clusters, (size_t)scalars.strips.kept, sizeof(jf_strip_cluster));
    return mix(digest, result->amplitudes, result->amplitude_count, sizeof(uint32_t));
}

static void keep_frame(void *context, const jf_result *result)
{
    theatre *own = context;
    played_frame *kept = &own->now.frames[result->frame.id];
    kept->results += result->frame.id >= own->now.latest ? 1 : 2;
    own->now.latest = result->frame.id;
    kept->status = jf_result_status(result);
    kept->has_message = jf_result_message(result)[0] != '\0';
    kept->digest = digest_of(result);
}

static void keep_hits(void *context, const jf_hit_list *list)
{
    theatre *own = context;
    for (size_t i = 0; i < list->merged.count; i++) /* however they are parted into lists */
        own->now.hits += mix(0, &list->merged.hits[i], 1, sizeof(jf_hit));
}

bool theatre_open(theatre *own)
{
    jf_error error = {{0}};
    own->analyser = jf_analyser_create(&(jf_host){own, .frame_done = keep_frame}, &error);
    if (own->analyser)
        jf_analyser_listen_for_hits(own->analyser, keep_hits, own);
    else if (!error.text[0])
        complain(own, "there is no analyser, and no sentence");
    own->now.refused += !own->analyser;
    return own->analyser != NULL;
}

jf_error theatre_text(const theatre *own, const char *name)
{
    jf_error text;
    jf_analyser_get(own->analyser, name, text.text, &text);
    return text;
}

bool theatre_says(const theatre *own, const char *name, const char *words)
{
    return strstr(theatre_text(own, name).text, words) != NULL;
}

static double number_of(const theatre *own, const char *name)
{
    const jf_error text = theatre_text(own, name);
    return strcmp(text.text, "Yes") == 0 ? 1 : strtod(text.text, NULL);
}

static bool try_write(theatre *own, const char *name, const char *value)
{
    jf_error error = {{0}};
    if (jf_analyser_set(own->analyser, name, value, &error))
        return true;
    own->now.refused++;
    const char *cause = strrchr(error.text, ':');
    if (!cause || strlen(cause) < 8 || !theatre_says(own, "Status", "Error"))
        complain(own, "%s was refused with \"%s\", and Status is %s", name, error.text,
                 theatre_text(own, "Status").text);
    return false;
}

static void write_word(theatre *own, char *name)
{
    char *value = strchr(name, '=');
    *value++ = '\0';
    const test_path path = scratch_path("%s", value + (value[0] == '@'));
    const char *text = value[0] == '@' ? path.text : value;
    jf_analyser_drain(own->analyser);
    for (int tries = 1; !try_write(own, name, text); tries++)
        if (tries == 2) {
            own->now.refused_twice++;
            return;
        }
}

static void send(theatre *own, jf_frame frame, bool is_last)
{
    frame.id = own->now.sent++;
    frame.first = frame.id == 0;
    frame.last = is_last;
    own->now.frames[frame.id].was_taken = jf_analyser_submit(own->analyser, &frame);
}

/* A detector's driver that gets no buffer has its own alarm, so the frame comes from elsewhere. */
static void send_pinned(theatre *own, jf_frame frame)
{
    void *buffer = jf_pinned_malloc(frame.bytes);
    if (buffer)
        frame.data = memcpy(buffer, frame.data, frame.bytes);
    send(own, frame, true);
    jf_analyser_drain(own->analyser);
    jf_pinned_free(buffer);
}

static void play_word(theatre *own, char *word, const reel *frames)
{
    char *rest = NULL;
    const long first = strtol(word + 1, &rest, 10);
    if (frames && word[0] == '#') {
        const long last = strtol(rest + 1, NULL, 10);
        for (long i = first; i <= last; i++)
            send(own, frames->frames[i], i == last && !own->is_resting);
    } else if (frames && word[0] == '^') {
        send_pinned(own, frames->frames[first]);
    } else if (word[0] == '?') {
        jf_analyser_drain(own->analyser);
        own->now.zeros += number_of(own, word + 1) == 0;
    } else if (strcmp(word, "wait") == 0) {
        if (!theatre_says(own, "RunActive", "Yes"))
            jf_analyser_wait_for_run(own->analyser);
    } else if (strcmp(word, "rest") == 0) {
        usleep(own->skips_rests ? 0 : REST_MICROSECONDS);
    } else {
        write_word(own, word);
    }
}

void play_words(theatre *own, const char *words, const reel *frames)
{
    char text[2 * JF_TEXT_SIZE], *rest = NULL;
    snprintf(text, sizeof text, "%s", words);
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        play_word(own, word, frames);
    jf_analyser_drain(own->analyser);
}

static void check_counts(theatre *own)
{
    int analysed = 0, dropped = 0;
    for (int id = 0; id < own->now.sent; id++) {
        const played_frame *frame = &own->now.frames[id];
        dropped += !frame->was_taken;
        analysed += frame->was_taken && frame->status == JF_FRAME_OK;
        if (frame->results != frame->was_taken)
            complain(own, "frame %d did not come out once and in its turn", id);
        if (frame->status != JF_FRAME_OK && !frame->has_message)
            complain(own, "frame %d failed with no sentence", id);
    }
    if (number_of(own, "NumOffered") != own->now.sent || number_of(own, "NumDropped") != dropped ||
        number_of(own, "NumAnalysed") != analysed ||
        number_of(own, "NumRefused") != own->now.sent - analysed - dropped)
        complain(own, "the frame counters are wrong");
}

static bool depends_on_machine(const jf_param_group *group, const jf_param *row)
{
    return strcmp(group->title, "Speed") == 0 || strcmp(group->title, "Engine and status") == 0 ||
           (row->unit && strcmp(row->unit, "ms") == 0) ||
           strcmp(row->name, "ReflectionPath") == 0 || strcmp(row->name, "ReflectionMessage") == 0;
}

static uint64_t digest_row(const theatre *own, const jf_param *row)
{
    static double values[JF_LIST_LENGTH];
    jf_value value;
    if (row->role == JF_LIST)
        return mix(0, values, jf_analyser_read_list(own->analyser, row, values, JF_COUNT(values)),
                   sizeof *values);
    jf_analyser_read(own->analyser, row, &value);
    return mix(mix(0, &value.number, 1, sizeof value.number), value.text, strlen(value.text), 1);
}

static uint64_t digest_readbacks(const theatre *own)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < jf_analyser_table.count; i++) {
        const jf_param_group *group = jf_analyser_table.groups[i];
        for (const jf_param *row = group->rows; row < group->rows + group->count; row++)
            if ((row->role == JF_LIST || row->role == JF_STATE) && !depends_on_machine(group, row))
                digest = digest * 31 + digest_row(own, row);
    }
    return digest;
}

/* The listing brings the verdicts up to date, whether or not there has been a quiet time. */
static uint64_t digest_defects(theatre *own)
{
    jf_error error = {{0}};
    size_t count = 0;
    jf_defect *defects = jf_analyser_list_defects(own->analyser, &count, &error);
    if (!defects && !error.text[0])
        complain(own, "there is no list of defects, and no sentence");
    own->now.refused += !defects;
    if (!defects)
        defects = jf_analyser_list_defects(own->analyser, &count, &error);
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest = mix(digest, (uint32_t[]){defects[i].x, defects[i].y, (uint32_t)defects[i].verdict},
                     3, sizeof(uint32_t));
    own->now.lacks_defects = !defects;
    free_for_engine(defects);
    return digest;
}

void play_script(theatre *own, const script *life, const reel *frames)
{
    unlink(scratch_path("results.h5").text);
    own->is_resting = strstr(life->words, " rest") != NULL;
    play_words(own, life->words, frames);
    check_counts(own);
    own->now.defects = digest_defects(own);
    play_words(own, "RunWait=1", NULL);
    own->now.readbacks = digest_readbacks(own);
}

void start_over(theatre *own)
{
    play_words(own,
               "HotReset=1 ShadowClear=1 IndexReset=1 PedestalStop=1 HitFlush=1 RunStop=1 "
               "ResultsFile= ResetCounters=1 ClearStatus=1",
               NULL);
    own->now = (performance){.complaint = own->now.complaint};
    own->skips_rests = true;
}
