# The library that a site adds to its areaDetector IOC, and an example of such an IOC.
TOP = ../..
include $(TOP)/configure/CONFIG

ifdef ADCORE

LIBRARY_IOC = NDJFAnalysis
DBD += NDJFAnalysis.dbd
NDJFAnalysis_SRCS += $(call sources_in,$(JF_TOP)/jfAnalysisApp/plugin,*.cpp)
NDJFAnalysis_SRCS += setpoints.c sim_command.c spot_table.cpp start_up.c
SRC_DIRS += $(JF_TOP)/jfAnalysisApp/host/epics $(JF_TOP)/jfAnalysisApp/pva
NDJFAnalysis_SRCS += absent.c
ifeq ($(WITH_PVA),YES)
  USR_CPPFLAGS += -DJF_WITH_PVA
  NDJFAnalysis_SRCS += access.cpp guarded_pv.cpp links.cpp
endif
LIB_LIBS += jfAnalysis NDPlugin
include $(ADCORE)/ADApp/commonLibraryMakefile

PROD_NAME = jfPluginIoc
PROD_IOC = $(PROD_NAME)
SRC_DIRS += $(JF_TOP)/jfAnalysisApp/ioc
DBD += $(PROD_NAME).dbd
$(PROD_NAME)_SRCS += ioc_main.c $(PROD_NAME)_registerRecordDeviceDriver.cpp
$(PROD_NAME)_registerRecordDeviceDriver_CXXFLAGS += -w
PROD_LIBS += NDJFAnalysis jfAnalysis
ifdef ADSIMDETECTOR
  $(PROD_NAME)_DBD += simDetectorSupport.dbd
  PROD_LIBS += simDetector
endif
include $(ADCORE)/ADApp/commonDriverMakefile
$(PROD_NAME)_DBD += NDJFAnalysis.dbd

# The same IOC with the means to make faults, for the tests. It is not installed.
TESTPROD_IOC = jfFaultyIoc
SRC_DIRS += $(JF_TOP)/tests/faulty_ioc
jfFaultyIoc_SRCS += $($(PROD_NAME)_SRCS) faults.cpp

else ifdef T_A
  $(info jfAnalysis: ADCORE is not set, so the plugin and the replay driver are not built.)
endif

include $(TOP)/configure/RULES
