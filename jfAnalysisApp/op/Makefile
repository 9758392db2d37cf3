# The program that writes the Phoebus panels in bob/ from the parameter tables.
TOP = ../..
include $(TOP)/configure/CONFIG

PROD_HOST = jfpanels
PROD_LIBS += jfAnalysis $(JF_LIBS)
PROD_SYS_LIBS += $(JF_SYS_LIBS)

jfpanels_SRCS += jfpanels.c bob.c boxes.c plots.c images.c pages.c

include $(TOP)/configure/RULES
