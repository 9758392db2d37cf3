TOP = ..
include $(TOP)/configure/CONFIG

DIRS = iocStandalone $(if $(ADCORE),iocPlugin)

include $(TOP)/configure/RULES_DIRS
