# Each test_*.c is a program that speaks TAP; support/ and reference/ are linked into all of them.
TOP = ..
include $(TOP)/configure/CONFIG

HERE = $(JF_TOP)/tests
USR_INCLUDES += -I$(HERE)

TESTPROD_HOST += $(basename $(call sources_in,$(HERE),test_*.c))
TESTPROD_HOST += $(basename $(call sources_in,$(HERE),*_bench.c))
$(foreach test,$(TESTPROD_HOST),$(eval $(test)_SRCS += $(test).c))
test_fuzz_SRCS += $(call sources_in,$(HERE),fuzz/*.c)
PROD_SRCS += $(call sources_in,$(HERE),support/*.c reference/*.c)
PROD_LIBS += ca $(JF_LIBS)
PROD_SYS_LIBS += $(JF_SYS_LIBS) z

# In place of the library, these get its objects, with the calls diverted that sabotage/ names.
SABOTAGED = $(filter test_sabotage_% test_interleaving,$(TESTPROD_HOST))
SABOTAGE_OBJS = $(patsubst %.c,%.o,$(call sources_in,$(HERE),sabotage/*.c))
SABOTAGE_OBJS += $(if $(NVCC),sabotage/cuda_calls.o)
ENGINE = $(JF_TOP)/jfAnalysisApp/src/O.$(T_A)
ENGINE_OBJS = $(addprefix $(ENGINE)/,$(JF_SRCS:.c=.o) $(JF_CUDA_OBJS))
$(foreach test,$(filter-out $(SABOTAGED),$(TESTPROD_HOST)),$(eval $(test)_LIBS += jfAnalysis))
$(foreach test,$(SABOTAGED),$(eval $(test)_OBJS += $(SABOTAGE_OBJS) diverted_engine.o))
$(foreach test,$(SABOTAGED),$(eval $(test)_LDFLAGS += $(JF_CUDA_LDFLAGS)))
$(foreach test,$(SABOTAGED),$(eval $(test)_SYS_LIBS += $(JF_CUDA_SYS_LIBS)))

ifneq ($(NVCC),)
  ioc_bench_CPPFLAGS += -DJF_WITH_CUDA
  ioc_bench_OBJS += $(JF_TOP)/jfAnalysisApp/cli/O.$(T_A)/bench_limits.o
  ioc_bench_LDFLAGS += $(JF_CUDA_LDFLAGS)
  ioc_bench_SYS_LIBS += $(JF_CUDA_SYS_LIBS)
endif

# These get the mock detectors. A site that has ADEiger has libzmq.
WITH_MOCKS = $(filter test_driver_% driver_%,$(TESTPROD_HOST))
$(foreach test,$(WITH_MOCKS),$(eval $(test)_SRCS += $(call sources_in,$(HERE),detectors/*.c)))
ifdef ADEIGER
  detectors/push_CPPFLAGS += -DJF_WITH_ZMQ $(addprefix -isystem,$(ZMQ_INCLUDE))
  ZMQ_LDFLAGS = $(foreach dir,$(ZMQ_LIB),-L$(dir) -Wl,-rpath,$(dir))
  $(foreach test,$(WITH_MOCKS),$(eval $(test)_LDFLAGS += $$(ZMQ_LDFLAGS)))
  $(foreach test,$(WITH_MOCKS),$(eval $(test)_SYS_LIBS += zmq))
endif

ifdef T_A
  $(shell mkdir -p support reference fuzz sabotage detectors)
endif

include $(TOP)/configure/RULES

ioc_bench.o: $(wildcard $(ENGINE)/cuda.options)
detectors/push.o: $(wildcard $(JF_TOP)/configure/RELEASE*)

sabotage/%.o: $(HERE)/sabotage/%.cu
	$(NVCC) $(NVCC_FLAGS) -I$(HERE) -MMD -MP -MF $@.deps -c $< -o $@

# A strict build also insists that every CUDA call can be made to fail.
diverted_engine.o: $(ENGINE_OBJS) $(SABOTAGE_OBJS) $(wildcard $(ENGINE)/cuda.options)
	ld -r $$(nm $(SABOTAGE_OBJS) | sed -n 's/.* T __wrap_/--wrap=/p') $(ENGINE_OBJS) -o $@
ifeq ($(WARNINGS_AS_ERRORS),YES)
	! nm -u $@ | grep ' cuda' | grep -v cudaGetError || \
	    { echo "Add those to tests/sabotage/cuda_calls.cu"; rm $@; exit 1; }
endif
