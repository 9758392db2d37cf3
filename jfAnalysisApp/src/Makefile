# The engine library, from the folders beside this one and from cuda/.
TOP = ../..
include $(TOP)/configure/CONFIG

APP = $(JF_TOP)/jfAnalysisApp
FOLDERS = core cpu index analyser io sim host
SRC_DIRS += $(APP) $(APP)/include

INC += jfAnalysis.h
LIBRARY_HOST = jfAnalysis
jfAnalysis_SRCS += $(call sources_in,$(APP),$(FOLDERS:%=%/*.c))
jfAnalysis_LIBS += $(JF_LIBS)
jfAnalysis_SYS_LIBS += $(JF_SYS_LIBS)

ifneq ($(NVCC),)
  CUDA_OBJECTS = $(patsubst %.cu,%.o,$(call sources_in,$(JF_TOP),cuda/*.cu))
  jfAnalysis_OBJS += $(CUDA_OBJECTS)
  USR_CPPFLAGS += -DJF_WITH_CUDA
  # The static runtime loads on a host with no driver. Hidden, it cannot clash with another plugin's.
  jfAnalysis_LDFLAGS += -L$(dir $(realpath $(NVCC)))../lib64 -Wl,--exclude-libs,libcudart_static.a
  jfAnalysis_SYS_LIBS += cudart_static rt dl
else ifdef T_A
  $(info jfAnalysis: nvcc was not found, so only the CPU back end is built.)
endif

ifdef T_A
  $(shell mkdir -p $(FOLDERS) cuda)
endif

include $(TOP)/configure/RULES

NVCC_FLAGS = -std=c++17 -O3 -lineinfo --fmad=false -I$(APP) -I$(APP)/include
NVCC_FLAGS += $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch))
NVCC_FLAGS += -gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS))
NVCC_FLAGS += $(addprefix -Xcompiler=,-fPIC -ffp-contract=off $(JF_WARNINGS))
NVCC_FLAGS += $(if $(filter YES,$(WARNINGS_AS_ERRORS)),-Werror all-warnings)

cuda/%.o: $(JF_TOP)/cuda/%.cu
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -MF $@.deps -c $< -o $@

# A change of NVCC or CUDA_ARCHS rebuilds what depends on it, so `make demo NVCC=` leaves no trace.
ifdef T_A
  CUDA_OPTIONS = $(NVCC) $(CUDA_ARCHS)
  $(shell echo '$(CUDA_OPTIONS)' | cmp -s - cuda.options || echo '$(CUDA_OPTIONS)' >cuda.options)
  STAND_INS := $(shell cd $(APP) && grep -l JF_WITH_CUDA $(filter %.c,$(jfAnalysis_SRCS)))
  $(CUDA_OBJECTS) $(STAND_INS:.c=.o): cuda.options
endif
