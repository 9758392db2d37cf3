#include "stages/input_mode.h"

const jf_choice jf_input_modes[] = {{.label = "Photons"}, {.label = "JungfrauRaw"},
                                    {.label = "Strips"},  {.label = "PackedStrips"},
                                    {.label = "Events"},  {0}};
