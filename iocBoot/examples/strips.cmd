# Clusters of a strip detector that gives one module to a row, as MYTHEN does.
# Run it in iocBoot/iocPlugin or iocBoot/iocStandalone, with that folder's program:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/strips.cmd
< ports.cmd

epicsEnvSet("SIM", "InputMode=Strips Modules=8 Strips=1280 StripBits=24 Frames=100")
epicsEnvSet("FILES", "$(JF_SIM_FOLDER=simulated)")
jfSimWriteFiles("$(SIM)", "$(FILES)")
iocInit

dbpf $(P)cam1:InputMode Strips
dbpf $(P)cam1:SimSettings "$(SIM)"

dbpf $(P)Ana1:InputMode Strips
dbpf $(P)Ana1:StripBits 24
dbpf $(P)Ana1:StripFile "$(FILES)/strips.csv"
dbpf $(P)Ana1:StripSpectrumStep 65536
