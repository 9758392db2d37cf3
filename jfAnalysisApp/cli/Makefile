# The jfanalyse program.
TOP = ../..
include $(TOP)/configure/CONFIG

PROD_HOST = jfanalyse
jfanalyse_SRCS += $(call sources_in,$(JF_TOP)/jfAnalysisApp/cli,*.c merge/*.c process/*.c)
jfanalyse_LIBS += jfAnalysis $(JF_LIBS)
jfanalyse_SYS_LIBS += png $(JF_SYS_LIBS)

BENCH_OBJS = $(patsubst %.cu,%.o,$(call sources_in,$(JF_TOP)/jfAnalysisApp/cli,*.cu))
ifneq ($(NVCC),)
  USR_CPPFLAGS += -DJF_WITH_CUDA
  jfanalyse_OBJS += $(BENCH_OBJS)
  jfanalyse_LDFLAGS += $(JF_CUDA_LDFLAGS)
  jfanalyse_SYS_LIBS += $(JF_CUDA_SYS_LIBS)
endif

ifdef T_A
  $(shell mkdir -p merge process)
endif

include $(TOP)/configure/RULES

%.o: ../%.cu
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -MF $@.deps -c $< -o $@

bench.o $(BENCH_OBJS): $(wildcard $(JF_TOP)/jfAnalysisApp/src/O.$(T_A)/cuda.options)
-include $(wildcard *.deps)
