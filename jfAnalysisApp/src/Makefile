# The engine library, from the folders beside this one and from cuda/.
TOP = ../..
include $(TOP)/configure/CONFIG

APP = $(JF_TOP)/jfAnalysisApp
SRC_DIRS += $(APP) $(APP)/include

INC += jfAnalysis.h
LIBRARY_HOST = jfAnalysis
jfAnalysis_SRCS += $(JF_SRCS)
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
