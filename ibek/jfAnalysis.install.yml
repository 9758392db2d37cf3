# For ibek-support's build. Add `git_repo`, which says where the site keeps this module.
module: jfAnalysis
version: main
dbds:
  - NDJFAnalysis.dbd
libs:
  - NDJFAnalysis
  - jfAnalysis

apt_developer:
  - libpng-dev
  - liblz4-dev
  - zlib1g-dev

apt_runtime:
  - liblz4-1

# The IOC needs neither the tests nor the example IOCs' start-up folders.
make_options: -j{{ ansible_processor_vcpus }} jfAnalysisApp
