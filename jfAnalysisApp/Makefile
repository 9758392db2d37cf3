TOP = ..
include $(TOP)/configure/CONFIG

DIRS = src ioc plugin
DIRS += $(patsubst %/Makefile,%,$(wildcard cli/Makefile))
cli_DEPEND_DIRS = src
ioc_DEPEND_DIRS = src
plugin_DEPEND_DIRS = src

include $(TOP)/configure/RULES_DIRS
