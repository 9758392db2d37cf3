#include "reference/preview.h"

int plain_binning(const plain_image *image, int side)
{
    int binning = 1;
    while (binning * side < image->width || binning * side < image->height)
        binning++;
    return binning;
}

plain_block plain_block_at(const plain_image *image, int binning, int column, int row)
{
    plain_block block = {PLAIN_ERROR, false};
    for (int y = row * binning; y < (row + 1) * binning && y < image->height; y++)
        for (int x = column * binning; x < (column + 1) * binning && x < image->width; x++) {
            const int place = y * image->width + x;
            if (image->masked[place] || image->values[place] == PLAIN_ERROR)
                block.has_masked = true;
            else if (image->values[place] > block.highest)
                block.highest = image->values[place];
        }
    return block;
}
