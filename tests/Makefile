# Each test_*.c is a program that speaks TAP; support/ and reference/ are linked into all of them.
TOP = ..
include $(TOP)/configure/CONFIG

HERE = $(JF_TOP)/tests
USR_INCLUDES += -I$(HERE)

# The programs are built side by side, so no two may share a name.
MAINS := $(call sources_in,$(HERE),*/test_*.c */*/test_*.c */*/*/test_*.c benchmarks/*.c)
TESTPROD_HOST += $(basename $(notdir $(MAINS)))
$(foreach main,$(MAINS),$(eval $(basename $(notdir $(main)))_SRCS += $(main)))
test_fuzz_SRCS += $(filter-out $(MAINS),$(call sources_in,$(HERE),fuzz/*.c))
test_campaign_SRCS += $(filter-out $(MAINS),$(call sources_in,$(HERE),campaign/*.c))
PROD_SRCS += $(call sources_in,$(HERE),support/*.c support/*/*.c reference/*.c)
PROD_LIBS += ca $(JF_LIBS)
PROD_SYS_LIBS += $(JF_SYS_LIBS)

# In place of the library, these get its objects, with the calls diverted that sabotage/ names.
SABOTAGED = $(filter test_sabotage_% test_interleaving,$(TESTPROD_HOST))
SABOTAGE_OBJS = $(patsubst %.c,%.o,$(call sources_in,$(HERE),sabotage/*.c))
SABOTAGE_OBJS += $(if $(NVCC),sabotage/cuda_calls.o)
ENGINE = $(JF_TOP)/jfAnalysisApp/src/O.$(T_A)
ENGINE_OBJS = $(addprefix $(ENGINE)/,$(JF_SRCS:.c=.o) gemmi.o $(JF_CUDA_OBJS))
$(foreach test,$(filter-out $(SABOTAGED),$(TESTPROD_HOST)),$(eval $(test)_LIBS += jfAnalysis))
$(foreach test,$(SABOTAGED),$(eval $(test)_OBJS += $(SABOTAGE_OBJS) diverted_engine.o))
$(foreach test,$(SABOTAGED),$(eval $(test)_LDFLAGS += $(JF_CUDA_LDFLAGS)))
$(foreach test,$(SABOTAGED),$(eval $(test)_SYS_LIBS += $(JF_CUDA_SYS_LIBS)))

ifneq ($(NVCC),)
  benchmarks/ioc_bench_CPPFLAGS += -DJF_WITH_CUDA
  ioc_bench_OBJS += $(JF_TOP)/jfAnalysisApp/cli/O.$(T_A)/bench_limits.o
  ioc_bench_LDFLAGS += $(JF_CUDA_LDFLAGS)
  ioc_bench_SYS_LIBS += $(JF_CUDA_SYS_LIBS)
endif

# The example of "Adding a feature": one new file, and one more line in the list.
TESTLIBRARY_HOST = jfExampleFeature
jfExampleFeature_SRCS = features/example/bright_spots.c all_with_example.c
jfExampleFeature_LIBS = jfAnalysis
features/example/test_example_feature_CPPFLAGS = -DEXAMPLE_LIBRARY='"$(CURDIR)/libjfExampleFeature.so"'

TESTLIBRARY_HOST += jfStall
jfStall_SRCS = host/stall.c
host/test_subscriber_CPPFLAGS = -DSTALL_LIBRARY='"$(CURDIR)/libjfStall.so"'

ifneq ($(NVCC),)
  TESTLIBRARY_HOST += jfOldDriver
  jfOldDriver_SRCS = pipeline/old_driver.c
  pipeline/test_old_driver_CPPFLAGS = -DOLD_DRIVER='"$(CURDIR)/libjfOldDriver.so"'
endif

# These get the mock detectors. A site that has ADEiger has libzmq.
WITH_MOCKS = $(filter test_driver_% driver_%,$(TESTPROD_HOST))
MOCKS := $(call sources_in,$(HERE),detectors/*.c detectors/eiger/*.c detectors/pilatus/*.c)
$(foreach test,$(WITH_MOCKS),$(eval $(test)_SRCS += $(MOCKS)))
ifdef ADEIGER
  detectors/eiger/push_CPPFLAGS += -DJF_WITH_ZMQ $(addprefix -isystem,$(ZMQ_INCLUDE))
  ZMQ_LDFLAGS = $(foreach dir,$(ZMQ_LIB),-L$(dir) -Wl,-rpath,$(dir))
  $(foreach test,$(WITH_MOCKS),$(eval $(test)_LDFLAGS += $$(ZMQ_LDFLAGS)))
  $(foreach test,$(WITH_MOCKS),$(eval $(test)_SYS_LIBS += zmq))
endif

ifdef T_A
  $(shell mkdir -p $(sort $(dir $(MAINS) $(PROD_SRCS) $(MOCKS) $(SABOTAGE_OBJS))))
endif

include $(TOP)/configure/RULES

benchmarks/ioc_bench.o: $(wildcard $(ENGINE)/cuda.options)
pipeline/test_old_driver.o: $(wildcard $(ENGINE)/cuda.options)
detectors/eiger/push.o: $(wildcard $(JF_TOP)/configure/RELEASE*)

all_with_example.c: $(JF_TOP)/jfAnalysisApp/features/all.c
	sed '/goes above this line/i EACH(jf_bright_spot_feature) \\' $< >$@

sabotage/%.o: $(HERE)/sabotage/%.cu
	$(NVCC) $(NVCC_FLAGS) -I$(HERE) -MMD -MP -MF $@.deps -c $< -o $@

# A strict build also insists that every CUDA call can be made to fail.
diverted_engine.o: $(ENGINE_OBJS) $(SABOTAGE_OBJS) $(wildcard $(ENGINE)/cuda.options)
	ld -r $$(nm $(SABOTAGE_OBJS) | sed -n 's/.* T __wrap_/--wrap=/p') $(ENGINE_OBJS) -o $@
ifeq ($(WARNINGS_AS_ERRORS),YES)
	! nm -u $@ | grep ' cuda' | grep -v cudaGetError || \
	    { echo "Add those to tests/sabotage/cuda_calls.cu"; rm $@; exit 1; }
endif
