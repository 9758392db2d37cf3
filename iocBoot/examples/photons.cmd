# Single photons on one JUNGFRAU module, and each pixel's count of them over every 10 frames.
# Run it in iocBoot/iocPlugin or iocBoot/iocStandalone, with that folder's program:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/photons.cmd
< ports.cmd

epicsEnvSet("SIM", "InputMode=JungfrauRaw Detector=500K Exposure=SinglePhotons Frames=50")
epicsEnvSet("FILES", "$(JF_SIM_FOLDER=simulated)")
jfSimWriteFiles("$(SIM)", "$(FILES)")
iocInit

dbpf $(P)cam1:InputMode JungfrauRaw
dbpf $(P)cam1:SimSettings "$(SIM)"

dbpf $(P)Ana1:InputMode JungfrauRaw
dbpf $(P)Ana1:PedestalFile "$(FILES)/calibration.h5"
dbpf $(P)Ana1:HotEnable Disable
dbpf $(P)Ana1:SpotEnable Disable
dbpf $(P)Ana1:PhotonEnable Enable
dbpf $(P)Ana1:HitEnable Enable
dbpf $(P)Ana1:HitWindow 10
