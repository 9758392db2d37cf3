# `make` builds with what the machine has. `make test`, `make demo` and `make setup` first install
# what is missing into .deps; see docs/install.md.
TOP = .

ifneq ($(filter setup test demo dist,$(MAKECMDGOALS)),)

# The demo does not wait for the tests to be built.
PARTS = $(if $(filter test,$(MAKECMDGOALS)),all,jfAnalysisApp iocBoot)
RELEASE_NAME = jfAnalysis-$(shell sed -n 's/.*define JF_VERSION "\(.*\)"/\1/p' jfAnalysisApp/include/jfAnalysis.h)

.PHONY: setup built test demo dist
setup:
	@configure/setup.sh
built: setup
	@echo "Building (a few minutes the first time)"
	@$(MAKE) -s --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $(PARTS) >.build.log 2>&1 \
	    || { tail -n 40 .build.log; echo "The build failed; the whole log is in .build.log"; exit 1; }
	@grep '^jfAnalysis:' .build.log | sort -u
test: built
	@configure/python.sh || echo "jfAnalysis: .venv could not be made, so the Python tests are skipped."
	@tests/run
demo: built
	@iocBoot/demo.sh $(if $(FILE),"$(FILE)")
dist:
	@git archive --prefix=$(RELEASE_NAME)/ --output=$(RELEASE_NAME).tar.gz HEAD
	@git diff --quiet HEAD || echo "Changes that are not committed were left out."
	@echo "$(RELEASE_NAME).tar.gz"

else

$(shell configure/locate.sh)
ifeq ($(shell cat configure/RELEASE*.local configure/RELEASE.auto 2>/dev/null | grep -c EPICS_BASE),0)
  $(error EPICS base was not found: set EPICS_BASE in configure/RELEASE.local, or run `make setup`)
endif
include $(TOP)/configure/CONFIG

DIRS = configure jfAnalysisApp iocBoot tests tests/detectors/ioc
jfAnalysisApp_DEPEND_DIRS = configure
iocBoot_DEPEND_DIRS = configure
tests_DEPEND_DIRS = jfAnalysisApp
tests/detectors/ioc_DEPEND_DIRS = jfAnalysisApp

# db/ is tracked, so it must not count as an install folder, which `make distclean` deletes.
ifeq ($(abspath $(INSTALL_LOCATION)),$(abspath $(TOP)))
  INSTALL_DB =
endif

include $(TOP)/configure/RULES_TOP

# Rewrites the tracked files that come from the parameter tables.
PROGRAMS = $(INSTALL_LOCATION_BIN)/$(EPICS_HOST_ARCH)
.PHONY: records
records: jfAnalysisApp
	$(PROGRAMS)/jfrecords .
	$(PROGRAMS)/jfclients attributes >db/NDJFAnalysisAttributes.xml
	$(PROGRAMS)/jfclients ophyd >python/jfanalysis/records.py
	$(PROGRAMS)/jfpanels jfAnalysisApp/op/bob

endif
