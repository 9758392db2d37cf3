# Raw JUNGFRAU frames of a turning crystal: conversion, defects, spots and predictions.
# Run it in iocBoot/iocPlugin or iocBoot/iocStandalone, with that folder's program:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/jungfrau.cmd
< ports.cmd

epicsEnvSet("SIM", "InputMode=JungfrauRaw Detector=1M Frames=50")
epicsEnvSet("FILES", "$(JF_SIM_FOLDER=simulated)")
jfSimWriteFiles("$(SIM)", "$(FILES)")
iocInit

dbpf $(P)cam1:InputMode JungfrauRaw
dbpf $(P)cam1:SimSettings "$(SIM)"

dbpf $(P)Ana1:InputMode JungfrauRaw
# For a real detector, name its own pedestals and model, and set GainFile and PhotonEnergy.
dbpf $(P)Ana1:PedestalFile "$(FILES)/calibration.h5"
dbpf $(P)Ana1:ModelFile "$(FILES)/model.expt"
