/* The folder that --out names. A hidden record in it has the checksum of each file that the last
 * command left, by which the next one tells those files from the user's.
 *
 *   expect each name; claim; write the files; release */
#ifndef JF_CLI_OUT_FOLDER_H
#define JF_CLI_OUT_FOLDER_H

#include "cli/call.h"
#include "io/disk.h"

enum { JF_MOST_OUT_FILES = 48, JF_OUT_NAME_SIZE = 32 };

typedef enum jf_out_use {
    JF_OUT_KEPT,   /* another command's, which this one follows up: it stays, and stays recorded */
    JF_OUT_UNUSED, /* only other settings would write it */
    JF_OUT_SAVED,  /* if at all, by a save that itself spares the user's file */
    JF_OUT_WRITTEN
} jf_out_use;

typedef struct jf_out_file {
    char name[JF_OUT_NAME_SIZE];
    jf_out_use use;
    bool is_recorded, is_present;
    uint64_t recorded, present; /* checksums, as the claim found them */
} jf_out_file;

/* The commands whose files replace each other's. */
typedef struct jf_out_family {
    const char *record;
    /* Whether a folder that has no record holds their files all the same. */
    bool (*has_been_in)(const char *folder);
} jf_out_family;

/* Start from zeros. */
struct jf_out_folder {
    const char *record; /* NULL until it is claimed */
    size_t count;
    jf_out_file files[JF_MOST_OUT_FILES];
};

/* Of several uses for a name, the last in the enum holds. No other name is ever touched. */
void jf_out_folder_expect(const jf_call *call, const char *name, jf_out_use use);
/* Makes the folder, and clears it of the earlier command's files, except those that this one reads.
 * Any that may have been edited are moved to a folder within. If a file of the user's is in the
 * way, it fails and changes nothing. */
bool jf_out_folder_claim(const jf_call *call, const jf_out_family *family, jf_error *error);
/* Records what has been written, also by a command that failed. */
bool jf_out_folder_release(const jf_call *call, jf_error *error);

/* A table in the claimed folder. All zeros is none, which is checked and closed without complaint.
 */
typedef struct jf_csv {
    FILE *file;
    const char *folder, *name;
} jf_csv;

bool jf_csv_open(jf_csv *csv, const jf_call *call, const char *name, jf_error *error);
bool jf_csv_check(const jf_csv *csv, jf_error *error);
/* Unless all was `written` so far, it returns false and keeps the earlier error. */
bool jf_csv_close(jf_csv *csv, bool written, jf_error *error);

#endif
