// The only file that sees gemmi. No exception leaves it, nor any of gemmi's messages, which quote
// the file that is read.
#include <cstdint>
#include <cstdlib>

#pragma GCC visibility push(default)
#include "model/gemmi.h"
#pragma GCC visibility pop

void jf_mtz_free(jf_mtz *mtz)
{
    free(mtz->values);
    free(mtz->batches);
    *mtz = {};
}

#ifdef JF_WITH_GEMMI

// With this, gemmi is headers alone. Its library would bring conda's C++ runtime into a site's IOC.
#define GEMMI_WRITE_IMPLEMENTATION
#define STB_SPRINTF_STATIC
#include <gemmi/mtz.hpp>

namespace
{

constexpr size_t RECORD = 80, WORD = 4;
constexpr size_t BATCH_BYTES = 3 * RECORD + 185 * WORD;
static_assert(sizeof jf_mtz_batch::flags == 29 * WORD && sizeof jf_mtz_batch::values == 156 * WORD);
static_assert(JF_TRANSLATION_STEPS == gemmi::Op::DEN);

struct Group : jf_space_group {
    explicit Group(const gemmi::SpaceGroup &entry)
        : jf_space_group{}, ops(entry.operations()), unit(&entry)
    {
        snprintf(name, sizeof name, "%s", entry.xhm().c_str());
        snprintf(laue_group, sizeof laue_group, "%s", entry.laue_str());
        number = entry.number;
        centring = entry.centring_type();
        for (const gemmi::Op &op : ops.sym_ops) {
            jf_operator &ours = operators[operator_count++];
            for (size_t i = 0; i < 3; i++) {
                ours.translation[i] = op.tran[i];
                for (size_t j = 0; j < 3; j++)
                    ours.rotation[i][j] = op.rot[i][j] / gemmi::Op::DEN;
            }
        }
    }

    gemmi::GroupOps ops;
    gemmi::ReciprocalAsu unit;
};

const Group &whole(const jf_space_group *group)
{
    return *static_cast<const Group *>(group);
}

gemmi::Miller miller(const int32_t hkl[3])
{
    return {hkl[0], hkl[1], hkl[2]};
}

// Thrown once the error has been worded.
struct Worded {
};

template <typename Work>
bool guarded(const char *otherwise, jf_error *error, Work work)
{
    try {
        return work();
    } catch (const Worded &) {
        return false;
    } catch (const std::bad_alloc &) {
        return jf_fail(error, "out of memory");
    } catch (...) {
        return jf_fail(error, "%s", otherwise);
    }
}

// gemmi's own stream lets a file that is cut short pass.
struct Bytes {
    const char *start;
    size_t size, at;
    jf_error *error;

