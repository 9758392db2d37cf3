# Each test_*.c is a program that speaks TAP; support/ and reference/ are linked into all of them.
TOP = ..
include $(TOP)/configure/CONFIG

HERE = $(JF_TOP)/tests
USR_INCLUDES += -I$(HERE)

TESTPROD_HOST += $(basename $(call sources_in,$(HERE),test_*.c))
TESTPROD_HOST += ioc_bench
$(foreach test,$(TESTPROD_HOST),$(eval $(test)_SRCS += $(test).c))
test_fuzz_SRCS += $(call sources_in,$(HERE),fuzz/*.c)
PROD_SRCS += $(call sources_in,$(HERE),support/*.c reference/*.c)
PROD_LIBS += jfAnalysis ca $(JF_LIBS)
PROD_SYS_LIBS += $(JF_SYS_LIBS) z

ifdef T_A
  $(shell mkdir -p support reference fuzz)
endif

include $(TOP)/configure/RULES
