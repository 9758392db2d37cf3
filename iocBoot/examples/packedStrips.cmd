# Clusters of a zero-suppressed strip detector, whose channels have fixed places in a byte array.
# Run it in iocBoot/iocPlugin or iocBoot/iocStandalone, with that folder's program:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/packedStrips.cmd
< ports.cmd

epicsEnvSet("SIM", "InputMode=PackedStrips Form=Fixed Modules=100 Frames=100")
epicsEnvSet("FILES", "$(JF_SIM_FOLDER=simulated)")
jfSimWriteFiles("$(SIM)", "$(FILES)")
iocInit

dbpf $(P)cam1:InputMode PackedStrips
dbpf $(P)cam1:SimSettings "$(SIM)"

dbpf $(P)Ana1:InputMode PackedStrips
dbpf $(P)Ana1:StripFile "$(FILES)/strips.csv"
# Arrays that carry their own table, as those of Form=Packed do, need no such file.
dbpf $(P)Ana1:StripTableFile "$(FILES)/channels.csv"
