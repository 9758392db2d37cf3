# The engine library, from the folders beside this one and from cuda/.
TOP = ../..
include $(TOP)/configure/CONFIG

APP = $(JF_TOP)/jfAnalysisApp
SRC_DIRS += $(APP) $(APP)/include $(APP)/model

INC += jfAnalysis.h
LIBRARY_HOST = jfAnalysis
jfAnalysis_SRCS += $(JF_SRCS) gemmi.cpp
jfAnalysis_LIBS += $(JF_LIBS)
jfAnalysis_SYS_LIBS += $(JF_SYS_LIBS)

ifneq ($(NVCC),)
  jfAnalysis_OBJS += $(JF_CUDA_OBJS)
  USR_CPPFLAGS += -DJF_WITH_CUDA
  jfAnalysis_LDFLAGS += $(JF_CUDA_LDFLAGS)
  jfAnalysis_SYS_LIBS += $(JF_CUDA_SYS_LIBS)
else ifdef T_A
  $(info jfAnalysis: nvcc was not found, so only the CPU back end is built.)
endif

GEMMI := $(shell $(JF_TOP)/configure/gemmi.sh $(GEMMI_INCLUDE))
ifneq ($(GEMMI),)
  # Naming /usr/include would break the C++ library's own order of headers.
  gemmi_CPPFLAGS += -DJF_WITH_GEMMI $(addprefix -isystem,$(filter-out /usr/include,$(GEMMI)))
else ifdef T_A
  $(info jfAnalysis: gemmi was not found, so there are no MTZ files or space groups; `make setup` installs it.)
endif
# Hidden, it cannot clash with another gemmi in the process. At -O1 it compiles in seconds.
gemmi_CXXFLAGS += -fvisibility=hidden -O1 -g1
# It shifts the bytes of a file as they come, and lets its numbers overflow.
gemmi_CXXFLAGS += -funsigned-char -fwrapv

ifdef T_A
  $(shell mkdir -p $(sort $(dir $(JF_SRCS))) cuda)
  CFG += RULES_JFANALYSIS.$(T_A)
endif

include $(TOP)/configure/RULES

cuda/%.o: $(JF_TOP)/cuda/%.cu
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -MF $@.deps -c $< -o $@

RULES_JFANALYSIS.$(T_A): $(JF_TOP)/configure/RULES_JFANALYSIS@ cuda.options
	sed -e 's|@ARCH@|$(T_A)|' -e 's|@LDFLAGS@|$(strip $(JF_LDFLAGS) $(JF_CUDA_LDFLAGS))|' \
	    -e 's|@SYS_LIBS@|$(strip $(JF_SYS_LIBS) $(JF_CUDA_SYS_LIBS))|' $< >$@

# A change of NVCC or CUDA_ARCHS rebuilds what depends on it, so `make demo NVCC=` leaves no trace.
ifdef T_A
  CUDA_OPTIONS = $(NVCC) $(CUDA_ARCHS)
  $(shell echo '$(CUDA_OPTIONS)' | cmp -s - cuda.options || echo '$(CUDA_OPTIONS)' >cuda.options)
  STAND_INS := $(shell cd $(APP) && grep -l JF_WITH_CUDA $(filter %.c,$(jfAnalysis_SRCS)))
  $(JF_CUDA_OBJS) $(STAND_INS:.c=.o): cuda.options
endif

# Likewise when gemmi comes or goes.
ifdef T_A
  $(shell echo '$(GEMMI)' | cmp -s - gemmi.options || echo '$(GEMMI)' >gemmi.options)
  gemmi.o: gemmi.options
endif
