# The plugin behind each real driver that RELEASE names, for the tests. Nothing is installed.
TOP = ../../..
include $(TOP)/configure/CONFIG

ifdef ADCORE

ifdef ADEIGER
  TESTPROD_IOC += jfEigerIoc
  jfEigerIoc_SRCS += divert.c
  jfEigerIoc_DBD += $(common_DBD) eigerDetectorSupport.dbd
  jfEigerIoc_LIBS += eigerDetector frozen tinyCBOR
  jfEigerIoc_SYS_LIBS += zmq
  jfEigerIoc_LDFLAGS += $(foreach dir,$(ZMQ_LIB),-L$(dir) -Wl,-rpath,$(dir))
endif

ifdef ADPILATUS
  TESTPROD_IOC += jfPilatusIoc
  jfPilatusIoc_DBD += $(common_DBD) pilatusDetectorSupport.dbd drvAsynIPPort.dbd
  jfPilatusIoc_LIBS += pilatusDetector cbfad
endif

SRC_DIRS += $(JF_TOP)/jfAnalysisApp/ioc
$(foreach ioc,$(TESTPROD_IOC),$(eval $(ioc)_SRCS += ioc_main.c $(ioc)_registerRecordDeviceDriver.cpp))
$(foreach ioc,$(TESTPROD_IOC),$(eval $(ioc)_registerRecordDeviceDriver_CXXFLAGS += -w))
TARGETS += $(TESTPROD_IOC:%=$(COMMON_DIR)/%.dbd)
DBDDEPENDS_FILES += $(TESTPROD_IOC:%=%.dbd$(DEP))

DBD_NAME = common
PROD_LIBS += NDJFAnalysis jfAnalysis
include $(ADCORE)/ADApp/commonDriverMakefile
common_DBD += NDJFAnalysis.dbd

endif

include $(TOP)/configure/RULES
