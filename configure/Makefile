TOP = ..
include $(TOP)/configure/CONFIG

TARGETS = $(CONFIG_TARGETS)

include $(TOP)/configure/RULES
