# The program that writes, from the parameter table, what clients need to know of it.
TOP = ../..
include $(TOP)/configure/CONFIG

PROD_HOST = jfclients
jfclients_SRCS += jfclients.c
jfclients_LIBS += jfAnalysis $(JF_LIBS)
jfclients_SYS_LIBS += $(JF_SYS_LIBS)

include $(TOP)/configure/RULES
