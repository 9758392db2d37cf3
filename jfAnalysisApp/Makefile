TOP = ..
include $(TOP)/configure/CONFIG

DIRS = src
DIRS += $(patsubst %/Makefile,%,$(wildcard cli/Makefile))
cli_DEPEND_DIRS = src

include $(TOP)/configure/RULES_DIRS