    void insist_on(size_t count) const
    {
        if (at > size || count > size - at) {
            jf_error_set(error, "the MTZ file is cut short");
            throw Worded{};
        }
    }
    bool read(void *into, size_t count)
    {
        insist_on(count);
        std::copy_n(start + at, count, static_cast<char *>(into));
        at += count;
        return true;
    }
    bool seek(std::ptrdiff_t place)
    {
        at = static_cast<size_t>(place);
        return true;
    }
    std::string read_rest() const
    {
        return {};
    }
};

// gemmi makes room for as many batches as the header claims, before it reads any.
void insist_on_batches(Bytes bytes)
{
    char record[RECORD + 1] = "";
    while (bytes.read(record, RECORD) && strncasecmp(record, "END", 3) != 0) {
        char *rest = record + 4;
        long count = 0;
        for (int i = 0; i < 3 && strncasecmp(record, "NCOL", 4) == 0; i++)
            count = strtol(rest, &rest, 10);
        bytes.insist_on(std::min(static_cast<size_t>(count), bytes.size) * BATCH_BYTES);
    }
}

// False if it is damaged.
bool read_all(Bytes bytes, gemmi::Mtz &file)
{
    file.read_first_bytes(bytes);
    if (file.header_offset <= int64_t{RECORD / WORD} || file.header_offset > INT64_MAX / 8)
        return false;
    file.seek_headers(bytes);
    const size_t words = (bytes.at - RECORD) / WORD;
    insist_on_batches(bytes);
    file.read_main_headers(bytes);
    file.read_history_and_batch_headers(bytes);
    file.setup_spacegroup();
    if (file.columns.size() < 3 || file.nreflections < 0 ||
        file.columns.size() * static_cast<size_t>(file.nreflections) > words)
        return false;
    file.read_raw_data(bytes);
    return true;
}

// Whether gemmi may take the indices and M/ISYM for integers.
bool has_sound_indices(const gemmi::Mtz &file)
{
    for (const gemmi::Mtz::Column &column : file.columns)
        if (column.idx < 3 || column.label == "M/ISYM")
            for (float value : column)
                if (!(std::fabs(value) <= 1 << 20))
                    return false;
    return true;
}

bool take_columns(const gemmi::Mtz &file, jf_mtz *mtz, jf_error *error)
{
    mtz->row_count = static_cast<size_t>(file.nreflections);
    mtz->values =
        static_cast<float *>(jf_allocate(mtz->row_count * mtz->column_count, sizeof(float), error));
    if (!mtz->values)
        return false;
    for (size_t i = 0; i < mtz->column_count; i++) {
        const gemmi::Mtz::Column *column = file.column_with_label(mtz->columns[i].label);
        if (!column && !mtz->columns[i].is_optional)
            return jf_fail(error, "the MTZ file, which is %s, has no column %s",
                           file.is_merged() ? "merged" : "unmerged", mtz->columns[i].label);
        for (size_t row = 0; row < mtz->row_count; row++)
            mtz->values[row * mtz->column_count + i] = column ? (*column)[row] : NAN;
    }
    return true;
}

template <typename Word>
void take_words(const std::vector<Word> &words, bool swap, void *into)
{
    char *bytes = static_cast<char *>(memcpy(into, words.data(), words.size() * WORD));
    for (size_t i = 0; swap && i < words.size(); i++)
        gemmi::swap_four_bytes(bytes + i * WORD);
}

bool take_batches(const gemmi::Mtz &file, jf_mtz *mtz, jf_error *error)
{
    mtz->batches =
        static_cast<jf_mtz_batch *>(jf_allocate(file.batches.size(), sizeof(jf_mtz_batch), error));
    if (!mtz->batches)
        return false;
    for (const gemmi::Mtz::Batch &batch : file.batches) {
        jf_mtz_batch &ours = mtz->batches[mtz->batch_count++];
        if (batch.ints.size() * WORD != sizeof ours.flags ||
            batch.floats.size() * WORD != sizeof ours.values)
            return jf_fail(error, "a batch header of the MTZ file is damaged");
        ours.number = batch.number;
        take_words(batch.ints, !file.same_byte_order, &ours.flags);
        take_words(batch.floats, !file.same_byte_order, &ours.values);
    }
    return true;
}

bool take_crystal(const gemmi::Mtz &file, jf_mtz *mtz, jf_error *error)
{
    if (!file.spacegroup)
        return jf_fail(error, "the MTZ file names no known space group");
    const gemmi::UnitCell &cell = file.cell;
    if (!cell.is_crystal() || !(cell.volume > 0) || !std::isfinite(cell.volume))
        return jf_fail(error, "the MTZ file has no possible unit cell");
    snprintf(mtz->space_group, sizeof mtz->space_group, "%s", file.spacegroup->xhm().c_str());
    mtz->cell = {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
    for (const gemmi::Mtz::Dataset &dataset : file.datasets)
        if (dataset.id > 0 && dataset.id <= JF_MOST_MTZ_DATASETS) {
            mtz->wavelengths[dataset.id - 1] = dataset.wavelength;
            mtz->dataset_count = std::max(mtz->dataset_count, static_cast<size_t>(dataset.id));
        }
    return true;
}

void describe(const jf_mtz &mtz, gemmi::Mtz &file)
{
    const jf_unit_cell &cell = mtz.cell;
    file.title = "From jfAnalysis " JF_VERSION;
    file.spacegroup = &gemmi::get_spacegroup_by_name(mtz.space_group);
    file.cell.set(cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma);
    file.datasets.push_back({0, "HKL_base", "HKL_base", "HKL_base", file.cell, 0});
    for (size_t i = 0; i < mtz.dataset_count; i++) {
        const int id = static_cast<int>(i) + 1;
        file.datasets.push_back({id, "jfAnalysis", "crystal", "data" + std::to_string(id),
                                 file.cell, mtz.wavelengths[i]});
    }
    // CCP4 keeps all the columns of an unmerged file in the base data set.
    for (size_t i = 0; i < mtz.column_count; i++)
        file.add_column(mtz.columns[i].label, mtz.columns[i].type,
                        i >= 3 && mtz.dataset_count && !mtz.batch_count, -1, false);
    for (int i = 0; i < mtz.sorted_by; i++)
        file.sort_order.at(static_cast<size_t>(i)) = i + 1;
    file.batches.resize(mtz.batch_count);
    for (size_t i = 0; i < mtz.batch_count; i++) {
        gemmi::Mtz::Batch &batch = file.batches[i];
        batch.number = mtz.batches[i].number;
        batch.axes = {"PHI"};
        memcpy(batch.ints.data(), &mtz.batches[i].flags, sizeof jf_mtz_batch::flags);
        memcpy(batch.floats.data(), &mtz.batches[i].values, sizeof jf_mtz_batch::values);
    }
}

// gemmi 0.5 lists the batches once for each data set, and by their places, not their numbers.
struct Writer {
    const jf_mtz &mtz;
    jf_byte_sink *sink;
    void *context;
    jf_error *error;

    void put(const void *bytes, size_t count) const
    {
        if (!sink(context, bytes, count, error))
            throw Worded{};
    }
    void list_batches() const
    {
        constexpr size_t EACH = 12;
        for (size_t first = 0; first < mtz.batch_count; first += EACH) {
            char record[2 * RECORD] = "BATCH ";
            for (size_t i = first; i < std::min(first + EACH, mtz.batch_count); i++)
                snprintf(record + 6 * (i - first + 1), 12, "%6d", mtz.batches[i].number);
            std::replace(record, record + RECORD, '\0', ' ');
            put(record, RECORD);
        }
    }
    size_t operator()(const void *bytes, size_t size, size_t count) const
    {
        if (size == RECORD && memcmp(bytes, "END ", 4) == 0)
            list_batches();
        if (size != RECORD || memcmp(bytes, "BATCH ", 6) != 0)
            put(bytes, size * count);
        return count;
    }
};

} // namespace

bool jf_has_gemmi(void)
{
    return true;
}

jf_space_group *jf_space_group_create(const char *name, jf_error *error)
{
    Group *group = nullptr;
    guarded("gemmi cannot make that space group", error, [&] {
        // Screw axes are also written 2(1) and 2_1. gemmi takes 0, and numbers that wrap, for P 1.
        std::string plain;
        for (char letter : gemmi::trim_str(name))
            if (!strchr("()_", letter))
                plain += letter;
        const long number = strtol(plain.c_str(), nullptr, 10);
        const bool is_sound = isalpha(static_cast<unsigned char>(plain[0]))
                                  ? plain.size() > 1
                                  : number > 0 && number < 10000;
        const gemmi::SpaceGroup *entry = is_sound ? gemmi::find_spacegroup_by_name(plain) : nullptr;
        if (!entry)
            return jf_fail(error, "\"%.40s\" is not a space group's symbol or number", name);
        group = new Group(*entry);
        return true;
    });
    return group;
}

void jf_space_group_destroy(jf_space_group *group)
{
    delete static_cast<Group *>(group);
}

int32_t jf_to_asymmetric_unit(const jf_space_group *group, int32_t hkl[3])
{
    try {
        const auto [moved, isym] = whole(group).unit.to_asu(miller(hkl), whole(group).ops);
        std::copy(moved.begin(), moved.end(), hkl);
        return isym;
    } catch (...) { // no group of gemmi's own table does this
        return 1;
    }
}

bool jf_is_absent(const jf_space_group *group, const int32_t hkl[3])
{
    return whole(group).ops.is_systematically_absent(miller(hkl));
}

bool jf_is_centric(const jf_space_group *group, const int32_t hkl[3])
{
    return whole(group).ops.is_reflection_centric(miller(hkl));
}

int32_t jf_epsilon(const jf_space_group *group, const int32_t hkl[3])
{
    return whole(group).ops.epsilon_factor_without_centering(miller(hkl));
}

bool jf_mtz_decode(const void *bytes, size_t size, const jf_mtz_column *columns, size_t count,
                   jf_mtz *mtz, jf_error *error)
{
    static const char damaged[] = "the MTZ file is damaged";
    *mtz = {};
    if (size < WORD || memcmp(bytes, "MTZ ", WORD) != 0)
        return jf_fail(error, "it is not an MTZ file");
    mtz->columns = columns, mtz->column_count = count;
    const bool decoded = guarded(damaged, error, [&] {
        gemmi::Mtz file;
        if (!read_all({static_cast<const char *>(bytes), size, 0, error}, file) ||
            !has_sound_indices(file))
            return jf_fail(error, damaged);
        file.switch_to_original_hkl();
        return take_crystal(file, mtz, error) && take_columns(file, mtz, error) &&
               take_batches(file, mtz, error);
    });
    if (!decoded)
        jf_mtz_free(mtz);
    return decoded;
}

bool jf_mtz_encode(const jf_mtz *mtz, jf_byte_sink *sink, void *context, jf_error *error)
{
    if (mtz->row_count > INT32_MAX)
        return jf_fail(error, "an MTZ file holds at most %d reflections", INT32_MAX);
    return guarded("gemmi cannot write such an MTZ file", error, [&] {
        gemmi::Mtz file;
        describe(*mtz, file);
        file.set_data(mtz->values, mtz->row_count * mtz->column_count);
        file.write_to_stream(Writer{*mtz, sink, context, error});
        return true;
    });
}

#else

static bool refuse(jf_error *error)
{
    return jf_fail(error, "space groups and MTZ files need gemmi, and this build has none: run "
                          "`make setup`, then `make`");
}

bool jf_has_gemmi(void)
{
    return false;
}

jf_space_group *jf_space_group_create(const char *, jf_error *error)
{
    refuse(error);
    return nullptr;
}

bool jf_mtz_decode(const void *, size_t, const jf_mtz_column *, size_t, jf_mtz *mtz,
                   jf_error *error)
{
    *mtz = {};
    return refuse(error);
}

bool jf_mtz_encode(const jf_mtz *, jf_byte_sink *, void *, jf_error *error)
{
    return refuse(error);
}

// With no group to be had, these are only linked.
void jf_space_group_destroy(jf_space_group *)
{
}

int32_t jf_to_asymmetric_unit(const jf_space_group *, int32_t[3])
{
    return 1;
}

bool jf_is_absent(const jf_space_group *, const int32_t[3])
{
    return false;
}

bool jf_is_centric(const jf_space_group *, const int32_t[3])
{
    return false;
}

int32_t jf_epsilon(const jf_space_group *, const int32_t[3])
{
    return 1;
}

#endif
