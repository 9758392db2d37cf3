# The libFuzzer program. tests/fuzz/run makes it in a folder of its own, with EPICS's settings.
include $(TOP)/configure/CONFIG

APP = $(JF_TOP)/jfAnalysisApp
SOURCES = $(JF_SRCS)
SOURCES += $(filter-out fuzz/test_%,$(call sources_in,$(JF_TOP)/tests,fuzz/*.c))
SOURCES += support/files.c reference/strips.c
vpath %.c $(APP) $(JF_TOP)/tests

CLANG ?= clang-14
FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_FLAGS += -fsanitize=float-cast-overflow -fno-omit-frame-pointer
FUZZ_CFLAGS = -std=c11 -ffp-contract=off -D_GNU_SOURCE -DJF_WITH_LIBFUZZER
FUZZ_FOLDERS = $(wildcard $(addsuffix /lib/$(T_A),$(ADSUPPORT) $(EPICS_BASE)))

fuzz_parsers: $(SOURCES:.c=.o) gemmi.o
	$(CLANG) --driver-mode=g++ $(FUZZ_FLAGS) $^ $(USR_LDFLAGS) $(foreach dir,$(FUZZ_FOLDERS),-L$(dir) -Wl,-rpath,$(dir)) \
	    $(addprefix -l,$(JF_LIBS) $(JF_SYS_LIBS)) -o $@

# Tracing the comparisons of its search for the nearest name would take nearly all of the time.
base/params.o: FUZZ_FLAGS += -fno-sanitize-coverage=trace-cmp

GEMMI := $(shell $(JF_TOP)/configure/gemmi.sh $(GEMMI_INCLUDE))
gemmi.o: $(APP)/model/gemmi.cpp
	$(CLANG) -std=c++17 -funsigned-char -fwrapv $(FUZZ_FLAGS) $(USR_INCLUDES) \
	    $(if $(GEMMI),-DJF_WITH_GEMMI) $(addprefix -isystem,$(filter-out /usr/include,$(GEMMI))) -c $< -o $@

%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(FUZZ_CFLAGS) $(FUZZ_FLAGS) $(USR_CPPFLAGS) $(USR_INCLUDES) \
	    -I$(JF_TOP)/tests $(addprefix -isystem,$(HDF5_INCLUDE)) -MMD -MP -c $< -o $@

-include $(SOURCES:.c=.d)
