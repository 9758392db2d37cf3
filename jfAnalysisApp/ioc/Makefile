# The stand-alone IOC, and the program that writes db/ from the parameter tables.
TOP = ../..
include $(TOP)/configure/CONFIG

PROD_HOST = jfStandaloneIoc jfrecords
PROD_LIBS += jfAnalysis $(JF_LIBS)
PROD_SYS_LIBS += $(JF_SYS_LIBS)

DBD += jfStandaloneIoc.dbd
jfStandaloneIoc_DBD += base.dbd jfStandaloneSupport.dbd
jfStandaloneIoc_SRCS += ioc_main.c standalone.c record_cache.c devices.c sim_command.c spot_table.cpp
jfStandaloneIoc_SRCS += setpoints.c start_up.c
jfStandaloneIoc_SRCS += jfStandaloneIoc_registerRecordDeviceDriver.cpp
ifdef AUTOSAVE
  jfStandaloneIoc_DBD += asSupport.dbd
  jfStandaloneIoc_LIBS += autosave
endif
SRC_DIRS += $(JF_TOP)/jfAnalysisApp/host/epics $(JF_TOP)/jfAnalysisApp/pva
jfStandaloneIoc_SRCS += absent.c
ifdef EPICS_BASE_PVA_CORE_LIBS
  USR_CPPFLAGS += -DJF_WITH_PVA
  jfStandaloneIoc_SRCS += access.cpp guarded_pv.cpp links.cpp ntndarray.cpp share.cpp streams.cpp
  jfStandaloneIoc_DBD += PVAServerRegister.dbd
  jfStandaloneIoc_LIBS += $(EPICS_BASE_PVA_CORE_LIBS)
endif
jfStandaloneIoc_LIBS += $(EPICS_BASE_IOC_LIBS)
jfStandaloneIoc_registerRecordDeviceDriver_CXXFLAGS += -w

jfrecords_SRCS += jfrecords.c records.c

ifneq ($(abspath $(INSTALL_LOCATION)),$(JF_TOP))
  DB_INSTALLS += $(wildcard $(JF_TOP)/db/*)
  SNIPPETS = $(patsubst $(JF_TOP)/%,$(INSTALL_LOCATION)/%,$(wildcard $(JF_TOP)/iocsh/*))
endif

include $(TOP)/configure/RULES

buildInstall: $(SNIPPETS)
$(SNIPPETS): $(INSTALL_LOCATION)/%: $(JF_TOP)/%
	@$(INSTALL) -d -m $(INSTALL_PERMISSIONS) $< $(@D)
