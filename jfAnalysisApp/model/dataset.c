#include "model/dataset.h"

#include <stdlib.h>

void jf_dataset_free(jf_dataset *dataset)
{
    for (size_t i = 0; i < dataset->crystal_count; i++)
        free(dataset->crystals[i].path);
    free(dataset->crystals);
    free(dataset->reflections);
    free(dataset->peaks);
    *dataset = (jf_dataset){0};
}
