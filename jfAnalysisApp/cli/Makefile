# The jfanalyse program.
TOP = ../..
include $(TOP)/configure/CONFIG

PROD_HOST = jfanalyse
jfanalyse_SRCS += $(call sources_in,$(JF_TOP)/jfAnalysisApp/cli,*.c)
jfanalyse_LIBS += jfAnalysis $(JF_LIBS)
jfanalyse_SYS_LIBS += png $(JF_SYS_LIBS)

include $(TOP)/configure/RULES
