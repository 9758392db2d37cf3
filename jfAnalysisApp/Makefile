TOP = ..
include $(TOP)/configure/CONFIG

USERS = $(filter-out src,$(patsubst %/Makefile,%,$(wildcard */Makefile)))
DIRS = src $(USERS)
$(foreach dir,$(USERS),$(eval $(dir)_DEPEND_DIRS = src))

include $(TOP)/configure/RULES_DIRS
