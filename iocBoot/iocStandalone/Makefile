TOP = ../..
include $(TOP)/configure/CONFIG

ARCH = $(EPICS_HOST_ARCH)
TARGETS = envPaths

include $(EPICS_BASE)/configure/RULES.ioc
